//! The header's enums, most of which are the IR's own.
//!
//! An enumerator's number comes from its C name. So it stays the same as the IR gains others, and an
//! enumerator of the wrong enum, which C lets pass, is seen.

use std::sync::LazyLock;

use farrier::ir::{
    AccessKind, Attribute, Convention, DebugKey, DebugOperator, DebugTag, Extension, FloatCond,
    IntCond, Linkage, MemoryOrder, Opcode, Shape, Type, X87Op,
};
use rustc_hash::FxHashMap;

use crate::error::{Result, misuse};

/// One enum of the header.
#[derive(Debug)]
pub struct Enumeration {
    /// Its C name.
    pub name: &'static str,
    /// What it is for.
    pub doc: &'static str,
    /// Its values.
    pub enumerators: Vec<Enumerator>,
}

/// One value of an [`Enumeration`].
#[derive(Debug)]
pub struct Enumerator {
    /// Its C name.
    pub name: String,
    /// Its number.
    pub number: u32,
    /// What it means, unless the manual is left to say.
    pub doc: Option<&'static str>,
}

/// A name in lower case, a meaning, and the value in Rust.
type Row<T> = (&'static str, Option<&'static str>, T);

fn enumerator<T>(prefix: &str, &(name, doc, _): &Row<T>) -> Enumerator {
    let name = format!("FARRIER_{prefix}_{}", name.to_uppercase());
    Enumerator { number: crc32fast::hash(name.as_bytes()) >> 1, name, doc }
}

macro_rules! enums {
    ($(#[doc = $doc:literal] $name:ident $prefix:literal: $rust:ty = $rows:expr;)*) => {
        /// Every enum of the header.
        pub fn enumerations() -> Vec<Enumeration> {
            vec![$(Enumeration {
                name: stringify!($name),
                doc: $doc.trim(),
                enumerators: $name::rows().iter().map(|row| enumerator($prefix, row)).collect(),
            }),*]
        }
        $(
            #[doc = $doc]
            #[derive(Clone, Copy, Default, PartialEq)]
            #[repr(transparent)]
            pub(crate) struct $name(u32);

            #[allow(dead_code, reason = "not every enum goes both ways, or may be 0")]
            impl $name {
                fn rows() -> Vec<Row<$rust>> {
                    Vec::from_iter($rows)
                }

                fn table() -> &'static FxHashMap<u32, $rust> {
                    static TABLE: LazyLock<FxHashMap<u32, $rust>> = LazyLock::new(|| {
                        let entry = |row: Row<$rust>| (enumerator($prefix, &row).number, row.2);
                        $name::rows().into_iter().map(entry).collect()
                    });
                    &TABLE
                }

                pub(crate) fn get(self) -> Result<$rust> {
                    let refusal = || misuse(format_args!("{} is no {}", self.0, stringify!($name)));
                    Self::table().get(&self.0).copied().ok_or_else(refusal)
                }

                /// None for 0.
                pub(crate) fn optional(self) -> Result<Option<$rust>> {
                    (self.0 != 0).then(|| self.get()).transpose()
                }
            }

            impl From<$rust> for $name {
                fn from(value: $rust) -> Self {
                    Self(Self::table().iter().find(|it| *it.1 == value).map_or(0, |it| *it.0))
                }
            }
        )*
    };
}

/// The rows of one of the IR's enums.
macro_rules! named {
    ($enum:ident) => {
        $enum::ALL.iter().map(|&it| (it.name(), None, it))
    };
}

