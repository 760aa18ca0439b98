//! Each operation of the table alone, at every type, shape and condition that it takes.

use farrier_ir::{
    Builder, BuilderBuffers, Convention, Fault, Function, Immediate, Inst, InstBuilder,
    Interpreter, Linkage, Module, Opcode, Operations, Shape, Signature, TrapCode, Type, evaluate,
};
use farrier_tests::generate;
use fastrand::Rng;

use super::harness::{Mock, legalised};
use super::inputs;

/// An instruction with its operands' types.
#[derive(Clone, Debug)]
struct Operation {
    inst: Inst,
    operands: Vec<Type>,
}

/// What the legaliser can see of an operand.
#[derive(Clone, Copy, Debug)]
enum Form {
    Unknown,
    Constant(u128),
    /// An extension of its lower half.
    Extended(Opcode),
    SameAsFirst,
}

/// Every operation that only computes, with and without its checks.
fn operations() -> Vec<Operation> {
    let [first, second] = [1, 2].map(TrapCode::new);
    let mut all = Vec::new();
    for generate::Form { inst, operands, .. } in generate::Form::all() {
        let mut insts = vec![*inst];
        if inst.op.info().immediate == Immediate::Checks {
            insts.push(inst.with_checks(first, None));
            if matches!(inst.op, Opcode::Sdiv | Opcode::Ftosi | Opcode::Ftoui) {
                insts.push(inst.with_checks(first, second));
            }
        }
        all.extend(insts.into_iter().map(|inst| Operation { inst, operands: operands.clone() }));
    }
    all
}

fn half_of(ty: Type) -> Option<Type> {
    Type::int_of_bytes(ty.bytes() / 2).filter(|_| ty.is_int())
}

impl Operation {
    fn is_vector(&self) -> bool {
        self.inst.ty == Type::V128 || self.operands[0] == Type::V128
    }

    fn forms(&self, rng: &mut Rng, may_vary: bool) -> Vec<Form> {
        let extension = [Opcode::Uext, Opcode::Sext][rng.usize(..2)];
        let form = |(position, &ty): (usize, &Type)| match rng.u8(..6) {
            _ if self.inst.op == Opcode::Shuffle && position == 2 => Form::Constant(pattern(rng)),
            _ if !may_vary => Form::Unknown,
            0 | 1 => Form::Constant(inputs::value(rng, ty, self.inst.shape)),
            2 | 3 if half_of(ty).is_some() => Form::Extended(extension),
            4 if position == 1 && ty == self.operands[0] => Form::SameAsFirst,
            _ => Form::Unknown,
        };
        self.operands.iter().enumerate().map(form).collect()
    }

    fn module(&self, forms: &[Form], pointer: Type) -> Module {
        let signature = Signature::new(Convention::Fast, self.operands.clone(), [self.inst.ty]);
        let (mut module, mut function) = (Module::new(pointer), Function::new(&signature));
        let symbol = module.declarations.declare_function("f", Linkage::Export, signature).unwrap();
        let mut buffers = BuilderBuffers::default();
        let mut builder = Builder::new(&mut function, &module.declarations, &mut buffers);
        let mut inst = self.inst;
        for (position, (&ty, form)) in self.operands.iter().zip(forms).enumerate() {
            let param = builder.param(position);
            inst.args_mut()[position] = match *form {
                Form::Unknown => param,
                Form::Constant(bits) => builder.constant(ty, bits),
                Form::SameAsFirst => inst.arg(0),
                Form::Extended(extension) => {
                    let low = builder.trunc(half_of(ty).unwrap(), param);
                    builder.insert(Inst::new(extension, ty, &[low]))
                }
            };
        }
        let result = builder.insert(inst);
        builder.ret(&[result]);
        builder.finish();
        module.define_function(symbol, function).unwrap();
        module
    }

    fn expected(&self, forms: &[Form], args: &[u128]) -> Result<u128, Fault> {
        let mut operands = [0; 3];
        for (position, (&ty, form)) in self.operands.iter().zip(forms).enumerate() {
            let (arg, half) = (args[position], half_of(ty).unwrap_or(ty));
            operands[position] = match *form {
                Form::Unknown => arg,
                Form::Constant(bits) => bits,
                Form::SameAsFirst => operands[0],
                Form::Extended(Opcode::Uext) => arg & half.mask(),
                Form::Extended(_) => half.signed(arg) as u128 & ty.mask(),
            };
        }
        evaluate(&self.inst, self.operands[0], &operands)
    }

    /// Where arithmetic gives a NaN, any quiet one will do.
    fn canonical(&self, bits: u128) -> u128 {
        use Opcode::*;
        let Inst { op, ty, shape, .. } = self.inst;
        let lane = if ty == Type::V128 { shape.lane() } else { ty };
        let keeps_bits = matches!(op, Fneg | Fabs | Fcopysign | Bitcast | Select | Splat | Extract)
            || matches!(
                op,
                Insert | Vfneg | Vfabs | Vfpmin | Vfpmax | Vfcmp | VftosiSat | VftouiSat
            );
        if keeps_bits || !lane.is_float() {
            return bits;
        }
        let quiet = if lane == Type::F32 { 0x7fc << 20 } else { 0x7ff8 << 48 };
        (0..ty.bits()).step_by(lane.bits() as usize).fold(bits, |bits, start| {
            if bits >> start & quiet == quiet { bits | lane.mask() << start } else { bits }
        })
    }

