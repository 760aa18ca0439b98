//! The half of a farrier back end that no instruction set owns.
//!
//! A function is legalised (IR to IR), lowered to machine instructions, given registers, and
//! encoded. Shared code does the walks, values in several registers, calls, frames, block layout and
//! branch relaxation. An ISA crate implements [`Isa`], [`Lowering`] and [`Encoding`], and
//! [`backend`] makes a [`Backend`] of them.
#![forbid(unsafe_code)]

mod abi;
mod backend;
mod buffer;
mod code;
mod debug;
mod emit;
mod frame;
mod isa;
mod legalise;
mod lower;
mod machine;
mod observer;
mod opcode_set;
mod platform;
mod system;
mod value_regs;
mod vcode;
mod vectors;

pub use abi::{
    ArgClass, ArgContext, Bank, CRules, CallingConvention, PassingRegisters, ReturnInfo, VaList,
    WideRule, homogeneous_floats,
};
pub use backend::{Backend, Error, Features, Generator, Listing, LoweringOptions, Options, Target};
pub use buffer::{Buffer, Label, LabelUse};
pub use code::{CheckedCall, Code, Exceptions, RelocTarget, Relocation, Unwind};
pub use debug::{DebugCode, Origin, Piece, VariableRange};
pub use emit::{Emitter, JumpTable, RealAddress};
pub use farrier_passes::possible_bits;
pub use frame::{Area, Frame};
pub use isa::{Encoding, FLOAT, INT, Isa, Lowering, VECTOR};
pub use legalise::{Helper, Legaliser, build_helper};
pub use lower::{Address, Base, Destination, Lower, Memory, Test, division_traps};
pub use machine::backend;
pub use observer::{Observer, Stage, StageOutput};
pub use platform::{
    Addressing, ElfRelocation, ElfSymbol, FieldRelocation, Platform, RelocClass, RelocKind,
    TlsCall, elf_attributes,
};
pub use system::System;
pub use value_regs::ValueRegs;
pub use vcode::{Callee, Constant};
pub use vectors::{Widening, int_shape, moves_whole_lanes, widest_lanes};
pub use {farrier_ir as ir, farrier_regalloc as regalloc};
