//! Instructions and constants in vector registers, which hold the floats too.

use farrier_machine::ir::Type;

use super::{LabelUse, Out, asm, frame, mov_sse, reads, regs, source, sse};
use crate::backend::inst::RegOrMem;
use crate::backend::lower::sse_load;
use crate::encoder::{Form, Mem, RAX, RSP, Reg, Rm, Sse};

pub(super) fn encode(e: &mut Out<'_>, op: Sse, from: &RegOrMem, immediate: u8, commutes: bool) {
    let ([to], form) = (regs(e), op.form());
    let has_further = matches!(form, Form::Binary | Form::Insert | Form::Shift(_));
    let [mut further] = if has_further { regs(e) } else { [to] };
    let mut rm = if matches!(form, Form::Shift(_)) { Rm::Reg(RAX) } else { source(e, from) };
    match (form, rm) {
        (Form::Extract, Rm::Reg(vector)) => return sse(e, op, vector, to, immediate),
        (Form::Unary, Rm::Reg(same)) if op == Sse::Movaps => return mov_sse(e, to, same),
        // The upper lanes must not make it wait for whatever last wrote the result's register.
        (Form::Merging, Rm::Reg(input)) if e.isa.has.avx || input == to => further = input,
        (Form::Merging | Form::Convert, _) => sse(e, Sse::Xorps, to, to, 0),
        (Form::Binary, Rm::Reg(other)) if commutes && other == to => {
            (further, rm) = (to, further.into())
        }
        _ => {}
    }
    if e.isa.has.avx {
        reads(e, from).avx(op, to, further, rm, immediate);
    } else {
        mov_sse(e, to, further);
        reads(e, from).sse(op, to, rm, immediate);
    }
}

pub(super) fn constant(e: &mut Out<'_>, to: Reg, ty: Type, bits: u128) {
    let load = sse_load(ty.bytes() as u8);
    if bits == 0 {
        sse(e, Sse::Xorps, to, to, 0);
    } else if bits == ty.mask() {
        sse(e, Sse::Pcmpeqd, to, to, 0);
    } else if e.isa.is_64() {
        let label = e.pooled(ty.bytes(), bits);
        sse(e, load, to, Rm::Displacement, 0);
        e.refer(LabelUse::Distance(-4), label);
    } else {
        // No register is free to find a pool with, so the constant passes over the stack.
        for word in (0..ty.bytes() / 4).rev() {
            asm(e).push_immediate((bits >> (32 * word)) as i32);
            e.note_stack_moved(-4);
        }
        sse(e, Sse::Movd, to, Mem::at(RSP, 0), 0);
        for word in 1..ty.bytes() as u8 / 4 {
            sse(e, Sse::Pinsrd, to, Mem::at(RSP, 4 * i32::from(word)), word);
        }
        frame::add_to_stack(e, ty.bytes() as i32);
    }
}
