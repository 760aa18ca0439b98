//! Branches, traps, tables and constants on both sides of the distances that encodings can span.

use farrier::{Compiler, Pipeline, Target};
use farrier_ir::parse;
use farrier_tests::{Call, Case, on_each_machine};

/// Each kind of branch crosses `FILLER`, forward or backward, and so do a trap and a constant.
const FUNCTION: &str = "
    function @NAME(%way: i32) -> f64 {
        %cell = symbol_addr @cell
        %start = sitof.f64 %way
        %scaled = fmul %start, 1.2345
        %is_nine = icmp eq %way, 9
        trap_if %is_nine, 1
        switch %way [10 -> far, 11 -> top(1), 12 -> far, 13 -> top(2), 14 -> done, else -> test]
    test:
        branch %way, top(%way), far
    top(%left: i32):
        %bit = and %left, 4
        branch %bit, far, body
    body:
        FILLER
        %fewer = isub %left, 1
        %has_more = icmp sgt %fewer, 0
        branch %has_more, top(%fewer), done
    far:
        store %cell, 77:i32, volatile
        jump done
    done:
        %seen = load.i32 %cell, volatile
        %number = sitof.f64 %seen
        %sum = fadd %number, %scaled
        ret %sum
    }";

#[test]
fn everything_stays_within_reach() {
    let near_limits = [256, 512, 1024, 2048].into_iter().flat_map(|limit| limit - 8..=limit);
    let lengths: Vec<usize> = (8..70).chain(near_limits).chain([8186, 8189, 8192]).collect();
    let mut text = String::from("local data @cell = [zeros 4]");
    let mut calls = Vec::new();
    for length in lengths {
        let filler = "store %cell, %left, volatile\n".repeat(length);
        text += &FUNCTION.replace("NAME", &format!("f{length}")).replace("FILLER", &filler);
        calls.extend(
            [0, 2, 4, 9, 11, 12]
                .map(|way| Call { function: format!("f{length}"), args: vec![way] }),
        );
    }
    on_each_machine(|machine| {
        if !machine.target().is_baseline() {
            return Ok(());
        }
        let case = Case {
            module: parse(&text, machine.target().pointer()).unwrap(),
            calls: calls.clone(),
        };
        let expected = case.interpret().unwrap();
        machine.check(&case, &Pipeline::default(), &expected).map_err(|failure| failure.to_string())
    });
}

#[test]
fn checks_in_a_long_function_branch_straight_to_their_traps() {
    const CHECKS: usize = 600;
    let mut text = String::from("function @long(%x: i32, %y: i32) -> i32 {\n");
    for check in 0..CHECKS {
        text += &format!(
            "%fails{check} = icmp ult %x, {check}
             trap_if %fails{check}, 1
             %ends{check} = icmp eq %y, {check}
             branch %ends{check}, end{check}, next{check}
             end{check}:
             ret {check}
             next{check}:\n"
        );
    }
    text += "ret -1\n}";
    let target = Target::parse("riscv32").unwrap();
    let module = parse(&text, target.pointer()).unwrap();
    let compiled = Compiler::new(target, Pipeline::preset("O0").unwrap()).compile(&module).unwrap();
    let code = &compiled.functions()[0].code;
    let stubs = code.traps.iter().map(|&(offset, _)| offset);
    let marks: Vec<u32> = [0].into_iter().chain(stubs).chain([code.inst_bytes]).collect();
    assert!(code.inst_bytes > 2 * 4096);
    assert!(marks.is_sorted_by(|before, after| after - before < 4096), "{marks:?}");
}
