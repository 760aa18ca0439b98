//! wasm-smith's modules against the wasmi interpreter.
//!
//! What wasmi does with a module is written down as a test script, which our code must then pass.

use std::error::Error;
use std::fmt::Write;

use arbitrary::Unstructured;
use farrier::wasm::Script;
use farrier::{Host, Target, Toolchain};
use farrier_ir::Type;
use farrier_tests::generate::random_value;
use farrier_tests::{Variant, Variants, Verdict};
use fastrand::Rng;
use wasmi::{Engine, Extern, F32, F64, Func, Instance, Store, TrapCode, V128, Val, ValType};

/// The calls and loop turns after which a module traps. It also bounds the depth of calls.
const FUEL: u32 = 800;

/// Hashes the memory that is registered as `MEMORY`, as [`hash`] does.
const HASHER: &str = r#"(module (import "subject" MEMORY (memory 0))
  (func (export "hash") (result i64) (local $at i32) (local $hash i64)
    (local.set $at (i32.shl (memory.size) (i32.const 16)))
    (loop (if (local.get $at) (then
      (local.set $at (i32.sub (local.get $at) (i32.const 8)))
      (i64.mul (i64.xor (local.get $hash) (i64.load (local.get $at))) (i64.const 1000003))
      (local.set $hash (i64.rotl (i64.const 13)))
      (br 1))))
    (local.get $hash)))"#;

fn hash(memory: &[u8]) -> u64 {
    let words = memory.as_chunks().0.iter().rev().map(|&word| u64::from_le_bytes(word));
    words.fold(0, |hash, word| (hash ^ word).wrapping_mul(1_000_003).rotate_left(13))
}

fn config(seed: u64) -> wasm_smith::Config {
    wasm_smith::Config {
        canonicalize_nans: true,
        // Left to chance, most functions trap at once.
        disallow_traps: !seed.is_multiple_of(4),
        export_everything: true,
        max_imports: 0,
        min_types: 1,
        min_funcs: 3,
        max_funcs: 12,
        min_globals: 2,
        max_globals: 12,
        min_memories: 1,
        max_memories: 1,
        max_memory32_bytes: 2 << 16,
        memory_max_size_required: true,
        max_tables: 2,
        max_table_elements: 50,
        table_max_size_required: true,
        max_elements: 20,
        max_element_segments: 3,
        max_data_segments: 3,
        max_instructions: 2000,
        simd_enabled: !seed.is_multiple_of(3),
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

fn quoted(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>())
}

fn float(ty: &str, is_negative: bool, number: f64, payload: u64) -> String {
    match number.is_nan() {
        true => format!("({ty}.const {}nan:{payload:#x})", if is_negative { "-" } else { "" }),
        false => format!("({ty}.const {number:e})"),
    }
}

fn literal(value: &Val) -> String {
    match value {
        Val::I32(number) => format!("(i32.const {number})"),
        Val::I64(number) => format!("(i64.const {number})"),
        Val::F32(x) => float(
            "f32",
            x.to_bits() >> 31 != 0,
            x.to_float().into(),
            u64::from(x.to_bits() << 9 >> 9),
        ),
        Val::F64(x) => float("f64", x.to_bits() >> 63 != 0, x.to_float(), x.to_bits() << 12 >> 12),
        Val::V128(x) => format!("(v128.const i64x2 {} {})", x.as_u128() as u64, x.as_u128() >> 64),
        Val::FuncRef(function) if !function.is_null() => "(ref.func)".into(),
        Val::FuncRef(_) => "(ref.null func)".into(),
        Val::ExternRef(_) => "(ref.null extern)".into(),
    }
}

fn argument(random: &mut Rng, ty: ValType) -> Val {
    match ty {
        ValType::I32 => Val::I32(random_value(random, Type::I32) as i32),
        ValType::I64 => Val::I64(random_value(random, Type::I64) as i64),
        ValType::F32 => Val::F32(F32::from_bits(random_value(random, Type::F32) as u32)),
        ValType::F64 => Val::F64(F64::from_bits(random_value(random, Type::F64) as u64)),
        ValType::V128 => Val::V128(V128::from(random_value(random, Type::V128))),
        _ => Val::default_for_ty(ty),
    }
}

/// The start of the specification's message. None for a limit of wasmi's own.
fn trap_message(error: &wasmi::Error) -> Option<&'static str> {
    Some(match error.as_trap_code()? {
        TrapCode::UnreachableCodeReached => "unreachable",
        TrapCode::MemoryOutOfBounds => "out of bounds memory access",
        TrapCode::IntegerDivisionByZero => "integer divide by zero",
        TrapCode::IntegerOverflow => "integer overflow",
        TrapCode::BadConversionToInteger => "invalid conversion to integer",
        TrapCode::BadSignature => "indirect call type mismatch",
        TrapCode::IndirectCallToNull => "uninitialized element",
        // It has two messages.
        TrapCode::TableOutOfBounds => "",
        _ => return None,
    })
}

