//! Trees of operations, with operands kept within what each allows.

use farrier_ir::{
    FloatCond, Immediate, Inst, InstBuilder, IntCond, Opcode, Operations, Shape, Type, Value,
};

use super::writer::Writer;
use super::{Feature, Form, shuffle_mask};

/// The result of an instruction, with one fixed NaN in place of any that it is free to choose.
pub fn canonical_nans(b: &mut impl InstBuilder, value: Value) -> Value {
    let inst = b.function()[value];
    match inst.arbitrary_nan_type() {
        None => value,
        Some(ty) if ty == inst.ty => with_one_nan(b, value),
        Some(_) => {
            let is_nan = b.vfcmp(inst.shape, FloatCond::Ne, value, value);
            b.vor(value, is_nan)
        }
    }
}

/// A scalar float, with all bits set if it is a NaN.
pub(super) fn with_one_nan(b: &mut impl InstBuilder, value: Value) -> Value {
    let ty = b.function().ty(value);
    let (is_nan, nan) = (b.fcmp(FloatCond::Ne, value, value), b.constant(ty, u128::MAX));
    b.select(is_nan, nan, value)
}

impl Writer<'_> {
    /// A value of type `ty`, from at most `depth` levels of operations.
    pub(super) fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let value = match depth {
            0 => self.leaf(ty),
            _ if ty.is_int() && self.one_in(3) => self.idiom(ty, depth - 1),
            _ => {
                let value = self.operation(ty, depth);
                canonical_nans(&mut self.b, value)
            }
        };
        self.reusable(value)
    }

    /// Its NaNs may be arbitrary.
    fn operation(&mut self, ty: Type, depth: u32) -> Value {
        let form = self.form(ty);
        self.apply(form, depth - 1, None)
    }

    pub(super) fn form(&mut self, ty: Type) -> &'static Form {
        let forms = super::pick(self.random, &self.plan.forms[ty as usize]);
        &forms[self.random.usize(..forms.len())]
    }

    pub(super) fn leaf(&mut self, ty: Type) -> Value {
        let function = self.b.function();
        let kept: Vec<_> = self.kept.iter().copied().filter(|&v| function.ty(v) == ty).collect();
        match (self.random.u8(..8), self.variable_of(ty)) {
            (0, _) => self.constant(ty),
            (1..4, _) if !kept.is_empty() => self.pick(&kept),
            (4, _) if ty.is_int() => self.entropy(ty),
            (5, _) | (_, None) => self.load(ty),
            (_, Some(variable)) => self.b.get(variable),
        }
    }

    /// A leaf that seldom takes an instruction, which might part a load from its user.
    pub(super) fn held(&mut self, ty: Type) -> Value {
        match self.variable_of(ty) {
            Some(variable) if !self.one_in(8) => self.b.get(variable),
            None if ty == self.plan.pointer => self.b.get(self.hash),
            None if !self.one_in(4) => self.load(ty),
            _ => self.constant(ty),
        }
    }

    /// The hash, as an integer of type `ty`.
    pub(super) fn entropy(&mut self, ty: Type) -> Value {
        let hash = self.b.get(self.hash);
        self.resize(hash, ty)
    }

    pub(super) fn resize(&mut self, value: Value, ty: Type) -> Value {
        let resized = match ty.bytes().cmp(&self.ty(value).bytes()) {
            std::cmp::Ordering::Less => self.b.trunc(ty, value),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater if self.one_in(3) => self.b.sext(ty, value),
            std::cmp::Ordering::Greater => self.b.uext(ty, value),
        };
        self.reusable(resized)
    }

    /// An operation of two with a constant on the right.
    pub(super) fn with_constant(&mut self, op: Opcode, value: Value, constant: i64) -> Value {
        let result = self.address_with_constant(op, value, constant);
        self.reusable(result)
    }

    /// The same, for a value that must not be observed.
    pub(super) fn address_with_constant(
        &mut self,
        op: Opcode,
        value: Value,
        constant: i64,
    ) -> Value {
        let inst = Inst::new(op, self.ty(value), &[]);
        let ty = op.info().operands[1].fixed(&inst, self.plan.pointer).unwrap_or(inst.ty);
        let constant = self.b.iconst(ty, constant);
        self.b.insert(Inst::new(op, inst.ty, &[value, constant]))
    }

    /// Writes `form`. `given` is an operand for the first place that has its type.
    pub(super) fn apply(&mut self, form: &Form, depth: u32, mut given: Option<Value>) -> Value {
        let mut operands: Vec<Value> = Vec::new();
        for (position, &ty) in form.operands.iter().enumerate() {
            let earlier = form.operands[..position].iter().position(|&other| other == ty);
            let depth = self.random.u32(..=depth);
            let ignores_payloads = ty.is_float() && form.inst.arbitrary_nan_type().is_some();
            operands.push(match (form.inst.op, position, earlier) {
                (Opcode::Shuffle, 2, _) => self.b.constant(ty, shuffle_mask(self.random)),
                (Opcode::Select, 0, _) => self.condition(depth),
                _ if let Some(value) = given.take_if(|value| self.ty(*value) == ty) => value,
                (_, _, Some(earlier)) if self.one_in(12) => operands[earlier],
                (_, 1.., _) if self.one_in(3) => self.constant(ty),
                _ if ignores_payloads && depth > 0 => self.operation(ty, depth),
                _ => self.expression(ty, depth),
            });
        }
        if form.inst.op.info().immediate != Immediate::Checks {
            return self.b.insert(form.with(&operands));
        }
        let codes = [self.trap_code(), self.trap_code()];
        let dares = self.dares();
        let [trap, overflow] =
            codes.map(|code| (dares || self.has(Feature::Traps) && self.one_in(2)).then_some(code));
        if !dares && let Some(last) = operands.pop() {
            let is_division = !operands.is_empty();
            operands.push(if is_division {
                self.safe_divisor(last)
            } else {
                self.in_range(last, &form.inst)
            });
        }
        self.b.insert(form.with(&operands).with_checks(trap, overflow))
    }

    /// Neither 0 nor -1.
    fn safe_divisor(&mut self, divisor: Value) -> Value {
        let mask = self.ty(divisor).mask();
        if self.b.function().as_constant(divisor).is_some_and(|bits| bits != 0 && bits != mask) {
            return divisor;
        }
        let (set, clear) = self.pick(&[(1, !2), (2, !1), (16, !64)]);
        let nonzero = self.with_constant(Opcode::Or, divisor, set);
        self.with_constant(Opcode::And, nonzero, clear)
    }

    /// A float that `conversion` can convert.
    fn in_range(&mut self, number: Value, conversion: &Inst) -> Value {
        let is_signed = conversion.op == Opcode::Ftosi;
        let limit = 2f64.powi(conversion.ty.bits() as i32 - i32::from(is_signed));
        let [limit, otherwise] = [limit, 2.75].map(|bound| match self.ty(number) {
            Type::F32 => self.b.f32const(bound as f32),
            _ => self.b.f64const(bound),
        });
        let size = self.b.fabs(number);
        let fits = self.b.fcmp(FloatCond::Lt, size, limit);
        self.b.select(fits, if is_signed { number } else { size }, otherwise)
    }

    /// An `i32` that is zero about as often as not.
    pub(super) fn condition(&mut self, depth: u32) -> Value {
        let condition = self.new_condition(depth);
        self.reusable(condition)
    }

    fn new_condition(&mut self, depth: u32) -> Value {
        if let Some(&(x, y)) = self.compared.iter().rev().take(2).nth(self.random.usize(..5)) {
            return self.related_condition(x, y);
        }
        let (ty, cond) = (self.any_type(), self.pick(IntCond::ALL));
        let x = self.expression(ty, depth.saturating_sub(1));
        let y = if self.one_in(2) { self.constant(ty) } else { self.leaf(ty) };
        match self.random.u8(..10) {
            _ if ty == Type::V128 => {
                let shape = self.pick(&Shape::ALL[..4]);
                let lanes = self.b.vicmp(shape, cond, x, y);
                if self.one_in(2) { self.b.any_true(lanes) } else { self.b.all_true(shape, lanes) }
            }
            _ if ty.is_float() => self.b.fcmp(super::pick(self.random, FloatCond::ALL), x, y),
            0 => self.expression(Type::I32, depth),
            1 | 2 => {
                let bit = self.b.constant(ty, 1 << self.random.u32(..ty.bits()));
                let (masked, zero) = (self.b.and(x, bit), self.b.iconst(ty, 0));
                self.reusable(masked);
                if ty == Type::I32 && self.one_in(2) {
                    masked
                } else {
                    self.b.icmp(cond, masked, zero)
                }
            }
            3 => {
                let (first, second) = (self.b.icmp(cond, x, y), self.condition(0));
                let op = self.pick(&[Opcode::And, Opcode::Or, Opcode::Xor]);
                self.b.insert(Inst::new(op, Type::I32, &[first, second]))
            }
            4 => {
                let (inner, zero) = (self.condition(0), self.b.iconst(Type::I32, 0));
                self.b.icmp(cond, inner, zero)
            }
            5 => {
                use Opcode::*;
                let tests =
                    [UaddOverflows, SaddOverflows, SsubOverflows, UmulOverflows, SmulOverflows];
                let op = self.pick(&tests);
                self.b.insert(Inst::new(op, Type::I32, &[x, y]))
            }
            _ => {
                self.compared.push((x, y));
                self.b.icmp(cond, x, y)
            }
        }
    }

    /// A comparison that an earlier one of `x` and `y` settles, or very nearly.
    fn related_condition(&mut self, x: Value, y: Value) -> Value {
        let (ty, step, cond) = (self.ty(x), self.random.i64(-2..=2), self.pick(IntCond::ALL));
        let (x, y) = match (self.random.u8(..4), self.b.function().as_constant(y)) {
            (0, _) => (y, x),
            (1, _) => (self.with_constant(Opcode::Iadd, x, step), y),
            (_, Some(bits)) => (x, self.b.constant(ty, bits.wrapping_add_signed(step.into()))),
            _ => (x, y),
        };
        self.b.icmp(cond, x, y)
    }

    /// A reversal of bytes, from shifts and masks. One byte is sometimes out of place.
    fn reversed_bytes(&mut self, x: Value) -> Value {
        let ty = self.ty(x);
        let (mut sum, last) = (self.b.iconst(ty, 0), i64::from(ty.bytes()) - 1);
        for from in 0..=last {
            let to = if self.one_in(12) { from } else { last - from };
            let shift = if to > from { Opcode::Shl } else { Opcode::Ushr };
            let (moved, mask) = (
                self.with_constant(shift, x, 8 * (to - from).abs()),
                self.b.constant(ty, 0xff << (8 * to)),
            );
            let byte = self.b.and(moved, mask);
            sum = if from == 0 { byte } else { self.b.or(sum, byte) };
        }
        sum
    }

    /// A shape that rewrites and instruction patterns look for, and that chance seldom makes.
    fn idiom(&mut self, ty: Type, depth: u32) -> Value {
        use Opcode::*;
        let (x, y) = (self.expression(ty, depth), self.leaf(ty));
        let (count, width) =
            (self.random.i64(..).rem_euclid(ty.bits().into()), i64::from(ty.bits()));
        let (shift, join) =
            (self.pick(&[Shl, Ushr, Sshr]), self.pick(&[Iadd, Iadd, Isub, And, Or, Xor]));
        let (left, right) = match self.random.u8(..16) {
            _ if self.one_in(60) => return self.reversed_bytes(x),
            0 => (x, self.with_constant(shift, y, count)),
            1 => (self.with_constant(Shl, x, count), self.with_constant(Ushr, x, width - count)),
            2 => (x, self.with_constant(Xor, y, -1)),
            3 => (x, self.with_constant(Iadd, x, -1)),
            4 => (self.leaf(ty), self.b.imul(x, y)),
            5 => {
                let narrow = self.int_type(16);
                let cut = self.resize(y, narrow);
                let back = self.resize(cut, ty);
                (x, self.with_constant(Shl, back, count % 5))
            }
            6 => {
                let mask = self.b.constant(ty, ty.mask() >> self.random.u32(..ty.bits()));
                (self.with_constant(shift, x, count), mask)
            }
            7 | 10 => {
                let (first, other) = (self.pick(&[Shl, shift]), self.random.i64(0..width));
                let (shifted, by) =
                    (self.with_constant(first, x, count), self.pick(&[count, other]));
                return self.with_constant(shift, shifted, by);
            }
            11 => {
                let (constant, first) =
                    (self.constant(ty), self.pick(&[join, join, Imul, Iadd, And]));
                (self.b.insert(Inst::new(first, ty, &[x, constant])), self.constant(ty))
            }
            12 => (x, self.load(ty)),
            13..16 => {
                let narrow = self.int_type(8);
                let inner = if self.one_in(3) { self.leaf(narrow) } else { self.load(narrow) };
                let wide = self.resize(inner, ty);
                (x, if self.one_in(2) { wide } else { self.with_constant(Shl, wide, count % 5) })
            }
            8 => {
                let by = self.leaf(Type::I32);
                let mask = self.pick(&[width - 1, width / 2 - 1, 2 * width - 1]);
                let by = self.with_constant(And, by, mask);
                return self.b.insert(Inst::new(shift, ty, &[x, by]));
            }
            _ => {
                let holds = self.b.icmp(super::pick(self.random, IntCond::ALL), x, y);
                return self.b.select(holds, x, y);
            }
        };
        let operands = [left, right].map(|operand| self.reusable(operand));
        self.b.insert(Inst::new(join, ty, &operands))
    }
}
