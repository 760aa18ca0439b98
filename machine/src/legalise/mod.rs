//! Rewrites, from IR to IR, what a target lacks.
//!
//! Afterwards each instruction is one of these:
//! - *Structural*: lowering does it at any type by walking lists of registers, and the target is
//!   never asked. These are calls, terminators, `select`, `trunc`, `symbol_addr`, `trap_if`, `fence`,
//!   the stack, exception and bulk-memory operations, `concat` and `high` of whole registers, and accesses
//!   that are not atomic. A `switch` is on an `i32`, with cases dense enough from 0 for a table. An
//!   access to an integer wider than a register is to all of it, and each part's offset fits.
//! - [Native](TargetInfo::is_native). None of these has an `i8` or `i16`, but as the source of an
//!   extension.
//! - An unchecked division or conversion that a [`Helper`] does.
//! - `fma` or `frem`, for which the C library steps in, or `x87`, which lowering may refuse.
//!
//! No optimisation follows, so expansions are folded as they are written. The cost is a scan of
//! the values, a walk of the blocks that need it, and one of all if wide values were split.

/// The pattern of the operations that are legal whatever their operands. It needs `Opcode::*`.
#[rustfmt::skip]
macro_rules! always_structural {
    () => {
        SymbolAddr | TrapIf | Fence | CompilerFence | X87 | ReturnAddress | FrameAddress | Fma | Frem
            | Prefetch | StackAlloc | StackSave | StackRestore
        | VaStart | Call | CallIndirect | TailCall | TailCallIndirect | Jump
        | Branch | Return | Trap
            | Unreachable | LandingException | LandingSelector | SetLanding | TypeSelector
            | CheckUnwind | Resume
    };
}

mod atomic;
mod bulk;
mod convert;
mod divide;
mod expander;
mod float;
mod fold;
mod helper;
mod integer;
mod lanes;
mod memory;
mod narrow;
mod returns_twice;
mod scalarise;
mod shorthand;
mod slots;
mod switch;
mod vector;
mod wide;

use farrier_ir::{
    AccessKind, Block, Declarations, Entity, Function, Inst, Opcode, Slot, Table, TargetInfo, Type,
    Value, vector_opcodes,
};
use farrier_passes::Analyses;

use crate::opcode_set::OpcodeSet;
use expander::Expander;
pub use helper::{Helper, build_helper};
pub(crate) use returns_twice::keep_across_second_returns;

/// The legaliser's working memory. Keep one per thread.
#[derive(Debug, Default)]
pub struct Legaliser {
    /// Atomic updates that are to become loops.
    loops: Vec<Value>,
    /// For a slot that is more aligned than the stack, the larger one that takes its place.
    padded_slots: Table<Slot, Slot>,
    /// None for a block that cannot be reached.
    has_work: Table<Block, Option<bool>>,
    is_used: Table<Value, bool>,
    /// It has left instructions that read variadic arguments, which depend on the convention.
    pub(crate) has_met_va_args: bool,
}

impl Legaliser {
    /// Rewrites what `target` lacks, and invalidates the analyses that this spoils.
    pub fn run<T: TargetInfo + ?Sized>(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        target: &T,
        analyses: &mut Analyses,
    ) {
        function.resolve_aliases();
        // Definitions come before their uses, so operands are always legal already.
        let order = analyses.reachable(function);
        if !self.find_blocks(function, order, target) {
            return;
        }
        let is_native = |function: &Function, inst: &Inst| target.is_native(function, inst);
        let register = target.pointer();
        let mut expander = Expander::new(function, declarations, register, &is_native, self);
        for &block in order {
            if !(expander.has_aliases || expander.buffers.has_work[block] == Some(true)) {
                continue;
            }
            let mut next = expander.function.first_inst(block);
            while let Some(value) = next {
                next = expander.function.next_inst(value);
                if expander.has_aliases {
                    expander.function.resolve_uses(value);
                }
                if !is_basic(expander.function, &expander.function[value], plain_types(register))
                    && !is_plainly_legal(expander.function, value, register, target)
                {
                    expander.legalise(value);
                }
            }
        }
        expander.function.assume_resolved();
        expander.build_atomic_loops();
        let (outcome, has_split) = (expander.outcome, expander.has_split);
        function.resolve_aliases();
        analyses.update(outcome);
        if has_split {
            self.remove_unused(function, analyses.reachable(function));
        }
    }

    /// Finds the blocks that may hold something illegal, and says if there are any.
    fn find_blocks<T: TargetInfo + ?Sized>(
        &mut self,
        function: &Function,
        reachable: &[Block],
        target: &T,
    ) -> bool {
        let (register, mut has_any) = (target.pointer(), false);
        self.has_work.reset(function.block_count(), None);
        reachable.iter().for_each(|&block| self.has_work[block] = Some(false));
        let plain = plain_types(register);
        let mut look = |value: Value| {
            if let Some(block) =
                function.block_of(value).filter(|&block| self.has_work[block].is_some())
                && !matches!(function[value].op, Opcode::Param | Opcode::Projection)
                && !is_plainly_legal(function, value, register, target)
            {
                (self.has_work[block], has_any) = (Some(true), true);
            }
        };
        let entries = function.table().iter().enumerate();
        let mut all = 0;
        for (index, inst) in entries.clone() {
            all |= 1 << inst.ty as u8;
            if !has_basic_op(inst) {
                look(Value::new(index));
            }
        }
        if all & !plain != 0 {
            let entries =
                entries.filter(|entry| has_basic_op(entry.1) & !is_basic(function, entry.1, plain));
            entries.for_each(|entry| look(Value::new(entry.0)));
        }
        has_any
    }

