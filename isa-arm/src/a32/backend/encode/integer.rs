//! Data-processing instructions, and the sequences in which the flags pass from one to the next.

use super::{Assemble, LabelUse, Out};
use crate::a32::backend::inst::{AluTemplate, Flags, Operand2Form};
use crate::a32::encoder::{self as a32, Alu, FloatUnary, Gpr, Shifter, Transfer, Width, Word};
use crate::condition::Cond;

/// An [`AluTemplate`] with its registers.
#[derive(Clone, Copy)]
struct AluInst {
    op: Alu,
    first: Gpr,
    second: Shifter,
    /// The masks of the registers that it reads.
    reads: u32,
}

impl AluInst {
    #[inline]
    fn take(e: &mut Out<'_>, AluTemplate { op, second }: AluTemplate) -> Self {
        let mut reads = 0;
        let mut read = || {
            let [register] = e.gprs();
            reads |= register.mask();
            register
        };
        let first = if op.is_move() { Gpr::IP } else { read() };
        let second = match second {
            Operand2Form::Constant(immediate) => immediate,
            Operand2Form::Shifted(shift, count) => Shifter::shifted(read(), shift, count),
            Operand2Form::ShiftedBy(shift) => Shifter::shifted_by(read(), shift, read()),
        };
        Self { op, first, second, reads }
    }

    #[inline]
    fn to(self, to: Gpr) -> Word {
        a32::alu(self.op, to, self.first, self.second)
    }

    #[inline]
    fn with_flags_to(self, to: Gpr) -> Word {
        a32::alu_with_flags(self.op, to, self.first, self.second)
    }

    fn reads(self, register: Gpr) -> bool {
        self.reads & register.mask() != 0
    }
}

#[inline]
pub(super) fn single(e: &mut Out<'_>, alu: AluTemplate) {
    let [to] = e.gprs();
    let alu = AluInst::take(e, alu);
    e.put(alu.to(to));
    e.state.last_alu = Some((alu, to, e.bytes.len()));
}

/// Either result may be any input. That leaves the allocator free, and rarely costs the move.
pub(super) fn chain(e: &mut Out<'_>, low: AluTemplate, high: AluTemplate) {
    let [low_to, high_to] = e.gprs();
    let [low, high] = [low, high].map(|alu| AluInst::take(e, alu));
    let held = if high.reads(low_to) { Gpr::IP } else { low_to };
    e.put(low.with_flags_to(held));
    e.put(high.to(high_to));
    e.add_constant(low_to, held, 0);
}

/// The instructions that set the flags, and where the code ended when those were last current.
/// The halves of a wide select then share one comparison.
#[derive(Clone, Copy, Default)]
pub(crate) struct PeepholeState {
    words: [Option<Word>; 2],
    end: usize,
    /// The latest instruction that left the flags alone, its result, and where it ends.
    last_alu: Option<(AluInst, Gpr, usize)>,
}

/// Gives the condition to branch on. The instruction just before can tell whether its result is
/// zero or negative, and then stands in for the comparison.
#[inline]
pub(super) fn set_flags_for_branch(e: &mut Out<'_>, flags: Flags, cond: Cond) -> Cond {
    let on_result = match cond {
        Cond::Eq | Cond::Ne => Some(cond),
        Cond::Lt => Some(Cond::Mi),
        Cond::Ge => Some(Cond::Pl),
        _ => None,
    };
    let is_with_zero = matches!(flags, Flags::One(AluTemplate { op: Alu::Cmp, second: Operand2Form::Constant(zero) })
        if zero == Shifter::byte(0, 0));
    let last = e.state.last_alu.filter(|&(.., end)| end == e.bytes.len());
    let (true, Some(on_result), Some((alu, result, end))) = (is_with_zero, on_result, last) else {
        set_flags(e, flags);
        return cond;
    };
    let [compared] = e.gprs();
    e.state = PeepholeState::default();
    if compared != result {
        e.put(a32::alu(Alu::Cmp, compared, compared, Shifter::byte(0, 0)));
        return cond;
    }
    e.bytes.truncate(end - 4);
    e.put(alu.with_flags_to(result));
    on_result
}

/// Gives the masks of the core registers that the flags depend on.
#[inline]
fn set_flags(e: &mut Out<'_>, flags: Flags) -> u32 {
    let mut reads = 0;
    let mut test = |alu| {
        let alu = AluInst::take(e, alu);
        reads |= alu.reads;
        alu.with_flags_to(Gpr::IP)
    };
    let (first, second) = match flags {
        Flags::One(alu) => (test(alu), None),
        Flags::IfEqual(first, second) => (test(first), Some(test(second).when(Cond::Eq))),
        Flags::Chained(first, second) => (test(first), Some(test(second))),
        Flags::Float => {
            let [x, y] = e.fprs();
            (a32::float_unary(FloatUnary::Vcmp, x, y), Some(a32::VMRS))
        }
        Flags::FloatWithZero => {
            let [x] = e.fprs();
            (a32::compare_with_zero(x), Some(a32::VMRS))
        }
    };
    let words = [Some(first), second];
    if e.state.end != e.bytes.len() || e.state.words != words {
        words.into_iter().flatten().for_each(|word| e.put(word));
    }
    e.state = PeepholeState { words, ..PeepholeState::default() };
    reads
}

pub(super) fn select(e: &mut Out<'_>, flags: Flags, cond: Cond, arms: [AluTemplate; 2]) {
    let [to] = e.gprs();
    let compared = set_flags(e, flags);
    let [yes, no] = arms.map(|alu| AluInst::take(e, alu));
    let (first, second, cond) =
        if yes.reads(to) { (yes, no, cond.negated()) } else { (no, yes, cond) };
    let is_needed = |alu: AluInst| alu.to(to) != a32::mov(to, to);
    // An unconditional first write does not wait for the register's old value.
    if is_needed(first) {
        e.put(if second.reads(to) { first.to(to).when(cond.negated()) } else { first.to(to) });
    }
    if is_needed(second) {
        e.put(second.to(to).when(cond));
    }
    if compared & to.mask() == 0 {
        e.state.end = e.bytes.len();
    }
}

/// NEON has no conditions, so a vector moves as two doubles.
pub(super) fn select_float(e: &mut Out<'_>, flags: Flags, cond: Cond) {
    let [to] = e.fprs();
    set_flags(e, flags);
    let [yes, no] = e.fprs();
    for (from, cond) in [(yes, cond), (no, cond.negated())] {
        if from != to {
            super::vector::for_each_part([to, from], Width::D, |[to, from]| {
                e.put(a32::float_unary(FloatUnary::Vmov, to, from).when(cond));
            });
        }
    }
}

pub(super) fn switch(e: &mut Out<'_>, compare: AluTemplate) {
    let [distance] = e.gprs();
    let (compare, table) = (AluInst::take(e, compare), e.jump_table());
    e.put(compare.to(Gpr::IP));
    e.refer(LabelUse::Branch(Some(Cond::Hs)), table.default);
    e.refer(LabelUse::Address, table.start);
    e.put_in_range(a32::transfer_indexed(Transfer::Ldr, distance, Gpr::IP, compare.first, 2));
    e.put(a32::alu(Alu::Add, Gpr::PC, Gpr::IP, distance));
}
