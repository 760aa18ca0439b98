//! wasm-smith's modules against the wasmi interpreter.
//!
//! What wasmi does with a module is written down as a test script, which our code must then pass.
//! wasmi has no exceptions, so a module with those is only compiled, with verification.

mod code;
mod enliven;
mod reduce;
mod script;

use std::time::Duration;

use arbitrary::Unstructured;
use farrier::wasm::{self, Script};
use farrier::{Target, Toolchain};
use farrier_ir::Type;
use farrier_tests::{Differential, Failure, Machine, Tally, Variant, Verdict};
use fastrand::Rng;

use crate::Fallible;

/// The calls and loop iterations after which a call traps. It also bounds the depth of calls.
const FUEL: u32 = 400;

/// About as many as the largest modules take.
const ENTROPY_BYTES: usize = 12_000;

fn config(random: &mut Rng, target: &Target) -> wasm_smith::Config {
    // The runtime reuses the addresses of one memory. qemu takes long to reserve those of another.
    let is_slow = target.pointer() == Type::I64 && !target.runs_here();
    let max_memories = if is_slow && random.u8(..64) != 0 { 1 } else { random.usize(1..=3) };
    wasm_smith::Config {
        canonicalize_nans: true,
        // Left to chance, most functions trap at once.
        disallow_traps: random.u8(..3) != 0,
        export_everything: true,
        max_imports: 0,
        min_types: 1,
        min_funcs: 5,
        max_funcs: 10,
        min_globals: 2,
        max_globals: 12,
        min_memories: 1,
        max_memories,
        max_memory32_bytes: 1 << 16,
        max_memory64_bytes: 1 << 16,
        memory_max_size_required: true,
        max_tables: 2,
        max_table_elements: 50,
        table_max_size_required: true,
        max_elements: 20,
        max_element_segments: 3,
        max_data_segments: 3,
        max_instructions: 2000,
        simd_enabled: random.bool(),
        tail_call_enabled: true,
        wide_arithmetic_enabled: true,
        extended_const_enabled: true,
        memory64_enabled: random.bool(),
        relaxed_simd_enabled: true,
        // farrier lacks these, or wasmi does.
        compact_imports_enabled: false,
        custom_descriptors_enabled: false,
        custom_page_sizes_enabled: false,
        gc_enabled: false,
        threads_enabled: false,
        ..wasm_smith::Config::default()
    }
}

fn generate(config: wasm_smith::Config, random: &mut Rng) -> Option<wasm_smith::Module> {
    let mut entropy = vec![0; ENTROPY_BYTES];
    random.fill(&mut entropy);
    wasm_smith::Module::new(config, &mut Unstructured::new(&entropy)).ok()
}

fn try_to_compile(binary: &[u8], variants: &[Variant], seed: u64) -> Fallible<Verdict> {
    for variant @ Variant { compiler, .. } in variants {
        let module = wasm::Module::parse(binary, &wasm::options(compiler.target()))?;
        if let Err(error) = compiler.compile(&module) {
            let module = reduce::print(binary)?;
            return Ok(Verdict::Failed(format!("(; Seed {seed} {variant}:\n{error} ;)\n{module}")));
        }
    }
    // Nothing has been compared.
    Ok(Verdict::Useless)
}

pub(crate) fn try_seed(test: &Differential, machine: &mut Machine, seed: u64) -> Fallible<Verdict> {
    let random = &mut Rng::with_seed(seed);
    let exceptions_enabled = random.u8(..8) == 0;
    let config = wasm_smith::Config { exceptions_enabled, ..config(random, machine.target()) };
    let Some(mut module) = generate(config, random) else { return Ok(Verdict::Useless) };
    if exceptions_enabled {
        return try_to_compile(&module.to_bytes(), &test.variants, seed);
    }
    let fuel = module.ensure_termination(FUEL)?;
    let looks_optimised = random.bool();
    let binary = enliven::enliven(&module.to_bytes(), fuel, looks_optimised, random)?;
    let Some((assertions, mut tally)) = script::assertions(&binary, seed) else {
        return Ok(Verdict::Useless);
    };
    let bounds_checks = random.u8(..4) == 0;
    let toolchain = Toolchain::new(machine.target());
    for variant in &test.variants {
        let script = Script::new(&variant.compiler, &toolchain).with_bounds_checks(bounds_checks);
        let Err(failure) = machine.run_script(&script, &binary, &assertions) else { continue };
        let mut found: (Failure, String) = (failure, assertions);
        machine.set_timeout(Duration::from_secs(1));
        let still_fails = |binary: &[u8]| {
            let Some((assertions, _)) = script::assertions(binary, seed) else { return false };
            let failure = machine.run_script(&script, binary, &assertions).err();
            failure.map(|failure| found = (failure, assertions)).is_some()
        };
        let module = if test.reduces {
            reduce::reduce(binary, still_fails)
        } else {
            reduce::print(&binary)
        }?;
        machine.set_timeout(Machine::TIMEOUT);
        let (failure, assertions) = found;
        let checks = if bounds_checks { " and --bounds-checks" } else { "" };
        return Ok(Verdict::Failed(format!(
            "(; Seed {seed} {variant}{checks}:\n{failure} ;)\n{module}{assertions}"
        )));
    }
    tally += Tally::of_module((tally.calls / script::ROUNDS) as usize, looks_optimised);
    Ok(Verdict::Passed(tally.times(test.variants.len())))
}