    /// An unused whole would count as a second use of its halves, and keep them from being fused.
    fn remove_unused(&mut self, function: &mut Function, order: &[Block]) {
        self.is_used.reset(function.value_count(), false);
        for &block in order.iter().rev() {
            let mut previous = function.last_inst(block);
            while let Some(value) = previous {
                previous = function.previous_inst(value);
                if self.is_used[value] || !function[value].is_removable() {
                    function.for_each_use(value, |used| self.is_used[used] = true);
                } else {
                    function.remove(value);
                }
            }
        }
    }
}

/// Everything else is built from these, so every target has them on `i32` and on whole registers.
#[rustfmt::skip]
static BASIC: OpcodeSet = {
    use Opcode::*;
    OpcodeSet::of(&[
        Const, Param, Alias, Iadd, Isub, Imul, And, Or, Xor, Shl, Ushr, Sshr, Icmp, Uext,
        Load, LoadSigned, Store, TrapIf, Call, CallIndirect, Jump, Branch, Return,
    ])
};

/// The types on which the basic operations are legal, as a set of bits.
#[inline]
fn plain_types(register: Type) -> u32 {
    let types = [Type::Void, Type::I32, register, Type::F32, Type::F64];
    types.iter().fold(0, |set, &ty| set | 1 << ty as u8)
}

#[inline(always)]
fn has_basic_op(inst: &Inst) -> bool {
    BASIC.contains(inst.op) & (inst.access().kind != AccessKind::Atomic)
}

/// Passes most instructions with no branch on the opcode, which a CPU would often guess wrong.
#[inline(always)]
fn is_basic(function: &Function, inst: &Inst, plain_types: u32) -> bool {
    let [x, y] = inst.padded_args().unwrap_or([Value::NONE; 2]);
    let last = if y == Value::NONE { x } else { y };
    let last_operand = function.table().get(last.index()).unwrap_or(inst).ty;
    has_basic_op(inst) & (plain_types >> inst.ty as u8 & plain_types >> last_operand as u8 & 1 != 0)
}

/// The quick test that most of the rest pass. [`Expander`] decides about the others.
#[inline(always)]
fn is_plainly_legal<T: TargetInfo + ?Sized>(
    function: &Function,
    value: Value,
    register: Type,
    target: &T,
) -> bool {
    use Opcode::*;
    let inst = &function[value];
    let operand = |position| function.ty(inst.arg(position));
    let fits = |ty: Type| match ty {
        Type::Void | Type::I8 | Type::I16 | Type::I32 | Type::F32 | Type::F64 => true,
        Type::I64 => register == Type::I64,
        Type::I128 | Type::V128 => false,
    };
    let is_plain = |ty: Type| match ty {
        Type::I8 | Type::I16 | Type::I128 => false,
        Type::I64 => register == Type::I64,
        Type::Void | Type::I32 | Type::F32 | Type::F64 | Type::V128 => true,
    };
    match inst.op {
        Load | LoadSigned => fits(inst.ty) && inst.access().kind != AccessKind::Atomic,
        Store => fits(operand(1)) && inst.access().kind != AccessKind::Atomic,
        Trunc | Select => fits(operand(usize::from(inst.op == Select))),
        Ineg | High | Concat | Switch | MemCopy | MemFill | VaArg | VaStruct | VaPass
        | ObjectSize => false,
        Fcmp | Vfcmp if !inst.float_cond().is_basic() => false,
        Icmp | UaddOverflows | SaddOverflows | SsubOverflows | UmulOverflows | SmulOverflows
        | Sitof | Uitof => is_plain(operand(0)) && target.is_native(function, inst),
        always_structural!() => true,
        Const | Param | Projection | Alias | Iadd | Isub | Imul | Umulhi | Smulhi | And | Or
        | Xor | Udiv | Urem | Sdiv | Srem | Shl | Ushr | Sshr | Rotl | Rotr | Fshl | Fshr | Clz
        | Ctz | Popcnt | Bswap | Fadd | Fsub | Fmul | Fdiv | Fmin | Fmax | Fcopysign | Fneg
        | Fabs | Fsqrt | Fceil | Ffloor | Ftrunc | Fnearest | Fcmp | Uext | Sext | Bitcast
        | Fconvert | Ftosi | Ftoui | FtosiSat | FtouiSat | SlotAddr | AtomicAdd | AtomicSub
        | AtomicAnd | AtomicOr | AtomicXor | AtomicSwap | AtomicCas => {
            is_plain(inst.ty) && target.is_native(function, inst)
        }
        vector_opcodes!() => is_plain(inst.ty) && target.is_native(function, inst),
    }
}

// Types are compared by their order: the integers by size, and then the rest.
const _: () = assert!(
    (Type::I8 as u8) < Type::I16 as u8
        && (Type::I16 as u8) < Type::I32 as u8
        && (Type::I32 as u8) < Type::I64 as u8
        && (Type::I64 as u8) < Type::I128 as u8
        && (Type::I128 as u8) < Type::V128 as u8
);
