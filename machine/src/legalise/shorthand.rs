//! Short ways to write what expansions and helpers keep needing.

use farrier_ir::{
    FloatCond, Inst, InstBuilder, IntCond, Opcode, Operations, Shape, Type, Value, int_types,
};

/// The integer type of half the width.
pub(super) fn half_of(ty: Type) -> Type {
    Type::int_of_bytes(ty.bytes() / 2).unwrap_or(Type::Void)
}

/// The integer type of the same size.
pub(super) fn int_like(ty: Type) -> Type {
    Type::int_of_bytes(ty.bytes()).unwrap_or(Type::Void)
}

/// The highest bit of a type.
pub(super) fn sign_bit(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

/// Two to the power of `bits`.
pub(super) fn power_of_two(bits: u32) -> f64 {
    f64::from_bits(u64::from(1023 + bits) << 52)
}

pub(super) trait Shorthand: InstBuilder {
    /// An operation whose result has its first operand's type. It has no checks.
    fn apply(&mut self, op: Opcode, operands: &[Value]) -> Value {
        let ty = self.function().ty(operands[0]);
        self.insert(Inst::new(op, ty, operands))
    }

    /// A conversion with no checks.
    fn convert(&mut self, op: Opcode, to: Type, x: Value) -> Value {
        self.insert(Inst::new(op, to, &[x]))
    }

    /// A constant of the type of `model`.
    fn like(&mut self, model: Value, bits: u128) -> Value {
        let ty = self.function().ty(model);
        self.constant(ty, bits)
    }

    /// A binary operation with a constant on the right.
    fn with(&mut self, op: Opcode, x: Value, bits: u128) -> Value {
        let y = self.like(x, bits);
        self.apply(op, &[x, y])
    }

    /// A shift or rotation by a constant.
    fn shift(&mut self, op: Opcode, x: Value, count: u32) -> Value {
        let count = self.constant(Type::I32, count.into());
        self.apply(op, &[x, count])
    }

    /// The low byte of an `i32` in every byte of an integer or a vector.
    fn repeated_byte(&mut self, ty: Type, byte: Value) -> Value {
        if ty == Type::V128 {
            return self.splat(Shape::I8x16, byte);
        }
        let byte = self.with(Opcode::And, byte, 0xff);
        let byte = self.resize(Opcode::Uext, ty, byte);
        self.with(Opcode::Imul, byte, u128::MAX / 0xff)
    }

    /// An integer comparison with a constant.
    fn compare(&mut self, cond: IntCond, x: Value, bits: u128) -> Value {
        let y = self.like(x, bits);
        self.icmp(cond, x, y)
    }

    /// `constant - x`.
    fn subtract_from(&mut self, constant: u128, x: Value) -> Value {
        let constant = self.like(x, constant);
        self.isub(constant, x)
    }

    /// `yes` if the condition is not 0, else zero bits.
    fn or_zero(&mut self, condition: Value, yes: Value) -> Value {
        let zero = self.like(yes, 0);
        self.select(condition, yes, zero)
    }

    /// The sign of `x` in every bit.
    fn sign(&mut self, x: Value) -> Value {
        let bits = self.function().ty(x).bits();
        self.shift(Opcode::Sshr, x, bits - 1)
    }

    /// `-x` if `sign` is all ones, and `x` if it is 0.
    fn negate_by(&mut self, x: Value, sign: Value) -> Value {
        let flipped = self.xor(x, sign);
        self.isub(flipped, sign)
    }

    /// `x` as another integer type: cut, or widened by `extension`.
    fn resize(&mut self, extension: Opcode, to: Type, x: Value) -> Value {
        match self.function().ty(x) {
            from if from == to => x,
            from if from < to => self.convert(extension, to, x),
            _ => self.trunc(to, x),
        }
    }

    /// The lower and upper halves of an integer.
    fn halves(&mut self, x: Value) -> (Value, Value) {
        let half = half_of(self.function().ty(x));
        (self.trunc(half, x), self.high(half, x))
    }

    /// A float constant of the type of `model`.
    fn float_like(&mut self, model: Value, number: f64) -> Value {
        match self.function().ty(model) {
            Type::F32 => self.f32const(number as f32),
            Type::F64 => self.f64const(number),
            Type::Void | int_types!() | Type::V128 => unreachable!("the model is a float"),
        }
    }

    /// A float operation with a constant on the right.
    fn with_float(&mut self, op: Opcode, x: Value, number: f64) -> Value {
        let y = self.float_like(x, number);
        self.apply(op, &[x, y])
    }

    /// A float comparison with a constant.
    fn compare_float(&mut self, cond: FloatCond, x: Value, number: f64) -> Value {
        let y = self.float_like(x, number);
        self.fcmp(cond, x, y)
    }
}

impl<T: InstBuilder> Shorthand for T {}
