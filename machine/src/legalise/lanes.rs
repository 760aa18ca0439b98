//! The ways in and out of lanes.
//!
//! A lane is reached by the target's own `extract` and `insert`, else through those of `i32x4`,
//! else through the vector's bits as an `i128`. That last way is free where vectors live in
//! integer registers.

use farrier_ir::{Inst, InstBuilder, Opcode, Operations, Shape, Type, Value};
use smallvec::SmallVec;

use super::expander::{Expander, is_narrow};
use super::shorthand::{Shorthand, half_of, int_like};
use crate::vectors::int_shape;

pub(super) type Lanes = SmallVec<[Value; 16]>;

impl Expander<'_> {
    /// One lane, as [`Shape::scalar`]. It comes from the `insert` that put it there, if possible.
    pub(super) fn lane(
        &mut self,
        shape: Shape,
        mut vector: Value,
        index: u32,
        is_signed: bool,
    ) -> Value {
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

    pub(super) fn indirect_bitcast(&mut self, inst: Inst) -> Value {
        let x = inst.arg(0);
        let shape = int_shape(self.register.bits());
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
    pub(super) fn word_type(&mut self, op: Opcode, shape: Shape) -> (Type, bool) {
        let lane = int_like(shape.lane());
        match [lane, Type::I32].into_iter().find(|ty| self.has_lanes(op, int_shape(ty.bits()))) {
            Some(ty) => (ty, true),
            None => (self.register, false),
        }
    }

    pub(super) fn read_word(
        &mut self,
        vector: Value,
        (ty, is_lane): (Type, bool),
        index: u32,
    ) -> Value {
        if is_lane {
            return self.lane(int_shape(ty.bits()), vector, index, false);
        }
        let bits = self.bitcast(Type::I128, vector);
        self.word(bits, ty, index)
    }

    pub(super) fn extract_from_word(&mut self, inst: Inst) -> Value {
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

    pub(super) fn insert_into_word(&mut self, inst: Inst) -> Value {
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
            self.insert_lane(int_shape(word.bits()), vector, scalar, (index * parts + part) as u8)
        })
    }

    /// The vector of these lanes.
    pub(super) fn assemble(&mut self, shape: Shape, lanes: Lanes) -> Value {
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
            return self.assemble(int_shape(word.bits()), words);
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
