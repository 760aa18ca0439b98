//! wasm-smith's modules against the wasmi interpreter.
//!
//! What wasmi does with a module is written down as a test script, which our code must then pass.

mod code;
mod enliven;
mod reduce;
mod script;

use std::time::Duration;

use arbitrary::Unstructured;
use farrier::Toolchain;
use farrier::wasm::Script;
use farrier_tests::{Differential, Failure, Machine, Variant, Verdict};
use fastrand::Rng;

use crate::Fallible;

/// The calls and loop iterations after which a call traps. It also bounds the depth of calls.
const FUEL: u32 = 400;

/// About as many as the largest modules take.
const ENTROPY_BYTES: usize = 12_000;

fn config(random: &mut Rng) -> wasm_smith::Config {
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
        max_memories: 1,
        max_memory32_bytes: 1 << 16,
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
        // farrier lacks these, or wasmi does.
        compact_imports_enabled: false,
        custom_descriptors_enabled: false,
        custom_page_sizes_enabled: false,
        exceptions_enabled: false,
        extended_const_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        threads_enabled: false,
        ..wasm_smith::Config::default()
    }
}

fn generate(random: &mut Rng) -> Fallible<Option<Vec<u8>>> {
    let mut entropy = vec![0; ENTROPY_BYTES];
    random.fill(&mut entropy);
    let entropy = &mut Unstructured::new(&entropy);
    let Ok(mut module) = wasm_smith::Module::new(config(random), entropy) else { return Ok(None) };
    let fuel = module.ensure_termination(FUEL)?;
    Ok(Some(enliven::enliven(&module.to_bytes(), fuel, random)?))
}

pub(crate) fn try_seed(test: &Differential, machine: &mut Machine, seed: u64) -> Fallible<Verdict> {
    let random = &mut Rng::with_seed(seed);
    let Some(binary) = generate(random)? else { return Ok(Verdict::Useless) };
    let Some((assertions, tally)) = script::assertions(&binary, seed) else {
        return Ok(Verdict::Useless);
    };
    let (variants, bounds_checks) =
        (test.variants.of(machine.target(), seed)?, random.u8(..4) == 0);
    for variant in &variants {
        let (compiler, toolchain) = (variant.compiler(), Toolchain::new(&variant.target));
        let script = Script::new(&compiler, &toolchain)
            .with_host(farrier::Host::spawn)
            .with_bounds_checks(bounds_checks);
        let check = |machine: &mut Machine, binary: &[u8], assertions: &str| {
            let text = format!("(module binary {})\n{assertions}", script::quoted(binary));
            machine.run_script(&script, &text).err()
        };
        let Some(failure) = check(machine, &binary, &assertions) else { continue };
        let mut found: (Failure, String) = (failure, assertions);
        machine.set_timeout(Duration::from_secs(1));
        let still_fails = |binary: &[u8]| {
            let Some((assertions, _)) = script::assertions(binary, seed) else { return false };
            check(machine, binary, &assertions)
                .map(|failure| found = (failure, assertions))
                .is_some()
        };
        let module = if test.reduces {
            reduce::reduce(binary, still_fails)
        } else {
            reduce::print(&binary)
        }?;
        machine.set_timeout(Machine::TIMEOUT);
        let (Variant { target, name, .. }, (failure, assertions)) = (variant, found);
        let checks = if bounds_checks { " and --bounds-checks" } else { "" };
        return Ok(Verdict::Failed(format!(
            "(; Seed {seed} on {target} with {name}{checks}:\n{failure} ;)\n{module}{assertions}"
        )));
    }
    Ok(Verdict::Passed(tally.times(variants.len())))
}
