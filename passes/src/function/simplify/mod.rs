//! Folds constants and applies algebra, in one forward walk. It keeps the control flow.
//!
//! It leaves these forms, which optimised input mostly has too. Back ends may count on them for good
//! code, though never for right code:
//! - a constant is the right operand of a commutative operation or a comparison;
//! - `isub x, c` is `iadd x, -c`, `ineg x` is `isub 0, x`, a product with a power of two is a shift,
//!   and a constant shift count is below the width;
//! - a branch, select or trap tests an `i32` directly, not its comparison with 0;
//! - an extension of a load, or a truncation of what is stored, is part of the access.

mod arithmetic;
mod byte_swap;
mod cases;
mod compare;
mod convert;
mod landing;
mod memory;
mod shift;

use farrier_ir::{Block, Cursor, Declarations, Function, Inst, Opcode, Type, Value};

use super::fold::fold;
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::target::has_index;
use crate::walk::InstWalker;

/// How many rules may rewrite one instruction.
const MAX_STEPS: usize = 8;

define_pass! {
    /// Folds constants, applies algebra, and puts operations in canonical form.
    Simplify {}
    buffers {
        /// Branches whose edges were exchanged.
        swapped: Vec<Block>,
        /// Extensions of loads, which wait until all uses are known.
        extensions: Vec<Value>,
    }
}

impl FunctionPass for Simplify {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let mut rules = Rules {
            function,
            declarations: context.declarations,
            value: Value::NONE,
            swapped: &mut self.swapped,
            extensions: &mut self.extensions,
            widens_freely: has_index(context.target, true, 0),
            has_changed: false,
            has_replaced: false,
        };
        for &block in context.analyses.cfg(rules.function).order() {
            let mut walk = InstWalker::from_start(rules.function, block);
            while let Some(value) = walk.next(rules.function) {
                rules.simplify(value);
            }
        }
        let mut has_changed = rules.has_changed;
        function.assume_resolved();
        for block in self.swapped.drain(..) {
            context.analyses.note_swapped_edges(function, block);
        }
        if !self.extensions.is_empty() {
            context.analyses.update(Outcome::Values.when(has_changed));
            let uses = context.analyses.uses(function);
            for extension in self.extensions.drain(..) {
                has_changed |= convert::widen_load(function, uses, extension);
            }
        }
        Outcome::Values.when(has_changed)
    }
}

/// What a rule makes of an instruction.
#[derive(Clone, Copy)]
enum Rewrite {
    /// It becomes this one, and the rules run again.
    To(Inst),
    /// This value takes its place.
    Same(Value),
    /// It has no result and does nothing.
    Remove,
}

/// The rules, at one instruction. Its operands are simplified already.
struct Rules<'a> {
    function: &'a mut Function,
    declarations: &'a Declarations,
    value: Value,
    swapped: &'a mut Vec<Block>,
    extensions: &'a mut Vec<Value>,
    /// Whether an address takes an `i32` as it is, so that most widening needs no instruction.
    widens_freely: bool,
    has_changed: bool,
    has_replaced: bool,
}

