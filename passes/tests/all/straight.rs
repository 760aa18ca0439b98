//! Functions of one block, and a quick way to compare one with what a pass makes of it.

use farrier_ir::{
    Builder, BuilderBuffers, Convention, Declarations, Entity, Fault, Function, Inst, InstBuilder,
    Opcode, Signature, Type, Value, evaluate,
};
use farrier_passes::{Analyses, Context, FunctionPass};

use crate::support::Machine;

/// A function of two parameters of type `ty`, which returns what `body` gives.
pub(crate) fn function(ty: Type, body: impl FnOnce(&mut Builder<'_>) -> Value) -> Function {
    let mut function = Function::new(&Signature::new(Convention::Fast, [ty, ty], []));
    let (declarations, mut buffers) = (Declarations::new(Type::I64), BuilderBuffers::default());
    let mut builder = Builder::new(&mut function, &declarations, &mut buffers);
    let result = body(&mut builder);
    builder.ret(&[result]);
    builder.finish();
    function
}

/// What a pass makes of a function, if it changes it.
pub(crate) fn changed(
    pass: &mut dyn FunctionPass,
    function: &Function,
    pointer: Type,
) -> Option<Function> {
    let (mut function, mut analyses) = (function.clone(), Analyses::default());
    let (declarations, machine) = (Declarations::new(pointer), Machine(pointer));
    let outcome = Context::new(&declarations, &machine, &mut analyses).run(pass, &mut function);
    outcome.is_changed().then_some(function)
}

/// Checks that two functions agree on each pair of arguments.
pub(crate) fn assert_alike(
    before: &Function,
    after: &Function,
    inputs: impl Iterator<Item = [u128; 2]>,
) {
    let mut programs = [before, after].map(Program::new);
    assert_eq!(programs[0].result.1, programs[1].result.1);
    for input in inputs {
        let [expected, actual] = programs.each_mut().map(|program| program.run(input));
        let declarations = || Declarations::new(Type::I64);
        assert!(
            expected == actual,
            "{input:x?} gives {expected:x?} and {actual:x?} in\n{}{}",
            before.display(&declarations()),
            after.display(&declarations()),
        );
    }
}

/// A function taken apart once, since it runs many times.
struct Program {
    /// Each instruction with its first operand's type, and the places of its operands and result.
    steps: Vec<(Inst, Type, [usize; 4])>,
    bits: Vec<u128>,
    result: (usize, Type),
}

impl Program {
    fn new(function: &Function) -> Self {
        let values = (0..function.value_count()).map(Value::new);
        let bits = values.map(|value| function.as_constant(value).unwrap_or(0)).collect();
        let (mut steps, mut result) = (Vec::new(), (0, Type::Void));
        for value in function.insts(Function::ENTRY) {
            let args = function.args(value);
            let place = |at: usize| args.get(at).unwrap_or(&args[0]).index();
            let (inst, ty) = (function[value], function.ty(args[0]));
            match inst.op {
                Opcode::Return => result = (place(0), ty),
                _ => steps.push((inst, ty, [place(0), place(1), place(2), value.index()])),
            }
        }
        Self { steps, bits, result }
    }

    fn run(&mut self, input: [u128; 2]) -> Result<u128, Fault> {
        let bits = &mut self.bits[..];
        (bits[0], bits[1]) = (input[0], input[1]);
        for &(ref inst, ty, [x, y, z, to]) in &self.steps {
            bits[to] = evaluate(inst, ty, &[bits[x], bits[y], bits[z]])?;
        }
        Ok(bits[self.result.0])
    }
}

/// Values at which rules tend to break.
pub(crate) fn edges(ty: Type) -> Vec<u128> {
    let (all, width) = (ty.mask(), u128::from(ty.bits()));
    let mixed = 0x0f1e_2d3c_4b5a_6978_8796_a5b4_c3d2_e1f3 & all;
    vec![0, 1, 2, width - 1, width, all >> 1, all ^ all >> 1, all - 1, all, mixed]
}

/// Every value of an `i8`, and the edges of a wider type.
pub(crate) fn samples(ty: Type) -> Vec<u128> {
    if ty == Type::I8 { (0..256).collect() } else { edges(ty) }
}
