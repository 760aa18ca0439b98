//! The declaration of one symbol, and what follows from its linkage and attributes.

use crate::attribute::Attribute;
use crate::entity::{SigId, named_enum};

named_enum! {
    /// Who defines a symbol, and who sees it.
    #[non_exhaustive]
    Linkage {
        /// Defined elsewhere.
        Import "import",
        /// Defined here, and seen only here.
        Local "local",
        /// Defined here, and seen by the other objects of the same executable or library.
        Hidden "hidden",
        /// Defined here, and seen by all. This module's own calls always reach this definition, but
        /// its address is the one that the dynamic linker picks for the whole process.
        Export "export",
        /// Defined here, unless another object defines it.
        Weak "weak",
    }
}

impl Linkage {
    /// Whether calls are sure to reach this module's definition.
    #[inline]
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Import | Self::Weak)
    }
}

/// What a symbol names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SymbolKind {
    /// A function of this signature.
    Function(SigId),
    /// Data that is never written.
    ReadOnly,
    /// Writable data.
    Writable,
    /// Writable data of which each thread has its own copy.
    ThreadLocal,
}

/// What is known of a symbol without its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Declaration {
    /// What it names.
    pub kind: SymbolKind,
    /// Who defines and sees it.
    pub linkage: Linkage,
    pub(super) attributes: u32,
    /// Of data; 0 if it is not known.
    pub(super) bytes: u32,
}

impl Declaration {
    /// Whether it has an attribute.
    #[inline]
    pub fn has(self, attribute: Attribute) -> bool {
        self.attributes & attribute.bit() != 0
    }

    /// The size of a data object, unless another definition may take its place.
    pub fn final_bytes(self) -> Option<u32> {
        (self.bytes != 0 && self.linkage.is_final()).then_some(self.bytes)
    }

    /// Whether it names a function.
    #[inline]
    pub fn is_function(self) -> bool {
        matches!(self.kind, SymbolKind::Function(_))
    }

    /// Whether the module may give it contents or a body.
    pub(crate) fn is_definable(self) -> bool {
        self.linkage != Linkage::Import || self.has(Attribute::InlineOnly)
    }

    /// Whether a call may be replaced by this module's body of the function.
    pub fn is_inlinable(self) -> bool {
        use Attribute::{AlwaysInline, InlineOnly, NeverInline, Odr, ReturnsTwice};
        let is_known = [Odr, InlineOnly, AlwaysInline].into_iter().any(|it| self.has(it));
        (self.linkage.is_final() || is_known) && !self.has(NeverInline) && !self.has(ReturnsTwice)
    }

    /// Whether its definition is left out of the output if nothing in the module needs it.
    #[inline]
    pub fn is_discardable(self) -> bool {
        use Attribute::{AlwaysInline, Discardable, InlineOnly, Used};
        let is_only_inlined = self.linkage == Linkage::Local && self.has(AlwaysInline);
        self.has(InlineOnly) || ((is_only_inlined || self.has(Discardable)) && !self.has(Used))
    }

    /// Whether its distance from this module's code is sure to be fixed when that is linked.
    ///
    /// An executable that is not position-independent may copy a library's data, or stand in for
    /// its function. So neither `dso_local` on an import nor `protected` is enough.
    #[inline]
    pub fn is_near(self) -> bool {
        use Attribute::{DsoLocal, Hidden, Protected, WeakImport};
        match self.linkage {
            Linkage::Local | Linkage::Hidden => true,
            Linkage::Import => self.has(Hidden) && !self.has(WeakImport),
            Linkage::Export | Linkage::Weak => {
                self.has(Hidden) || (self.has(DsoLocal) && !self.has(Protected))
            }
        }
    }

    /// Whether a module that refers to it must define it.
    pub fn needs_definition(self) -> bool {
        self.linkage.is_final() || (self.linkage == Linkage::Weak && self.is_near())
    }

    /// Whether its address is 0 if neither this module nor any other defines it.
    #[inline]
    pub fn may_be_absent(self) -> bool {
        self.linkage == Linkage::Weak || self.has(Attribute::WeakImport)
    }

    /// Its attributes.
    pub fn attributes(self) -> impl Iterator<Item = Attribute> {
        Attribute::ALL.iter().copied().filter(move |&attribute| self.has(attribute))
    }
}
