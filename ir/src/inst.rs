//! One entry of a function's table of values.

use std::fmt;
use std::num::NonZeroU8;

use crate::access::{Access, AccessKind, MemoryOrder};
use crate::condition::{FloatCond, IntCond};
use crate::entity::{AggregateId, SigId, Slot, Symbol, Value};
use crate::opcode::{Effect, Immediate, Opcode};
use crate::types::{Shape, Type};
use crate::x87::X87Op;

/// Why code trapped. The numbers are the front end's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TrapCode(NonZeroU8);

impl TrapCode {
    /// The code with this number; none for 0.
    #[inline]
    pub const fn new(number: u8) -> Option<Self> {
        match NonZeroU8::new(number) {
            Some(number) => Some(Self(number)),
            None => None,
        }
    }

    /// Its number, from 1 to 255.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0.get()
    }
}

impl fmt::Display for TrapCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A promise about an `iadd`, `isub`, `imul` or `shl`. Breaking it is not undefined behaviour, but
/// leaves the result unspecified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NoWrap {
    /// The exact result fits as a signed number.
    pub signed: bool,
    /// It fits as an unsigned number.
    pub unsigned: bool,
}

/// An immediate holds those flags in its top two bits.
const NO_WRAP_SHIFT: u32 = u64::BITS - 2;

/// An operation with its operands. Two that are equal and [numberable](Self::is_numberable) give
/// the same result.
///
/// Which accessors apply is told by the opcode's [`Immediate`](crate::Immediate).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// The operation.
    pub op: Opcode,
    /// The type of the (first) result.
    pub ty: Type,
    /// The lane shape, for an operation that has one.
    pub shape: Shape,
    /// The (first) trap code.
    pub trap: Option<TrapCode>,
    /// The operands. The last two places also hold a list's range, or a constant's upper bits.
    pub(crate) args: [Value; 3],
    pub(crate) immediate: u64,
}

const _: () = assert!(size_of::<Inst>() == 24);

