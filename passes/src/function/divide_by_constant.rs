//! Divides by a constant with a multiplication and shifts, after Granlund and Montgomery.
//!
//! Divisors that can trap, 0 and a signed -1, stay as they are. It keeps the control flow.

use farrier_ir::Opcode::{Sdiv, Srem, Udiv, Urem};
use farrier_ir::{Cursor, Function, InstBuilder, IntCond, Opcode, Operations, Type, Value};

use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::ValueScanner;

define_pass! {
    /// Replaces division and remainder by a constant with multiplication and shifts.
    DivideByConstant {}
}

impl FunctionPass for DivideByConstant {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let mut has_changed = false;
        let mut scan = ValueScanner::default();
        while let Some(value) =
            scan.next(function, |inst| matches!(inst.op, Udiv | Urem | Sdiv | Srem))
        {
            if let Some(block) = function.block_of(value)
                && context.analyses.cfg(function).is_reachable(block)
                && let Some(divisor) = function.as_constant(function[value].arg(1))
            {
                let inst = function[value];
                let cursor = Cursor::before(value, function, context.declarations);
                let register = context.target.pointer();
                let mut writer = Writer { cursor, ty: inst.ty, register };
                if let Some(result) = writer.divide(inst.op, inst.arg(0), divisor) {
                    function.replace(value, result);
                    has_changed = true;
                }
            }
        }
        Outcome::Values.when(has_changed)
    }
}

/// `x / divisor` is `x * multiplier >> (width + shift)`, for any `x` of at most `bits` bits. The
/// multiplier may have one bit more than `width`, which is 64 at most.
fn magic(divisor: u128, width: u32, bits: u32) -> (u128, u32) {
    let (mut quotient, mut remainder) = ((1 << width) / divisor, (1 << width) % divisor);
    let mut shift = 0;
    // Rounding the multiplier up errs by this much, which must vanish when multiplied by `x`.
    while divisor - remainder > 1 << (width + shift - bits) {
        quotient = 2 * quotient + 2 * remainder / divisor;
        remainder = 2 * remainder % divisor;
        shift += 1;
    }
    (quotient + 1, shift)
}

struct Writer<'a> {
    cursor: Cursor<'a>,
    ty: Type,
    /// The widest integer that one register holds.
    register: Type,
}

impl Writer<'_> {
    fn divide(&mut self, op: Opcode, x: Value, divisor: u128) -> Option<Value> {
        let is_signed = matches!(op, Sdiv | Srem);
        let is_negative = is_signed && self.ty.signed(divisor) < 0;
        let size = if is_negative { self.ty.signed(divisor).unsigned_abs() } else { divisor };
        let is_too_wide = self.ty == Type::I128 && !size.is_power_of_two();
        if size == 0 || is_too_wide || (op == Sdiv && is_negative && size == 1) {
            return None;
        }
        if op == Urem && size.is_power_of_two() {
            let mask = self.constant(size - 1);
            return Some(self.cursor.and(x, mask));
        }
        let quotient = match size {
            1 => x,
            _ if is_signed => self.signed_quotient(x, size),
            _ => self.unsigned_quotient(x, size),
        };
        Some(match op {
            Urem | Srem => {
                let product = self.multiply(quotient, size);
                self.cursor.isub(x, product)
            }
            _ if is_negative => {
                let zero = self.constant(0);
                self.cursor.isub(zero, quotient)
            }
            _ => quotient,
        })
    }

    fn unsigned_quotient(&mut self, x: Value, divisor: u128) -> Value {
        let width = self.ty.bits();
        if divisor.is_power_of_two() {
            return self.shift_right(x, divisor.ilog2(), false);
        }
        if divisor > self.ty.mask() / 2 {
            let divisor = self.constant(divisor);
            let fits = self.cursor.icmp(IntCond::Uge, x, divisor);
            return self.resize(fits, self.ty, false);
        }
        let (multiplier, shift) = magic(divisor, width, width);
        if multiplier <= self.ty.mask() {
            return self.high_product(x, multiplier, shift, false);
        }
        if let zeros @ 1.. = divisor.trailing_zeros() {
            let (multiplier, shift) = magic(divisor >> zeros, width, width - zeros);
            let x = self.shift_right(x, zeros, false);
            return self.high_product(x, multiplier, shift, false);
        }
        // The multiplier's top bit adds `x` itself. Halving the difference keeps that from overflowing.
        let high = self.high_product(x, multiplier & self.ty.mask(), 0, false);
        let rest = self.cursor.isub(x, high);
        let half = self.shift_right(rest, 1, false);
        let sum = self.cursor.iadd(half, high);
        self.shift_right(sum, shift - 1, false)
    }

    fn signed_quotient(&mut self, x: Value, divisor: u128) -> Value {
        let width = self.ty.bits();
        if divisor.is_power_of_two() {
            let sign = if divisor == 2 { x } else { self.shift_right(x, width - 1, true) };
            let bias = self.shift_right(sign, width - divisor.ilog2(), false);
            let biased = self.cursor.iadd(x, bias);
            return self.shift_right(biased, divisor.ilog2(), true);
        }
        let (multiplier, shift) = magic(divisor, width, width - 1);
        let floor = self.high_product(x, multiplier, shift, true);
        let is_negative = self.shift_right(x, width - 1, false);
        self.cursor.iadd(floor, is_negative)
    }

    /// `x * multiplier >> (width + shift)`. The multiplier is unsigned, and has `width` bits.
    fn high_product(&mut self, x: Value, multiplier: u128, shift: u32, is_signed: bool) -> Value {
        if self.ty < self.register {
            let wide = if self.ty < Type::I32 { Type::I32 } else { self.register };
            let x = self.resize(x, wide, is_signed);
            let multiplier = self.cursor.constant(wide, multiplier);
            let product = self.cursor.imul(x, multiplier);
            let high = self.shift_right(product, self.ty.bits() + shift, is_signed);
            return self.resize(high, self.ty, false);
        }
        let factor = self.constant(multiplier);
        let mut high =
            if is_signed { self.cursor.smulhi(x, factor) } else { self.cursor.umulhi(x, factor) };
        if is_signed && self.ty.signed(multiplier) < 0 {
            high = self.cursor.iadd(high, x);
        }
        self.shift_right(high, shift, is_signed)
    }

    fn constant(&mut self, bits: u128) -> Value {
        self.cursor.constant(self.ty, bits)
    }

    fn multiply(&mut self, x: Value, factor: u128) -> Value {
        if factor.is_power_of_two() {
            let count = self.cursor.constant(Type::I32, factor.ilog2().into());
            return self.cursor.shl(x, count);
        }
        let factor = self.constant(factor);
        self.cursor.imul(x, factor)
    }

    fn shift_right(&mut self, x: Value, count: u32, is_signed: bool) -> Value {
        if count == 0 {
            return x;
        }
        let count = self.cursor.constant(Type::I32, count.into());
        if is_signed { self.cursor.sshr(x, count) } else { self.cursor.ushr(x, count) }
    }

    fn resize(&mut self, x: Value, to: Type, is_signed: bool) -> Value {
        match self.cursor.function().ty(x) {
            from if from == to => x,
            from if from > to => self.cursor.trunc(to, x),
            _ if is_signed => self.cursor.sext(to, x),
            _ => self.cursor.uext(to, x),
        }
    }
}
