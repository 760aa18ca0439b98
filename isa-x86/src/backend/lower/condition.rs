//! Comparisons, fused with whatever uses them.

use farrier_machine::ir::{FloatCond, IntCond, Opcode, Type, Value};
use farrier_machine::regalloc::{Operand, VReg};
use farrier_machine::{Destination, Test, expanded_conditions};

use super::{Cx, Rhs, emit_with, folds, immediate, input, read_low, size_of, sized, sse, vector};
use crate::backend::inst::{Condition, Flags, Inst, RegOrMem};
use crate::encoder::{Alu, Cond, Size, Sse};

/// The instruction that asks for a condition, with its own operands.
#[derive(Clone, Copy)]
pub(super) enum User {
    Branch(Destination),
    Set { to: Operand, is_negated: bool },
    Select(Type, [Operand; 3]),
}

impl User {
    /// Emits it with flags that take these operands.
    #[inline(always)]
    fn emit(
        &self,
        cx: &mut Cx<'_>,
        cond: Cond,
        flags: impl FnOnce(RegOrMem) -> Flags,
        operands: &[Operand],
        last: Rhs,
    ) {
        let inst = |source| self.inst(Condition { flags: flags(source), cond });
        let own = match self {
            Self::Branch(_) => return emit_with(cx, inst, operands, last),
            Self::Set { to, .. } => std::slice::from_ref(to),
            Self::Select(_, own) => own,
        };
        let mut all = [own[0]; 7];
        let count = own.len() + operands.len();
        all[..own.len()].copy_from_slice(own);
        all[own.len()..count].copy_from_slice(operands);
        emit_with(cx, inst, &all[..count], last);
    }

    #[inline]
    fn inst(&self, condition: Condition) -> Inst {
        match *self {
            Self::Branch(destination) => Inst::Branch(condition, destination),
            Self::Set { is_negated, .. } => {
                Inst::Set(Condition { cond: condition.cond.negated_if(is_negated), ..condition })
            }
            Self::Select(ty @ (Type::I32 | Type::I64), _) => Inst::Select(size_of(ty), condition),
            Self::Select(..) => Inst::SelectSse(condition),
        }
    }
}

/// Emits an instruction that sets the flags for `test`, and then uses them.
#[inline]
pub(super) fn emit_tested(cx: &mut Cx<'_>, test: Test, user: &User) {
    match test {
        Test::NonZero(value) => non_zero(cx, value, user),
        Test::Int(cond, x, y) if cx.isa.fits(cx.function.ty(x)) => compare(cx, cond, x, y, user),
        Test::Int(cond, x, y) => compare_pair(cx, cond, x, y, user),
        Test::Float(cond, x, y) => compare_floats(cx, cond, x, y, user),
    }
}

#[inline]
fn cond_of(cond: IntCond) -> Cond {
    match cond {
        IntCond::Eq => Cond::E,
        IntCond::Ne => Cond::Ne,
        IntCond::Slt => Cond::L,
        IntCond::Sle => Cond::Le,
        IntCond::Sgt => Cond::G,
        IntCond::Sge => Cond::Ge,
        IntCond::Ult => Cond::B,
        IntCond::Ule => Cond::Be,
        IntCond::Ugt => Cond::A,
        IntCond::Uge => Cond::Ae,
    }
}

/// The size at which to read `x` beside a constant: a narrow load's own, if the constant fits that.
/// A 16-bit immediate stalls the decoder, so the caller says if the constant can be shorter.
#[inline]
fn size_beside(cx: &Cx<'_>, x: Value, constant: i32, has_short_form: bool) -> Size {
    match constant {
        0..=0xff if folds(cx, x, 1) => Size::Byte,
        0..=0x7f if has_short_form && folds(cx, x, 2) => Size::Word,
        _ => size_of(cx.function.ty(x)),
    }
}

