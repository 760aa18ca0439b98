//! Writes down what wasmi does with a module, as a test script.

use std::fmt::Write;

use farrier_ir::Type;
use farrier_tests::Tally;
use farrier_tests::generate::random_value;
use fastrand::Rng;
use wasmi::{Engine, Extern, F32, F64, Func, Instance, Store, TrapCode, V128, Val, ValType};

/// How often each exported function is called.
pub(super) const ROUNDS: u64 = 3;

/// wasmi's own fuel, about one for each instruction. Only a reduced module may need so much.
const MOST_STEPS: u64 = 20_000_000;

/// Hashes the memory that is registered as `MEMORY`, whose indices are `INDEX`, as [`hash`] does.
const HASHER: &str = r#"(module (import "subject" MEMORY (memory INDEX 0))
  (func (export "hash") (result i64) (local $at INDEX) (local $hash i64)
    (local.set $at (INDEX.shl (memory.size) (INDEX.const 16)))
    (loop (if (INDEX.ne (local.get $at) (INDEX.const 0)) (then
      (local.set $at (INDEX.sub (local.get $at) (INDEX.const 8)))
      (i64.mul (i64.xor (local.get $hash) (i64.load (local.get $at))) (i64.const 1000003))
      (local.set $hash (i64.rotl (i64.const 13)))
      (br 1))))
    (local.get $hash)))"#;

fn hash(memory: &[u8]) -> u64 {
    let words = memory.as_chunks().0.iter().rev().map(|&word| u64::from_le_bytes(word));
    words.fold(0, mix)
}

fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(1_000_003).rotate_left(13)
}

fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte.is_ascii_alphanumeric() {
            true => text.push(byte.into()),
            false => _ = write!(text, "\\{byte:02x}"),
        }
    }
    text + "\""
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

/// The assertions that hold of a module, and the calls that they make. None if wasmi cannot run it.
pub(super) fn assertions(binary: &[u8], seed: u64) -> Option<(String, Tally)> {
    let mut config = wasmi::Config::default();
    // Lazy translation would take fuel too.
    config
        .wasm_wide_arithmetic(true)
        .consume_fuel(true)
        .compilation_mode(wasmi::CompilationMode::Eager);
    let engine = Engine::new(&config);
    let mut store = Store::new(&engine, ());
    store.set_fuel(MOST_STEPS).ok()?;
    let instance =
        Instance::new(&mut store, &wasmi::Module::new(&engine, binary).ok()?, &[]).ok()?;
    let mut exports: Vec<_> = instance
        .exports(&store)
        .map(|export| (quoted(export.name().as_bytes()), export.into_extern()))
        .collect();
    exports.sort_by(|a, b| a.0.cmp(&b.0));
    let functions: Vec<_> =
        exports.iter().filter_map(|(name, export)| Some((name, export.into_func()?))).collect();
    let (mut text, mut tally) = (String::new(), Tally::default());
    for round in 0..ROUNDS {
        for &(name, function) in &functions {
            // The arguments stay the same when a reduction drops other functions.
            let random = &mut Rng::with_seed(name.bytes().fold(seed ^ round << 32, mix_byte));
            let line = assertion(&mut store, name, function, random)?;
            tally.calls += 1;
            tally.traps += u64::from(line.starts_with("(assert_trap"));
            writeln!(text, "{line}").ok()?;
        }
    }
    tally.steps = MOST_STEPS - store.get_fuel().ok()?;
    Some((text + &final_state(&store, &exports), tally))
}

fn mix_byte(hash: u64, byte: u8) -> u64 {
    mix(hash, byte.into())
}

/// Assertions on the globals, and then on the memories.
fn final_state(store: &Store<()>, exports: &[(String, Extern)]) -> String {
    let globals = exports.iter().filter_map(|(name, export)| {
        let value = literal(&export.into_global()?.get(store));
        Some(format!("(assert_return (get {name}) {value})\n"))
    });
    let memories = exports.iter().filter_map(|(name, export)| {
        let memory = export.into_memory()?;
        let index = if memory.ty(store).is_64() { "i64" } else { "i32" };
        let hasher = HASHER.replace("INDEX", index).replace("MEMORY", name);
        let hash = hash(memory.data(store));
        Some(format!("{hasher}\n(assert_return (invoke \"hash\") (i64.const {hash}))\n"))
    });
    globals.chain(["(register \"subject\")\n".into()]).chain(memories).collect()
}
