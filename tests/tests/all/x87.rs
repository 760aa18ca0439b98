//! The `x87` operations, as compiled code against the interpreter.

use farrier::Pipeline;
use farrier_ir::{X87Op, parse};
use farrier_tests::{Call, Case, on_each_machine};
use fastrand::Rng;

/// The result takes the place of the first operand. A NaN, which may be any, gives 1.
fn function(op: X87Op) -> String {
    let is_nan = match op {
        X87Op::Compare | X87Op::ToI64 => "%is_nan = constant.i32 0",
        X87Op::ToF32 => "%float = load.f32 %at\n%is_nan = fcmp uno %float, 0",
        X87Op::ToF64 => "%float = load.f64 %at\n%is_nan = fcmp uno %float, 0",
        _ => "x87 compare %other, %at, %at\n%is_nan = load.i32 %other",
    };
    format!(
        "fast function @{op}(%x: i128, %y: i128) -> i128 {{
            $cells = slot 32
            %at = slot_addr $cells
            %other = iadd %at, 16
            store %at, %x
            store %other, %y
            x87 {op} %at, %at, %other
            {is_nan}
            %bits = load.i128 %at
            %result = select %is_nan, 1, %bits
            ret %result
        }}\n"
    )
}

/// Mostly near the edges of some format. The integer bit agrees with the exponent.
fn number(random: &mut Rng) -> u128 {
    let edges = [0, 16383 - 1074, 16383 - 149, 16383, 16383, 16383 + 62, 16383 + 127, 32767];
    let exponent = (edges[random.usize(..edges.len())] + random.i32(-2..=2)).clamp(0, 32767);
    let fraction = [0, u64::MAX, random.u64(..), random.u64(..) << 40][random.usize(..4)];
    let significand = fraction >> 1 | u64::from(exponent != 0) << 63;
    u128::from(random.bool()) << 79 | (exponent as u128) << 64 | u128::from(significand)
}

#[test]
fn compiled_code_agrees_with_the_interpreter() {
    let text = String::from_iter(X87Op::ALL.iter().copied().map(function));
    on_each_machine(|machine| {
        if !matches!(machine.target().name(), "x86_64" | "i686") {
            return Ok(());
        }
        let (mut random, mut calls) = (Rng::with_seed(1), Vec::new());
        for op in X87Op::ALL.iter().cycle().take(200 * X87Op::ALL.len()) {
            let (x, y) = (number(&mut random), number(&mut random));
            let y = if random.u8(..8) == 0 { x } else { y };
            calls.push(Call { function: op.to_string(), args: vec![x, y] });
        }
        let case = Case { module: parse(&text, machine.target().pointer()).unwrap(), calls };
        let level = if machine.target().is_baseline() { "O0" } else { "O2" };
        let (pipeline, expected) = (Pipeline::preset(level).unwrap(), case.interpret().unwrap());
        machine.check(&case, &pipeline, &expected).map_err(|failure| failure.to_string())
    });
}
