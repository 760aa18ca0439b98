//! Accesses, atomic operations and switches, in small programs that run before and after.

use std::fmt::Write;

use farrier_ir::{Interpreter, Shape, Type, parse};
use fastrand::Rng;

use super::harness::{Mock, legalised};
use super::inputs;

fn check(text: &str, inputs: &[Vec<u128>]) {
    for target in Mock::several(4) {
        let original = parse(text, target.pointer).unwrap_or_else(|e| panic!("{e}\n{text}"));
        let module = legalised(&original, target);
        let mut before = Interpreter::new(&original).unwrap();
        let mut after = Interpreter::new(&module).unwrap_or_else(|e| panic!("{e}\n{module}"));
        for args in inputs {
            let expected = Ok(before.call("f", args).unwrap());
            assert_eq!(
                after.call("f", args),
                expected,
                "{args:x?} on {target:?}\n{text}\n{module}"
            );
        }
    }
}

/// Runs `access` on memory that holds the first argument. It gives `%result`, of type `ty`.
fn check_access(ty: Type, access: &str) {
    let text = format!(
        "fast function @f(%old: i128, %x: {ty}, %y: {ty}) -> ({ty}, i128) {{
            $memory = slot 16, align 64
            %at = slot_addr $memory
            store %at, %old
            {access}
            %new = load.i128 %at
            ret %result, %new
        }}"
    );
    let mut rng = Rng::with_seed(4);
    let inputs = [0, 1, 2].map(|round| {
        let old = rng.u128(..);
        vec![old, if round == 0 { old } else { rng.u128(..) }, rng.u128(..)]
    });
    check(&text, &inputs);
}

fn sizes(ty: Type) -> impl Iterator<Item = u32> {
    let least = if ty.is_int() {
        1
    } else if ty.is_float() {
        ty.bytes()
    } else {
        4
    };
    [1, 2, 4, 8, 16].into_iter().filter(move |bytes| (least..=ty.bytes()).contains(bytes))
}

#[test]
fn loads_and_stores() {
    for &ty in &Type::ALL[1..] {
        for bytes in sizes(ty) {
            let is_atomic = ty.is_int() && ty != Type::I128;
            for kind in ["", ", atomic"].into_iter().take(1 + usize::from(is_atomic)) {
                let rest = format!("bytes {bytes}{kind}");
                check_access(
                    ty,
                    &format!("%result = load.{ty} %at, {rest}\nstore %at, %y, {rest}"),
                );
            }
            if ty.is_int() && bytes < ty.bytes() {
                check_access(ty, &format!("%result = load_signed.{ty} %at, bytes {bytes}"));
            }
        }
    }
}

#[test]
fn atomic_updates() {
    for ty in [Type::I8, Type::I16, Type::I32, Type::I64] {
        for bytes in sizes(ty) {
            check_access(ty, &format!("%result = atomic_cas %at, %x, %y, bytes {bytes}"));
            for op in ["add", "sub", "and", "or", "xor", "swap"] {
                let twice = format!(
                    "%first = atomic_{op} %at, %x, bytes {bytes}
                     %result = atomic_{op} %at+8, %first, bytes {bytes}"
                );
                check_access(ty, &twice);
            }
        }
    }
}

#[test]
fn copies_that_overlap_and_fills() {
    for bytes in (0..=18).chain([31, 32, 33, 48]) {
        let text = format!(
            "fast function @f(%a: v128, %b: v128, %byte: i32) -> (v128, v128, v128, v128) {{
                $memory = slot 64, align 8
                %at = slot_addr $memory
                store %at, %a, align 8
                store %at+16, %b, align 8
                store %at+32, %b, align 8
                store %at+48, %a, align 8
                %on = iadd %at, 3
                mem_copy %on, %at, {bytes}
                %first = load.v128 %at+5, align 1
                %second = load.v128 %at+30, align 1
                mem_fill %on, %byte, {bytes}
                %third = load.v128 %at, align 8
                %fourth = load.v128 %at+20, align 1
                ret %first, %second, %third, %fourth
            }}"
        );
        let mut rng = Rng::with_seed(bytes);
        check(&text, &[vec![rng.u128(..), rng.u128(..), 0x1a5]]);
    }
}

#[test]
fn switches() {
    let mut rng = Rng::with_seed(5);
    for round in 0..60 {
        let ty = [Type::I8, Type::I16, Type::I32, Type::I64][round % 4];
        let mut values = Vec::new();
        for _ in 0..=rng.u8(..6) {
            let (start, step) = (inputs::value(&mut rng, ty, Shape::I8x16), rng.u128(1..4));
            values.extend((0..=rng.u128(..7)).map(|at| (start + at * step) & ty.mask()));
        }
        values.sort_unstable();
        values.dedup();
        let mut cases = String::new();
        for (number, group) in values.chunks(2).enumerate() {
            let group: Vec<String> = group.iter().map(|value| format!("{value:#x}")).collect();
            let edge = if number % 3 == 0 { "other".into() } else { format!("done({number})") };
            write!(cases, "{} -> {edge}, ", group.join(" | ")).unwrap();
        }
        let text = format!(
            "function @f(%x: {ty}) -> i32 {{
                switch %x [{cases}else -> done(-1)]
            other:
                ret -2
            done(%number: i32):
                ret %number
            }}"
        );
        let near = |&value: &u128| [value, value + 1, value.wrapping_sub(1), value ^ 1 << 32];
        check(&text, &values.iter().flat_map(near).map(|value| vec![value]).collect::<Vec<_>>());
    }
}
