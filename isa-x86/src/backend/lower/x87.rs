//! 80-bit floats. Each operation loads its operands, and leaves the x87 stack empty again.

use farrier_machine::Address;
use farrier_machine::ir::{Access, Type, Value, X87Op};
use farrier_machine::regalloc::Operand;

use super::{Cx, memory, sized};
use crate::backend::inst::Inst;
use crate::encoder::X87Format::{self, Double, Extended, Integer, Single};
use crate::encoder::{Size, X87};

pub(super) fn transfer(cx: &mut Cx<'_>, is_load: bool, format: X87Format, at: Address) {
    cx.emit_access(|memory| Inst::X87Transfer { is_load, format, memory }, &[], at, None);
}

pub(super) fn lower(cx: &mut Cx<'_>, value: Value) {
    let (inst, op) = (cx.inst(value), cx.inst(value).x87_op());
    let [to, x, y] = [0, 1, 1 + usize::from(op.is_binary())].map(|position| {
        let pointer = cx.reg(inst.arg(position));
        cx.pointed_at(pointer)
    });
    let (from, step, result) = match op {
        X87Op::Add => (Extended, Some(X87::Faddp), Extended),
        X87Op::Sub => (Extended, Some(X87::Fsubp), Extended),
        X87Op::Mul => (Extended, Some(X87::Fmulp), Extended),
        X87Op::Div => (Extended, Some(X87::Fdivp), Extended),
        X87Op::Sqrt => (Extended, Some(X87::Fsqrt), Extended),
        X87Op::Compare => return compare(cx, to, x, y),
        X87Op::FromF32 => (Single, None, Extended),
        X87Op::FromF64 => (Double, None, Extended),
        X87Op::FromI64 => (Integer, None, Extended),
        X87Op::ToF32 => (Extended, None, Single),
        X87Op::ToF64 => (Extended, None, Double),
        X87Op::ToI64 => (Extended, None, Integer),
    };
    transfer(cx, true, from, x);
    if op.is_binary() {
        transfer(cx, true, from, y);
    }
    step.into_iter().for_each(|step| cx.emit(Inst::X87(step), &[]));
    transfer(cx, false, result, to);
}

fn compare(cx: &mut Cx<'_>, to: Address, x: Address, y: Address) {
    transfer(cx, true, Extended, y);
    transfer(cx, true, Extended, x);
    let order = cx.temp(Type::I32);
    cx.emit(Inst::X87Compare, &[sized(cx, Operand::write(order), Size::Byte)]);
    memory::store(cx, order, Type::I32, to, Access::of(Type::I32).aligned(1));
}
