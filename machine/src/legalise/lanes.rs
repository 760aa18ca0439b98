//! Vector operations done lane by lane, and the ways in and out of lanes.
//!
//! A lane is reached by the target's own `extract` and `insert`, else through those of `i32x4`,
//! else through the vector's bits as an `i128`. That last way is free where vectors live in
//! integer registers.

use farrier_ir::{Access, FloatCond, Inst, InstBuilder, IntCond, Opcode, Operations, Shape};
use farrier_ir::{Type, Value, control_opcodes, scalar_opcodes};
use smallvec::SmallVec;

use super::expander::{Expander, is_narrow};
use super::shorthand::{Shorthand, half_of, int_like, sign_bit};

type Lanes = SmallVec<[Value; 16]>;

/// The integer shape whose lanes have this many bits.
pub(super) fn shape_of(bits: u32) -> Shape {
    match bits {
        8 => Shape::I8x16,
        16 => Shape::I16x8,
        32 => Shape::I32x4,
        _ => Shape::I64x2,
    }
}

/// Whether `op` reads narrow lanes as signed.
pub(super) fn reads_signed(op: Opcode) -> bool {
    use Opcode::*;
    matches!(op, Vsshr | VsaddSat | VssubSat | Vsmin | Vsmax | Vq15mul | Viabs | Vdot)
        || matches!(op, VsextLow | VsextHigh | VsaddPairs | ExtractSigned)
}

