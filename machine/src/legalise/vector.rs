//! Vector operations written as other vector operations, where the target has those.
//!
//! Asking whether it has them only decides what is cheapest, and keeps two rules from leading to
//! each other: whatever a rule writes is legalised in turn.

use farrier_ir::{
    FloatCond, Inst, InstBuilder, IntCond, Opcode, Operations, Shape, Type, TypeConstraint, Value,
};

use super::expander::Expander;
use super::integer::alternate;
use super::scalarise::reads_signed;
use super::shorthand::{Shorthand, sign_bit};
use super::wide::unsigned;
use crate::vectors::{Widening, int_shape};

/// When a minimum or maximum is its first operand.
pub(super) fn chooses_first(op: Opcode) -> IntCond {
    match op {
        Opcode::Vsmin => IntCond::Slt,
        Opcode::Vumin => IntCond::Ult,
        Opcode::Vsmax => IntCond::Sgt,
        _ => IntCond::Ugt,
    }
}

impl Expander<'_> {
    /// Whether the target has `op` on this shape, for any operands.
    pub(super) fn has_lanes(&mut self, op: Opcode, shape: Shape) -> bool {
        let info = op.info();
        if info.shapes().next().is_some() && !info.shapes().any(|allowed| allowed == shape) {
            return false;
        }
        let type_of = |kind| match kind {
            TypeConstraint::Lane => shape.scalar(),
            TypeConstraint::I32 => Type::I32,
            _ => Type::V128,
        };
        let mut inst = Inst::new(op, type_of(info.result), &[]).with_shape(shape);
        for (operand, &kind) in inst.args_mut().iter_mut().zip(info.operands) {
            *operand = self.constant(type_of(kind), 0);
        }
        self.is_native(&inst)
    }

    fn has_all(&mut self, ops: &[Opcode], shape: Shape) -> bool {
        ops.iter().all(|&op| self.has_lanes(op, shape))
    }

    pub(super) fn has_vector_registers(&mut self) -> bool {
        self.has_lanes(Opcode::Vand, Shape::I8x16)
    }

    /// The constant with `bits` in every lane.
    fn each(&mut self, shape: Shape, bits: u128) -> Value {
        let mask = shape.lane().mask();
        self.constant(Type::V128, u128::MAX / mask * (bits & mask))
    }

    fn lanewise(&mut self, op: Opcode, shape: Shape, operands: &[Value]) -> Value {
        self.insert(Inst::new(op, Type::V128, operands).with_shape(shape))
    }

    fn shift_lanes(&mut self, op: Opcode, shape: Shape, x: Value, count: u32) -> Value {
        let count = self.constant(Type::I32, count.into());
        self.lanewise(op, shape, &[x, count])
    }

    /// The shuffle whose byte `n` is byte `source(n)`, if the target has it or can swizzle.
    fn try_shuffle(&mut self, x: Value, y: Value, source: impl Fn(u8) -> u8) -> Option<Value> {
        let pattern = u128::from_le_bytes(std::array::from_fn(|at| source(at as u8)));
        let operands = [x, y, self.constant(Type::V128, pattern)];
        let is_cheap = self.has(Opcode::Shuffle, Type::V128, &operands)
            || self.has_lanes(Opcode::Swizzle, Shape::I8x16);
        is_cheap.then(|| self.apply(Opcode::Shuffle, &operands))
    }

    pub(super) fn by_other_vectors(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (op, shape, x) = (inst.op, inst.shape, inst.arg(0));
        Some(match op {
            Vandnot => {
                let clear = self.vnot(inst.arg(1));
                self.vand(x, clear)
            }
            Bitselect => {
                let differences = self.vxor(inst.arg(1), inst.arg(2));
                let changes = self.vand(differences, x);
                self.vxor(changes, inst.arg(2))
            }
            Vfneg | Vfabs => {
                let signs = self.each(shape, sign_bit(shape.lane()));
                if op == Vfneg { self.vxor(x, signs) } else { self.vandnot(x, signs) }
            }
            _ if !self.has_vector_registers() => return None,
            Vnot => self.with(Vxor, x, u128::MAX),
            Shuffle if self.has_lanes(Swizzle, shape) => self.shuffle_by_swizzles(inst),
            Vicmp => return self.integer_mask(shape, inst.int_cond(), x, inst.arg(1)),
            Vfcmp => return self.float_mask(shape, inst.float_cond(), x, inst.arg(1)),
            AllTrue => {
                let zero = self.like(x, 0);
                let empty = self.integer_mask(shape, IntCond::Eq, x, zero)?;
                let any_empty = self.any_true(empty);
                self.with(Xor, any_empty, 1)
            }
            Vshl | Vushr | Vsshr => return self.vector_shift(inst),
            VsextLow | VuextLow | VsextHigh | VuextHigh => return self.vector_extension(inst),
            VsaddPairs | VuaddPairs | Vdot => return self.pairwise(inst),
            _ if shape.lane().is_float() => return self.float_lanes(inst),
            _ => return self.integer_lanes(inst),
        })
    }

    fn integer_lanes(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (op, shape, x) = (inst.op, inst.shape, inst.arg(0));
        let zero = self.constant(Type::V128, 0);
        Some(match op {
            Vineg if self.has_lanes(Visub, shape) => self.visub(shape, zero, x),
            Viabs if self.has_all(&[Visub, Vsmax], shape) => {
                let negated = self.vineg(shape, x);
                self.vsmax(shape, x, negated)
            }
            Viabs if self.has_lanes(Visub, shape) => {
                let signs = self.vector_signs(shape, x)?;
                let flipped = self.vxor(x, signs);
                self.visub(shape, flipped, signs)
            }
            Vsmin | Vumin | Vsmax | Vumax => {
                let is_first = self.mask_by_comparison(shape, chooses_first(op), x, inst.arg(1))?;
                self.bitselect(is_first, x, inst.arg(1))
            }
            VuaddSat if self.has_all(&[Viadd, Vumin], shape) => {
                let room = self.vnot(x);
                let addend = self.vumin(shape, room, inst.arg(1));
                self.viadd(shape, x, addend)
            }
            VusubSat if self.has_all(&[Visub, Vumax], shape) => {
                let greater = self.vumax(shape, x, inst.arg(1));
                self.visub(shape, greater, inst.arg(1))
            }
            Vpopcnt if self.has_lanes(Viadd, shape) && self.has_lanes(Vushr, Shape::I16x8) => {
                [1, 2, 4].into_iter().fold(x, |counts, bits| {
                    let odd = self.shift_lanes(Vushr, Shape::I16x8, counts, bits);
                    let groups = [counts, odd].map(|x| self.with(Vand, x, alternate(bits)));
                    self.lanewise(Viadd, shape, &groups)
                })
            }
            _ => return None,
        })
    }

    fn float_lanes(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (op, shape, x) = (inst.op, inst.shape, inst.arg(0));
        Some(match op {
            Vfpmin | Vfpmax => {
                let cond = if op == Vfpmin { FloatCond::Gt } else { FloatCond::Lt };
                let is_second = self.float_mask(shape, cond, x, inst.arg(1))?;
                self.bitselect(is_second, inst.arg(1), x)
            }
            // Each half converts exactly, so only their sum rounds.
            Vuitof if self.has_all(&[Vsitof, Vfmul, Vfadd], shape) => {
                let [low, high] = self.halves_of_lanes(Shape::I32x4, x, false);
                let (low, high) = (self.vsitof(shape, low), self.vsitof(shape, high));
                let unit = match shape {
                    Shape::F32x4 => self.each(shape, 65536f32.to_bits().into()),
                    _ => self.each(shape, 65536f64.to_bits().into()),
                };
                let high = self.vfmul(shape, high, unit);
                self.vfadd(shape, high, low)
            }
            _ => return None,
        })
    }

    /// The sign of each lane in all its bits.
    fn vector_signs(&mut self, shape: Shape, x: Value) -> Option<Value> {
        if self.has_lanes(Opcode::Vsshr, shape) {
            return Some(self.shift_lanes(Opcode::Vsshr, shape, x, shape.lane().bits() - 1));
        }
        let zero = self.like(x, 0);
        self.mask_by_comparison(shape, IntCond::Slt, x, zero)
    }

    fn integer_mask(&mut self, shape: Shape, cond: IntCond, x: Value, y: Value) -> Option<Value> {
        use IntCond::*;
        // `x <= y` exactly when `x` is their minimum.
        let extreme = match cond {
            Ule => Some(Opcode::Vumin),
            Uge => Some(Opcode::Vumax),
            _ => None,
        };
        if let Some(mask) = self.mask_by_exchange(shape, cond, x, y) {
            Some(mask)
        } else if let Some(op) = extreme.filter(|&op| self.has_all(&[op, Opcode::Vicmp], shape)) {
            let extreme = self.lanewise(op, shape, &[x, y]);
            Some(self.vicmp(shape, Eq, extreme, x))
        } else if shape == Shape::I64x2 && matches!(cond, Eq | Ne) {
            let halves = self.mask_by_exchange(Shape::I32x4, cond, x, y)?;
            let others = self.try_shuffle(halves, halves, |byte| byte ^ 4)?;
            Some(if cond == Eq { self.vand(halves, others) } else { self.vor(halves, others) })
        } else {
            self.mask_by_comparison(shape, cond, x, y)
        }
    }

    /// By any one of the target's comparisons. Flipping sign bits changes signedness.
    fn mask_by_comparison(
        &mut self,
        shape: Shape,
        cond: IntCond,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        self.mask_by_exchange(shape, cond, x, y).or_else(|| {
            let is_twin = |&other: &IntCond| other != cond && unsigned(other) == unsigned(cond);
            let twin = IntCond::ALL.iter().copied().find(is_twin)?;
            self.exchanged(shape, twin, x, y)?;
            let signs = self.each(shape, sign_bit(shape.lane()));
            let (x, y) = (self.vxor(x, signs), self.vxor(y, signs));
            self.mask_by_exchange(shape, twin, x, y)
        })
    }

    fn mask_by_exchange(
        &mut self,
        shape: Shape,
        cond: IntCond,
        x: Value,
        y: Value,
    ) -> Option<Value> {
        let (inst, is_negated) = self.exchanged(shape, cond, x, y)?;
        let mask = self.insert(inst);
        Some(if is_negated { self.vnot(mask) } else { mask })
    }

    /// A native comparison that gives this one, and whether it gives its negation.
    fn exchanged(&self, shape: Shape, cond: IntCond, x: Value, y: Value) -> Option<(Inst, bool)> {
        let compare = |cond, operands: [Value; 2]| {
            Inst::new(Opcode::Vicmp, Type::V128, &operands).with_shape(shape).with_int_cond(cond)
        };
        [(cond, false), (cond.negated(), true)].into_iter().find_map(|(cond, is_negated)| {
            let forms = [compare(cond, [x, y]), compare(cond.swapped(), [y, x])];
            Some((forms.into_iter().find(|inst| self.is_native(inst))?, is_negated))
        })
    }

    fn float_mask(&mut self, shape: Shape, cond: FloatCond, x: Value, y: Value) -> Option<Value> {
        let forms = [(cond, [x, y]), (cond.swapped(), [y, x])].map(|(cond, operands)| {
            Inst::new(Opcode::Vfcmp, Type::V128, &operands).with_shape(shape).with_float_cond(cond)
        });
        match forms.into_iter().find(|inst| self.is_native(inst)) {
            Some(inst) => Some(self.insert(inst)),
            None if cond == FloatCond::Ne => {
                let equal = self.float_mask(shape, FloatCond::Eq, x, y)?;
                Some(self.vnot(equal))
            }
            None => None,
        }
    }

    fn vector_shift(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (op, shape, x, count) = (inst.op, inst.shape, inst.arg(0), inst.arg(1));
        let logical = if op == Vshl { Vshl } else { Vushr };
        let by_pairs = shape == Shape::I8x16 && self.has_lanes(logical, Shape::I16x8);
        if op == Vsshr {
            if !(by_pairs || self.has_lanes(Vushr, shape)) || !self.has_lanes(Visub, shape) {
                return None;
            }
            // Flipping the moved sign bit, and then subtracting it, extends it.
            let signs = self.each(shape, sign_bit(shape.lane()));
            let (moved, signs) = (self.vushr(shape, x, count), self.vushr(shape, signs, count));
            let flipped = self.vxor(moved, signs);
            return Some(self.visub(shape, flipped, signs));
        }
        by_pairs.then(|| {
            let (count, byte) = (self.with(And, count, 7), self.like(count, 0xff));
            let kept = self.apply(if op == Vshl { Shl } else { Ushr }, &[byte, count]);
            let kept = self.splat(shape, kept);
            let moved = self.lanewise(op, Shape::I16x8, &[x, count]);
            self.vand(moved, kept)
        })
    }

    fn vector_extension(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let Widening { source: x, is_signed, is_high } = Widening::of(&inst)?;
        let (shape, first) = (inst.shape, 8 * u8::from(is_high));
        let of_low = if is_signed { VsextLow } else { VuextLow };
        if is_high && self.has_lanes(of_low, shape) {
            let moved = self.try_shuffle(x, x, |byte| 8 + byte % 8)?;
            return Some(self.lanewise(of_low, shape, &[moved]));
        }
        let half = shape.lane().bytes() as u8 / 2;
        let upper = match is_signed {
            true => self.vector_signs(int_shape(8 * u32::from(half)), x)?,
            false => self.like(x, 0),
        };
        self.try_shuffle(x, upper, |byte| {
            first + byte / (2 * half) * half + byte % half + 16 * (byte / half % 2)
        })
    }

    /// The lower and the upper half of each lane, each widened to the whole lane.
    fn halves_of_lanes(&mut self, shape: Shape, x: Value, is_signed: bool) -> [Value; 2] {
        let bits = shape.lane().bits() / 2;
        if !is_signed {
            let low = self.with(Opcode::Vand, x, alternate(bits));
            return [low, self.shift_lanes(Opcode::Vushr, shape, x, bits)];
        }
        let raised = self.shift_lanes(Opcode::Vshl, shape, x, bits);
        [raised, x].map(|top| self.shift_lanes(Opcode::Vsshr, shape, top, bits))
    }

    fn pairwise(&mut self, inst: Inst) -> Option<Value> {
        use Opcode::*;
        let (shape, is_signed) = (inst.shape, reads_signed(inst.op));
        let is_product = inst.op == Vdot;
        if !self.has_all(&[Vshl, Vushr, Vsshr, Viadd], shape)
            || (is_product && !self.has_lanes(Vimul, shape))
        {
            return None;
        }
        let mut terms = self.halves_of_lanes(shape, inst.arg(0), is_signed);
        if is_product {
            let factors = self.halves_of_lanes(shape, inst.arg(1), is_signed);
            terms = [0, 1].map(|at| self.vimul(shape, terms[at], factors[at]));
        }
        Some(self.lanewise(Viadd, shape, &terms))
    }

    fn shuffle_by_swizzles(&mut self, inst: Inst) -> Value {
        let pattern = self.function[inst.arg(2)].bits().to_le_bytes();
        let is_one_source = inst.arg(0) == inst.arg(1);
        let mut result = None;
        for source in 0..2 {
            let is_from_source =
                |byte: u8| if is_one_source { source == 0 } else { byte / 16 == source };
            if pattern.into_iter().any(is_from_source) {
                let numbers =
                    pattern.map(|byte| if is_from_source(byte) { byte % 16 } else { 0x80 });
                let numbers = u128::from_le_bytes(numbers);
                let part = self.with(Opcode::Swizzle, inst.arg(source.into()), numbers);
                result = Some(result.map_or(part, |other| self.vor(other, part)));
            }
        }
        result.unwrap_or(inst.arg(0))
    }
}
