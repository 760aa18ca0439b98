//! Float arithmetic, on scalars and on the lanes of vectors alike. It all goes through VFP, because
//! NEON flushes denormals.

use farrier_machine::ir::{Opcode, Shape, Type, Value};
use farrier_machine::regalloc::Operand;

use super::{Cx, Operands, define, define_new};
use crate::a32::backend::inst::Inst;
use crate::a32::encoder::{FloatBinary, FloatUnary, Width};

/// An operand that is a vector of this shape: VFP reaches single lanes only by their S names.
pub(super) fn with_s_registers(cx: &Cx<'_>, vector: Operand, shape: Shape) -> Operand {
    if shape == Shape::F32x4 { vector.within(cx.isa.low_vectors) } else { vector }
}

pub(super) fn arithmetic(cx: &mut Cx<'_>, value: Value) {
    use Opcode::*;
    let inst = cx.inst(value);
    let part = if inst.shape == Shape::F32x4 { Width::S } else { Width::D };
    let machine = match inst.op {
        Fadd | Vfadd => Inst::FloatBinary(FloatBinary::Vadd, part),
        Fsub | Vfsub => Inst::FloatBinary(FloatBinary::Vsub, part),
        Fmul | Vfmul => Inst::FloatBinary(FloatBinary::Vmul, part),
        Fdiv | Vfdiv => Inst::FloatBinary(FloatBinary::Vdiv, part),
        Fneg => Inst::FloatUnary(FloatUnary::Vneg, part),
        Fabs => Inst::FloatUnary(FloatUnary::Vabs, part),
        Fconvert => Inst::FloatUnary(FloatUnary::Vcvt, part),
        _ => Inst::FloatUnary(FloatUnary::Vsqrt, part),
    };
    let mut operands = Operands::from_slice(&[cx.write(value)]);
    operands.extend(inst.args().iter().map(|&arg| cx.read(arg)));
    if inst.ty == Type::V128 {
        operands.iter_mut().for_each(|vector| *vector = with_s_registers(cx, *vector, inst.shape));
    }
    cx.emit(machine, &operands);
}

/// The integer passes through an S register.
pub(super) fn conversion(cx: &mut Cx<'_>, value: Value) {
    let inst = cx.inst(value);
    let convert = |op| Inst::FloatUnary(op, Width::S);
    let (first, second) = match inst.op {
        Opcode::Sitof => (Inst::FromCore, convert(FloatUnary::FromSigned)),
        Opcode::Uitof => (Inst::FromCore, convert(FloatUnary::FromUnsigned)),
        Opcode::Ftosi | Opcode::FtosiSat => (convert(FloatUnary::ToSigned), Inst::ToCore),
        _ => (convert(FloatUnary::ToUnsigned), Inst::ToCore),
    };
    let (to, from) = (cx.reg(value), cx.reg(inst.arg(0)));
    let integer = define_new(cx, first, Type::F32, &[from]);
    define(cx, second, to, &[integer]);
}

pub(super) fn bitcast(cx: &mut Cx<'_>, value: Value) {
    let (to, from) = (cx.regs(value), cx.regs(cx.inst(value).arg(0)));
    let writes = to.iter().map(|&reg| Operand::write(reg));
    let operands: Operands = writes.chain(from.iter().map(|&reg| Operand::read(reg))).collect();
    cx.emit(if cx.ty(value).is_int() { Inst::ToCore } else { Inst::FromCore }, &operands);
}