#[inline]
fn compare(cx: &mut Cx<'_>, cond: IntCond, x: Value, y: Value, user: &User) {
    let size = size_of(cx.function.ty(x));
    if let Some(constant) = immediate(cx, y) {
        let size = if cond.is_signed() { size } else { size_beside(cx, x, constant, true) };
        let cond = match (cond, constant) {
            (IntCond::Slt, 0) => Cond::S,
            (IntCond::Sge, 0) => Cond::Ns,
            _ => cond_of(cond),
        };
        let x = input(cx, x, size);
        return user.emit(
            cx,
            cond,
            |source| Flags::CompareImmediate(size, source, constant),
            &[],
            x,
        );
    }
    let swaps = folds(cx, x, size.bytes()) && !folds(cx, y, size.bytes());
    let (cond, x, y) = if swaps { (cond.swapped(), y, x) } else { (cond, x, y) };
    let (x, y) = (read_low(cx, x), input(cx, y, size));
    user.emit(cx, cond_of(cond), |source| Flags::Compare(size, source), &[x], y);
}

#[inline]
fn non_zero(cx: &mut Cx<'_>, value: Value, user: &User) {
    let inst = cx.inst(value);
    let (op, cond) = match inst.op {
        Opcode::And if cx.absorb(value, Opcode::And).is_some() => {
            return test_bits(cx, value, user);
        }
        Opcode::AnyTrue | Opcode::AllTrue => {
            let (vector, cond) = vector::ptest_operand(cx, inst);
            let flags = |source| Flags::Sse(Sse::Ptest, source);
            return user.emit(cx, cond, flags, &[Operand::read(vector)], vector.into());
        }
        Opcode::UaddOverflows => (Some(Alu::Add), Cond::B),
        Opcode::SaddOverflows => (Some(Alu::Add), Cond::O),
        Opcode::SsubOverflows => (Some(Alu::Sub), Cond::O),
        Opcode::SmulOverflows => (None, Cond::O),
        _ => {
            let size = size_beside(cx, value, 0, true);
            let x = input(cx, value, size);
            return user.emit(
                cx,
                Cond::Ne,
                |source| Flags::CompareImmediate(size, source, 0),
                &[],
                x,
            );
        }
    };
    let ty = cx.function.ty(inst.arg(0));
    let operands = [cx.scratch(ty), cx.read(inst.arg(0)).or_slot()];
    let y = Rhs::Operand(cx.read(inst.arg(1)).or_slot());
    user.emit(cx, cond, |_| Flags::OverflowTest(op, size_of(ty)), &operands, y);
}

fn test_bits(cx: &mut Cx<'_>, and: Value, user: &User) {
    let inst = cx.inst(and);
    let ((x, y), size) = (cx.constant_last(inst), size_of(inst.ty));
    let shifted = cx.absorb(x, Opcode::Ushr).filter(|shift| cx.int(shift.arg(1)).is_none());
    if let (Some(shift), Some(1)) = (shifted, cx.int(y)) {
        let bit = cx.shift_count(shift.arg(1), inst.ty);
        let (x, bit) = (read_low(cx, shift.arg(0)), cx.reg(bit));
        user.emit(cx, Cond::B, |_| Flags::Bit(size), &[x], bit.into());
    } else if let Some(mask) = immediate(cx, y) {
        let size = size_beside(cx, x, mask, false);
        let x = input(cx, x, size);
        user.emit(cx, Cond::Ne, |source| Flags::TestImmediate(size, source, mask), &[], x);
    } else {
        let (x, y) = if folds(cx, x, size.bytes()) { (y, x) } else { (x, y) };
        let (x, y) = (read_low(cx, x), input(cx, y, size));
        user.emit(cx, Cond::Ne, |source| Flags::Test(size, source), &[x], y);
    }
}

/// A subtraction with borrow leaves no zero flag for the whole, so only `<` and `>=` are asked.
fn compare_pair(cx: &mut Cx<'_>, cond: IntCond, x: Value, y: Value, user: &User) {
    let is_direct = matches!(cond, IntCond::Slt | IntCond::Sge | IntCond::Ult | IntCond::Uge);
    let (cond, x, y) = if is_direct { (cond, x, y) } else { (cond.swapped(), y, x) };
    let (x, y, anywhere) = (cx.regs(x), cx.regs(y), |reg| Operand::read(reg).or_slot());
    let operands = [cx.scratch(Type::I32), Operand::read(x[0]), anywhere(x[1]), anywhere(y[0])];
    user.emit(cx, cond_of(cond), |_| Flags::ComparePair, &operands, Rhs::Operand(anywhere(y[1])));
}

