//! What expansions cost on a 32-bit target, once unused instructions are dropped.

use std::collections::BTreeSet;

use farrier_ir::{Opcode, Type, Value, parse};

use super::harness::{Mock, instructions, legalised};

/// The operations that `%result` needs, in order, but for those that only rename registers.
fn cost(result: Type, body: &str) -> String {
    let text = format!(
        "function @f(%a: i32, %b: i32, %x: i64, %y: i64) -> {result} {{
            %ua = uext.i64 %a
            %ub = uext.i64 %b
            %sa = sext.i64 %a
            %sb = sext.i64 %b
            {body}
            ret %result
        }}"
    );
    let original = parse(&text, Type::I32).unwrap();
    let target =
        Mock { extras: &[Opcode::Umulhi, Opcode::Smulhi, Opcode::Udiv], ..Mock::bare(Type::I32) };
    let module = legalised(&original, target);
    let (_, function) = module.functions().next().unwrap();
    let (mut used, mut names) = (BTreeSet::<Value>::new(), Vec::new());
    for value in instructions(function).into_iter().rev() {
        let inst = function[value];
        if used.contains(&value) || !inst.is_removable() {
            used.extend(function.args(value));
            if !matches!(inst.op, Opcode::Trunc | Opcode::High | Opcode::Concat | Opcode::Return) {
                names.insert(0, inst.op.to_string());
            }
        }
    }
    names.join(" ")
}

#[test]
fn a_half_that_is_known_costs_nothing() {
    for (body, expected) in [
        ("%result = imul %ua, %ub", "imul umulhi"),
        ("%result = imul %sa, %sb", "imul smulhi"),
        ("%result = xor %ua, %ub", "xor"),
        ("%result = and %x, 0xffffffff", ""),
        ("%result = shl %x, 32", ""),
        ("%result = ushr %x, 40", "ushr"),
        ("%result = rotl %x, 32", ""),
        ("%result = udiv %ua, %ub", "udiv"),
        ("%up = shl %ua, 32\n%result = iadd %x, %up", "iadd"),
    ] {
        assert_eq!(cost(Type::I64, body), expected, "{body}");
    }
}

#[test]
fn a_half_that_is_unused_costs_nothing() {
    for (body, expected) in [
        ("%wide = imul %x, %y\n%result = trunc.i32 %wide", "imul"),
        ("%wide = iadd %x, %y\n%result = trunc.i32 %wide", "iadd"),
        ("%result = icmp slt %x, 0", "icmp"),
        ("%result = icmp ult %ua, %ub", "icmp"),
        ("%result = icmp eq %x, 0", "or icmp"),
    ] {
        assert_eq!(cost(Type::I32, body), expected, "{body}");
    }
}
