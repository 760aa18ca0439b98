//! Every way to use every computing operation, from the opcode table and the verifier.

use std::fmt;
use std::sync::LazyLock;

use farrier_ir::{
    Convention, Declarations, Effect, FloatCond, Function, Immediate, Inst, IntCond, Opcode, Shape,
    Signature, Type, TypeConstraint, Value, verify_function,
};

/// An operation with its types, shape, condition and lane all chosen.
#[derive(Clone, Debug)]
pub struct Form {
    /// The instruction, without operands or trap codes.
    pub inst: Inst,
    /// The types of the operands.
    pub operands: Vec<Type>,
}

impl Form {
    /// Every form of every operation that [`farrier_ir::evaluate`] gives a result for, in the
    /// table's order.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Form>> = LazyLock::new(|| {
            let computes = |op: &&Opcode| {
                matches!(op.effect(), Effect::Pure | Effect::MayTrap)
                    && !op.info().operands.is_empty()
                    && !matches!(op, Opcode::Alias | Opcode::TrapIf | Opcode::ObjectSize)
            };
            let typed = Opcode::ALL.iter().filter(computes).flat_map(|&op| typings(op));
            typed.filter(Form::verifies).flat_map(immediates).collect()
        });
        &ALL
    }

    /// The forms of one operation.
    pub fn of(op: Opcode) -> &'static [Self] {
        let all = Self::all();
        &all[all.partition_point(|form| form.inst.op < op)
            ..all.partition_point(|form| form.inst.op <= op)]
    }

    /// The forms that give a type, in groups that have one operation and the same operands.
    pub(super) fn giving(ty: Type) -> &'static [&'static [Self]] {
        static GROUPS: LazyLock<Vec<Vec<&[Form]>>> = LazyLock::new(|| {
            let alike = |a: &Form, b: &Form| {
                (a.inst.op, a.inst.ty, &a.operands) == (b.inst.op, b.inst.ty, &b.operands)
            };
            let giving =
                |&ty| Form::all().chunk_by(alike).filter(|it| it[0].inst.ty == ty).collect();
            Type::ALL.iter().map(giving).collect()
        });
        &GROUPS[ty as usize]
    }

    /// The instruction with these operands.
    pub fn with(&self, operands: &[Value]) -> Inst {
        let mut inst = self.inst;
        inst.args_mut().copy_from_slice(operands);
        inst
    }

    /// The result's type and the operands'.
    pub fn types(&self) -> impl Iterator<Item = Type> {
        self.operands.iter().copied().chain([self.inst.ty])
    }

    /// The lane shape, if the operation has one.
    pub fn shape(&self) -> Option<Shape> {
        self.inst.op.info().shapes().next().map(|_| self.inst.shape)
    }

    fn verifies(&self) -> bool {
        let mut function = Function::new(&Signature::new(Convention::C, [], []));
        let zeros: Vec<_> = self.operands.iter().map(|&ty| function.constant(ty, 0)).collect();
        let value = function.add(self.with(&zeros));
        let end = function.add_with_list(Inst::new(Opcode::Return, Type::Void, &[]), [], []);
        [value, end].into_iter().for_each(|inst| function.append(Function::ENTRY, inst));
        verify_function(&function, &Declarations::new(Type::I64)).is_ok()
    }
}

fn choices(kind: TypeConstraint, inst: &Inst) -> Vec<Type> {
    let allowed = |ty: &Type| match kind {
        TypeConstraint::Int => ty.is_int(),
        TypeConstraint::Float => ty.is_float(),
        _ => kind.fixed(inst, Type::I64).map_or(*ty != Type::Void, |fixed| fixed == *ty),
    };
    Type::ALL.iter().copied().filter(allowed).collect()
}

fn typings(op: Opcode) -> Vec<Form> {
    let (info, mut forms) = (op.info(), Vec::new());
    let shapes = info.shapes().chain(info.shapes().next().is_none().then_some(Shape::I8x16));
    for mut inst in shapes.map(|shape| Inst::new(op, Type::Void, &[]).with_shape(shape)) {
        for ty in choices(info.result, &inst) {
            inst.ty = ty;
            for first in choices(info.operands[0], &inst) {
                let types = info.operands.iter().map(|kind| kind.fixed(&inst, Type::I64));
                forms.push(Form { inst, operands: types.map(|ty| ty.unwrap_or(first)).collect() });
            }
        }
    }
    forms
}

fn immediates(Form { inst, operands }: Form) -> impl Iterator<Item = Form> {
    let insts: Vec<_> = match inst.op.info().immediate {
        Immediate::IntCond => IntCond::ALL.iter().map(|&c| inst.with_int_cond(c)).collect(),
        Immediate::FloatCond => FloatCond::ALL.iter().map(|&c| inst.with_float_cond(c)).collect(),
        Immediate::LaneIndex => {
            (0..inst.shape.lanes()).map(|at| inst.with_lane(at as u8)).collect()
        }
        _ => vec![inst],
    };
    insts.into_iter().map(move |inst| Form { inst, operands: operands.clone() })
}

/// As in `icmp.i32 slt (i64, i64)`.
impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inst, operands } = self;
        write!(f, "{}.{}", inst.op, self.shape().map_or(inst.ty.name(), Shape::name))?;
        match inst.op.info().immediate {
            Immediate::IntCond => write!(f, " {}", inst.int_cond())?,
            Immediate::FloatCond => write!(f, " {}", inst.float_cond())?,
            Immediate::LaneIndex => write!(f, " lane {}", inst.lane())?,
            _ => {}
        }
        write!(f, " ({})", operands.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", "))
    }
}
