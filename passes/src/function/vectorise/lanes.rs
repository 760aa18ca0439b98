//! Writes a loop's instructions on vectors. A value's lanes fill one or several of them.

use farrier_ir::Opcode::*;
use farrier_ir::{
    Access, Block, Cursor, Declarations, Function, Inst, InstBuilder, IntCond, NoWrap, Opcode,
    Operations, Shape, Type, Value,
};
use rustc_hash::FxHashMap;

use super::linear::{Linear, Term, Terms};
use super::survey::{Role, Survey, VECTOR_BYTES};
use crate::function::reinterpret::reinterpret;

type Vectors = Vec<Value>;

pub(super) struct Lanes<'a> {
    pub(super) survey: &'a Survey,
    /// What the old loop's parameters begin as.
    pub(super) start: Vec<Value>,
    /// What is the same in all iterations goes before this.
    pub(super) setup_end: Value,
    body: Block,
    body_end: Value,
    /// The copies, ahead of the loop, of its uniform values.
    hoisted: FxHashMap<Value, Value>,
    bases: FxHashMap<Terms, Value>,
    vectors: FxHashMap<Value, Vectors>,
    /// For each comparison, its lanes of all ones or zeros, and their size.
    masks: FxHashMap<Value, (Vectors, u32)>,
    /// The instruction that updates each reduction, in the order of the parameters.
    updates: Vec<(Value, Inst)>,
}

fn shape_of(ty: Type) -> Option<Shape> {
    Shape::ALL.iter().copied().find(|shape| shape.lane() == ty)
}

fn int_shape(bytes: u32) -> Option<Shape> {
    shape_of(Type::int_of_bytes(bytes)?)
}

/// The vector operation that does this one in each lane.
fn in_lanes(op: Opcode, ty: Type, operands: &[Value]) -> Option<Inst> {
    let (shape, vector) = (shape_of(ty)?, |op| Inst::new(op, Type::V128, operands));
    let op = match op {
        And => return Some(vector(Vand)),
        Or => return Some(vector(Vor)),
        Xor => return Some(vector(Vxor)),
        Vsmin | Vsmax | Vumin | Vumax | Viabs => op,
        _ => *Opcode::ALL.iter().find(|it| it.in_each_lane() == Some(op))?,
    };
    op.info().shapes().any(|it| it == shape).then(|| vector(op).with_shape(shape))
}

/// The same numbers in lanes of another size.
fn resized(
    b: &mut Cursor<'_>,
    mut vectors: Vectors,
    from: u32,
    to: u32,
    is_signed: bool,
) -> Option<Vectors> {
    let mut bytes = from;
    while bytes < to {
        bytes *= 2;
        let (shape, ops) = (
            int_shape(bytes)?,
            if is_signed { [VsextLow, VsextHigh] } else { [VuextLow, VuextHigh] },
        );
        let halves =
            vectors.iter().flat_map(|&vector| ops.map(|op| Inst::new(op, Type::V128, &[vector])));
        vectors = halves.map(|half| b.insert(half.with_shape(shape))).collect();
    }
    while bytes > to {
        bytes /= 2;
        let low_halves =
            std::array::from_fn(|at| (at + at / bytes as usize * bytes as usize) as u8);
        let mask = b.constant(Type::V128, u128::from_le_bytes(low_halves));
        let (pairs, []) = vectors.as_chunks() else { return None };
        vectors = pairs.iter().map(|&[low, high]| b.shuffle(low, high, mask)).collect();
    }
    Some(vectors)
}

impl<'a> Lanes<'a> {
    pub(super) fn new(
        survey: &'a Survey,
        start: Vec<Value>,
        setup_end: Value,
        body: Block,
        body_end: Value,
    ) -> Self {
        let (hoisted, bases, vectors, masks, updates) = Default::default();
        Self { survey, start, setup_end, body, body_end, hoisted, bases, vectors, masks, updates }
    }

    /// The number of iterations that have been done.
    pub(super) fn index(&self, function: &Function) -> Value {
        function.params(self.body)[0]
    }

    fn count(&self, ty: Type) -> Option<usize> {
        Some((self.survey.factor * ty.bytes() / VECTOR_BYTES) as usize).filter(|&count| count > 0)
    }

    /// A uniform value, or what an induction variable begins as.
    fn scalar(&self, value: Value) -> Value {
        self.hoisted.get(&value).copied().unwrap_or(value)
    }

    /// What a sum of this type is in the first iteration. `b` is ahead of the loop.
    pub(super) fn first_value(&mut self, b: &mut Cursor<'_>, sum: &Linear, ty: Type) -> Value {
        let (base, constant) = (self.base(b, &sum.terms, ty), b.constant(ty, sum.constant as u128));
        b.iadd(base, constant)
    }

