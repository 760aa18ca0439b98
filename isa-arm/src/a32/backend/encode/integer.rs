//! Data-processing instructions, and the sequences in which the flags pass from one to the next.

use super::{Assemble, LabelUse, Out};
use crate::a32::backend::inst::{AluTemplate, Check, Operand2Form};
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
pub(super) fn single(e: &mut Out<'_>, step: AluTemplate) {
    let [to] = e.gprs();
    let step = AluInst::take(e, step);
    e.put(step.to(to));
    e.state.last_step = Some((step, to, e.bytes.len()));
}

/// Either result may be any input. That leaves the allocator free, and rarely costs the move.
pub(super) fn chain(e: &mut Out<'_>, low: AluTemplate, high: AluTemplate) {
    let [low_to, high_to] = e.gprs();
    let [low, high] = [low, high].map(|step| AluInst::take(e, step));
    let held = if high.reads(low_to) { Gpr::IP } else { low_to };
    e.put(low.with_flags_to(held));
    e.put(high.to(high_to));
    e.add_constant(low_to, held, 0);
}

/// The instructions that set the flags, and where the code ended when those were last current.
/// The halves of a wide choice then share one comparison.
#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    words: [Option<Word>; 2],
    end: usize,
    /// The latest step that left the flags alone, its result, and where it ends.
    last_step: Option<(AluInst, Gpr, usize)>,
}

/// Gives the condition to branch on. The step just before can tell whether its result is zero or
/// negative, and then stands in for the comparison.
#[inline]
pub(super) fn set_flags_for_branch(e: &mut Out<'_>, check: Check, cond: Cond) -> Cond {
    let on_result = match cond {
        Cond::Eq | Cond::Ne => Some(cond),
        Cond::Lt => Some(Cond::Mi),
        Cond::Ge => Some(Cond::Pl),
        _ => None,
    };
    let is_with_zero = matches!(check, Check::One(AluTemplate { op: Alu::Cmp, second: Operand2Form::Constant(zero) })
        if zero == Shifter::byte(0, 0));
    let last = e.state.last_step.filter(|&(.., end)| end == e.bytes.len());
    let (true, Some(on_result), Some((step, result, end))) = (is_with_zero, on_result, last) else {
        set_flags(e, check);
        return cond;
    };
    let [compared] = e.gprs();
    e.state = Flags::default();
    if compared != result {
        e.put(a32::alu(Alu::Cmp, compared, compared, Shifter::byte(0, 0)));
        return cond;
    }
    e.bytes.truncate(end - 4);
    e.put(step.with_flags_to(result));
    on_result
}

/// Gives the masks of the core registers that the flags depend on.
#[inline]
fn set_flags(e: &mut Out<'_>, check: Check) -> u32 {
    let mut reads = 0;
    let mut test = |step| {
        let step = AluInst::take(e, step);
        reads |= step.reads;
        step.with_flags_to(Gpr::IP)
    };
    let (first, second) = match check {
        Check::One(step) => (test(step), None),
        Check::IfEqual(first, second) => (test(first), Some(test(second).when(Cond::Eq))),
        Check::Chained(first, second) => (test(first), Some(test(second))),
        Check::Float => {
            let [x, y] = e.fprs();
            (a32::float_unary(FloatUnary::Vcmp, x, y), Some(a32::VMRS))
        }
        Check::FloatWithZero => {
            let [x] = e.fprs();
            (a32::compare_with_zero(x), Some(a32::VMRS))
        }
    };
    let words = [Some(first), second];
    if e.state.end != e.bytes.len() || e.state.words != words {
        words.into_iter().flatten().for_each(|word| e.put(word));
    }
    e.state = Flags { words, ..Flags::default() };
    reads
}

pub(super) fn choose(e: &mut Out<'_>, check: Check, cond: Cond, steps: [AluTemplate; 2]) {
    let [to] = e.gprs();
    let compared = set_flags(e, check);
    let [yes, no] = steps.map(|step| AluInst::take(e, step));
    let (first, second, cond) =
        if yes.reads(to) { (yes, no, cond.negated()) } else { (no, yes, cond) };
    let is_needed = |step: AluInst| step.to(to) != a32::mov(to, to);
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
pub(super) fn choose_float(e: &mut Out<'_>, check: Check, cond: Cond) {
    let [to] = e.fprs();
    set_flags(e, check);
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
