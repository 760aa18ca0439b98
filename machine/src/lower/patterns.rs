//! Ways to look through an operand that every ISA wants.

use farrier_ir::{Inst, Opcode, TrapCode, Type, Value};
use farrier_regalloc::Operand;

use super::Lower;
use crate::isa::Isa;

impl<'a, I: Isa> Lower<'a, I> {
    /// The instruction that gives a value.
    #[inline]
    pub fn inst(&self, value: Value) -> &'a Inst {
        &self.function[value]
    }

    /// An integer constant of at most 64 bits, sign-extended from its type.
    #[inline]
    pub fn int(&self, value: Value) -> Option<i64> {
        let inst = self.inst(value);
        let is_int = inst.op == Opcode::Const && inst.ty.is_int() && inst.ty != Type::I128;
        is_int.then(|| inst.ty.signed(inst.bits()) as i64)
    }

    /// Whether a value is worth making as part of the current instruction: nothing else uses it,
    /// and it stands in the same block.
    pub fn is_absorbable(&self, value: Value) -> bool {
        self.has_one_use(value)
            && self.function.block_of(value) == self.function.block_of(self.current)
    }

    /// The instruction that gives a value, if it is an [absorbable](Self::is_absorbable) `op`.
    #[inline(always)]
    pub fn absorb(&self, value: Value, op: Opcode) -> Option<&'a Inst> {
        let inst = self.inst(value);
        (inst.op == op && self.is_absorbable(value)).then_some(inst)
    }

    /// Whether the current instruction is in a loop, ahead of which its constants can be
    /// materialised. With the one-pass allocator no loop is known.
    #[inline]
    pub fn is_in_loop(&self) -> bool {
        let place = self.loops.zip(self.function.block_of(self.current));
        place.is_some_and(|(loops, block)| loops.depth(block) > 0)
    }

    /// Whether it is in a loop that holds no other, where registers are likely to be left for that.
    #[inline]
    pub fn is_in_innermost_loop(&self) -> bool {
        let block = self.function.block_of(self.current);
        self.loops.zip(block).is_some_and(|(loops, block)| loops.is_innermost(block))
    }

    /// The operands of a commutative instruction, with a constant last.
    #[inline]
    pub fn constant_last(&self, inst: &Inst) -> (Value, Value) {
        let (x, y) = (inst.arg(0), inst.arg(1));
        if self.inst(x).op == Opcode::Const { (y, x) } else { (x, y) }
    }

    /// A value whose register has the same low bits, for an instruction that reads no others.
    #[inline]
    pub fn low_bits(&self, value: Value) -> Value {
        self.absorb(value, Opcode::Trunc).map_or(value, |trunc| trunc.arg(0))
    }

    /// A value that gives the same shift count, for a CPU that takes it modulo the width of `ty`.
    pub fn shift_count(&self, count: Value, ty: Type) -> Value {
        let (count, mask) = (self.low_bits(count), i64::from(ty.bits() - 1));
        match self.absorb(count, Opcode::And) {
            Some(and) if self.int(and.arg(1)).is_some_and(|kept| kept & mask == mask) => and.arg(0),
            _ => count,
        }
    }

    /// A constant shift count, modulo the width of `ty`.
    #[inline]
    pub fn constant_count(&self, count: Value, ty: Type) -> Option<u8> {
        self.int(count).map(|count| count as u8 & (ty.bits() - 1) as u8)
    }

    /// Whether a needed upper half of the same product directly follows this `imul`. A CPU that
    /// makes both at once has then defined this one there, by [`Self::low_product`].
    pub fn is_low_product(&self, value: Value) -> bool {
        let (low, high) = (self.inst(value), self.function.next_inst(value));
        high.is_some_and(|high| {
            let inst = self.inst(high);
            matches!((low.op, inst.op), (Opcode::Imul, Opcode::Umulhi | Opcode::Smulhi))
                && inst.args() == low.args()
                && self.is_needed(high)
        })
    }

    /// The definition of the lower half that goes with this `umulhi` or `smulhi`.
    pub fn low_product(&mut self, high: Value) -> Operand {
        match self.function.previous_inst(high).filter(|&low| self.is_low_product(low)) {
            Some(low) => {
                self.settle(low);
                self.write(low)
            }
            None => Operand::write(self.temp(self.function.ty(high))),
        }
    }

    /// The operand of a bitwise not.
    #[inline]
    pub fn inverted(&self, value: Value) -> Option<Value> {
        let xor = self.absorb(value, Opcode::Xor)?;
        (self.int(xor.arg(1)) == Some(-1)).then(|| xor.arg(0))
    }
}

/// The traps that a division can take, given its divisor if that is known: for a divisor of 0, and
/// for a quotient that overflows.
#[inline]
pub fn division_traps(inst: &Inst, divisor: Option<i64>) -> [Option<TrapCode>; 2] {
    let may_be = |number| divisor.is_none_or(|divisor| divisor == number);
    let may_overflow = inst.op == Opcode::Sdiv && may_be(-1);
    [inst.trap.filter(|_| may_be(0)), inst.overflow_trap().filter(|_| may_overflow)]
}
