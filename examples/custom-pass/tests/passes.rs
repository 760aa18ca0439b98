//! The passes against the interpreter, and the caching of the analysis.

use farrier_custom_pass::{AvailableStores, InlineAccessors, ThreadLoads};
use farrier_ir::{
    Access, AddressMode, Function, Inst, Interpreter, Module, Opcode, TargetInfo, Type, Value,
    parse, verify_module,
};
use farrier_passes::function::SimplifyCfg;
use farrier_passes::{Analyses, Analysis, Context, ModuleContext, ModulePass, Outcome};

/// Three ways into `merge`. The first stores the field and then its neighbour. The second stores
/// it and then through a pointer that may be the same. The third stores nothing.
const PROGRAM: &str = "
    data @object = [zeros 4, 7:i32, zeros 8]

    local function @get(%object: ptr) -> i32 {
        %field = iadd %object, 4
        %value = load.i32 %field
        ret %value
    }

    local function @set(%object: ptr, %value: i32) {
        store %object+4, %value
        ret
    }

    function @main(%way: i32, %x: i32, %offset: i64) -> i32 {
        %object = symbol_addr @object
        %anywhere = iadd %object, %offset
        switch %way [0 -> known, 1 -> clobbered, else -> merge]
    known:
        call @set(%object, %x)
        store.i32 %object+8, 100
        jump merge
    clobbered:
        call @set(%object, %x)
        store.i32 %anywhere, 200
        jump merge
    merge:
        %field = call @get(%object)
        %result = imul %field, 3
        branch %x, nonzero, zero
    nonzero:
        ret %result
    zero:
        ret %field
    }";

/// These passes ask a target nothing.
struct AnyTarget;

impl TargetInfo for AnyTarget {
    fn pointer(&self) -> Type {
        Type::I64
    }

    fn register_count(&self, _: Type) -> u32 {
        8
    }

    fn is_native(&self, _: &Function, _: &Inst) -> bool {
        true
    }

    fn has_cheap_select(&self, _: Type) -> bool {
        false
    }

    fn has_address_mode(&self, _: AddressMode, _: Type, _: Access) -> bool {
        false
    }

    fn has_memory_operands(&self) -> bool {
        false
    }

    fn can_fold_load(&self, _: &Function, _: Value, _: Value) -> bool {
        false
    }
}

fn program(threads_loads: bool) -> Module {
    let mut module = parse(PROGRAM, Type::I64).unwrap();
    assert!(InlineAccessors::default().run(&mut module, &ModuleContext::serial(&AnyTarget)));
    verify_module(&module).unwrap();
    let (declarations, functions) = module.functions_mut();
    for (_, function) in functions {
        let mut analyses = Analyses::default();
        let mut context = Context::new(declarations, &AnyTarget, &mut analyses);
        let _ = context.run(&mut SimplifyCfg::default(), function);
        if threads_loads {
            let _ = context.run(&mut ThreadLoads::default(), function);
        }
    }
    verify_module(&module).unwrap();
    module
}

fn main_of(module: &Module) -> &Function {
    module.functions().find(|row| module.declarations.name(row.0) == "main").unwrap().1
}

fn placed(function: &Function, op: Opcode) -> Vec<Value> {
    let insts = function.blocks().flat_map(|block| function.insts(block));
    insts.filter(|&value| function[value].op == op).collect()
}

#[test]
fn the_results_stay_the_same() {
    let (before, after) = (parse(PROGRAM, Type::I64).unwrap(), program(true));
    let run =
        |module, args: [u128; 3]| Interpreter::new(module).unwrap().call("main", &args).unwrap();
    for way in 0..3 {
        for (x, offset) in [(0, 0), (0, 4), (5, 0), (5, 4)] {
            assert_eq!(run(&before, [way, x, offset]), run(&after, [way, x, offset]));
        }
    }
    assert_eq!(run(&after, [0, 5, 4]), [15]);
    assert_eq!(run(&after, [1, 5, 4]), [600]);
}

#[test]
fn one_path_gets_a_copy_without_the_load() {
    let module = program(true);
    let count = |op| placed(main_of(&module), op).len();
    assert_eq!([Opcode::Call, Opcode::Imul, Opcode::Load].map(count), [0, 2, 1]);
}

#[test]
fn the_analysis_is_cached_until_values_change() {
    let mut function = main_of(&program(false)).clone();
    let load = placed(&function, Opcode::Load)[0];
    let paths_that_know = |function: &Function, analyses: &Analyses| {
        let stores = analyses.get::<AvailableStores>(function);
        function.blocks().filter_map(|block| stores.value_at_end(function, block, load)).count()
    };
    let mut analyses = Analyses::default();
    assert_eq!(paths_that_know(&function, &analyses), 1);

    // Only the cache can still know of them.
    placed(&function, Opcode::Store).into_iter().for_each(|store| function.remove(store));
    analyses.update(Outcome::Unchanged);
    assert_eq!(paths_that_know(&function, &analyses), 1);
    analyses.update(Outcome::Values);
    assert_eq!(paths_that_know(&function, &analyses), 0);
}

/// Counts how often it has been computed.
#[derive(Default)]
struct Runs(u32);

impl Analysis for Runs {
    const INVALIDATED_BY: Outcome = Outcome::Layout;

    fn compute(&mut self, function: &Function, analyses: &Analyses) {
        analyses.get::<AvailableStores>(function);
        self.0 += 1;
    }
}

#[test]
fn an_analysis_may_ask_for_another_and_outlive_it() {
    let (module, mut analyses) = (program(false), Analyses::default());
    let outcomes = [Outcome::Unchanged, Outcome::Values, Outcome::Layout, Outcome::ControlFlow];
    let runs = outcomes.map(|outcome| {
        analyses.update(outcome);
        analyses.get::<Runs>(main_of(&module)).0
    });
    assert_eq!(runs, [1, 1, 2, 3]);
}
