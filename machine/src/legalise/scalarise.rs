//! Vector operations done lane by lane.

use farrier_ir::{
    Access, FloatCond, Inst, InstBuilder, IntCond, Opcode, Operations, Shape, Type, Value,
    control_opcodes, scalar_opcodes,
};

use super::expander::Expander;
use super::lanes::Lanes;
use super::shorthand::{Shorthand, int_like, sign_bit};
use crate::vectors::{Widening, int_shape, widest_lanes};

/// Whether arithmetic reads narrow lanes as signed.
pub(super) fn reads_signed(op: Opcode) -> bool {
    use Opcode::*;
    matches!(op, Vsshr | VsaddSat | VssubSat | Vsmin | Vsmax | Vq15mul | Viabs | Vdot | VsaddPairs)
}

impl Expander<'_> {
    pub(super) fn scalarise(&mut self, inst: Inst) -> Value {
        use Opcode::*;
        let (shape, x) = (inst.shape, inst.arg(0));
        let (shape, lanes) = match inst.op {
            Extract | ExtractSigned => return self.extract_from_word(inst),
            Insert => return self.insert_into_word(inst),
            Vnot | Vand | Vor | Vxor => return self.bitwise_as_integer(inst),
            AnyTrue => {
                let bits = self.bitcast(Type::I128, x);
                return self.compare(IntCond::Ne, bits, 0);
            }
            AllTrue => return self.all_lanes_set(shape, x),
            Bitmask => return self.sign_bits(shape, x),
            Splat => (shape, Lanes::from_elem(x, shape.lanes() as usize)),
            Shuffle => self.shuffled_lanes(inst),
            Swizzle => (Shape::I8x16, self.swizzled_lanes(x, inst.arg(1))),
            scalar_opcodes!() | control_opcodes!() => unreachable!("{} has no lanes", inst.op),
            Vandnot | Bitselect => unreachable!("{} is made of other vector operations", inst.op),
            Vicmp | Vfcmp | Vshl | Vushr | Vsshr | Viadd | Visub | Vimul | VsaddSat | VuaddSat
            | VssubSat | VusubSat | Vsmin | Vumin | Vsmax | Vumax | Vuavg | Vq15mul | Vdot
            | Vsnarrow | Vunarrow | Vfadd | Vfsub | Vfmul | Vfdiv | Vfmin | Vfmax | Vfpmin
            | Vfpmax | Vineg | Viabs | Vpopcnt | VsextLow | VsextHigh | VuextLow | VuextHigh
            | VsaddPairs | VuaddPairs | Vfneg | Vfabs | Vfsqrt | Vfceil | Vffloor | Vftrunc
            | Vfnearest | Vfconvert | Vsitof | Vuitof | VftosiSat | VftouiSat => {
                let shape = match inst.op {
                    Vfcmp => int_shape(shape.lane().bits()),
                    VftosiSat | VftouiSat => Shape::I32x4,
                    _ => shape,
                };
                (shape, (0..shape.lanes()).map(|index| self.result_lane(inst, index)).collect())
            }
        };
        self.assemble(shape, lanes)
    }

    /// One lane of the result. The bits above a narrow lane may be anything.
    fn result_lane(&mut self, inst: Inst, index: u32) -> Value {
        use Opcode::*;
        let (op, shape, x) = (inst.op, inst.shape, inst.arg(0));
        let (bits, scalar, count) = (shape.lane().bits(), shape.scalar(), shape.lanes());
        let is_signed = reads_signed(op) || (op == Vicmp && inst.int_cond().is_signed());
        let narrower = int_shape(bits / 2);
        if let Some(Widening { is_signed, is_high, .. }) = Widening::of(&inst) {
            let lane = self.lane(narrower, x, u32::from(is_high) * count + index, is_signed);
            return self.resize(if is_signed { Sext } else { Uext }, scalar, lane);
        }
        match op {
            VsaddPairs | VuaddPairs | Vdot => {
                let terms = [2 * index, 2 * index + 1].map(|index| {
                    let term = self.lane(narrower, x, index, is_signed);
                    let Some(&y) = inst.args().get(1) else { return term };
                    let factor = self.lane(narrower, y, index, is_signed);
                    self.imul(term, factor)
                });
                self.apply(Iadd, &terms)
            }
            Vsnarrow | Vunarrow => {
                let source = inst.arg((2 * index / count) as usize);
                let lane = self.lane(int_shape(2 * bits), source, index % (count / 2), true);
                self.clamp(lane, shape.lane(), op == Vsnarrow)
            }
            Vfconvert if index >= 2 => self.constant(scalar, 0),
            VftosiSat | VftouiSat if index >= count => self.constant(Type::I32, 0),
            Vfconvert | Vsitof | Vuitof | VftosiSat | VftouiSat => {
                let (from, op, to) = match op {
                    Vfconvert if shape == Shape::F32x4 => (Shape::F64x2, Fconvert, scalar),
                    Vfconvert => (Shape::F32x4, Fconvert, scalar),
                    Vsitof => (Shape::I32x4, Sitof, scalar),
                    Vuitof => (Shape::I32x4, Uitof, scalar),
                    VftosiSat => (shape, FtosiSat, Type::I32),
                    _ => (shape, FtouiSat, Type::I32),
                };
                let lane = self.lane(from, x, index, false);
                self.convert(op, to, lane)
            }
            _ => {
                let x = self.lane(shape, x, index, is_signed);
                let y = match inst.args().get(1) {
                    Some(&y) if self.ty(y) == Type::V128 => self.lane(shape, y, index, is_signed),
                    Some(&count) if bits < 32 => self.with(And, count, (bits - 1).into()),
                    Some(&count) => count,
                    None => x,
                };
                self.scalar_counterpart(inst, x, y)
            }
        }
    }

    fn scalar_counterpart(&mut self, inst: Inst, x: Value, y: Value) -> Value {
        use Opcode::*;
        let (op, lane) = (inst.op, inst.shape.lane());
        let (condition, yes, no) = match op {
            Vicmp | Vfcmp => {
                let holds = match op {
                    Vicmp => self.icmp(inst.int_cond(), x, y),
                    _ => self.fcmp(inst.float_cond(), x, y),
                };
                let mask = self.subtract_from(0, holds);
                return self.resize(Sext, int_like(inst.shape.scalar()), mask);
            }
            Vsmin | Vumin | Vsmax | Vumax => {
                (self.icmp(super::vector::chooses_first(op), x, y), x, y)
            }
            Vfpmin => (self.fcmp(FloatCond::Lt, y, x), y, x),
            Vfpmax => (self.fcmp(FloatCond::Lt, x, y), y, x),
            VsaddSat | VuaddSat | VssubSat | VusubSat => {
                let is_sum = matches!(op, VsaddSat | VuaddSat);
                let exact = if is_sum { self.iadd(x, y) } else { self.isub(x, y) };
                return self.clamp(exact, lane, reads_signed(op));
            }
            Vuavg => {
                let sum = self.iadd(x, y);
                return self.rounding_shift(sum, 1);
            }
            Vq15mul => {
                let product = self.imul(x, y);
                let scaled = self.rounding_shift(product, 15);
                return self.clamp(scaled, lane, true);
            }
            Vineg => return self.subtract_from(0, x),
            Viabs => {
                let sign = self.sign(x);
                return self.negate_by(x, sign);
            }
            _ => {
                let scalar = op.in_each_lane().expect("other operations have rules of their own");
                return self.apply(scalar, &[x, y][..inst.args().len()]);
            }
        };
        self.select(condition, yes, no)
    }

    fn rounding_shift(&mut self, x: Value, count: u32) -> Value {
        let raised = self.with(Opcode::Iadd, x, 1 << (count - 1));
        self.shift(Opcode::Sshr, raised, count)
    }

    /// Brings a signed `i32` into the range of a narrow lane.
    fn clamp(&mut self, x: Value, lane: Type, is_signed: bool) -> Value {
        let greatest = lane.mask() >> u32::from(is_signed);
        let least = if is_signed { sign_bit(lane).wrapping_neg() } else { 0 };
        [(IntCond::Slt, least), (IntCond::Sgt, greatest)].into_iter().fold(x, |x, (past, limit)| {
            let limit = self.like(x, limit);
            let is_past = self.icmp(past, x, limit);
            self.select(is_past, limit, x)
        })
    }

    fn all_lanes_set(&mut self, shape: Shape, x: Value) -> Value {
        let all = self.constant(Type::I32, u128::MAX);
        (0..shape.lanes()).fold(all, |all, index| {
            let lane = self.lane(shape, x, index, false);
            let is_set = self.compare(IntCond::Ne, lane, 0);
            self.and(is_set, all)
        })
    }

    /// One multiplication brings the sign bits of a word's lanes together at its top.
    fn sign_bits(&mut self, shape: Shape, x: Value) -> Value {
        let word = self.word_type(Opcode::Extract, int_shape(self.register.bits()));
        let (bits, width) = (shape.lane().bits(), word.0.bits());
        let count = (width / bits).max(1);
        let signs = (u128::MAX / shape.lane().mask()) << (bits - 1);
        let factor = (0..count).map(|lane| 1 << (lane * (bits - 1))).sum();
        let none = self.constant(Type::I32, 0);
        (0..shape.lanes()).step_by(count as usize).fold(none, |mask, first| {
            let mut gathered = self.read_word(x, word, ((first + count) * bits - 1) / width);
            if count > 1 {
                gathered = self.with(Opcode::And, gathered, signs);
                gathered = self.with(Opcode::Imul, gathered, factor);
            }
            let group = self.shift(Opcode::Ushr, gathered, width - count);
            let group = self.resize(Opcode::Uext, Type::I32, group);
            let group = self.shift(Opcode::Shl, group, first);
            self.or(mask, group)
        })
    }

    /// Moves the widest lanes that the mask keeps whole.
    fn shuffled_lanes(&mut self, inst: Inst) -> (Shape, Lanes) {
        let mask = self.function[inst.arg(2)].bits().to_le_bytes();
        let (shape, numbers) = widest_lanes(&mask, self.register.bytes() as u8);
        let lanes = numbers.into_iter().map(u32::from).map(|number| {
            let source = inst.arg((number / shape.lanes() % 2) as usize);
            self.lane(shape, source, number % shape.lanes(), false)
        });
        (shape, lanes.collect())
    }

    fn swizzled_lanes(&mut self, table: Value, numbers: Value) -> Lanes {
        let numbers: Lanes =
            (0..16).map(|at| self.lane(Shape::I8x16, numbers, at, false)).collect();
        let table = self.spill_to_scratch(table);
        let look_up = |number| {
            let offset = self.with(Opcode::And, number, 15);
            let offset = self.resize(Opcode::Uext, self.register, offset);
            let address = self.iadd(table, offset);
            let byte = self.load(Type::I32, address, Access::of(Type::I8));
            let is_inside = self.compare(IntCond::Ult, number, 16);
            self.or_zero(is_inside, byte)
        };
        numbers.into_iter().map(look_up).collect()
    }

    fn bitwise_as_integer(&mut self, inst: Inst) -> Value {
        let x = self.bitcast(Type::I128, inst.arg(0));
        let y = match inst.args().get(1) {
            Some(&y) => self.bitcast(Type::I128, y),
            None => self.like(x, u128::MAX),
        };
        let bits = match inst.op {
            Opcode::Vand => self.and(x, y),
            Opcode::Vor => self.or(x, y),
            _ => self.xor(x, y),
        };
        self.bitcast(Type::V128, bits)
    }
}
