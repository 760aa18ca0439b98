//! Both sides of the limits that give an invalid word, and of the distances to labels.

use farrier_asm::{Assembler, Error, Instruction};
use farrier_isa_arm::Cond;

/// The instruction must take `last`, and refuse every greater number.
#[track_caller]
fn up_to<I: Instruction>(last: u8, instruction: impl Fn(u8) -> I) {
    for number in last..=u8::MAX {
        let expected = if number == last { Ok(()) } else { Err(Error::Operand { offset: 0 }) };
        assert_eq!(assemble(instruction(number)), expected, "with {number}");
    }
}

fn assemble(instruction: impl Instruction) -> Result<(), Error> {
    let mut code = Vec::new();
    let mut asm = Assembler::new(&mut code);
    asm.emit(instruction);
    asm.finish()
}

/// The branch must span exactly the distances from `least` to `most`.
#[track_caller]
fn spans<D: TryFrom<i64> + 'static, I: Instruction + 'static>(
    [least, most]: [i64; 2],
    branch: fn(D) -> I,
) {
    for distance in [least - 4, least, most, most + 4] {
        let (mut code, gap) = (Vec::new(), distance.unsigned_abs() as usize);
        let mut labels = farrier_asm::Labels::default();
        let (label, offset) = (labels.label(), if distance < 0 { gap } else { 0 });
        code.resize(offset, 0);
        labels.emit_to(&mut code, label, branch);
        labels.bind(label, gap - offset);
        let is_within = (least..=most).contains(&distance);
        let expected = if is_within { Ok(()) } else { Err(Error::Distance { offset, distance }) };
        assert_eq!(labels.finish(&mut code), expected);
    }
}

#[test]
fn a64_operands() {
    use farrier_isa_arm::a64::encoder::*;
    let (x, v, w) = (X::new(0), V::new(0), Width::W);
    up_to(30, |n| Binary::Udiv.op(w).encode(X::new(n), x, x));
    up_to(30, |n| Sum::Add.immediate(w, 1).map(|op| op.encode(x, X::new(n))));
    up_to(31, |n| Bytewise::And.op().encode(v, v, V::new(n)));
    up_to(31, |n| Transfer::LdrQ.offset(0).map(|op| op.encode(V::new(n), Sp)));
    up_to(31, |n| Sum::Add.shifted(w, Shift::Lsl(n)).encode(x, x, x));
    up_to(63, |n| Logic::Eor.shifted(Width::X, Shift::Ror(n)).encode(x, x, x));
    up_to(4, |shift| Sum::Add.extended(w, Extend { shift, ..Extend::NONE }).encode(x, x, x));
    up_to(15, |n| Chained::Ccmp.op(w, Cond::Eq, n).encode(x, x));
    up_to(16, |n| MoveWide::Movz.op(w, 1, n).encode(x));
    up_to(8, |n| Bitfield::Ubfm.extract(w, 24, n).encode(x, x));
    up_to(8, |n| Bitfield::Ubfm.deposit(w, 24, n).encode(x, x));
    up_to(31, |n| Bitfield::Ubfm.deposit(w, n, 1).encode(x, x));
    up_to(31, |n| extr(w, n).encode(x, x, x));
    up_to(63, |n| OnBit::Tbz.op(n, 0).map(|op| op.encode(x)));
    up_to(15, |n| LanesShift::Shl.op(Size::H, n).encode(v, v));
    up_to(16, |n| LanesShift::Ushr.op(Size::H, n).encode(v, v));
    up_to(7, |n| LanesWiden::Sshll.op(Size::B, Half::Lower, n).encode(v, v));
    up_to(1, |n| LaneTransfer::Ld1.op(Size::D, n).encode(v, x));
    up_to(3, |n| umov(Size::S, n).encode(x, v));
    up_to(3, |n| ins_lane(Size::S, 0, n).encode(v, v));
    up_to(15, |n| ext(n).encode(v, v, v));
    for word in [
        Sum::Add.shifted(w, Shift::Ror(1)).encode(x, x, x),
        MoveWide::Movz.op(w, 1, 8).encode(x),
        Bitfield::Ubfm.extract(w, 0, 0).encode(x, x),
        Bitfield::Ubfm.deposit(w, 0, 0).encode(x, x),
        LanesShift::Ushr.op(Size::H, 0).encode(v, v),
        LanesBinary::Mul.op(Size::D).encode(v, v, v),
        LanesLong::Smull.op(Size::D, Half::Lower).encode(v, v, v),
        ToFloat::Fmov.op(Precision::Double, w).encode(v, x),
        smov(Size::S, 0).encode(x, v),
    ] {
        assert_eq!(word, INVALID);
    }
    assert!(Logic::And.immediate(w, !15).is_some());
    assert!(Logic::And.immediate(w, 1 << 32 | 15).is_none());
}

