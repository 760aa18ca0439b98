//! Moves invariant code from a loop to the block before it, while registers last. It keeps the
//! control flow.
//!
//! Inner loops go first, and each looks only at its own blocks. A loop's pressure is estimated
//! from its parameters and the outside values that it reads. Hoisting adds one value to that, and
//! takes away each operand that nothing else uses. What cannot run just anywhere, a load or a
//! division, is hoisted only from the start of the header, where it is sure to run first.

use farrier_ir::{AccessKind, Block, Effect, Function, Opcode, Table, TargetInfo, Type, Value};

use super::loop_clobbers::LoopClobbers;
use crate::alias::{MemoryLocation, is_plain_load};
use crate::analysis::Loops;
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::target::has_index;
use crate::walk::{is_call, terminator};

/// One loop hoists at most this much, so that a deep nest takes linear time.
const MAX_HOISTED: usize = 64;

define_pass! {
    /// Hoists loop-invariant instructions, as far as there are registers for their results.
    Licm {
        /// The registers of each kind that are left for a loop's short-lived values.
        spare_registers: u32 = 3,
    }
    buffers {
        clobbers: LoopClobbers,
        /// By header, the greatest of its inner loops.
        inner_pressures: Table<Block, Pressure>,
        /// The loop that last counted each value, and the one that last found it invariant.
        marks: Table<Value, (Block, Block)>,
        invariant: Vec<Value>,
        hoisted: Vec<Value>,
    }
}

/// What a loop asks of the registers.
#[derive(Clone, Copy, Debug, Default)]
struct Pressure {
    /// Integers, and floats with vectors.
    values: [u32; 2],
    has_call: bool,
}

impl Pressure {
    /// What only passes through an inner loop can wait in memory, so pressures do not add up.
    fn max(self, other: Self) -> Self {
        let values = [0, 1].map(|bank| self.values[bank].max(other.values[bank]));
        Self { values, has_call: self.has_call || other.has_call }
    }
}

fn bank(ty: Type) -> usize {
    usize::from(!ty.is_int())
}

impl FunctionPass for Licm {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let loops = context.analyses.loops(function);
        if loops.headers().is_empty() || !loops.is_reducible() {
            return Outcome::Unchanged;
        }
        self.clobbers = LoopClobbers::of(function, context);
        self.inner_pressures.reset(function.block_count(), Pressure::default());
        self.marks.reset(function.value_count(), (Block::NONE, Block::NONE));
        let mut has_changed = false;
        for &header in loops.headers().iter().rev() {
            let mut pressure = self.survey(function, context, header);
            if let Some(preheader) = preheader(function, context, header) {
                self.choose(function, context, header, &mut pressure);
                let end = terminator(function, preheader);
                for value in self.hoisted.drain(..) {
                    function.remove(value);
                    function.insert_before(end, value);
                    function.note_moved(value);
                    has_changed = true;
                }
            }
            if let Some(outer) = loops.parent(header) {
                self.inner_pressures[outer] = self.inner_pressures[outer].max(pressure);
            }
        }
        Outcome::Values.when(has_changed)
    }
}

/// The only block that leads into a loop, if it leads nowhere else.
fn preheader(function: &Function, context: &Context<'_>, header: Block) -> Option<Block> {
    let [entering, second, ..] = context.analyses.cfg(function).predecessors(header) else {
        return None;
    };
    let is_only = context.analyses.loops(function).contains(header, second.block);
    (is_only && function.successors(entering.block).len() == 1).then_some(entering.block)
}

/// The blocks of a loop that are in no inner loop.
fn own_blocks(loops: &Loops, header: Block) -> impl Iterator<Item = Block> {
    let mut rest = &loops.blocks(header)[1..];
    std::iter::once(header).chain(std::iter::from_fn(move || {
        while loops.is_header(*rest.first()?) {
            rest = &rest[loops.blocks(rest[0]).len()..];
        }
        rest.split_off_first().copied()
    }))
}

