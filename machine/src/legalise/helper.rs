//! Operations whose expansion is too long to repeat, and so becomes a function.
//!
//! Each body is written once, over halves of its integer type. It is legalised as any other
//! function, and so may need the helpers of that half in turn.

use farrier_ir::{
    Builder, BuilderBuffers, Convention, Declarations, FloatCond, Function, Inst, InstBuilder,
    IntCond, Opcode, Operations, Signature, Type, TypeConstraint, Value,
};

use super::bulk;
use super::shorthand::{Shorthand, half_of, power_of_two};

/// A `fast` function that does one unchecked operation. Its parameters are the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Helper {
    op: Opcode,
    operand: Type,
    result: Type,
}

impl Helper {
    /// The helper for a division, remainder or conversion that legalising left though it is not
    /// native, or for a copy or fill that cannot go to the C library.
    pub fn of(function: &Function, inst: &Inst) -> Self {
        Self { op: inst.op, operand: function.ty(inst.arg(0)), result: inst.ty }
    }

    /// The helper that copies memory.
    pub(crate) fn copy(pointer: Type) -> Self {
        Self { op: Opcode::MemCopy, operand: pointer, result: Type::Void }
    }

    /// Its symbol's name.
    pub fn name(self) -> String {
        format!("__farrier_{}_{}_{}", self.op, self.operand, self.result)
    }

    /// How it is called.
    pub fn signature(self) -> Signature {
        let operand = |kind: &TypeConstraint| {
            if *kind == TypeConstraint::I32 { Type::I32 } else { self.operand }
        };
        let params = self.op.info().operands.iter().map(operand);
        Signature::new(Convention::Fast, params, Some(self.result).filter(|&ty| ty != Type::Void))
    }
}

/// Overwrites `function` with the body of `helper`, which is not legal yet.
pub fn build_helper(helper: Helper, function: &mut Function, declarations: &Declarations) {
    use Opcode::*;
    function.reset(&helper.signature());
    let mut buffers = BuilderBuffers::default();
    let mut builder = Builder::new(function, declarations, &mut buffers);
    match helper.op {
        Sitof | Uitof => integer_to_float(&mut builder, helper),
        Ftosi | Ftoui => float_to_integer(&mut builder, helper),
        MemCopy => bulk::copy(&mut builder),
        MemFill => bulk::fill(&mut builder),
        Udiv | Urem | Sdiv | Srem => division(&mut builder, helper),
        op => unreachable!("{op} has no helper"),
    }
    builder.finish();
}

/// Writes `leave`, which ends its block, for when `condition` holds, and goes on for when not.
fn leave_if(builder: &mut Builder, condition: Value, leave: impl FnOnce(&mut Builder)) {
    let (yes, no) = (builder.add_block(), builder.add_block());
    builder.branch(condition, (yes, &[]), (no, &[]));
    builder.switch_to(yes);
    leave(builder);
    builder.switch_to(no);
}

/// The absolute value of `x`, and its sign in every bit.
fn magnitude(builder: &mut Builder, x: Value, is_signed: bool) -> (Value, Value) {
    let sign = if is_signed { builder.sign(x) } else { builder.like(x, 0) };
    (if is_signed { builder.negate_by(x, sign) } else { x }, sign)
}

fn leading_zeros(builder: &mut Builder, x: Value) -> Value {
    let count = builder.clz(x);
    builder.resize(Opcode::Uext, Type::I32, count)
}

fn division(builder: &mut Builder, Helper { op, result: ty, .. }: Helper) {
    use Opcode::*;
    let (is_signed, is_remainder) = (matches!(op, Sdiv | Srem), matches!(op, Urem | Srem));
    let (x, y) = (builder.param(0), builder.param(1));
    let return_if_small = |builder: &mut Builder, x, y, finish: &dyn Fn(&mut Builder, Value)| {
        let (x, y) = (builder.halves(x), builder.halves(y));
        let highs = builder.or(x.1, y.1);
        let are_small = builder.compare(IntCond::Eq, highs, 0);
        leave_if(builder, are_small, |builder| {
            let low = builder.apply(if is_remainder { Urem } else { Udiv }, &[x.0, y.0]);
            let result = builder.uext(ty, low);
            finish(builder, result);
        });
    };
    return_if_small(builder, x, y, &|builder, result| builder.ret(&[result]));

    let ((x, x_sign), (y, y_sign)) =
        (magnitude(builder, x, is_signed), magnitude(builder, y, is_signed));
    let sign = if is_remainder { x_sign } else { builder.xor(x_sign, y_sign) };
    let return_signed = |builder: &mut Builder, size| {
        let result = if is_signed { builder.negate_by(size, sign) } else { size };
        builder.ret(&[result]);
    };
    if is_signed {
        return_if_small(builder, x, y, &return_signed);
    }
    let finish = |builder: &mut Builder, quotient| {
        let size = if is_remainder { remainder(builder, x, y, quotient) } else { quotient };
        return_signed(builder, size);
    };
    let (y_low, y_high) = builder.halves(y);
    let is_short = builder.compare(IntCond::Eq, y_high, 0);
    leave_if(builder, is_short, |builder| {
        let (x_low, x_high) = builder.halves(x);
        let high = builder.apply(Udiv, &[x_high, y_low]);
        let rest = remainder(builder, x_high, y_low, high);
        let scale = leading_zeros(builder, y_low);
        let dividend = (builder.shl(x_low, scale), builder.fshl(rest, x_low, scale));
        let divisor = builder.shl(y_low, scale);
        let low = divide_two_by_one(builder, dividend, divisor);
        let quotient = builder.concat(low, high);
        finish(builder, quotient);
    });
    let quotient = divide_by_long(builder, x, y);
    finish(builder, quotient);
}

