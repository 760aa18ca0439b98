//! Makes a module as odd as the verifier allows. It need no longer be safe to run, but must compile.

use farrier_ir::{
    AccessKind, Cfg, Declarations, Entity, Function, Immediate, Module, Opcode, TrapCode, Value,
    verify_function,
};
use fastrand::Rng;

use super::{pick, random_value};

const ROUNDS: usize = 24;

/// Changes each function in many ways, of which those stay that verify.
pub fn distort(module: &mut Module, random: &mut Rng) {
    let (declarations, functions) = module.functions_mut();
    for (_, function) in functions {
        for _ in 0..ROUNDS {
            let mut changed = function.clone();
            change(&mut changed, declarations, random);
            if verify_function(&changed, declarations).is_ok() {
                *function = changed;
            }
        }
    }
}

fn change(function: &mut Function, declarations: &Declarations, random: &mut Rng) {
    let cfg = Cfg::of(function);
    let insts: Vec<_> = cfg.order().iter().flat_map(|&block| function.insts(block)).collect();
    // Choosing the operation first gives the rare ones their share.
    let mut ops: Vec<_> = insts.iter().map(|&inst| function[inst].op).collect();
    ops.sort_unstable();
    ops.dedup();
    let op = pick(random, &ops);
    let alike: Vec<_> = insts.iter().copied().filter(|&inst| function[inst].op == op).collect();
    let (value, block) = (pick(random, &alike), pick(random, cfg.order()));
    let inst = function[value];
    match (random.u8(..6), op.info().immediate) {
        (0, _) => function.set_cold(block, true),
        (1, _) => function.set_rank(block, pick(random, &[0, 1, u32::MAX - 1])),
        (2 | 3, Immediate::Access) => {
            let offset = pick(random, &[i32::MIN, i32::MAX, -1, 0x7fff_f800, 1 << 24]);
            let (align, kind) = (1 << random.u8(..5), pick(random, AccessKind::ALL));
            let access = inst.access().at(offset).aligned(align).of_kind(kind);
            function[value] = inst.with_access(access.trapping(TrapCode::new(random.u8(..2))));
        }
        (2 | 3, Immediate::Checks) => {
            let [trap, overflow] = [(); 2].map(|()| TrapCode::new(random.u8(..2)));
            function[value] = inst.with_checks(trap, overflow);
        }
        (2 | 3, Immediate::Edges) => {
            let edge = function.edge(value, random.usize(..function.edges(value).len()));
            let types: Vec<_> =
                function.params(block).iter().map(|&param| function.ty(param)).collect();
            let args: Vec<_> = types
                .into_iter()
                .map(|ty| function.constant(ty, random_value(random, ty)))
                .collect();
            function.redirect(edge, block, &args);
        }
        (2 | 3, Immediate::Slot) => {
            let slot =
                function.add_slot(pick(random, &[0, 1, 5000, 1 << 28]), 1 << random.u8(..13));
            function[value] = inst.with_slot(slot);
        }
        (2 | 3, _) if op == Opcode::SymbolAddr => {
            function[value] =
                inst.with_symbol(Entity::new(random.usize(..declarations.symbols().len())));
        }
        _ => change_operands(function, value, random),
    }
}

fn change_operands(function: &mut Function, value: Value, random: &mut Rng) {
    for position in 0..function.args(value).len() {
        let (ty, other) =
            (function.ty(function.args(value)[position]), pick(random, function.args(value)));
        function.args_mut(value)[position] = match random.u8(..4) {
            0 => function.constant(ty, 0),
            1 => function.constant(ty, random_value(random, ty)),
            2 if function.ty(other) == ty => other,
            _ => continue,
        };
    }
}
