//! The operations that only compute.

use farrier_ir::{Entity, FloatCond, Immediate, Inst, NoWrap, Opcode, Type, Value};

use super::{Body, Name, Operand, Scalar, compute, define, number, scalar};

/// How LLVM has an operation that needs no more than one instruction.
enum Spelling {
    Binary(&'static str),
    Cast(&'static str),
    Intrinsic(&'static str),
}

fn spelling(op: Opcode) -> Spelling {
    use {Opcode::*, Spelling::*};
    let name = op.info().name;
    match op {
        Iadd | Isub | Imul => Binary(&name[1..]),
        And | Or | Xor | Udiv | Urem | Sdiv | Srem | Shl => Binary(name),
        Fadd | Fsub | Fmul | Fdiv | Frem => Binary(name),
        Ushr => Binary("lshr"),
        Sshr => Binary("ashr"),
        Sext | Trunc | Bitcast => Cast(name),
        Uext => Cast("zext"),
        Sitof => Cast("sitofp"),
        Uitof => Cast("uitofp"),
        Ftosi => Cast("fptosi"),
        Ftoui => Cast("fptoui"),
        Bswap | Fma | Fabs => Intrinsic(name),
        Fcopysign | Fsqrt | Fceil | Ffloor | Ftrunc => Intrinsic(&name[1..]),
        Popcnt => Intrinsic("ctpop"),
        Fmin => Intrinsic("minimum"),
        Fmax => Intrinsic("maximum"),
        Fnearest => Intrinsic("roundeven"),
        _ => panic!("a profile for LLVM has no `{op}`"),
    }
}

fn float_cond(cond: FloatCond) -> String {
    use FloatCond::*;
    match cond {
        Ne => "une".into(),
        Eq | Lt | Le | Gt | Ge => format!("o{cond}"),
        _ => cond.to_string(),
    }
}

fn flags(inst: &Inst) -> &'static str {
    match (inst.op.info().immediate == Immediate::NoWrap).then(|| inst.no_wrap()) {
        Some(NoWrap { unsigned: true, signed: true }) => " nuw nsw",
        Some(NoWrap { unsigned: true, .. }) => " nuw",
        Some(NoWrap { signed: true, .. }) => " nsw",
        _ => "",
    }
}

fn doubled(ty: Type) -> Scalar {
    Type::int_of_bytes(2 * ty.bytes()).map_or("i256", scalar)
}

fn boolean(value: Value) -> Operand<'static> {
    Operand { ty: "i1", name: Name::Local('c', value.index()) }
}

impl Body<'_> {
    /// Whether a value is not 0.
    pub(super) fn condition(&mut self, value: Value) -> Operand<'static> {
        let x = self.operand(value);
        if self.is_boolean[value.index()] {
            boolean(value)
        } else {
            compute!(self, "i1", "icmp ne {x}, 0")
        }
    }

    /// An integer, cut or widened with zeros.
    pub(super) fn resized(&mut self, value: Value, to: Type) -> Operand<'static> {
        let (x, from) = (self.operand(value), self.function.ty(value));
        match self.function.as_constant(value) {
            _ if from == to => x,
            Some(bits) => Operand { ty: scalar(to), name: Name::Constant(to, bits & to.mask()) },
            None if from.bytes() > to.bytes() => compute!(self, scalar(to), "trunc {x} to {to}"),
            None => compute!(self, scalar(to), "zext {x} to {to}"),
        }
    }

    /// LLVM's shifts give poison for a count that reaches the width.
    fn count(&mut self, value: Value, ty: Type) -> Operand<'static> {
        if let Some(bits) = self.function.as_constant(value) {
            return number(scalar(ty), bits as u32 % ty.bits());
        }
        let count = self.resized(value, ty);
        compute!(self, count.ty, "and {count}, {}", ty.bits() - 1)
    }

    pub(super) fn arithmetic(&mut self, value: Value) {
        let result = self.operand(value);
        if let Some(test) = self.test(value) {
            self.is_boolean[value.index()] = true;
            define!(self, boolean(value), "{test}");
            return define!(self, result, "zext {} to {}", boolean(value), result.ty);
        }
        let instruction = self.computation(value);
        define!(self, result, "{instruction}");
    }

    /// The instruction that gives a value as an `i1`, if there is one.
    fn test(&mut self, value: Value) -> Option<String> {
        use Opcode::*;
        let inst = self.function[value];
        let &[left, right] = inst.args() else { return None };
        let (x, y) = (self.operand(left), self.operand(right));
        Some(match inst.op {
            Icmp => format!("icmp {} {x}, {}", inst.int_cond(), y.name),
            Fcmp => format!("fcmp {} {x}, {}", float_cond(inst.float_cond()), y.name),
            And | Or | Xor if self.is_boolean[left.index()] && self.is_boolean[right.index()] => {
                format!("{} {}, {}", inst.op, boolean(left), boolean(right).name)
            }
            UaddOverflows | SaddOverflows | SsubOverflows | UmulOverflows | SmulOverflows => {
                let name = format!("{}.with.overflow.{}", &inst.op.info().name[..4], x.ty);
                let ty = format!("{{ {}, i1 }}", x.ty);
                let call = self.intrinsic(&ty, &name, &[x, y]);
                format!("extractvalue {ty} {}, 1", compute!(self, "", "{call}").name)
            }
            _ => return None,
        })
    }

    /// The last of the instructions that give a value.
    fn computation(&mut self, value: Value) -> String {
        use Opcode::*;
        let inst = self.function[value];
        let (op, ty, from) = (inst.op, inst.ty, self.function.ty(inst.arg(0)));
        let mut args = Vec::from_iter(inst.args().iter().map(|&arg| self.operand(arg)));
        let (x, result) = (args[0], scalar(ty));
        if matches!(op, Shl | Ushr | Sshr) {
            args[1] = self.count(inst.arg(1), ty);
        }
        match op {
            Select => format!("select {}, {}, {}", self.condition(inst.arg(0)), args[1], args[2]),
            Ineg => format!("sub {ty} 0, {}", x.name),
            Fneg => format!("fneg {x}"),
            Bswap if ty == Type::I8 => format!("bitcast {x} to i8"),
            Fconvert if ty == Type::F64 => format!("fpext {x} to double"),
            Fconvert => format!("fptrunc {x} to float"),
            High => format!("trunc {} to {ty}", compute!(self, x.ty, "lshr {x}, {}", ty.bits())),
            Concat => {
                let [low, high] = [0, 1].map(|at| self.resized(inst.arg(at), ty));
                format!(
                    "or disjoint {low}, {}",
                    compute!(self, result, "shl {high}, {}", from.bits()).name
                )
            }
            Umulhi | Smulhi => {
                let (cast, wide) = (if op == Umulhi { "zext" } else { "sext" }, doubled(ty));
                let [x, y] = [x, args[1]].map(|it| compute!(self, wide, "{cast} {it} to {wide}"));
                let product = compute!(self, wide, "mul {x}, {}", y.name);
                format!("trunc {} to {ty}", compute!(self, wide, "lshr {product}, {}", ty.bits()))
            }
            Clz | Ctz => {
                let name = if op == Clz { "ctlz" } else { "cttz" };
                self.intrinsic(result, &format!("{name}.{ty}"), &[x, number("i1", 0)])
            }
            Rotl | Rotr | Fshl | Fshr => {
                let (fill, count) =
                    (args[args.len() - 2], self.resized(inst.arg(args.len() - 1), ty));
                match op {
                    Rotl | Fshl => self.intrinsic(result, &format!("fshl.{ty}"), &[x, fill, count]),
                    _ => self.intrinsic(result, &format!("fshr.{ty}"), &[fill, x, count]),
                }
            }
            FtosiSat | FtouiSat => {
                let name = if op == FtosiSat { "fptosi" } else { "fptoui" };
                self.intrinsic(result, &format!("{name}.sat.{ty}.{from}"), &[x])
            }
            _ => match spelling(op) {
                Spelling::Binary(name) => format!("{name}{} {x}, {}", flags(&inst), args[1].name),
                Spelling::Cast(name) => format!("{name} {x} to {result}"),
                Spelling::Intrinsic(name) => self.intrinsic(result, &format!("{name}.{ty}"), &args),
            },
        }
    }
}
