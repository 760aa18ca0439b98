//! LLVM's globals as our symbols.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use farrier_ir::{Attribute, Declarations, Linkage, SigId, Signature, Symbol, SymbolKind};
use rustc_hash::FxHashMap;

use crate::abi::{Abi, Rules};
use crate::error::{Error, Result, require};
use crate::intrinsic::Intrinsic;
use crate::model::attributes::{ListId, NO_UNWIND, Set, Words};
use crate::model::globals::{self, Global, GlobalKind, ThreadLocal, Visibility};
use crate::model::types::TypeId;
use crate::target::System;
use crate::unsupported;

const ALWAYS_INLINE: Words = Words::of(&["alwaysinline"]);
const NEVER_INLINE: Words = Words::of(&["noinline"]);

/// The attributes of a function that we have too.
const ON_FUNCTIONS: [(Words, Attribute); 8] = [
    (ALWAYS_INLINE, Attribute::AlwaysInline),
    (NEVER_INLINE, Attribute::NeverInline),
    (Words::of(&["noreturn"]), Attribute::NoReturn),
    (NO_UNWIND, Attribute::NoUnwind),
    (Words::of(&["cold"]), Attribute::Cold),
    (Words::of(&["returns_twice"]), Attribute::ReturnsTwice),
    (Words::of(&["sspreq"]), Attribute::StackProtector),
    (Words::of(&["ssp", "sspstrong"]), Attribute::SlotProtector),
];

/// What became of a global.
#[derive(Debug)]
pub(crate) enum Mapping {
    /// A variable, an alias, or an import whose signature we would refuse in a call.
    Symbol(Symbol),
    Function(Symbol, Arc<Abi>),
    /// A function of this module alone, whose wide vectors we pass as LLVM would not. So its address
    /// must not get out. C's headers wrap each intrinsic in one.
    CalledOnly(Symbol, Arc<Abi>),
    /// A function whose calls are errors unless an optimiser removes them.
    Forbidden(Symbol),
    /// With none if we do not know it.
    Intrinsic(Option<Intrinsic>),
    /// A list such as `llvm.used`.
    Reserved,
}

impl Mapping {
    #[inline]
    pub(crate) fn function(&self) -> Option<(Symbol, &Abi)> {
        match self {
            Self::Function(symbol, abi) | Self::CalledOnly(symbol, abi) => Some((*symbol, abi)),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn symbol(&self) -> Result<Symbol> {
        match *self {
            Self::Symbol(symbol) | Self::Forbidden(symbol) | Self::Function(symbol, _) => {
                Ok(symbol)
            }
            Self::CalledOnly(..) => {
                Err(Error::unsupported("the address of a function that takes such wide vectors"))
            }
            _ => Err(Error::malformed("what starts with `llvm.` has no address")),
        }
    }
}

/// Functions of one type with one list of attributes share their ABI and their signature.
pub(crate) type KnownAbis = FxHashMap<(TypeId, ListId), (Arc<Abi>, SigId)>;

/// The positions of the globals: variables, functions and then aliases, whichever form they came in.
pub(crate) fn in_order(globals: &[Global]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..globals.len());
    order.sort_by_key(|&index| match globals[index].kind {
        GlobalKind::Variable { .. } => 0,
        GlobalKind::Function { .. } => 1,
        GlobalKind::Alias(_) => 2,
    });
    order
}

/// Whether the module gives it a definition that we use. One that another object also has is of
/// use only for inlining.
pub(crate) fn is_defined(rules: Rules<'_>, global: &Global) -> bool {
    let is_spare = global.linkage == globals::Linkage::AvailableExternally;
    match global.kind {
        GlobalKind::Variable { initialiser, .. } => initialiser.is_some() && !is_spare,
        GlobalKind::Function { attributes, body } => {
            let may_inline = || {
                let attributes = rules.model.attributes.of_function(attributes);
                let ty = rules.model.types.function(global.ty);
                let is_fixed = ty.is_ok_and(|ty| !ty.is_variadic);
                attributes.has(ALWAYS_INLINE)
                    || (is_fixed && !rules.model.is_optimised && !attributes.has(NEVER_INLINE))
            };
            body.is_some() && (!is_spare || may_inline())
        }
        GlobalKind::Alias(_) => true,
    }
}

pub(crate) fn declare(
    rules: Rules<'_>,
    global: &Global,
    declarations: &mut Declarations,
    abis: &mut KnownAbis,
) -> Result<Mapping> {
    match global.kind {
        GlobalKind::Function { body: None, .. }
            if let Some(name) = global.name.strip_prefix("llvm.") =>
        {
            Ok(Mapping::Intrinsic(Intrinsic::named(name, rules.arch)))
        }
        GlobalKind::Variable { .. } if global.name.starts_with("llvm.") => Ok(Mapping::Reserved),
        GlobalKind::Variable { is_constant, attributes, .. } => {
            let attributes = &rules.model.attributes.of_function(attributes).strings;
            if let Some((name, _)) = attributes.first().filter(|_| is_defined(rules, global)) {
                return Err(Error::unsupported(format_args!("the attribute \"{name}\"")));
            }
            let kind = match global.thread_local {
                Some(_) => SymbolKind::ThreadLocal,
                None if is_constant => SymbolKind::ReadOnly,
                None => SymbolKind::Writable,
            };
            declare_as(rules, global, kind, declarations).map(Mapping::Symbol)
        }
        GlobalKind::Function { attributes, .. } => {
            function(rules, global, attributes, declarations, abis)
        }
        // It is declared once its target is known.
        GlobalKind::Alias(_) => Ok(Mapping::Reserved),
    }
}

fn function(
    rules: Rules<'_>,
    global: &Global,
    attributes: ListId,
    declarations: &mut Declarations,
    abis: &mut KnownAbis,
) -> Result<Mapping> {
    require(rules.model.attributes.has_list(attributes), "no such list of attributes")?;
    let is_defined = is_defined(rules, global);
    unsupported::check_convention(global, is_defined, rules)?;
    let mut abi_by = |rules: Rules<'_>| -> Result<_> {
        let abi = rules.abi(rules.model.types.function(global.ty)?, [attributes; 2], &[])?;
        let signature = declarations.add_signature(abi.signature.clone());
        Ok((Arc::new(abi), signature))
    };
    let usual = match abis.entry((global.ty, attributes)) {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(entry) => abi_by(rules).map(|new| entry.insert(new).clone()),
    };
    let (abi, mapping): (_, fn(_, _) -> _) = match usual {
        Err(_) if is_defined && global.is_local() => {
            (Some(abi_by(Rules { widest_vector: u32::MAX, ..rules })?), Mapping::CalledOnly)
        }
        Err(error) if is_defined => return Err(error),
        abi => (abi.ok(), Mapping::Function),
    };
    let (abi, signature) = abi.unzip();
    let signature = signature.unwrap_or_else(|| declarations.add_signature(Signature::default()));
    let kind = SymbolKind::Function(signature);
    let symbol = declare_as(rules, global, kind, declarations)?;
    let attributes = rules.model.attributes.of_function(attributes);
    for (words, attribute) in ON_FUNCTIONS {
        if attributes.has(words) {
            declarations.add_attribute(symbol, attribute)?;
        }
    }
    if is_defined && keeps_frame_pointer(attributes, rules.system) {
        declarations.add_attribute(symbol, Attribute::FramePointer)?;
    }
    if is_defined && attributes.string("disable-tail-calls") == Some("true") {
        declarations.add_attribute(symbol, Attribute::NoSiblingCalls)?;
    }
    if is_defined && global.align != 0 {
        declarations.set_alignment(symbol, global.align)?;
    }
    if !is_defined && attributes.string("dontcall-error").is_some() {
        return Ok(Mapping::Forbidden(symbol));
    }
    Ok(abi.map_or(Mapping::Symbol(symbol), |abi| mapping(symbol, abi)))
}