    fn base(&mut self, b: &mut Cursor<'_>, terms: &Terms, ty: Type) -> Value {
        if let Some(&known) = self.bases.get(terms).filter(|&&known| b.function().ty(known) == ty) {
            return known;
        }
        let mut sum = b.constant(ty, 0);
        for &(term, factor) in terms {
            let value = match term {
                Term::Symbol(symbol) => b.symbol_addr(symbol),
                Term::Value(value) => self.scalar(value),
            };
            let factor = b.constant(ty, factor as u128);
            let product = b.imul(value, factor);
            sum = b.iadd(product, sum);
        }
        self.bases.insert(terms.clone(), sum);
        sum
    }

    /// Fills the new loop, and the block before it. None if an operation has no form for vectors.
    pub(super) fn write_body(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
    ) -> Option<()> {
        let (survey, old) = (self.survey, self.survey.simple.block);
        function.add_param(self.body, survey.pointer);
        for (position, param) in function.params(old).to_vec().into_iter().enumerate() {
            self.hoisted.insert(param, self.start[position]);
            if let Role::Reduction(update) = survey.role(param) {
                let count = self.count(function.ty(param))?;
                self.vectors.insert(
                    param,
                    (0..count).map(|_| function.add_param(self.body, Type::V128)).collect(),
                );
                self.updates.push((update, function[update]));
            }
        }
        for value in Vec::from_iter(function.insts(old).filter(|&it| it != survey.simple.branch)) {
            let mut inst = function[value];
            if survey.role(value) == Role::Uniform {
                inst.args_mut().iter_mut().for_each(|arg| *arg = self.scalar(*arg));
                let copy = Cursor::before(self.setup_end, function, declarations)
                    .insert(inst.with_no_wrap(NoWrap::default()));
                self.hoisted.insert(value, copy);
            } else if survey.needed.contains(&value) {
                self.write(
                    &mut Cursor::before(self.body_end, function, declarations),
                    value,
                    inst,
                )?;
            }
        }
        Some(())
    }