    fn check(&self, target: Mock, forms: &[Form], inputs: impl Iterator<Item = Vec<u128>>) {
        let module = legalised(&self.module(forms, target.pointer), target);
        let mut interpreter = Interpreter::new(&module).unwrap_or_else(|e| panic!("{e}\n{module}"));
        for args in inputs {
            let expected = match self.expected(forms, &args) {
                Err(Fault::Misuse(_)) => continue,
                result => result.map(|bits| self.canonical(bits)).map_err(Into::into),
            };
            let found = interpreter.call("f", &args).map(|results| self.canonical(results[0]));
            assert_eq!(found, expected, "{self:?} {forms:x?} of {args:x?} on {target:?}\n{module}");
        }
    }

    fn sample(&self, rng: &mut Rng) -> Vec<u128> {
        let mut args: Vec<u128> =
            self.operands.iter().map(|&ty| inputs::value(rng, ty, self.inst.shape)).collect();
        if self.operands.get(1) == self.operands.first() && rng.u8(..4) == 0 {
            args[1] = args[0] ^ (1 << rng.u32(..self.operands[0].bits())) >> rng.u32(..2);
        }
        args
    }
}

/// A shuffle's pattern that moves lanes of some width.
fn pattern(rng: &mut Rng) -> u128 {
    let (bytes, sources) = (1 << rng.u8(..4), 16 << rng.u8(..2));
    let starts: Vec<u8> = (0..16).map(|_| rng.u8(..sources) / bytes * bytes).collect();
    u128::from_le_bytes(std::array::from_fn(|at| {
        starts[at / usize::from(bytes)] + at as u8 % bytes
    }))
}

fn check_all(is_vector: bool, targets: u64, forms: usize, samples: usize) {
    let mut rng = Rng::with_seed(1);
    for operation in operations().iter().filter(|operation| operation.is_vector() == is_vector) {
        for target in Mock::several(targets) {
            for round in 0..forms {
                let forms = operation.forms(&mut rng, round > 0);
                let count = if round == 0 && target.percent == 0 { 4 * samples } else { samples };
                operation.check(target, &forms, (0..count).map(|_| operation.sample(&mut rng)));
            }
        }
    }
}

#[test]
fn scalars_at_their_edges() {
    check_all(false, 12, 10, 100);
}

#[test]
fn vectors_at_their_edges() {
    check_all(true, 30, 3, 20);
}

#[test]
fn shifts_by_every_count() {
    let mut rng = Rng::with_seed(2);
    let is_shift =
        |operation: &Operation| (Opcode::Shl..=Opcode::Fshr).contains(&operation.inst.op);
    for operation in operations().into_iter().filter(is_shift) {
        let (ty, last) = (operation.inst.ty, operation.operands.len() - 1);
        let mut args = |count| (0..last).map(|_| rng.u128(..) & ty.mask()).chain([count]).collect();
        for target in Mock::several(0) {
            let mut forms = vec![Form::Unknown; last + 1];
            let counts = (0..=2 * u128::from(ty.bits())).chain([0xffff_ffff]);
            operation.check(target, &forms, counts.map(&mut args));
            for count in 0..=ty.bits().into() {
                forms[last] = Form::Constant(count);
                operation.check(target, &forms, [args(count)].into_iter());
            }
        }
    }
}

#[test]
fn all_pairs_of_bytes() {
    for operation in operations().iter().filter(|operation| operation.operands[0] == Type::I8) {
        let count = operation.operands.len();
        let pairs = 0..1u128 << (8 * count.min(2));
        let inputs = pairs.map(|pair| [pair % 256, pair / 256, pair % 19][..count].to_vec());
        operation.check(Mock::bare(Type::I32), &vec![Form::Unknown; count], inputs);
    }
}

/// The rare corrections of long division need many tries.
#[test]
fn long_division() {
    let mut rng = Rng::with_seed(3);
    for (ty, pointer) in [(Type::I64, Type::I32), (Type::I128, Type::I64)] {
        let operation = Operation { inst: Inst::new(Opcode::Udiv, ty, &[]), operands: vec![ty; 2] };
        let near_a_multiple = |_| {
            let [x, y] = [(); 2].map(|()| inputs::value(&mut rng, ty, Shape::I8x16).max(1));
            vec![(x / y * y).wrapping_sub(rng.u128(..2)) & ty.mask(), y]
        };
        let target = Mock::bare(pointer);
        operation.check(target, &[Form::Unknown; 2], (0..1500).map(near_a_multiple));
    }
}