impl Inst {
    /// An instruction with up to three operands and nothing else.
    #[inline]
    pub fn new(op: Opcode, ty: Type, operands: &[Value]) -> Self {
        let args = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(Value::NONE));
        Self { op, ty, shape: Shape::I8x16, trap: None, args, immediate: 0 }
    }

    #[inline]
    pub(crate) fn constant(ty: Type, bits: u128) -> Self {
        Self::new(Opcode::Const, ty, &[]).with_spare((bits >> 64) as u64).with(bits as u64)
    }

    #[inline]
    pub(crate) fn with(self, immediate: u64) -> Self {
        Self { immediate, ..self }
    }

    #[inline]
    pub(crate) fn with_spare(self, bits: u64) -> Self {
        Self { args: [self.args[0], Value(bits as u32), Value((bits >> 32) as u32)], ..self }
    }

    #[inline]
    pub(crate) fn spare(&self) -> u64 {
        u64::from(self.args[1].0) | u64::from(self.args[2].0) << 32
    }

    /// The operands, unless they are a list: [`Function::args`](crate::Function::args) has both.
    #[inline]
    pub fn args(&self) -> &[Value] {
        &self.args[..self.op.arity()]
    }

    /// The operands, unless they are a list.
    #[inline]
    pub fn args_mut(&mut self) -> &mut [Value] {
        &mut self.args[..self.op.arity()]
    }

    /// One of [`Self::args`].
    #[inline]
    pub fn arg(&self, position: usize) -> Value {
        debug_assert!(position < self.op.arity());
        self.args[position]
    }

    /// The operands, padded with [`Value::NONE`], if there are two at most and they are no list.
    /// A scan over many instructions can take these with no branch on their number. What a
    /// constant gives means nothing.
    #[inline]
    pub fn padded_args(&self) -> Option<[Value; 2]> {
        self.op.has_padded_args().then_some([self.args[0], self.args[1]])
    }

    /// Sets the lane shape.
    #[inline]
    pub fn with_shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// A constant's bits. Those above its type are 0.
    #[inline]
    pub fn bits(&self) -> u128 {
        u128::from(self.immediate) | u128::from(self.spare()) << 64
    }

    /// The condition of an integer comparison.
    #[inline]
    pub fn int_cond(&self) -> IntCond {
        IntCond::ALL[self.immediate as usize]
    }

    /// Sets [`Self::int_cond`].
    #[inline]
    pub fn with_int_cond(self, cond: IntCond) -> Self {
        self.with(cond as u64)
    }

    /// The condition of a float comparison.
    #[inline]
    pub fn float_cond(&self) -> FloatCond {
        FloatCond::ALL[self.immediate as usize]
    }

    /// Sets [`Self::float_cond`].
    #[inline]
    pub fn with_float_cond(self, cond: FloatCond) -> Self {
        self.with(cond as u64)
    }

    /// The description of a memory access.
    #[inline]
    pub fn access(&self) -> Access {
        Access::unpack(self.immediate, self.trap)
    }

    /// Sets [`Self::access`], and with it the trap code.
    #[inline]
    pub fn with_access(self, access: Access) -> Self {
        Self { trap: access.trap, ..self.with(access.pack()) }
    }

    /// The order of a fence.
    #[inline]
    pub fn order(&self) -> MemoryOrder {
        MemoryOrder::unpack(self.immediate as u8)
    }

    /// Sets [`Self::order`].
    #[inline]
    pub fn with_order(self, order: MemoryOrder) -> Self {
        self.with(order.pack().into())
    }

    /// What an `x87` instruction does.
    #[inline]
    pub fn x87_op(&self) -> X87Op {
        X87Op::ALL[self.immediate as usize]
    }

    /// Sets [`Self::x87_op`].
    #[inline]
    pub fn with_x87_op(self, op: X87Op) -> Self {
        self.with(op as u64)
    }

    /// The ways in which it is promised not to wrap: none, for an operation without such flags.
    #[inline]
    pub fn no_wrap(&self) -> NoWrap {
        let bits = if self.takes_no_wrap() { self.immediate >> NO_WRAP_SHIFT } else { 0 };
        NoWrap { signed: bits & 1 != 0, unsigned: bits & 2 != 0 }
    }

    /// Sets [`Self::no_wrap`]. An operation without such flags stays as it is.
    #[inline]
    pub fn with_no_wrap(self, flags: NoWrap) -> Self {
        let bits = u64::from(flags.signed) | u64::from(flags.unsigned) << 1;
        if self.takes_no_wrap() { self.with(bits << NO_WRAP_SHIFT) } else { self }
    }

    #[inline]
    fn takes_no_wrap(&self) -> bool {
        self.op.info().immediate == Immediate::NoWrap
    }

    /// The instruction that can stand for both, if they are equal but for their
    /// [flags](Self::no_wrap). It has those that they share.
    #[inline]
    pub fn merged(&self, other: &Self) -> Option<Self> {
        let is_alike = self.with(0) == other.with(0)
            && (self.immediate == other.immediate || self.takes_no_wrap());
        is_alike.then(|| self.with(self.immediate & other.immediate))
    }

    /// The lane that is read or replaced.
    #[inline]
    pub fn lane(&self) -> u8 {
        self.immediate as u8
    }

    /// Sets [`Self::lane`].
    #[inline]
    pub fn with_lane(self, lane: u8) -> Self {
        self.with(lane.into())
    }

    /// The symbol that is called, or whose address is taken.
    #[inline]
    pub fn symbol(&self) -> Symbol {
        Symbol(self.immediate as u32)
    }

    /// Sets [`Self::symbol`].
    #[inline]
    pub fn with_symbol(self, symbol: Symbol) -> Self {
        self.with_low(symbol.0)
    }

    /// The signature of an indirect call.
    #[inline]
    pub fn signature(&self) -> SigId {
        SigId(self.immediate as u32)
    }

    /// Sets [`Self::signature`].
    #[inline]
    pub fn with_signature(self, signature: SigId) -> Self {
        self.with_low(signature.0)
    }

    /// The struct that is taken from a list of variadic arguments.
    #[inline]
    pub fn aggregate(&self) -> AggregateId {
        AggregateId(self.immediate as u32)
    }

    /// Sets [`Self::aggregate`].
    #[inline]
    pub fn with_aggregate(self, aggregate: AggregateId) -> Self {
        self.with_low(aggregate.0)
    }

    /// The stack slot whose address is taken.
    #[inline]
    pub fn slot(&self) -> Slot {
        Slot(self.immediate as u32)
    }

    /// Sets [`Self::slot`].
    #[inline]
    pub fn with_slot(self, slot: Slot) -> Self {
        self.with_low(slot.0)
    }

    /// The upper half of a call's immediate is its number of extra results.
    #[inline]
    fn with_low(self, low: u32) -> Self {
        self.with(self.immediate & !u64::from(u32::MAX) | u64::from(low))
    }

    /// The second trap of a division or conversion: the result does not fit.
    #[inline]
    pub fn overflow_trap(&self) -> Option<TrapCode> {
        TrapCode::new(self.immediate as u8)
    }

    /// Sets both traps of a division or conversion.
    #[inline]
    pub fn with_checks(self, trap: Option<TrapCode>, overflow: Option<TrapCode>) -> Self {
        Self { trap, ..self.with(overflow.map_or(0, TrapCode::number).into()) }
    }

    /// The float type of its result or lanes, if a NaN there may be any quiet one.
    pub fn arbitrary_nan_type(&self) -> Option<Type> {
        use Opcode::*;
        match self.op {
            Fadd | Fsub | Fmul | Fdiv | Frem | Fma | Fmin | Fmax | Fsqrt | Fceil | Ffloor
            | Ftrunc | Fnearest | Fconvert => Some(self.ty),
            Vfadd | Vfsub | Vfmul | Vfdiv | Vfmin | Vfmax | Vfsqrt | Vfceil | Vffloor | Vftrunc
            | Vfnearest | Vfconvert => Some(self.shape.lane()),
            _ => None,
        }
    }

    /// A quick hash of all but the type, shape, trap code and [flags](Self::no_wrap). Its upper bits
    /// are the best mixed.
    #[inline]
    pub fn fingerprint(&self) -> u64 {
        const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
        let head = u64::from(self.args[0].0) << 8 | self.op as u64;
        (head.wrapping_mul(MIX) ^ self.spare())
            .wrapping_add((self.immediate & !(3 << NO_WRAP_SHIFT)).rotate_left(12))
            .wrapping_mul(MIX)
    }

    /// Whether it has a trap code.
    #[inline]
    pub fn may_trap(&self) -> bool {
        self.trap.is_some() || (self.op.effect() == Effect::MayTrap && self.immediate != 0)
    }

    /// Whether it may go when its result is unused.
    #[inline]
    pub fn is_removable(&self) -> bool {
        // Without branches: every walk asks, and the answer is hard to predict.
        const ALWAYS: u64 = 1 << 63;
        static HINDERING: [u64; 5] = [0, u8::MAX as u64, Access::PACKED_ORDERED, ALWAYS, ALWAYS];
        let hindering = (self.immediate | ALWAYS) & HINDERING[self.op.effect() as usize];
        hindering | u64::from(self.trap.map_or(0, TrapCode::number)) == 0
    }

    /// Whether an equal instruction that dominates it makes it needless, trap and all.
    #[inline]
    pub fn is_numberable(&self) -> bool {
        match self.op.effect() {
            Effect::Pure | Effect::MayTrap => true,
            Effect::Read => self.access().kind == AccessKind::ReadOnly,
            Effect::Write | Effect::Terminator => false,
        }
    }
}

// `is_removable` indexes by effect.
const _: () =
    assert!(Effect::Pure as u8 == 0 && Effect::MayTrap as u8 == 1 && Effect::Read as u8 == 2);