/// Unordered floats compare as below and equal, so only "above" is asked.
fn compare_floats(cx: &mut Cx<'_>, cond: FloatCond, x: Value, y: Value, user: &User) {
    let (cond, x, y) = match cond {
        FloatCond::Eq => (Cond::E, x, y),
        FloatCond::Ne => (Cond::Ne, x, y),
        FloatCond::Gt => (Cond::A, x, y),
        FloatCond::Ge => (Cond::Ae, x, y),
        FloatCond::Lt => (Cond::A, y, x),
        FloatCond::Le => (Cond::Ae, y, x),
        expanded_conditions!() => unreachable!("the condition has been expanded"),
    };
    let op = sse::by_width(cx.function.ty(x), Sse::Ucomiss, Sse::Ucomisd);
    let (x, y) = (cx.read(x), sse::input(cx, op, y));
    user.emit(cx, cond, |source| Flags::Sse(op, source), &[x], y);
}

/// Makes 1 if the test holds, else 0; or the opposite.
fn set(cx: &mut Cx<'_>, to: VReg, test: Test, is_negated: bool) {
    // Equality of floats takes two flags, but one mask.
    if let Test::Float(cond @ (FloatCond::Eq | FloatCond::Ne), x, y) = test {
        let ty = cx.function.ty(x);
        let predicate =
            if (cond == FloatCond::Eq) != is_negated { sse::EQUAL } else { sse::NOT_EQUAL };
        let (op, x) = (sse::by_width(ty, Sse::Cmpss, Sse::Cmpsd), cx.reg(x));
        let (y, mask, bits) = (sse::input(cx, op, y), cx.temp(ty), cx.temp(Type::I32));
        sse::binary(cx, op, mask, x, y, predicate);
        sse::unary(cx, Sse::MovdOut, bits, mask, 0);
        let operands = [Operand::write(to).prefer_reuse(), Operand::read(bits)];
        return cx.emit(Inst::AluImmediate(Alu::And, Size::Dword, 1), &operands);
    }
    let to = sized(cx, Operand::write(to), Size::Byte);
    emit_tested(cx, test, &User::Set { to, is_negated });
}

/// Lowers a comparison whose result is wanted as a number.
pub(super) fn lower(cx: &mut Cx<'_>, value: Value) {
    let (to, (test, is_negated)) = (cx.reg(value), cx.test(value));
    set(cx, to, test, is_negated);
}

pub(super) fn select(cx: &mut Cx<'_>, to: VReg, ty: Type, test: Test, yes: VReg, no: VReg) {
    if ty.is_float() && minimum_or_maximum(cx, to, ty, test, yes, no) {
        return;
    }
    let operands = [Operand::write(to).prefer_reuse(), Operand::read(yes), Operand::read(no)];
    let user = User::Select(ty, operands);
    // These tests need a second flag, or more registers than x86-32 has beside the three above.
    let goes_first = match test {
        Test::Float(cond, ..) => matches!(cond, FloatCond::Eq | FloatCond::Ne),
        Test::Int(_, x, _) => !cx.isa.fits(cx.function.ty(x)) && !cx.isa.is_64(),
        Test::NonZero(_) => false,
    };
    if !goes_first {
        return emit_tested(cx, test, &user);
    }
    let boolean = cx.temp(Type::I32);
    set(cx, boolean, test, false);
    let flags = |source| Flags::CompareImmediate(Size::Dword, source, 0);
    user.emit(cx, Cond::Ne, flags, &[], boolean.into());
}

/// `minsd a, b` is exactly `a < b ? a : b`, and `maxsd` likewise.
fn minimum_or_maximum(
    cx: &mut Cx<'_>,
    to: VReg,
    ty: Type,
    test: Test,
    yes: VReg,
    no: VReg,
) -> bool {
    let (lesser, greater) = match test {
        Test::Float(FloatCond::Lt, x, y) | Test::Float(FloatCond::Gt, y, x) => {
            (cx.reg(x), cx.reg(y))
        }
        _ => return false,
    };
    let op = match (yes, no) {
        arms if arms == (lesser, greater) => sse::by_width(ty, Sse::Minss, Sse::Minsd),
        arms if arms == (greater, lesser) => sse::by_width(ty, Sse::Maxss, Sse::Maxsd),
        _ => return false,
    };
    sse::binary(cx, op, to, yes, no, 0);
    true
}
