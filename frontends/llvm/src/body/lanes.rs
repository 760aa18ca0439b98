//! Takes vectors apart, puts them together, and moves their lanes about.

use farrier_ir::{InstBuilder, IntCond, Opcode, Operations, Shape, Type, Value};

use super::{BAD_OPERANDS, Translator};
use crate::error::{Error, Result, require};
use crate::intrinsic::Signed;
use crate::repr::{Operand, Parts, Repr, Scalar};

/// The lane and the length of a vector.
pub(super) fn dimensions(x: &Operand) -> Result<(Scalar, u32)> {
    match x.repr {
        Repr::Vector(lane, count) => Ok((lane, count)),
        _ => Err(Error::malformed(BAD_OPERANDS)),
    }
}

impl Translator<'_> {
    /// One lane of a vector. Of a scalar, it is the scalar.
    pub(super) fn lane(&mut self, x: &Operand, index: u32) -> Operand {
        let Repr::Vector(lane, count) = x.repr else { return x.clone() };
        let repr = Repr::Scalar(lane);
        let Some(shape) = lane.shape(count) else {
            let size = lane.part_count() as usize;
            return Operand {
                repr,
                parts: Parts::from_slice(&x.parts[index as usize * size..][..size]),
            };
        };
        let (part, index) = (x.parts[(index / shape.lanes()) as usize], index % shape.lanes());
        if let Some(bits) = self.b.function().as_constant(part) {
            let bits = bits >> (index * shape.lane().bits()) & u128::MAX >> (128 - lane.bits());
            return Operand::single(repr, self.b.constant(lane.part_type(), bits));
        }
        let scalar = self.b.extract(shape, part, index as u8);
        let scalar = Operand::single(repr, self.convert_part(Signed::No, scalar, lane.part_type()));
        self.normalise(scalar)
    }

    pub(super) fn unpack(&mut self, x: &Operand) -> Vec<Operand> {
        let count = dimensions(x).map_or(1, |(_, count)| count);
        (0..count).map(|index| self.lane(x, index)).collect()
    }

    /// A scalar as it enters a lane.
    fn entering(&mut self, shape: Shape, x: &Operand) -> Value {
        let is_mask = x.repr == Repr::BOOL;
        let signed = if is_mask { Signed::Yes } else { Signed::No };
        let full = self.filled(signed, x);
        self.convert_part(signed, full.part(), shape.scalar())
    }

    pub(super) fn pack(&mut self, lane: Scalar, lanes: &[Operand]) -> Operand {
        let repr = Repr::Vector(lane, lanes.len() as u32);
        let Some(shape) = repr.shape() else {
            return Operand {
                repr,
                parts: lanes.iter().flat_map(|it| it.parts.iter().copied()).collect(),
            };
        };
        let part = |lanes: &[Operand]| {
            let scalars = Parts::from_iter(lanes.iter().map(|lane| self.entering(shape, lane)));
            let known = Vec::from_iter(scalars.iter().map(|&it| self.b.function().as_constant(it)));
            let join = |bits: u128, lane: &Option<u128>| {
                bits << shape.lane().bits() | lane.unwrap_or(0) & shape.lane().mask()
            };
            // The constants go in at once, unless there are none.
            let has_constants = known.iter().any(Option::is_some);
            let mut part = match has_constants {
                true => self.b.constant(Type::V128, known.iter().rev().fold(0, join)),
                false => self.b.splat(shape, scalars[0]),
            };
            for (index, (&scalar, known)) in (0..).zip(scalars.iter().zip(known)) {
                if known.is_none() && (has_constants || scalar != scalars[0]) {
                    part = self.b.insert_lane(shape, part, scalar, index);
                }
            }
            part
        };
        Operand { repr, parts: lanes.chunks(shape.lanes() as usize).map(part).collect() }
    }

    /// Does to each lane what `operation` does to scalars. An argument that is a scalar goes to all.
    pub(super) fn each_lane(
        &mut self,
        args: &[&Operand],
        result: Repr,
        mut operation: impl FnMut(&mut Self, &[Operand], Repr) -> Result<Operand>,
    ) -> Result<Operand> {
        let Repr::Vector(lane, count) = result else { return Err(Error::malformed(BAD_OPERANDS)) };
        require(
            args.iter().all(|arg| dimensions(arg).map_or(true, |it| it.1 == count)),
            BAD_OPERANDS,
        )?;
        let lane_at = |index| {
            let args = Vec::from_iter(args.iter().map(|arg| self.lane(arg, index)));
            let result = operation(self, &args, Repr::Scalar(lane))?;
            self.check_size()?;
            require(result.repr == Repr::Scalar(lane), BAD_OPERANDS).map(|()| result)
        };
        let lanes = (0..count).map(lane_at).collect::<Result<Vec<_>>>()?;
        Ok(self.pack(lane, &lanes))
    }

    /// Whether `index` is each number up to `count`.
    fn matches(&mut self, index: &Operand, count: u32) -> Result<Vec<Value>> {
        require(index.is_integer(), BAD_OPERANDS)?;
        let index = self.resize(Signed::No, index, 32).part();
        Ok((0..count).map(|number| self.test(IntCond::Eq, index, number.into())).collect())
    }

    /// An index past the end gives poison, so any lane will do.
    fn known_index(&mut self, index: &Operand, count: u32) -> Option<u32> {
        let known = self.known(index)? as u64 & u64::MAX >> 64u32.saturating_sub(index.bits());
        Some(known.min((count - 1).into()) as u32)
    }

    pub(super) fn extract_element(&mut self, vector: &Operand, index: &Operand) -> Result<Operand> {
        let (_, count) = dimensions(vector)?;
        if let Some(index) = self.known_index(index, count) {
            return Ok(self.lane(vector, index));
        }
        let (lanes, matches) = (self.unpack(vector), self.matches(index, count)?);
        let others = lanes.iter().zip(matches).skip(1);
        Ok(others
            .fold(lanes[0].clone(), |found, (lane, matches)| self.choose(matches, lane, &found)))
    }

    pub(super) fn insert_element(
        &mut self,
        vector: &Operand,
        new: &Operand,
        index: &Operand,
    ) -> Result<Operand> {
        let (lane, count) = dimensions(vector)?;
        require(new.repr == Repr::Scalar(lane), BAD_OPERANDS)?;
        let Some(index) = self.known_index(index, count) else {
            let (lanes, matches) = (self.unpack(vector), self.matches(index, count)?);
            let lanes = Vec::from_iter(
                lanes.iter().zip(matches).map(|(old, matches)| self.choose(matches, new, old)),
            );
            return Ok(self.pack(lane, &lanes));
        };
        let mut vector = vector.clone();
        match lane.shape(count) {
            Some(shape) => {
                let (part, new) = (
                    &mut vector.parts[(index / shape.lanes()) as usize],
                    self.entering(shape, new),
                );
                *part = self.b.insert_lane(shape, *part, new, (index % shape.lanes()) as u8);
            }
            None => vector.parts[index as usize * new.parts.len()..][..new.parts.len()]
                .copy_from_slice(&new.parts),
        }
        Ok(vector)
    }

    pub(super) fn shuffle(&mut self, x: &Operand, y: &Operand, mask: &[u32]) -> Result<Operand> {
        let (lane, count) = dimensions(x)?;
        require(x.repr == y.repr && mask.iter().all(|&index| index < 2 * count), BAD_OPERANDS)?;
        let repr = Repr::Vector(lane, mask.len() as u32);
        let (Some(from), Some(shape)) = (x.repr.shape(), repr.shape()) else {
            let lane_at =
                |&index: &u32| self.lane(if index < count { x } else { y }, index % count);
            let lanes = Vec::from_iter(mask.iter().map(lane_at));
            return Ok(self.pack(lane, &lanes));
        };
        // The lanes of masks change their width with their number.
        let (from, to) = (from.lane().bits(), shape.lane().bits());
        let sources = [x, y].map(|it| self.resize_lanes(Signed::Yes, &it.parts, count, from, to));
        let part = |mask: &[u32]| {
            let pick = |&index: &u32| {
                let (source, index) = (&sources[(index / count) as usize], index % count);
                (source[(index / shape.lanes()) as usize], index % shape.lanes())
            };
            self.gather(shape, &Vec::from_iter(mask.iter().map(pick)))
        };
        Ok(Operand { repr, parts: mask.chunks(shape.lanes() as usize).map(part).collect() })
    }

    /// One `v128` that starts with these lanes of others.
    pub(super) fn gather(&mut self, shape: Shape, picks: &[(Value, u32)]) -> Value {
        let (first, size) = (picks[0], shape.lane().bytes());
        if (0..).zip(picks).all(|(index, &pick)| pick == (first.0, index)) {
            return first.0;
        }
        let source = self.b.function()[first.0];
        let is_fresh =
            source.op == Opcode::Insert && (source.shape, source.lane().into()) == (shape, first.1);
        if is_fresh && picks.iter().all(|&pick| pick == first) {
            return self.b.splat(shape, source.arg(1));
        }
        let mut sources = Parts::new();
        for &(source, _) in picks {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        // Each step adds the lanes of one more source to those that are in place.
        let mut gathered = first.0;
        for (step, &source) in sources[sources.len().min(2) - 1..].iter().enumerate() {
            let byte = |at: u32| match picks.get((at / size) as usize) {
                Some(&(from, lane)) if step == 0 && from == first.0 => lane * size + at % size,
                Some(&(from, lane)) if from == source => 16 + lane * size + at % size,
                _ => at,
            };
            let pattern = u128::from_le_bytes(std::array::from_fn(|at| byte(at as u32) as u8));
            let pattern = self.b.constant(Type::V128, pattern);
            gathered = self.b.shuffle(gathered, source, pattern);
        }
        gathered
    }
}