#[test]
fn a32_operands() {
    use farrier_isa_arm::a32::encoder::*;
    let r = Gpr::new(0);
    let [s, d, q] = [Width::S, Width::D, Width::Q].map(|width| Fpr::new(width, 0));
    up_to(15, |n| alu(Alu::Add, Gpr::new(n), r, r).when(Cond::Eq));
    up_to(15, |n| mov(r, Gpr::new(n)));
    up_to(15, |n| push(Gpr::new(n).mask() | r.mask()));
    up_to(31, |n| mov(r, Shifter::shifted(r, Shift::Lsl, n)));
    up_to(30, |n| mov(r, Shifter::byte(1, n.into())));
    up_to(8, |n| extract_field(false, r, r, 24, n));
    up_to(31, |n| move_single(true, r, Fpr::new(Width::S, n)));
    up_to(31, |n| transfer_vector(true, Fpr::new(Width::S, n), r));
    up_to(15, |n| duplicate(Lane::I8, Fpr::new(Width::Q, n), r));
    up_to(7, |n| move_single(true, r, Fpr::new(Width::Q, n).part(Width::S, 0)));
    up_to(1, |n| move_double(true, r, r, q.part(Width::D, n)));
    up_to(16, |n| stack_doubles(true, d, n));
    up_to(2, |n| stack_doubles(true, Fpr::new(Width::D, 30), n));
    up_to(15, |n| shift_left(Lane::I16, q, q, n));
    up_to(64, |n| shift_right(true, Lane::I64, q, q, n));
    up_to(15, |n| extract_bytes(q, q, q, n));
    up_to(3, |n| duplicate_lane(Lane::I16, q, d, n));
    up_to(1, |n| get_lane(false, Lane::I32, r, d, n));
    for word in [
        NOP.when(Cond::Eq).when(Cond::Eq),
        pop(0),
        extract_field(false, r, r, 0, 0),
        shift_right(true, Lane::I8, q, q, 0),
        load_exclusive(Exclusive::Pair, Gpr::new(1), r),
        float_binary(FloatBinary::Vadd, d, d, s),
        float_binary(FloatBinary::Vadd, q, q, q),
        float_unary(FloatUnary::Vcvt, s, s),
        vector_binary(VectorBinary::Vadd, Lane::I8, s, s, s),
        duplicate(Lane::I8, s, r),
        duplicate(Lane::I64, q, r),
        widen(true, Lane::I64, q, d),
    ] {
        assert_eq!(word, Word::INVALID);
    }
    let shifters = [
        Shifter::immediate(0x3fc0).unwrap(),
        Gpr::LR.into(),
        Shifter::shifted(r, Shift::Asr, 3),
        Shifter::shifted_by(r, Shift::Ror, Gpr::IP),
    ];
    assert_eq!(format!("{shifters:?}"), "[#16320, lr, r0, asr #3, r0, ror ip]");
}

#[test]
fn distances() {
    use farrier_isa_arm::{a32::encoder as a32, a64::encoder as a64};
    let either_way = |bytes: i64| [-bytes, bytes - 4];
    spans(either_way(1 << 15), |by| Some(a64::OnBit::Tbz.op(0, by)?.encode(a64::Zero)));
    spans(either_way(1 << 20), |by| Some(a64::branch_if(Cond::Eq, by)?.encode()));
    spans(either_way(1 << 25).map(|end| end + 8), |by| a32::branch(false, by));
}
