//! Conversions between integers and floats, from the unchecked signed ones. Those that are too
//! long to repeat are left for a [`Helper`](super::Helper).

use farrier_ir::{
    FloatCond, Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value, int_types,
};

use super::expander::{Expander, is_narrow};
use super::shorthand::{Shorthand, power_of_two, sign_bit};

/// The number of bits in a float's significand.
pub(super) fn precision(float: Type) -> u32 {
    match float {
        Type::F32 => f32::MANTISSA_DIGITS,
        Type::F64 => f64::MANTISSA_DIGITS,
        Type::Void | int_types!() | Type::V128 => unreachable!("{float} is no float"),
    }
}

/// The least integer of a type and the one past the greatest, as floats.
fn range(ty: Type, is_signed: bool) -> (f64, f64) {
    let end = power_of_two(ty.bits() - u32::from(is_signed));
    (if is_signed { -end } else { 0.0 }, end)
}

impl Expander<'_> {
    pub(super) fn integer_to_float(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (x, to, is_signed) = (inst.arg(0), inst.ty, inst.op == Sitof);
        let from = self.ty(x);
        if is_narrow(from) {
            let word = self.convert(if is_signed { Sext } else { Uext }, Type::I32, x);
            return Some(self.sitof(to, word));
        }
        if self.is_wide(from) {
            if let Some(low) = self.extended_half(x, false) {
                return Some(self.uitof(to, low));
            }
            if let Some(low) = self.extended_half(x, true).filter(|_| is_signed) {
                return Some(self.sitof(to, low));
            }
        }
        match from {
            _ if self.is_native(&inst) => None,
            Type::I32 => (!is_signed).then(|| self.unsigned_word_to_float(to, x)),
            // Both halves are exact, so only their sum rounds.
            Type::I64 if to == Type::F64 && !self.has(Sitof, to, &[x]) => {
                let (low, high) = self.halves(x);
                let (low, high) = (self.uitof(to, low), self.convert(inst.op, to, high));
                let high = self.with_float(Fmul, high, power_of_two(32));
                Some(self.fadd(high, low))
            }
            _ => self.has(Sitof, to, &[x]).then(|| self.halved_to_float(to, x)),
        }
    }

    fn unsigned_word_to_float(&mut self, to: Type, x: Value) -> Value {
        let long = self.constant(Type::I64, 0);
        if self.register == Type::I64 && self.has(Opcode::Sitof, to, &[long]) {
            let long = self.uext(Type::I64, x);
            return self.sitof(to, long);
        }
        let biased = self.with(Opcode::Xor, x, sign_bit(Type::I32));
        let biased = self.sitof(Type::F64, biased);
        let exact = self.with_float(Opcode::Fadd, biased, power_of_two(31));
        if to == Type::F64 { exact } else { self.fconvert(to, exact) }
    }

    /// A number that would read as negative is halved, and keeps its lost bit for the rounding.
    fn halved_to_float(&mut self, to: Type, x: Value) -> Value {
        let (half, lost) = (self.shift(Opcode::Ushr, x, 1), self.with(Opcode::And, x, 1));
        let half = self.or(half, lost);
        let is_large = self.compare(IntCond::Slt, x, 0);
        let signed = self.select(is_large, half, x);
        let float = self.sitof(to, signed);
        let twice = self.fadd(float, float);
        self.select(is_large, twice, float)
    }

    pub(super) fn float_to_integer(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (x, to, is_signed) = (inst.arg(0), inst.ty, matches!(inst.op, Ftosi | FtosiSat));
        let (unchecked, saturating) = if is_signed { (Ftosi, FtosiSat) } else { (Ftoui, FtouiSat) };
        Some(if !is_narrow(to) && self.is_native(&inst) {
            return None;
        } else if inst.op == saturating {
            self.saturate(unchecked, to, x)
        } else if inst.may_trap() {
            self.check_conversion(inst, is_signed);
            self.convert(unchecked, to, x)
        } else if is_narrow(to) {
            let word = self.convert(Ftosi, Type::I32, x);
            self.trunc(to, word)
        } else if self.has(saturating, to, &[x]) {
            self.convert(saturating, to, x)
        } else if to < self.register && self.has(Ftosi, self.register, &[x]) {
            let long = self.convert(Ftosi, self.register, x);
            self.trunc(to, long)
        } else if self.has(Ftosi, to, &[x]) || self.has(FtosiSat, to, &[x]) {
            self.unsigned_by_signed(to, x)
        } else {
            return None;
        })
    }

    fn check_conversion(&mut self, inst: Inst, is_signed: bool) {
        let x = inst.arg(0);
        if let Some(code) = inst.trap {
            let is_nan = self.fcmp(FloatCond::Ne, x, x);
            self.trap_if(is_nan, code);
        }
        let Some(code) = inst.overflow_trap() else { return };
        let (least, end) = range(inst.ty, is_signed);
        let has_fractions_below = !is_signed || inst.ty.bits() <= precision(self.ty(x));
        let is_below = if has_fractions_below {
            self.compare_float(FloatCond::Le, x, least - 1.0)
        } else {
            self.compare_float(FloatCond::Lt, x, least)
        };
        self.trap_if(is_below, code);
        let is_above = self.compare_float(FloatCond::Ge, x, end);
        self.trap_if(is_above, code);
    }

    fn saturate(&mut self, unchecked: Opcode, to: Type, x: Value) -> Value {
        let is_signed = unchecked == Opcode::Ftosi;
        let (least, end) = range(to, is_signed);
        let least = self.float_like(x, least);
        let is_below = self.fcmp(FloatCond::Lt, x, least);
        let raised = self.select(is_below, least, x);
        let fits = self.compare_float(FloatCond::Lt, x, end);
        let safe = self.or_zero(fits, raised);
        let converted = self.convert(unchecked, to, safe);
        let greatest = self.constant(to, to.mask() >> u32::from(is_signed));
        let is_above = self.compare_float(FloatCond::Ge, x, end);
        self.select(is_above, greatest, converted)
    }

    fn unsigned_by_signed(&mut self, to: Type, x: Value) -> Value {
        let middle = power_of_two(to.bits() - 1);
        let lowered = self.with_float(Opcode::Fsub, x, middle);
        let is_large = self.compare_float(FloatCond::Ge, x, middle);
        let small = self.select(is_large, lowered, x);
        let small = self.convert(Opcode::Ftosi, to, small);
        let large = self.with(Opcode::Xor, small, sign_bit(to));
        self.select(is_large, large, small)
    }
}
