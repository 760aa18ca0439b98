//! Follows which bits can be set through the whole function, block parameters included, and drops
//! the masks, extensions and comparisons that this decides. It keeps the control flow.
//!
//! Parameters start with no bits, and gain those of their inputs. A loop's parameter that still
//! gains bits after the first iteration is given all that lie above its lowest, since it is
//! counting.

use farrier_ir::{Cfg, Function, Inst, IntCond, Opcode, Table, Value};

use crate::bits::result_bits;
use crate::define_pass;
use crate::matchers::operand_of;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::InstWalker;

/// After this many iterations, the last assumes the worst of every loop.
const MAX_ITERATIONS: usize = 4;

define_pass! {
    /// Removes masks, extensions and comparisons whose effect follows from known zero bits.
    KnownBits {}
    buffers {
        possible: Table<Value, u128>,
    }
}

impl FunctionPass for KnownBits {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        self.possible.reset(function.value_count(), 0);
        self.give_up(function, function.params(Function::ENTRY));
        if (0..MAX_ITERATIONS).all(|iteration| self.iterate(function, cfg, iteration > 0)) {
            for &block in cfg.order().iter().filter(|&&block| cfg.is_header(block)) {
                self.give_up(function, function.params(block));
            }
            self.iterate(function, cfg, true);
        }
        let mut has_changed = false;
        for &block in cfg.order() {
            let mut walk = InstWalker::from_start(function, block);
            while let Some(value) = walk.next(function) {
                if let Some(same) = self.equal_value(function, value) {
                    function.replace(value, same);
                    has_changed = true;
                } else if let Some(op) = self.unsigned_form(function, &function[value]) {
                    let inst = function[value];
                    function[value] =
                        Inst::new(op, inst.ty, inst.args()).with_checks(inst.trap, None);
                    has_changed = true;
                }
            }
        }
        Outcome::Values.when(has_changed)
    }
}

impl KnownBits {
    fn give_up(&mut self, function: &Function, values: &[Value]) {
        values.iter().for_each(|&value| self.possible[value] = function.ty(value).mask());
    }

    #[inline]
    fn of(&self, function: &Function, value: Value) -> u128 {
        match function[value].op {
            Opcode::Const => function[value].bits(),
            Opcode::Projection => function.ty(value).mask(),
            _ => self.possible[value],
        }
    }

    /// Says whether another iteration is due.
    fn iterate(&mut self, function: &Function, cfg: &Cfg, widens: bool) -> bool {
        let mut is_due = false;
        for &block in cfg.order() {
            for value in function.insts(block) {
                self.possible[value] = result_bits(function, value, |arg| self.of(function, arg));
            }
            for edge in function.successors(block) {
                let target = function.target(edge);
                let is_back_edge = cfg.position(target) <= cfg.position(block);
                for (&param, &arg) in function.params(target).iter().zip(function.edge_args(edge)) {
                    let mut bits = self.possible[param] | self.of(function, arg);
                    if is_back_edge && bits != self.possible[param] {
                        is_due = true;
                        if widens {
                            bits = (bits | bits.wrapping_neg()) & function.ty(param).mask();
                        }
                    }
                    self.possible[param] = bits;
                }
            }
        }
        is_due
    }

    fn equal_value(&self, function: &mut Function, value: Value) -> Option<Value> {
        let inst = function[value];
        let fits = |x, mask: u128| self.of(function, x) & !mask == 0;
        match inst.op {
            Opcode::And => {
                fits(inst.arg(0), function.as_constant(inst.arg(1))?).then_some(inst.arg(0))
            }
            Opcode::Uext | Opcode::Sext => {
                let x = operand_of(function, inst.arg(0), Opcode::Trunc)?;
                let kept = function.ty(inst.arg(0)).mask() >> u32::from(inst.op == Opcode::Sext);
                (function.ty(x) == inst.ty && fits(x, kept)).then_some(x)
            }
            Opcode::Icmp => {
                let (most, bound) =
                    (self.of(function, inst.arg(0)), function.as_constant(inst.arg(1))?);
                let holds = match inst.int_cond() {
                    cond @ (IntCond::Eq | IntCond::Ne) if bound & !most != 0 => cond == IntCond::Ne,
                    cond @ (IntCond::Ult | IntCond::Uge) if most < bound => cond == IntCond::Ult,
                    cond @ (IntCond::Ule | IntCond::Ugt) if most <= bound => cond == IntCond::Ule,
                    _ => return None,
                };
                Some(function.constant(inst.ty, holds.into()))
            }
            _ => None,
        }
    }

    /// The cheaper operation that does the same, if no operand can be negative.
    fn unsigned_form(&self, function: &Function, inst: &Inst) -> Option<Opcode> {
        let op = match inst.op {
            Opcode::Sext => Opcode::Uext,
            Opcode::Sdiv => Opcode::Udiv,
            Opcode::Srem => Opcode::Urem,
            _ => return None,
        };
        let is_non_negative = |&x: &Value| self.of(function, x) <= function.ty(x).mask() >> 1;
        inst.args().iter().all(is_non_negative).then_some(op)
    }
}
