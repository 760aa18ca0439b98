//! Operations on `i8` and `i16`, done in an `i32`.

use farrier_ir::{Inst, InstBuilder, IntCond, Opcode, Operations, Type, Value};

use super::expander::Expander;
use super::shorthand::Shorthand;

impl Expander<'_> {
    /// `x` as an `i32` whose upper bits may be anything.
    pub(super) fn widen_loosely(&mut self, x: Value) -> Value {
        let source = self.source(x, Opcode::Trunc).unwrap_or(x);
        self.resize(Opcode::Uext, Type::I32, source)
    }

    /// `inst` with its operands widened by `extension`.
    pub(super) fn with_widened(&mut self, extension: Opcode, mut inst: Inst) -> Value {
        for operand in inst.args_mut() {
            *operand = self.resize(extension, Type::I32, *operand);
        }
        inst.ty = Type::I32;
        self.insert(inst)
    }

    pub(super) fn promote(&mut self, inst: Inst) -> Value {
        use Opcode::*;
        let (op, x) = (inst.op, inst.arg(0));
        let bits = self.ty(x).bits();
        let word = match op {
            Icmp if inst.int_cond().is_signed() => return self.with_widened(Sext, inst),
            Icmp => return self.with_widened(Uext, inst),
            UaddOverflows => return self.narrow_overflows(Uext, Iadd, inst),
            SaddOverflows => return self.narrow_overflows(Sext, Iadd, inst),
            SsubOverflows => return self.narrow_overflows(Sext, Isub, inst),
            UmulOverflows => return self.narrow_overflows(Uext, Imul, inst),
            SmulOverflows => return self.narrow_overflows(Sext, Imul, inst),
            Umulhi | Smulhi => {
                let extension = if op == Smulhi { Sext } else { Uext };
                let product = self.with_widened(extension, Inst::new(Imul, inst.ty, inst.args()));
                self.shift(Ushr, product, bits)
            }
            Shl | Ushr | Sshr => {
                let x = match op {
                    Shl => self.widen_loosely(x),
                    Ushr => self.uext(Type::I32, x),
                    _ => self.sext(Type::I32, x),
                };
                let count = self.with(And, inst.arg(1), (bits - 1).into());
                self.apply(op, &[x, count])
            }
            Rotl => self.narrow_funnel_shift(Fshl, x, x, inst.arg(1)),
            Rotr => self.narrow_funnel_shift(Fshr, x, x, inst.arg(1)),
            Fshl | Fshr => self.narrow_funnel_shift(op, x, inst.arg(1), inst.arg(2)),
            Clz => {
                let count = self.with_widened(Uext, inst);
                self.with(Isub, count, (32 - bits).into())
            }
            Ctz => {
                let x = self.widen_loosely(x);
                let stopped = self.with(Or, x, 1 << bits);
                self.ctz(stopped)
            }
            Popcnt => self.with_widened(Uext, inst),
            Bswap if bits == 8 => return x,
            Bswap => return self.shift(Rotl, x, 8),
            Iadd | Isub | Imul | And | Or | Xor => {
                let operands = [x, inst.arg(1)].map(|operand| self.widen_loosely(operand));
                self.apply(op, &operands)
            }
            // Between narrow integers it changes nothing.
            Bitcast => return x,
            _ => unreachable!("{op} has no rule for narrow integers"),
        };
        self.trunc(inst.ty, word)
    }

    fn narrow_overflows(&mut self, extension: Opcode, op: Opcode, inst: Inst) -> Value {
        let exact = self.with_widened(extension, Inst::new(op, Type::I32, inst.args()));
        let cut = self.trunc(self.ty(inst.arg(0)), exact);
        let kept = self.convert(extension, Type::I32, cut);
        self.icmp(IntCond::Ne, kept, exact)
    }

    fn narrow_funnel_shift(&mut self, op: Opcode, x: Value, fill: Value, count: Value) -> Value {
        let bits = self.ty(x).bits();
        let (low, high) = if op == Opcode::Fshl { (fill, x) } else { (x, fill) };
        let (low, high) = (self.uext(Type::I32, low), self.widen_loosely(high));
        let high = self.shift(Opcode::Shl, high, bits);
        let both = self.or(high, low);
        let count = self.with(Opcode::And, count, (bits - 1).into());
        let count = if op == Opcode::Fshl { self.subtract_from(bits.into(), count) } else { count };
        self.ushr(both, count)
    }
}
