//! The interpreter's memory, calls, limits and reports of undefined behaviour.

use farrier_ir::{Interpreter, Stop, Type, parse};

const DATA: &str = r#"
    readonly data @text align 4 = ["abc\xff"]
    data @pointers = [@text+1, @main]
    data @counter align 8 = [zeros 8]
    weak function @absent()
"#;

fn run_varied(body: &str, pointer: Type, variation: u8) -> Result<u128, Stop> {
    let module = parse(&format!("{DATA} function @main() -> i32 {{\n{body}\n}}"), pointer).unwrap();
    let mut interpreter = Interpreter::varied(&module, variation)?;
    interpreter.set_fuel(1000);
    Ok(interpreter.call("main", &[])?[0])
}

/// Runs lines that are separated by slashes, at both widths.
fn run(lines: &str) -> Result<u128, Stop> {
    let [narrow, wide] =
        [Type::I32, Type::I64].map(|ty| run_varied(&lines.replace('/', "\n"), ty, 0));
    assert_eq!(narrow, wide);
    wide
}

#[test]
fn memory_holds_data_pointers_and_slots() {
    for (lines, expected) in [
        ("%p = symbol_addr @pointers / %q = load.ptr %p / %x = load_signed.i32 %q+1, bytes 2 / ret %x", 0xffff_ff63),
        ("%p = symbol_addr @absent / %x = icmp eq %p, 0 / ret %x", 1),
        ("%p = symbol_addr @counter / atomic_sub.i32 %p, 1, bytes 2 / %x = atomic_cas.i32 %p, -1, 5, bytes 1
          %y = load.i32 %p / %z = iadd %x, %y / ret %z", 0xff05 + 0xff),
        ("$s = slot 4 / %p = slot_addr $s / mem_fill %p, 0x107, 4 / store.i8 %p, 1 / %q = iadd %p, 1
          mem_copy %q, %p, 2 / %x = load.i32 %p / ret %x", 0x0707_0101),
    ] {
        assert_eq!(run(lines), Ok(expected), "{lines}");
    }
}

#[test]
fn undefined_behaviour_and_limits_are_reported() {
    for (lines, expected) in [
        ("%p = symbol_addr @text / load.i32 %p+1, align 1", "not within one object"),
        ("%p = symbol_addr @text / store.i8 %p, 0", "not within one object"),
        ("%p = symbol_addr @counter / load.i32 %p+2", "less aligned"),
        ("load.i32 16, trap 7", "trap 7"),
        (
            "%m = stack_save / %p = stack_alloc 8 / stack_restore %m / store.i8 %p, 0",
            "`store` in \"main\"",
        ),
        ("stack_restore 0", "no live mark"),
        ("stack_alloc -1", "out of"),
        ("%p = symbol_addr @main / call_indirect () -> i64, %p()", "no function of this signature"),
        ("call @absent()", "\"absent\" is not bound"),
        ("jump again / again: / branch 1, again, end / end:", "out of fuel"),
    ] {
        let stop = run(&format!("{lines} / ret 0")).unwrap_err().to_string();
        assert!(stop.contains(expected), "{lines}: {stop}");
    }
}

#[test]
fn a_variation_shows_what_is_left_open() {
    for body in [
        "%p = symbol_addr @text\n ret %p",
        "$s = slot 4\n %p = slot_addr $s\n %x = load.i32 %p\n ret %x",
        "%nan = fdiv.f32 0, 0\n %x = bitcast.i32 %nan\n ret %x",
        "%p = symbol_addr @text\n %x = load.i32 %p+4, trap 1\n ret %x",
    ] {
        assert_ne!(run_varied(body, Type::I32, 0), run_varied(body, Type::I32, 1), "{body}");
    }
}

#[test]
fn calls_take_no_host_stack_and_tail_calls_take_none_at_all() {
    let text = "fast function @count(%n: i32) -> i32 {
            $big = slot SIZE
            branch %n, more, done
        more:
            %fewer = isub %n, 1
            CALL
        done:
            ret 42
        }";
    let run = |call, size, depth| {
        let module = parse(&text.replace("CALL", call).replace("SIZE", size), Type::I64).unwrap();
        Interpreter::new(&module).unwrap().call("count", &[depth])
    };
    let nested = "%x = call @count(%fewer)\n ret %x";
    assert_eq!(run(nested, "8", 100_000), Ok(vec![42]));
    assert_eq!(run(nested, "0", u32::MAX.into()), Err(Stop::OutOfMemory));
    assert_eq!(run("tail_call @count(%fewer)", "65536", 20_000), Ok(vec![42]));
}

#[test]
fn aliases_distances_and_weak_imports_have_their_addresses() {
    let text = "import weak_import function @maybe()
        data @pair align 4 = [3:i32, 4:i32]
        data @second = @pair+4
        readonly data @table align 8 = [@maybe, relative @second, relative @other]
        function @other(i32) -> i32 = @same
        function @same(%x: i32) -> i32 { ret %x }
        function @is_there() -> i32 {
            %table = symbol_addr @table
            %held = load.ptr %table
            %is_there = icmp ne %held, 0
            ret %is_there
        }
        function @follow() -> i32 {
            %table = symbol_addr @table
            %first = iadd %table, 8
            %to_data = load_signed.ptr %first, bytes 4
            %data = iadd %first, %to_data
            %last = iadd %table, 12
            %to_code = load_signed.ptr %last, bytes 4
            %code = iadd %last, %to_code
            %four = load.i32 %data
            %result = call_indirect (i32) -> i32, %code(%four)
            ret %result
        }";
    let module = parse(text, Type::I64).unwrap();
    let mut interpreter = Interpreter::new(&module).unwrap();
    assert_eq!(interpreter.call("follow", &[]), Ok(vec![4]));
    assert_eq!(interpreter.call("is_there", &[]), Ok(vec![0]));
    interpreter.bind("maybe", |_, _| Ok(Vec::new()));
    assert_eq!(interpreter.call("is_there", &[]), Ok(vec![1]));
}
