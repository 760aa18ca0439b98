//! Wasmtime with a choice of register allocator. See `race_allocators.py`, which builds it.
//!
//! `allocator-race ALLOCATOR PROGRAM.wasm ROUNDS [OBJECT]` compiles a WASI command and, unless
//! ROUNDS is 0, runs it. The CPU seconds spent allocating and running go to standard error.

mod snapshot;
mod wasi;

use std::cell::RefCell;
use std::time::Duration;

use cpu_time::ThreadTime;
use farrier_regalloc::Options;
use farrier_regalloc::regalloc2::Adapter;
use regalloc2::{Algorithm, Ctx, Function, MachineEnv, RegAllocError, RegallocOptions};
use snapshot::Snapshot;
use wasmtime::{Config, Engine, Module, Result, bail};

#[derive(Default)]
struct UnderTest {
    /// regalloc2's algorithm, or `None` for ours.
    algorithm: Option<Algorithm>,
    adapter: Adapter,
    options: Options,
    spent: Duration,
}

thread_local! {
    static UNDER_TEST: RefCell<UnderTest> = RefCell::default();
}

impl UnderTest {
    #[inline(never)]
    fn allocate(&mut self, function: &Snapshot, environment: &MachineEnv, context: &mut Ctx) {
        match self.algorithm {
            Some(algorithm) => {
                let options = RegallocOptions { algorithm, ..RegallocOptions::default() };
                regalloc2::run_with_ctx(function, environment, &options, context)
                    .expect("allocates");
            }
            None => {
                let output = &mut context.output;
                self.adapter.run(function, environment, &self.options, output).expect("allocates");
            }
        }
    }
}

/// Every allocator reads the same flat copy of the function, which is made off the clock.
fn allocate(
    function: &dyn Function,
    environment: &MachineEnv,
    _: &RegallocOptions,
    context: &mut Ctx,
) -> Result<(), RegAllocError> {
    let function = Snapshot::new(function);
    UNDER_TEST.with_borrow_mut(|under_test| {
        let start = ThreadTime::now();
        under_test.allocate(&function, environment, context);
        under_test.spent += start.elapsed();
    });
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [allocator, program, rounds, object @ ..] = arguments.as_slice() else {
        bail!("usage: allocator-race ALLOCATOR PROGRAM.wasm ROUNDS [OBJECT]");
    };
    let mut under_test = UnderTest::default();
    match allocator.as_str() {
        "backtracking" => under_test.algorithm = Some(Algorithm::Ion),
        "single-pass" => under_test.algorithm = Some(Algorithm::Fastalloc),
        "farrier" => {}
        "farrier-one-pass" => under_test.options.algorithm = farrier_regalloc::Algorithm::OnePass,
        other => bail!("no allocator is called {other}"),
    }
    UNDER_TEST.set(under_test);
    cranelift_codegen::ALLOCATOR.get_or_init(|| allocate);

    let module = Module::from_file(&Engine::new(&Config::new())?, program)?;
    if let [object] = object {
        std::fs::write(object, module.serialize()?)?;
    }
    let start = ThreadTime::now();
    if rounds != "0" {
        wasi::run(&module, vec![program.clone(), rounds.clone()])?;
    }
    let allocating = UNDER_TEST.with_borrow(|under_test| under_test.spent);
    eprintln!("{} {}", allocating.as_secs_f64(), start.elapsed().as_secs_f64());
    Ok(())
}