    /// Runs `write` ahead of the loop.
    fn ahead<T>(
        &mut self,
        b: &mut Cursor<'_>,
        write: impl FnOnce(&mut Self, &mut Cursor<'_>) -> T,
    ) -> T {
        let mut ahead = b.moved_before(self.setup_end);
        write(self, &mut ahead)
    }

    fn lanes(&mut self, b: &mut Cursor<'_>, value: Value) -> Option<Vectors> {
        if let Some(known) = self.vectors.get(&value) {
            return Some(known.clone());
        }
        let ty = b.function().ty(value);
        let vectors = if let Some((mask, bytes)) = self.masks.get(&value).cloned() {
            let last_bit = b.iconst(Type::I32, 31);
            let mask = resized(b, mask, bytes, ty.bytes(), true)?;
            mask.into_iter().map(|mask| b.vushr(Shape::I32x4, mask, last_bit)).collect()
        } else if self.survey.role(value) == Role::Uniform {
            let scalar = self.scalar(value);
            vec![self.ahead(b, |_, b| splat(b, scalar))?; self.count(ty)?]
        } else {
            self.sequence(b, value)?
        };
        self.vectors.insert(value, vectors.clone());
        Some(vectors)
    }

    /// The lanes of a value that grows by a constant.
    fn sequence(&mut self, b: &mut Cursor<'_>, value: Value) -> Option<Vectors> {
        let (inst, (sum, stride)) =
            (b.function()[value], self.survey.sequence(b.function(), value)?);
        let (whole, shape) =
            (inst.args().first().map_or(inst.ty, |&it| b.function().ty(it)), shape_of(inst.ty)?);
        let first = self.ahead(b, |lanes, b| lanes.first_value(b, &sum, whole));
        let index = self.index(b.function());
        let now = advanced(b, first, index, stride);
        let now = reinterpret(b, now, inst.ty, Load);
        let now = splat(b, now)?;
        let offsets = |number: usize| {
            (0..shape.lanes()).rev().fold(0, |bits: u128, lane| {
                let offset = stride.wrapping_mul(i64::from(number as u32 * shape.lanes() + lane));
                bits << inst.ty.bits() | offset as u128 & inst.ty.mask()
            })
        };
        let vector = |number| {
            let offsets = b.constant(Type::V128, offsets(number));
            b.viadd(shape, now, offsets)
        };
        Some((0..self.count(inst.ty)?).map(vector).collect())
    }

    /// The address of a stream's next element, and the access for each of its vectors.
    fn accesses(&mut self, b: &mut Cursor<'_>, value: Value) -> Option<(Value, Vec<Access>)> {
        let Survey { streams, pointer, factor, .. } = self.survey;
        let (stream, old) =
            (streams.iter().find(|it| it.value == value)?, b.function()[value].access());
        let base = self.ahead(b, |lanes, b| lanes.base(b, &stream.address.terms, *pointer));
        let (index, shift) =
            (self.index(b.function()), b.iconst(Type::I32, stream.bytes.ilog2().into()));
        let distance = b.shl(index, shift);
        let access = |offset: u32| {
            let offset = stream.address.constant.checked_add(offset.into())?.try_into().ok()?;
            Some(
                Access::of(Type::V128)
                    .at(offset)
                    .aligned(old.align.min(old.bytes))
                    .in_class(old.class),
            )
        };
        let offsets = (0..factor * stream.bytes).step_by(VECTOR_BYTES as usize);
        Some((b.iadd(base, distance), offsets.map(access).collect::<Option<_>>()?))
    }

    fn write(&mut self, b: &mut Cursor<'_>, value: Value, inst: Inst) -> Option<()> {
        let (from, bytes) = (b.function().ty(*inst.args().last()?), inst.ty.bytes());
        let vectors = match inst.op {
            Load | LoadSigned => {
                let (address, accesses) = self.accesses(b, value)?;
                let loaded =
                    accesses.into_iter().map(|it| b.load(Type::V128, address, it)).collect();
                resized(b, loaded, inst.access().bytes.into(), bytes, inst.op == LoadSigned)?
            }
            Store => {
                let stored = self.lanes(b, inst.arg(1))?;
                let stored = resized(b, stored, from.bytes(), inst.access().bytes.into(), false)?;
                let (address, accesses) = self.accesses(b, value)?;
                stored
                    .into_iter()
                    .zip(accesses)
                    .for_each(|(vector, it)| b.store(address, vector, it));
                return Some(());
            }
            Icmp | Fcmp => {
                let (x, y, shape) =
                    (self.lanes(b, inst.arg(0))?, self.lanes(b, inst.arg(1))?, shape_of(from)?);
                let compare = |(x, y)| match inst.op {
                    Icmp => b.vicmp(shape, inst.int_cond(), x, y),
                    _ => b.vfcmp(shape, inst.float_cond(), x, y),
                };
                self.masks
                    .insert(value, (x.into_iter().zip(y).map(compare).collect(), from.bytes()));
                return Some(());
            }
            Trunc if self.survey.sequence(b.function(), value).is_some() => {
                self.sequence(b, value)?
            }
            Uext | Sext | Trunc | Bitcast => {
                let lanes = self.lanes(b, inst.arg(0))?;
                resized(b, lanes, from.bytes(), bytes, inst.op == Sext)?
            }
            Sitof if (from, inst.ty) == (Type::I32, Type::F32) => self
                .lanes(b, inst.arg(0))?
                .into_iter()
                .map(|it| b.vsitof(Shape::F32x4, it))
                .collect(),
            Select => self.select(b, inst)?,
            Shl | Ushr | Sshr if self.survey.role(inst.arg(1)) == Role::Uniform => {
                let (lanes, count) = (self.lanes(b, inst.arg(0))?, self.scalar(inst.arg(1)));
                let shift = |x| Some(b.insert(in_lanes(inst.op, inst.ty, &[x, count])?));
                lanes.into_iter().map(shift).collect::<Option<_>>()?
            }
            Shl | Ushr | Sshr => return None,
            op => self.each(b, op, inst.ty, inst.args())?,
        };
        self.vectors.insert(value, vectors);
        Some(())
    }

    fn each(
        &mut self,
        b: &mut Cursor<'_>,
        op: Opcode,
        ty: Type,
        operands: &[Value],
    ) -> Option<Vectors> {
        in_lanes(op, ty, operands)?;
        let operands =
            operands.iter().map(|&arg| self.lanes(b, arg)).collect::<Option<Vec<_>>>()?;
        let one = |at| {
            Some(b.insert(in_lanes(
                op,
                ty,
                &Vec::from_iter(operands.iter().map(|it: &Vectors| it[at])),
            )?))
        };
        (0..self.count(ty)?).map(one).collect()
    }

    fn select(&mut self, b: &mut Cursor<'_>, inst: Inst) -> Option<Vectors> {
        if let Some((op, operands)) = idiom(b.function(), inst)
            && let Some(vectors) = self.each(b, op, inst.ty, &operands)
        {
            return Some(vectors);
        }
        let (mask, bytes) = self.masks.get(&inst.arg(0)).cloned().or_else(|| {
            let (lanes, zero) = (self.lanes(b, inst.arg(0))?, b.constant(Type::V128, 0));
            Some((
                lanes.into_iter().map(|it| b.vicmp(Shape::I32x4, IntCond::Ne, it, zero)).collect(),
                4,
            ))
        })?;
        let mask = resized(b, mask, bytes, inst.ty.bytes(), true)?;
        let (yes, no) = (self.lanes(b, inst.arg(1))?, self.lanes(b, inst.arg(2))?);
        Some((0..mask.len()).map(|at| b.bitselect(mask[at], yes[at], no[at])).collect())
    }

    /// What the new loop's parameters begin as: the index, and for each reduction its identity.
    pub(super) fn first_args(&self, function: &mut Function, index: Value) -> Vec<Value> {
        let mut args = vec![index];
        for (update, inst) in &self.updates {
            let identity =
                function.constant(Type::V128, if inst.op == And { u128::MAX } else { 0 });
            args.extend(self.vectors[update].iter().map(|_| identity));
        }
        args
    }

    pub(super) fn next_args(&self, index: Value) -> Vec<Value> {
        let updated = self.updates.iter().flat_map(|(update, _)| &self.vectors[update]);
        std::iter::once(index).chain(updated.copied()).collect()
    }

    /// What the old loop's parameters are after `count` iterations.
    pub(super) fn reached(&self, b: &mut Cursor<'_>, count: Value) -> Vec<Value> {
        let params = b.function().params(self.survey.simple.block).to_vec();
        let reach = |(param, &start)| match self.survey.role(param) {
            Role::Induction(step) => advanced(b, start, count, step),
            Role::Reduction(update) => {
                let Inst { op, ty, .. } = b.function()[update];
                let combine = |b: &mut Cursor<'_>, x, y| {
                    b.insert(in_lanes(op, ty, &[x, y]).expect("it was written"))
                };
                let vectors = &self.vectors[&update];
                let all = vectors[1..].iter().fold(vectors[0], |x, &y| combine(b, x, y));
                let shape = shape_of(ty).expect("it was written");
                (0..shape.lanes()).fold(start, |so_far, lane| {
                    let lane = b.extract(shape, all, lane as u8);
                    let lane = reinterpret(b, lane, ty, Load);
                    b.insert(Inst::new(op, ty, &[so_far, lane]))
                })
            }
            Role::Uniform | Role::Varying => unreachable!("no parameter has that role"),
        };
        params.into_iter().zip(&self.start).map(reach).collect()
    }
}