impl Expander<'_> {
    pub(super) fn by_lanes(&mut self, inst: Inst) -> Value {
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
                    Vfcmp => shape_of(shape.lane().bits()),
                    VftosiSat | VftouiSat => Shape::I32x4,
                    _ => shape,
                };
                (shape, (0..shape.lanes()).map(|index| self.result_lane(inst, index)).collect())
            }
        };
        self.assemble(shape, lanes)
    }

    /// One lane, as [`Shape::scalar`]. It comes from the `insert` that put it there, if possible.
    fn lane(&mut self, shape: Shape, mut vector: Value, index: u32, is_signed: bool) -> Value {
        if is_narrow(shape.lane()) {
            let op = if is_signed { Opcode::ExtractSigned } else { Opcode::Extract };
            let inst = Inst::new(op, Type::I32, &[vector]);
            return self.insert(inst.with_shape(shape).with_lane(index as u8));
        }
        for _ in 0..shape.lanes() {
            let inst = self.function[vector];
            match inst.op {
                _ if inst.shape != shape => break,
                Opcode::Splat => return inst.arg(0),
                Opcode::Insert if u32::from(inst.lane()) == index => return inst.arg(1),
                Opcode::Insert => vector = inst.arg(0),
                _ => break,
            }
        }
        self.extract(shape, vector, index as u8)
    }

    /// One lane of the result. The bits above a narrow lane may be anything.
    fn result_lane(&mut self, inst: Inst, index: u32) -> Value {
        use Opcode::*;
        let (op, shape, x) = (inst.op, inst.shape, inst.arg(0));
        let (bits, scalar, count) = (shape.lane().bits(), shape.scalar(), shape.lanes());
        let is_signed = reads_signed(op) || (op == Vicmp && inst.int_cond().is_signed());
        let narrower = shape_of(bits / 2);
        match op {
            VsextLow | VuextLow | VsextHigh | VuextHigh => {
                let first = if matches!(op, VsextLow | VuextLow) { 0 } else { count };
                let lane = self.lane(narrower, x, first + index, is_signed);
                self.resize(if is_signed { Sext } else { Uext }, scalar, lane)
            }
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
                let lane = self.lane(shape_of(2 * bits), source, index % (count / 2), true);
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
        let word = self.word_type(Opcode::Extract, shape_of(self.register.bits()));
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

    /// Moves the widest lanes that the pattern keeps whole.
    fn shuffled_lanes(&mut self, inst: Inst) -> (Shape, Lanes) {
        let pattern = self.function[inst.arg(2)].bits().to_le_bytes().map(u32::from);
        let keeps = |bytes: u32| {
            let is_lane = |lane: &[u32]| {
                lane[0].is_multiple_of(bytes) && lane.windows(2).all(|pair| pair[1] == pair[0] + 1)
            };
            bytes <= self.register.bytes() && pattern.chunks(bytes as usize).all(is_lane)
        };
        let bytes = [8, 4, 2].into_iter().find(|&bytes| keeps(bytes)).unwrap_or(1);
        let shape = shape_of(8 * bytes);
        let lanes = pattern.iter().step_by(bytes as usize).map(|&byte| {
            self.lane(shape, inst.arg(byte as usize / 16 % 2), byte % 16 / bytes, false)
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

    pub(super) fn indirect_bitcast(&mut self, inst: Inst) -> Value {
        let x = inst.arg(0);
        let shape = shape_of(self.register.bits());
        match inst.ty {
            Type::I128 if self.has_lanes(Opcode::Extract, shape) => {
                let words = (0..shape.lanes()).map(|at| self.lane(shape, x, at, false)).collect();
                self.join(words)
            }
            Type::V128 if self.has_lanes(Opcode::Insert, shape) => {
                let words = (0..shape.lanes()).map(|at| self.word(x, self.register, at)).collect();
                self.assemble(shape, words)
            }
            to => self.bitcast_through_memory(to, x),
        }
    }

    /// One of the parts of type `ty` that make up an integer.
    fn word(&mut self, mut x: Value, ty: Type, index: u32) -> Value {
        while self.ty(x) != ty {
            let half = half_of(self.ty(x));
            let is_high = index & (half.bits() / ty.bits()) != 0;
            x = if is_high { self.high(half, x) } else { self.trunc(half, x) };
        }
        x
    }

    /// The integer that these equal parts make up.
    fn join(&mut self, mut parts: Lanes) -> Value {
        while parts.len() > 1 {
            parts = parts.chunks(2).map(|pair| self.concat(pair[0], pair[1])).collect();
        }
        parts[0]
    }

    /// The integer type in which `op` reaches lanes of `shape` that it has no instruction for, and
    /// whether it has one for that.
    fn word_type(&mut self, op: Opcode, shape: Shape) -> (Type, bool) {
        let lane = int_like(shape.lane());
        match [lane, Type::I32].into_iter().find(|ty| self.has_lanes(op, shape_of(ty.bits()))) {
            Some(ty) => (ty, true),
            None => (self.register, false),
        }
    }

    fn read_word(&mut self, vector: Value, (ty, is_lane): (Type, bool), index: u32) -> Value {
        if is_lane {
            return self.lane(shape_of(ty.bits()), vector, index, false);
        }
        let bits = self.bitcast(Type::I128, vector);
        self.word(bits, ty, index)
    }

    fn extract_from_word(&mut self, inst: Inst) -> Value {
        use Opcode::*;
        let (x, shape, is_signed) = (inst.arg(0), inst.shape, inst.op == ExtractSigned);
        let word = self.word_type(Extract, shape);
        let (bits, word_bits) = (shape.lane().bits(), word.0.bits());
        let start = u32::from(inst.lane()) * bits;
        let mut lane = self.read_word(x, word, start / word_bits);
        let width = self.ty(lane).bits();
        if bits > word_bits {
            let high = self.read_word(x, word, start / word_bits + 1);
            lane = self.concat(lane, high);
        } else if is_narrow(shape.lane()) && (is_signed || bits == 16) {
            let top = self.shift(Shl, lane, width - bits - start % word_bits);
            lane = self.shift(if is_signed { Sshr } else { Ushr }, top, width - bits);
        } else {
            lane = self.shift(Ushr, lane, start % word_bits);
            lane = if bits == 8 { self.with(And, lane, 0xff) } else { lane };
        }
        let lane = self.resize(Uext, int_like(inst.ty), lane);
        self.bitcast(inst.ty, lane)
    }

    /// A scalar's bits as a `ty`, at `start` and with zeros around them.
    fn field(&mut self, shape: Shape, scalar: Value, ty: Type, start: u32) -> Value {
        let bits = self.bitcast(int_like(shape.scalar()), scalar);
        let is_topmost = start + shape.lane().bits() == ty.bits();
        let mask = if is_topmost { u128::MAX } else { shape.lane().mask() };
        let bits = self.with(Opcode::And, bits, mask);
        let bits = self.resize(Opcode::Uext, ty, bits);
        self.shift(Opcode::Shl, bits, start)
    }

    fn insert_into_word(&mut self, inst: Inst) -> Value {
        let (vector, shape) = (inst.arg(0), inst.shape);
        let (word, is_lane) = self.word_type(Opcode::Insert, shape);
        let ty = if is_lane { word.max(int_like(shape.lane())) } else { Type::I128 };
        let start = u32::from(inst.lane()) * shape.lane().bits();
        let (index, start) = (start / ty.bits(), start % ty.bits());
        let mut merged = self.field(shape, inst.arg(1), ty, start);
        if ty.bits() > shape.lane().bits() {
            let old = self.read_word(vector, (ty, is_lane), index);
            let others = self.with(Opcode::And, old, !(shape.lane().mask() << start));
            merged = self.or(others, merged);
        }
        if !is_lane {
            return self.bitcast(Type::V128, merged);
        }
        let parts = ty.bits() / word.bits();
        (0..parts).fold(vector, |vector, part| {
            let scalar = self.word(merged, word, part);
            self.insert_lane(shape_of(word.bits()), vector, scalar, (index * parts + part) as u8)
        })
    }

    /// The vector of these lanes.
    fn assemble(&mut self, shape: Shape, lanes: Lanes) -> Value {
        if self.has_lanes(Opcode::Insert, shape) {
            let has_splat = self.has_lanes(Opcode::Splat, shape);
            let mut vector =
                if has_splat { self.splat(shape, lanes[0]) } else { self.constant(Type::V128, 0) };
            for (index, &lane) in lanes.iter().enumerate() {
                if !has_splat || lane != lanes[0] {
                    vector = self.insert_lane(shape, vector, lane, index as u8);
                }
            }
            return vector;
        }
        let (word, is_lane) = self.word_type(Opcode::Insert, shape);
        let words = self.pack(shape, &lanes, word);
        if is_lane {
            return self.assemble(shape_of(word.bits()), words);
        }
        let bits = self.join(words);
        self.bitcast(Type::V128, bits)
    }

    /// The bits of all lanes, as integers of type `word`. Equal groups of lanes are packed once.
    fn pack(&mut self, shape: Shape, lanes: &[Value], word: Type) -> Lanes {
        let bits = shape.lane().bits();
        let ty = word.max(int_like(shape.lane()));
        let (mut words, mut previous) = (Lanes::new(), (&[][..], Value::NONE));
        for group in lanes.chunks((ty.bits() / bits) as usize) {
            if group != previous.0 {
                previous = (group, self.constant(ty, 0));
                for (index, &lane) in group.iter().enumerate() {
                    let field = self.field(shape, lane, ty, index as u32 * bits);
                    previous.1 = self.or(previous.1, field);
                }
            }
            words
                .extend((0..ty.bits() / word.bits()).map(|part| self.word(previous.1, word, part)));
        }
        words
    }
}