/// On macOS a function that makes calls keeps one unasked.
fn keeps_frame_pointer(attributes: &Set, system: System) -> bool {
    let is_asked = |kind| if system == System::Apple { kind == "all" } else { kind != "none" };
    attributes.string("frame-pointer").is_some_and(is_asked)
}

pub(crate) fn declare_as(
    rules: Rules<'_>,
    global: &Global,
    kind: SymbolKind,
    declarations: &mut Declarations,
) -> Result<Symbol> {
    use Attribute::*;
    use globals::Linkage as Llvm;
    let is_defined = is_defined(rules, global);
    let (linkage, attributes): (_, &[_]) = match global.linkage {
        Llvm::ExternWeak => (Linkage::Import, &[WeakImport]),
        _ if !is_defined => (Linkage::Import, &[]),
        Llvm::AvailableExternally => (Linkage::Import, &[InlineOnly]),
        Llvm::Internal | Llvm::Private => (Linkage::Local, &[]),
        Llvm::External if global.visibility == Visibility::Hidden => (Linkage::Hidden, &[]),
        Llvm::External => (Linkage::Export, &[]),
        Llvm::Weak => (Linkage::Weak, &[]),
        Llvm::WeakOdr => (Linkage::Weak, &[Odr]),
        Llvm::LinkOnce => (Linkage::Weak, &[Discardable]),
        Llvm::LinkOnceOdr => (Linkage::Weak, &[Odr, Discardable]),
        Llvm::Common => (Linkage::Weak, &[Common]),
        Llvm::Appending => return Err(Error::unsupported("`appending` linkage")),
    };
    let count = declarations.symbols().len();
    let name = match (global.name.strip_prefix('\u{1}'), global.linkage) {
        // Only Mach-O adds to a name, and its writer knows the mark.
        (Some(exact), _) if rules.system != System::Apple => exact,
        _ if global.name.is_empty() => &format!(".L__unnamed_{count}"),
        (_, Llvm::Private) => &[".L", &global.name].concat(),
        _ => &global.name,
    };
    let symbol = declarations.declare(name, linkage, kind)?;
    require(declarations.symbols().len() > count, "two globals have this name")?;
    let visibility = match global.visibility {
        _ if matches!(linkage, Linkage::Local | Linkage::Hidden) => None,
        Visibility::Default if global.is_dso_local => is_defined.then_some(DsoLocal),
        Visibility::Default => (linkage == Linkage::Export
            && matches!(kind, SymbolKind::Function(_)))
        .then_some(Interposable),
        Visibility::Hidden => Some(Hidden),
        Visibility::Protected => Some(Protected),
    };
    let is_static =
        matches!(global.thread_local, Some(ThreadLocal::InitialExec | ThreadLocal::LocalExec));
    let across_dlls = global.crosses_dlls.then_some(if linkage == Linkage::Import {
        DllImport
    } else {
        DllExport
    });
    let others = [visibility, is_static.then_some(InitialExec), across_dlls];
    for attribute in attributes.iter().copied().chain(others.into_iter().flatten()) {
        declarations.add_attribute(symbol, attribute)?;
    }
    if linkage != Linkage::Import {
        if let Some(section) = global.section.as_deref().filter(|&name| name != "llvm.metadata") {
            declarations.set_section(symbol, section)?;
        }
        if let Some(comdat) = &global.comdat {
            declarations.set_comdat(symbol, comdat)?;
        }
    }
    Ok(symbol)
}