fn assertion(
    store: &mut Store<()>,
    name: &str,
    function: Func,
    random: &mut Rng,
) -> Option<String> {
    let ty = function.ty(&*store);
    let args: Vec<_> = ty.params().iter().map(|&ty| argument(random, ty)).collect();
    let mut results: Vec<_> = ty.results().iter().map(|&ty| Val::default_for_ty(ty)).collect();
    let invoke = format!("(invoke {name} {})", args.iter().map(literal).collect::<String>());
    Some(match function.call(store, &args, &mut results) {
        Ok(()) => {
            format!("(assert_return {invoke} {})", results.iter().map(literal).collect::<String>())
        }
        Err(error) => format!("(assert_trap {invoke} \"{}\")", trap_message(&error)?),
    })
}

/// The script for the module that `entropy` makes, and its number of functions. None if wasmi
/// cannot run it.
fn script(seed: u64, entropy: &[u8]) -> Option<(String, usize)> {
    let mut module = wasm_smith::Module::new(config(seed), &mut Unstructured::new(entropy)).ok()?;
    module.ensure_termination(FUEL).ok()?;
    let (binary, random) = (module.to_bytes(), &mut Rng::with_seed(seed));
    let engine = Engine::new(wasmi::Config::default().wasm_wide_arithmetic(true));
    let mut store = Store::new(&engine, ());
    let instance =
        Instance::new(&mut store, &wasmi::Module::new(&engine, &binary).ok()?, &[]).ok()?;
    let mut exports: Vec<_> = instance
        .exports(&store)
        .map(|export| (quoted(export.name().as_bytes()), export.into_extern()))
        .collect();
    exports.sort_by(|a, b| a.0.cmp(&b.0));
    let mut text = format!("(module binary {})\n(register \"subject\")\n", quoted(&binary));
    let functions: Vec<_> =
        exports.iter().filter_map(|(name, export)| Some((name, export.into_func()?))).collect();
    for &(name, function) in functions.iter().cycle().take(3 * functions.len()) {
        writeln!(text, "{}", assertion(&mut store, name, function, random)?).ok()?;
    }
    let mut last = String::new();
    for (name, export) in &exports {
        match export {
            Extern::Global(global) => {
                writeln!(text, "(assert_return (get {name}) {})", literal(&global.get(&store)))
                    .ok()?
            }
            Extern::Memory(memory) => {
                let (hasher, hash) = (HASHER.replace("MEMORY", name), hash(memory.data(&store)));
                last = format!("{hasher}\n(assert_return (invoke \"hash\") (i64.const {hash}))\n");
            }
            _ => {}
        }
    }
    Some((text + &last, functions.len()))
}

/// What goes wrong when a script is run.
fn failure(variant: &Variant, seed: u64, text: &str) -> farrier::Result<Option<String>> {
    let compiler = variant.compiler();
    let toolchain = Toolchain::new(&variant.target);
    let script = Script::new(&compiler, &toolchain).with_host(Host::spawn);
    let report = script.with_bounds_checks(seed.is_multiple_of(5)).run("script", text)?;
    Ok(report.messages.into_iter().next())
}

/// Drops ever smaller pieces of the entropy, and so of the module, while it still fails.
fn shrink(mut entropy: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut size = entropy.len() / 2;
    while size > entropy.len() / 64 {
        for start in (0..entropy.len()).step_by(size).rev() {
            let shorter =
                [&entropy[..start], entropy.get(start + size..).unwrap_or_default()].concat();
            if fails(&shorter) {
                entropy = shorter;
            }
        }
        size /= 2;
    }
    entropy
}

pub(crate) fn try_seed(
    target: &Target,
    variants: &Variants,
    seed: u64,
) -> Result<Verdict, Box<dyn Error>> {
    let mut entropy = vec![0; 6000];
    Rng::with_seed(seed).fill(&mut entropy);
    let Some((text, functions)) = script(seed, &entropy) else { return Ok(Verdict::Useless) };
    let variants = variants.of(target, seed)?;
    for variant in &variants {
        if failure(variant, seed, &text)?.is_some() {
            let attempt = |entropy: &[u8]| {
                let (text, _) = script(seed, entropy)?;
                Some((failure(variant, seed, &text).ok()??, text))
            };
            let (cause, text) =
                attempt(&shrink(entropy, |entropy| attempt(entropy).is_some())).unwrap_or_default();
            let Variant { target, name, .. } = variant;
            return Ok(Verdict::Failed(format!(
                "(; Seed {seed} on {target} with {name}:\n{cause} ;)\n{text}"
            )));
        }
    }
    Ok(Verdict::Passed(functions * variants.len()))
}