impl Rules<'_> {
    #[inline(always)]
    fn simplify(&mut self, value: Value) {
        if self.has_replaced {
            self.function.resolve_uses(value);
        }
        self.value = value;
        for _ in 0..MAX_STEPS {
            let Some(rewrite) = self.rewrite() else { return };
            if !self.apply(rewrite) {
                return;
            }
        }
    }

    /// Says whether the instruction is still there.
    #[cold]
    fn apply(&mut self, rewrite: Rewrite) -> bool {
        self.has_changed = true;
        match rewrite {
            Rewrite::To(inst) => self.function[self.value] = inst,
            Rewrite::Same(other) => {
                self.has_replaced = true;
                self.function.replace(self.value, other);
            }
            Rewrite::Remove => self.function.remove(self.value),
        }
        matches!(rewrite, Rewrite::To(_))
    }

    #[inline(always)]
    fn rewrite(&mut self) -> Option<Rewrite> {
        use Opcode::*;
        let inst = self.function[self.value];
        let Some(&first) = inst.args().first() else {
            return matches!(inst.op, LandingException | LandingSelector)
                .then(|| self.landed(inst))?;
        };
        if self.function[first].op == Const
            && let Some(rewrite) = self.with_constant_first(inst)
        {
            return Some(rewrite);
        }
        match inst.op {
            Iadd => self.add(inst),
            Isub => self.subtract(inst),
            Imul => self.multiply(inst),
            Ineg => self.becomes_difference(0, first),
            And => self.and(inst),
            Or => self.or(inst),
            Xor => self.xor(inst),
            Shl | Ushr | Sshr | Rotl | Rotr => self.shift(inst),
            Icmp => self.compare(inst),
            Select => self.select(inst),
            Branch => self.branch(inst),
            TrapIf => self.trap_if(inst),
            Uext | Sext => self.extend(inst),
            Trunc => self.truncate(inst),
            Concat => self.concat(inst),
            Load | LoadSigned => self.load(inst),
            Store => self.store(inst),
            High | Bitcast | Bswap | Fneg | Vnot => self.cancel_inverse(inst),
            SetLanding => self.set_landing(inst),
            UaddOverflows | SaddOverflows | SsubOverflows | UmulOverflows | SmulOverflows => {
                self.overflows(inst)
            }
            Bitmask => self.bitmask(inst),
            Fdiv => self.divide_float(inst),
            _ => None,
        }
    }

    /// Folds an operation on constants, or moves a constant to the right.
    #[cold]
    fn with_constant_first(&mut self, inst: Inst) -> Option<Rewrite> {
        if inst.args().iter().any(|&arg| self.function[arg].op != Opcode::Const) {
            return exchanged(inst).map(Rewrite::To);
        }
        let result = fold(self.function, &inst, |arg| self.function.as_constant(arg))?;
        if inst.ty == Type::Void { Some(Rewrite::Remove) } else { self.is(result) }
    }

    /// Writes new instructions before this one.
    fn before(&mut self) -> Cursor<'_> {
        Cursor::before(self.value, self.function, self.declarations)
    }

    fn ty(&self) -> Type {
        self.function.ty(self.value)
    }

    /// The instruction is this constant.
    fn is(&mut self, bits: u128) -> Option<Rewrite> {
        Some(Rewrite::Same(self.function.constant(self.ty(), bits)))
    }

    /// The instruction becomes `op` of these operands.
    fn becomes(&self, op: Opcode, operands: &[Value]) -> Option<Rewrite> {
        Some(Rewrite::To(Inst::new(op, self.ty(), operands)))
    }

    /// The instruction becomes `op x, bits`.
    fn becomes_with(&mut self, op: Opcode, x: Value, bits: u128) -> Option<Rewrite> {
        let constant = self.function.constant(self.ty(), bits);
        self.becomes(op, &[x, constant])
    }

    /// The instruction becomes a shift or rotation of `x`.
    fn becomes_shift(&mut self, op: Opcode, x: Value, count: u32) -> Option<Rewrite> {
        let count = self.function.constant(Type::I32, count.into());
        self.becomes(op, &[x, count])
    }
}

/// The same operation with its two operands exchanged, if there is one.
fn exchanged(mut inst: Inst) -> Option<Inst> {
    inst = match inst.op {
        Opcode::Icmp | Opcode::Vicmp => inst.with_int_cond(inst.int_cond().swapped()),
        Opcode::Fcmp | Opcode::Vfcmp => inst.with_float_cond(inst.float_cond().swapped()),
        op if op.info().is_commutative() => inst,
        _ => return None,
    };
    inst.args_mut().swap(0, 1);
    Some(inst)
}

/// The instruction gets another operand at `position`.
fn with_operand(mut inst: Inst, position: usize, operand: Value) -> Option<Rewrite> {
    inst.args_mut()[position] = operand;
    Some(Rewrite::To(inst))
}