fn remainder(builder: &mut Builder, x: Value, y: Value, quotient: Value) -> Value {
    let multiple = builder.imul(quotient, y);
    builder.isub(x, multiple)
}

/// The quotient for a divisor whose upper half is not 0. Its leading bits give an estimate that is
/// right or one too large.
fn divide_by_long(builder: &mut Builder, x: Value, y: Value) -> Value {
    let ty = builder.function().ty(x);
    let (y_low, y_high) = builder.halves(y);
    let scale = leading_zeros(builder, y_high);
    let leading = builder.fshl(y_high, y_low, scale);
    let halved = builder.shift(Opcode::Ushr, x, 1);
    let halved = builder.halves(halved);
    let scaled = divide_two_by_one(builder, halved, leading);
    let back = builder.with(Opcode::Xor, scale, u128::MAX);
    let estimate = builder.ushr(scaled, back);
    let is_positive = builder.compare(IntCond::Ne, estimate, 0);
    let step = builder.resize(Opcode::Uext, half_of(ty), is_positive);
    let under = builder.isub(estimate, step);
    let under = builder.uext(ty, under);
    let rest = remainder(builder, x, y, under);
    let fits_again = builder.icmp(IntCond::Uge, rest, y);
    let step = builder.uext(ty, fits_again);
    builder.iadd(under, step)
}

/// Long division in two digits. The divisor has its top bit set, and exceeds the upper half.
fn divide_two_by_one(builder: &mut Builder, (low, high): (Value, Value), divisor: Value) -> Value {
    let bits = builder.function().ty(low).bits() / 2;
    let digits = |builder: &mut Builder, x| {
        [builder.shift(Opcode::Ushr, x, bits), builder.with(Opcode::And, x, (1 << bits) - 1)]
    };
    let append = |builder: &mut Builder, x, digit| {
        let moved = builder.shift(Opcode::Shl, x, bits);
        builder.or(moved, digit)
    };
    let [leading, trailing] = digits(builder, divisor);
    let mut rest = high;
    let [first, second] = digits(builder, low).map(|next| {
        let estimate = builder.apply(Opcode::Udiv, &[rest, leading]);
        let partial = remainder(builder, rest, leading, estimate);
        let (held, owed) = (append(builder, partial, next), builder.imul(estimate, trailing));
        // Each unit by which the estimate is too large, two at most, leaves a debt of a divisor.
        let debt = builder.isub(owed, held);
        let is_short = builder.icmp(IntCond::Ult, held, owed);
        let is_far_short = builder.icmp(IntCond::Ugt, debt, divisor);
        let is_far_short = builder.and(is_far_short, is_short);
        let excess = builder.iadd(is_short, is_far_short);
        let ty = builder.function().ty(low);
        let excess = builder.resize(Opcode::Uext, ty, excess);
        let repaid = builder.imul(excess, divisor);
        rest = builder.isub(repaid, debt);
        builder.isub(estimate, excess)
    });
    append(builder, first, second)
}

/// Half the integer's width is at least two bits more than the float's precision, so the leading
/// half rounds as the whole does, if its last bit records whether any later one is set.
fn integer_to_float(builder: &mut Builder, Helper { op, result: float, .. }: Helper) {
    let (size, sign) = magnitude(builder, builder.param(0), op == Opcode::Sitof);
    let finish = |builder: &mut Builder, size| {
        let (negative, sign) = (builder.fneg(size), builder.trunc(Type::I32, sign));
        let result = if op == Opcode::Sitof { builder.select(sign, negative, size) } else { size };
        builder.ret(&[result]);
    };
    let (low, high) = builder.halves(size);
    let is_small = builder.compare(IntCond::Eq, high, 0);
    leave_if(builder, is_small, |builder| {
        let size = builder.uitof(float, low);
        finish(builder, size);
    });
    let half = builder.function().ty(low);
    let scale = leading_zeros(builder, high);
    let (leading, rest) = (builder.fshl(high, low, scale), builder.shl(low, scale));
    let is_inexact = builder.compare(IntCond::Ne, rest, 0);
    let sticky = builder.resize(Opcode::Uext, half, is_inexact);
    let leading = builder.or(leading, sticky);
    let leading = builder.uitof(float, leading);
    let top = builder.constant(half, 1 << (half.bits() - 1));
    let unit = builder.ushr(top, scale);
    let unit = builder.uitof(float, unit);
    let unit = builder.fadd(unit, unit);
    let size = builder.fmul(leading, unit);
    finish(builder, size);
}

fn float_to_integer(builder: &mut Builder, Helper { op, operand: float, result: ty }: Helper) {
    let (x, half) = (builder.param(0), half_of(ty));
    let size = builder.fabs(x);
    let is_small = builder.compare_float(FloatCond::Lt, size, power_of_two(half.bits() - 1));
    leave_if(builder, is_small, |builder| {
        let low = builder.convert(Opcode::Ftosi, half, x);
        let result = builder.sext(ty, low);
        builder.ret(&[result]);
    });
    // Every step is exact: each part has fewer significant bits than the whole.
    let unit = power_of_two(half.bits());
    let high = builder.with_float(Opcode::Fmul, size, unit.recip());
    let high = builder.convert(Opcode::Ftoui, half, high);
    let taken = builder.uitof(float, high);
    let taken = builder.with_float(Opcode::Fmul, taken, unit);
    let low = builder.fsub(size, taken);
    let low = builder.convert(Opcode::Ftoui, half, low);
    let mut result = builder.concat(low, high);
    if op == Opcode::Ftosi {
        let negative = builder.subtract_from(0, result);
        let is_negative = builder.compare_float(FloatCond::Lt, x, 0.0);
        result = builder.select(is_negative, negative, result);
    }
    builder.ret(&[result]);
}