impl Licm {
    /// Lists the invariant instructions that run in every iteration, and finds the loop's pressure.
    fn survey(&mut self, function: &Function, context: &Context<'_>, header: Block) -> Pressure {
        let loops = context.analyses.loops(function);
        let dominators = context.analyses.dominators(function);
        let latch = loops.blocks(header).last().copied().unwrap_or(header);
        let mut pressure = Pressure::default();
        function.params(header).iter().for_each(|&p| pressure.values[bank(function.ty(p))] += 1);
        self.invariant.clear();
        for block in own_blocks(loops, header).filter(|&block| !function.is_cold(block)) {
            let always_runs = dominators.dominates(block, latch);
            let mut is_first = block == header;
            for value in function.insts(block) {
                let inst = &function[value];
                pressure.has_call |= is_call(inst.op);
                let mut is_invariant = always_runs;
                for &arg in function.args(value) {
                    match function.block_of(arg) {
                        Some(home) if loops.contains(header, home) => {
                            is_invariant &= self.marks[arg].1 == header;
                        }
                        Some(_) if self.marks[arg].0 != header => {
                            self.marks[arg].0 = header;
                            pressure.values[bank(function.ty(arg))] += 1;
                        }
                        _ => {}
                    }
                }
                if is_invariant
                    && self.invariant.len() < MAX_HOISTED
                    && self.may_move(function, context, value, header, is_first)
                {
                    self.marks[value].1 = header;
                    self.invariant.push(value);
                }
                is_first &= inst.is_removable();
            }
        }
        pressure.max(self.inner_pressures[header])
    }

    fn may_move(
        &self,
        function: &Function,
        context: &Context<'_>,
        value: Value,
        header: Block,
        is_first: bool,
    ) -> bool {
        let inst = &function[value];
        let stays_the_same = || {
            let escapes = context.analyses.escapes(function, context.declarations);
            inst.access().kind == AccessKind::ReadOnly
                || !self
                    .clobbers
                    .may_change(header, &MemoryLocation::among(escapes, function, inst))
        };
        match inst.op.effect() {
            Effect::Pure => true,
            Effect::MayTrap => is_first && inst.ty != Type::Void,
            _ => is_first && is_plain_load(inst) && stays_the_same(),
        }
    }

    /// Fills `hoisted` with what fits, and then drops the free operations that nothing hoisted uses.
    fn choose(
        &mut self,
        function: &Function,
        context: &Context<'_>,
        header: Block,
        pressure: &mut Pressure,
    ) {
        let target = context.target;
        if self.invariant.iter().all(|&value| is_free(target, function, value)) {
            return;
        }
        let (loops, uses) = (context.analyses.loops(function), context.analyses.uses(function));
        // Only about a third of the registers survive a call.
        let share = if pressure.has_call { 3 } else { 1 };
        let limits = [target.pointer(), Type::F64]
            .map(|ty| (target.register_count(ty) / share).saturating_sub(self.spare_registers));
        let is_inside = |x| function.block_of(x).is_some_and(|home| loops.contains(header, home));
        for &value in &self.invariant {
            let (ty, args) = (function.ty(value), function.args(value));
            let frees_one = args.iter().any(|&arg| {
                let is_held = function[arg].op != Opcode::Const;
                is_held && uses.count(arg) == 1 && bank(function.ty(arg)) == bank(ty)
            });
            let count = &mut pressure.values[bank(ty)];
            if (frees_one || *count < limits[bank(ty)])
                && args.iter().all(|arg| !is_inside(*arg) || self.hoisted.contains(arg))
            {
                *count += u32::from(!frees_one);
                self.hoisted.push(value);
            }
        }
        for at in (0..self.hoisted.len()).rev() {
            let value = self.hoisted[at];
            let is_used = |&later: &Value| function.args(later).contains(&value);
            if is_free(target, function, value) && !self.hoisted[at..].iter().any(is_used) {
                self.hoisted.remove(at);
            }
        }
    }
}

/// Whether an operation usually merges with its user, so that hoisting it only costs a register.
fn is_free(target: &dyn TargetInfo, function: &Function, value: Value) -> bool {
    let inst = &function[value];
    match inst.op {
        Opcode::Icmp | Opcode::Fcmp | Opcode::SlotAddr | Opcode::Trunc => true,
        Opcode::Uext => inst.ty == target.pointer() && has_index(target, true, 4),
        // A sum of two other values is mostly the base to which the loop adds an index.
        Opcode::Iadd if matches!(function[inst.arg(1)].op, Opcode::Const | Opcode::Uext) => {
            inst.ty == target.pointer() && has_index(target, false, 4)
        }
        _ => false,
    }
}