/// Enums that only this interface has.
macro_rules! own {
    ($($enum:ident { $(#[doc = $doc:literal] $variant:ident $name:literal,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum $enum {
            $(#[doc = $doc] $variant,)*
        }

        impl $enum {
            const ROWS: &[Row<Self>] = &[$(($name, Some($doc.trim_ascii()), Self::$variant)),*];
        }
    )*};
}

own! {
    ErrorKind {
        /// A null pointer, a wrong handle or enumerator, or a call that cannot be made then.
        Misuse "misuse",
        /// An input, a pipeline, a target or IR that is malformed.
        Invalid "invalid",
        /// Something that farrier or this CPU lacks, or that is past a limit.
        Unsupported "unsupported",
        /// A symbol that is not defined, or is defined twice.
        Link "link",
        /// The system has refused pages, threads or a file.
        System "system",
        /// A bug in farrier.
        Internal "internal",
    }
    Input {
        /// farrier's IR, as text.
        Ir "ir",
        /// LLVM IR, as bitcode or text.
        Llvm "llvm",
        /// WebAssembly, as a binary or text.
        Wasm "wasm",
    }
    Output {
        /// A relocatable object.
        Object "object",
        /// IR text, before any pass.
        Ir "ir",
        /// IR text, after the module and function passes.
        OptimisedIr "optimised_ir",
    }
    DataKind {
        /// It is never written.
        ReadOnly "readonly",
        /// It may be written.
        Writable "writable",
        /// Each thread has its own copy.
        ThreadLocal "thread_local",
    }
    ClauseKind {
        /// Exceptions of its one type.
        Catch "catch",
        /// All exceptions.
        CatchAll "catch_all",
        /// Those of none of its types.
        Filter "filter",
        /// Those that no other clause takes, and that a caller will catch.
        Cleanup "cleanup",
    }
}

fn opcodes() -> impl Iterator<Item = Row<Opcode>> {
    use Opcode::{Alias, Const, Param, Projection};
    let placed = Opcode::ALL.iter().filter(|op| !matches!(op, Const | Param | Projection | Alias));
    placed.map(|&op| (op.info().name, Some(op.info().summary), op))
}

enums! {
    /// What kind of thing has gone wrong.
    farrier_error_kind "ERROR": ErrorKind = ErrorKind::ROWS.to_vec();
    /// What a module is read from.
    farrier_input "INPUT": Input = Input::ROWS.to_vec();
    /// What a module is written as.
    farrier_output "OUTPUT": Output = Output::ROWS.to_vec();
    /// The type of a value. That of addresses is `farrier_pointer_type`.
    farrier_type "TYPE": Type = named!(Type).filter(|row| row.2 != Type::Void);
    /// How a vector operation divides its 128 bits.
    farrier_shape "SHAPE": Shape = named!(Shape);
    /// A calling convention.
    farrier_convention "CONVENTION": Convention = named!(Convention);
    /// The signedness of a C integer.
    farrier_extension "EXTENSION": Extension = named!(Extension);
    /// Who defines a symbol, and who sees it.
    farrier_linkage "LINKAGE": Linkage = named!(Linkage);
    /// What kind of data a symbol names.
    farrier_data_kind "DATA": DataKind = DataKind::ROWS.to_vec();
    /// A fact about a symbol that its kind and linkage do not tell.
    farrier_attribute "ATTRIBUTE": Attribute = named!(Attribute);
    /// An operation. Its operands are `x`, `y` and `z`.
    farrier_opcode "OP": Opcode = opcodes();
    /// How to compare two integers.
    farrier_int_cond "ICMP": IntCond = named!(IntCond);
    /// How to compare two floats.
    farrier_float_cond "FCMP": FloatCond = named!(FloatCond);
    /// How freely a memory access may be moved, merged or removed.
    farrier_access_kind "ACCESS": AccessKind = named!(AccessKind);
    /// What an atomic access or a fence orders, as in C11.
    farrier_order "ORDER": MemoryOrder = named!(MemoryOrder);
    /// What `FARRIER_OP_X87` does.
    farrier_x87_op "X87": X87Op = named!(X87Op);
    /// Which exceptions enter a landing pad.
    farrier_clause_kind "CLAUSE": ClauseKind = ClauseKind::ROWS.to_vec();
    /// What a debug entry describes: DWARF's `DW_TAG_` of this name.
    farrier_tag "TAG": DebugTag = named!(DebugTag);
    /// A property of a debug entry: DWARF's `DW_AT_` of this name, or from `SYMBOL` on farrier's own.
    farrier_key "KEY": DebugKey = named!(DebugKey);
    /// Arithmetic that a debugger does: DWARF's `DW_OP_` of this name.
    farrier_step_op "STEP": DebugOperator = named!(DebugOperator);
}
