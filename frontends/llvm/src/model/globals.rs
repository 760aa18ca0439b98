//! Variables, functions and aliases.

use std::sync::Arc;

use super::attributes::ListId;
use super::coded;
use super::operations::CallingConvention;
use super::types::TypeId;
use super::values::ValueId;
use crate::error::{Error, Position, Result};

coded! {
    Linkage {
        External 0 "external", Appending 2 "appending", Internal 3 "internal",
        ExternWeak 7 "extern_weak", Common 8 "common", Private 9 "private",
        AvailableExternally 12 "available_externally", Weak 16 "weak", WeakOdr 17 "weak_odr",
        LinkOnce 18 "linkonce", LinkOnceOdr 19 "linkonce_odr",
    }
}

coded! {
    Visibility { Default 0 "default", Hidden 1 "hidden", Protected 2 "protected", }
}

coded! {
    ThreadLocal {
        GeneralDynamic 1 "generaldynamic", LocalDynamic 2 "localdynamic",
        InitialExec 3 "initialexec", LocalExec 4 "localexec",
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum GlobalKind {
    Variable {
        is_constant: bool,
        initialiser: Option<ValueId>,
        attributes: ListId,
    },
    /// `body` is a position among the reader's bodies.
    Function {
        attributes: ListId,
        body: Option<u32>,
    },
    Alias(ValueId),
}

#[derive(Debug)]
pub(crate) struct Global {
    /// Empty if it has only a number.
    pub(crate) name: String,
    pub(crate) kind: GlobalKind,
    /// The type of what it names.
    pub(crate) ty: TypeId,
    pub(crate) linkage: Linkage,
    pub(crate) visibility: Visibility,
    pub(crate) is_dso_local: bool,
    /// Whether it is `dllimport` or `dllexport`.
    pub(crate) crosses_dlls: bool,
    pub(crate) thread_local: Option<ThreadLocal>,
    /// In bytes; 0 if it is not stated.
    pub(crate) align: u32,
    pub(crate) section: Option<Arc<str>>,
    pub(crate) comdat: Option<Arc<str>>,
    pub(crate) convention: CallingConvention,
    pub(crate) personality: Option<ValueId>,
    pub(crate) position: Position,
}

impl Global {
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }

    pub(crate) fn new(name: String, position: Position) -> Self {
        Self {
            name,
            kind: GlobalKind::Alias(ValueId::NONE),
            ty: TypeId::VOID,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_dso_local: false,
            crosses_dlls: false,
            thread_local: None,
            align: 0,
            section: None,
            comdat: None,
            convention: CallingConvention::C,
            personality: None,
            position,
        }
    }
}

/// The name of a symbol, a section or a comdat.
pub(crate) fn name_of(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| {
        Error::unsupported(format_args!("a name that is not UTF-8, \"{}\",", bytes.escape_ascii()))
    })
}