/// `start + count * step`
fn advanced(b: &mut Cursor<'_>, start: Value, count: Value, step: i64) -> Value {
    let ty = b.function().ty(start);
    let (count, step) = (reinterpret(b, count, ty, Load), b.constant(ty, step as u128));
    let distance = b.imul(count, step);
    b.iadd(start, distance)
}

fn splat(b: &mut Cursor<'_>, scalar: Value) -> Option<Value> {
    let ty = b.function().ty(scalar);
    let shape = shape_of(ty)?;
    if let Some(bits) = b.function().as_constant(scalar) {
        return Some(b.constant(Type::V128, u128::MAX / ty.mask() * bits));
    }
    let scalar = reinterpret(b, scalar, shape.scalar(), Load);
    Some(b.splat(shape, scalar))
}

/// The minimum, maximum or absolute value that a select is.
fn idiom(function: &Function, select: Inst) -> Option<(Opcode, Vec<Value>)> {
    use IntCond::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
    let (test, yes, no) = (function[select.arg(0)], select.arg(1), select.arg(2));
    let (&[x, y], Icmp) = (test.args(), test.op) else { return None };
    let is_zero = |value| function.as_constant(value) == Some(0);
    let negation = &function[yes];
    if test.int_cond() == Slt
        && is_zero(y)
        && no == x
        && negation.op == Isub
        && is_zero(negation.arg(0))
        && negation.arg(1) == x
    {
        return Some((Viabs, vec![x]));
    }
    let cond = match (yes, no) {
        arms if arms == (x, y) => test.int_cond(),
        arms if arms == (y, x) => test.int_cond().negated(),
        _ => return None,
    };
    let op = match cond {
        Slt | Sle => Vsmin,
        Sgt | Sge => Vsmax,
        Ult | Ule => Vumin,
        Ugt | Uge => Vumax,
        _ => return None,
    };
    Some((op, vec![x, y]))
}
