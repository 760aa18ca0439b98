//! The encoder against the GNU assembler: every operation, with every register in every field, and
//! with the edges of every immediate, both whole and compressed.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Command;

use farrier_isa_riscv::encoder::{
    Imm12, Lanes, LoadImmediate, Op, Register, Rounding, VectorOp, VectorOperand, Width, Word,
};

type Cases = Vec<(String, Word)>;

fn register(number: u8) -> Register {
    Register::new(number).unwrap()
}

/// Each register in each field, alone and repeated, beside those that compression treats apart.
fn register_triples() -> Vec<[u8; 3]> {
    let mut triples = Vec::new();
    for n in 0..32 {
        for other in [0, 1, 2, 8, 15, 16] {
            triples.extend([[n, other, 9], [other, n, 9], [9, other, n]]);
            triples.extend([[n, n, other], [n, other, n], [other, other, n]]);
        }
    }
    triples
}

/// Each power of two up to `2^bits`, its negation, and their neighbours, with some more between.
fn edges(bits: u32) -> Vec<i32> {
    let near =
        |edge: i64| [0, 1, 2, 4, 8, 16].into_iter().flat_map(move |by| [edge - by, edge + by]);
    let all = (0..=bits).flat_map(|bit| near(1 << bit).chain(near(-1 << bit)));
    let mut edges: Vec<i32> = all.filter_map(|edge| edge.try_into().ok()).collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}

/// The word and the text of its immediate, unless the encoder refuses it.
fn scalar(op: Op, width: Width, numbers: [u8; 3], value: i32) -> Option<(Word, String)> {
    let ([d, s, t], syntax) = (numbers.map(register), op.syntax());
    let has = |part| syntax.contains(part);
    let word = match () {
        _ if has("distance") => {
            let word = if op == Op::Jal { op.jump(d, value) } else { op.branch(s, t, value) };
            return Some((word?, format!(".{value:+}")));
        }
        _ if has("upper") => return Some((op.upper(d, value)?, (value as u32 >> 12).to_string())),
        _ if has("count") => op.shift(width, d, s, value.try_into().ok()?)?,
        _ if has("t, imm") => op.store(t, s, Imm12::new(value.into())?),
        _ if has("imm") => op.immediate(d, s, Imm12::new(value.into())?),
        _ if has("fu") => op.fused(d, [s, t, d]),
        _ if has("xt") || has("ft") => op.registers(d, s, t),
        _ if has("d, ") => op.unary(d, s),
        _ => op.alone(),
    };
    Some((word, value.to_string()))
}

fn scalar_cases(width: Width) -> Cases {
    let (mut cases, triples) = (Cases::new(), register_triples());
    for &op in Op::ALL.iter().filter(|op| op.width().is_none_or(|only| only == width)) {
        let immediate = ["imm", "count", "upper", "distance"].into_iter();
        let immediate = immediate.into_iter().find(|&name| op.syntax().contains(name));
        let mut operands: Vec<_> = triples
            .iter()
            .map(|&triple| (triple, if immediate == Some("upper") { 4096 } else { 8 }))
            .collect();
        for value in immediate.map_or(Vec::new(), |_| edges(31)) {
            let triples = [[8, 8, 0], [9, 2, 9], [2, 2, 31], [10, 0, 0], [0, 15, 8], [1, 20, 0]];
            operands.extend(triples.map(|triple| (triple, value)));
        }
        for (numbers, value) in operands {
            let Some((word, value)) = scalar(op, width, numbers, value) else { continue };
            let mut text =
                op.syntax().replace(immediate.unwrap_or("?"), &value).replace("fu", "fd");
            for (field, number) in ["d", "s", "t"].into_iter().zip(numbers) {
                for bank in ["x", "f"] {
                    text = text.replace(&format!("{bank}{field}"), &format!("{bank}{number}"));
                }
            }
            cases.push((format!("{} {text}", op.name()), word));
        }
    }
    for (acquires, releases, suffix) in
        [(false, false, ""), (true, false, ".aq"), (false, true, ".rl")]
    {
        let word = Op::AmoaddW.registers(register(5), register(6), register(7));
        cases.push((format!("amoadd.w{suffix} x5, x7, (x6)"), word.ordered(acquires, releases)));
    }
    let modes = [Rounding::Nearest, Rounding::TowardZero, Rounding::Down, Rounding::Up];
    for (number, (mode, name)) in modes.into_iter().zip(["rne", "rtz", "rdn", "rup"]).enumerate() {
        let (to, from) = (register(5), register(31));
        cases.push((format!("fcvt.w.d x5, f31, {name}"), Op::FcvtWD.rounded(to, from, mode)));
        cases.push((format!("fsrmi x5, {number}"), mode.select(to)));
    }
    cases
}

fn vector_case(op: VectorOp, [d, s, t]: [u8; 3], letter: char, masked: bool) -> (String, Word) {
    let number = if letter == 'i' { t as i8 - 16 } else { t as i8 };
    let (source, last, letter) = match letter {
        '-' => (VectorOperand::Nothing, String::new(), letter),
        'v' => (VectorOperand::Vector(register(t)), format!(", v{t}"), letter),
        'x' | 'f' => (VectorOperand::Scalar(register(t)), format!(", {letter}{t}"), letter),
        _ => (VectorOperand::Immediate(number), format!(", {number}"), 'i'),
    };
    let bank = match op {
        VectorOp::ToInteger | VectorOp::Count => 'x',
        VectorOp::ToFloat => 'f',
        _ => 'v',
    };
    let name = op.name().replace('_', &letter.to_string());
    let (text, first) = match (name.contains("merge"), masked) {
        (true, false) => (
            format!(
                "{}.v.{letter} v{d}{last}",
                name.split("erge").next().unwrap().to_owned() + "v"
            ),
            0,
        ),
        (true, true) => (format!("{name} v{d}, v{s}{last}, v0"), s),
        (false, _) => {
            (format!("{name} {bank}{d}, v{s}{last}{}", if masked { ", v0.t" } else { "" }), s)
        }
    };
    (text, op.with(register(d), register(first), source, masked).unwrap())
}

fn vector_cases() -> Cases {
    let mut cases = Cases::new();
    for &op in VectorOp::ALL {
        let letters = if op.sources().is_empty() { "-" } else { op.sources() };
        let has_mask = !matches!(op, VectorOp::Copy | VectorOp::ToInteger | VectorOp::ToFloat);
        for (letter, n) in letters.chars().flat_map(|letter| (0..32).map(move |n| (letter, n))) {
            let numbers = [n, (n + 7) % 32, (n + 19) % 32];
            cases.push(vector_case(op, numbers, letter, false));
            cases.push(vector_case(op, numbers, letter, has_mask && n != 0));
        }
    }
    for bytes in [1, 2, 4, 8] {
        let bits = 8 * bytes;
        for count in 1..=16 / bytes {
            let group = if count * bytes <= 8 && bytes < 8 { "mf2" } else { "m1" };
            let word = Lanes::new(bytes, count).unwrap().select();
            cases.push((format!("vsetivli x0, {count}, e{bits}, {group}, ta, mu"), word));
        }
        for (data, base) in (0..32).zip((0..32).rev()) {
            let (lanes, [v, x]) = (Lanes::new(bytes, 1).unwrap(), [data, base].map(register));
            cases.push((format!("vle{bits}.v v{data}, (x{base})"), lanes.load(v, x)));
            cases.push((format!("vse{bits}.v v{data}, (x{base})"), lanes.store(v, x)));
        }
    }
    cases
}

/// The bytes of a text, or none if binutils is not installed.
fn assemble(width: Width, text: &str) -> Option<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.s"), text).unwrap();
    let base = if width == Width::Rv32 { "rv32" } else { "rv64" };
    let arch = format!("-march={base}gcv_zba_zbb_zbs");
    let assembler = [&arch, "-mno-relax", "a.s", "-o", "a.o"];
    let copier = ["-Obinary", "-j", ".text", "a.o", "a.bin"];
    for (tool, args) in [("as", assembler), ("objcopy", copier)] {
        let mut command = Command::new(format!("riscv64-linux-gnu-{tool}"));
        let output = command.args(args).current_dir(&folder).output().ok()?;
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    Some(std::fs::read(folder.path().join("a.bin")).unwrap())
}

fn compare(width: Width, cases: &Cases, compresses: bool) {
    let mut text = String::from(if compresses { "" } else { ".option norvc\n" });
    for (line, _) in cases {
        writeln!(text, "{}", if compresses { compressible_spelling(line) } else { line.clone() })
            .unwrap();
    }
    let Some(theirs) = assemble(width, &text) else {
        let why = "binutils-riscv64-linux-gnu is not installed";
        assert!(std::env::var_os("FARRIER_REQUIRE_TOOLS").is_none(), "{why}");
        return std::io::stderr().write_all(format!("skipped: {why}\n").as_bytes()).unwrap();
    };
    let mut ours = Vec::new();
    for (line, word) in cases {
        let start = ours.len();
        if compresses {
            word.append(width, &mut ours)
        } else {
            word.append_whole(&mut ours)
        }
        assert_eq!(ours[start..], theirs[start..ours.len()], "{line} on {width:?}");
    }
}

/// The assembler compresses some instructions only under another name.
fn compressible_spelling(line: &str) -> String {
    let words: Vec<_> = line.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
    match words[..] {
        ["addi", to, from, "0"] if from != "x0" => format!("mv {to}, {from}"),
        ["jal", "x0", distance] => format!("j {distance}"),
        ["jalr", "x0", "0", base] => format!("jr {base}"),
        ["jalr", "x1", "0", base] => format!("jalr {base}"),
        _ => line.to_owned(),
    }
}

#[test]
fn scalar_instructions_match() {
    for width in [Width::Rv32, Width::Rv64] {
        let cases = scalar_cases(width);
        compare(width, &cases, false);
        compare(width, &cases, true);
    }
}

#[test]
fn vector_instructions_match() {
    compare(Width::Rv64, &vector_cases(), true);
}

#[test]
fn operands_past_their_limits_are_refused() {
    let x = register(8);
    assert_eq!(Register::new(32), None);
    let accepted = [-2049, -2048, 2047, 2048].map(|value| Imm12::new(value).is_some());
    assert_eq!(accepted, [false, true, true, false]);
    for (limit, is_jump) in [(1 << 12, false), (1 << 20, true)] {
        let word = |by| if is_jump { Op::Jal.jump(x, by) } else { Op::Beq.branch(x, x, by) };
        let accepted = [-limit - 2, -limit, 1, limit - 2, limit].map(|by| word(by).is_some());
        assert_eq!(accepted, [false, true, false, true, false]);
    }
    for (op, width, limit) in [
        (Op::Slli, Width::Rv32, 32),
        (Op::Slli, Width::Rv64, 64),
        (Op::Slliw, Width::Rv64, 32),
        (Op::SlliUw, Width::Rv64, 64),
    ] {
        assert!(
            op.shift(width, x, x, limit - 1).is_some() && op.shift(width, x, x, limit).is_none()
        );
    }
    for (op, value) in [
        (VectorOp::Add, 16),
        (VectorOp::Add, -17),
        (VectorOp::Sll, -1),
        (VectorOp::Sll, 32),
        (VectorOp::Sub, 0),
    ] {
        assert_eq!(op.with(x, x, VectorOperand::Immediate(value), false), None);
    }
    assert_eq!([Lanes::new(3, 1), Lanes::new(4, 0), Lanes::new(4, 5)], [None; 3]);
}

/// Runs a sequence as RV64 would.
fn follow(sequence: &LoadImmediate) -> i64 {
    sequence.words(register(1)).fold(0, |value: i64, word| {
        let (bits, immediate) = (word.bits(), i64::from(word.bits() as i32 >> 20));
        match (bits & 0x7f, bits >> 12 & 7) {
            (0x37, _) => (bits as i32 & !0xfff).into(),
            (0x1b, 0) => (value.wrapping_add(immediate) as i32).into(),
            (0x13, 0) => value.wrapping_add(immediate),
            (0x13, 1) => value << immediate,
            (0x13, 5) => (value as u64 >> immediate) as i64,
            _ => panic!("unexpected instruction {bits:#x}"),
        }
    })
}

#[test]
fn sequences_give_their_values() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let sparse = (random.i64(..) >> random.u32(..64)) << random.u32(..64);
        let value = sparse.wrapping_add(random.i64(-2049..2049) >> random.u32(..14));
        assert_eq!(follow(&LoadImmediate::new(Width::Rv64, value).unwrap()), value);
        assert_eq!(
            follow(&LoadImmediate::new(Width::Rv32, (value as i32).into()).unwrap()) as i32,
            value as i32
        );
    }
    for (value, length) in [
        (0, 1),
        (4096, 1),
        (0x7fff_ffff, 2),
        (0xffff_ffff, 2),
        (i64::MIN, 2),
        (i64::MAX, 2),
        (0x1234_5001 << 8, 3),
    ] {
        assert_eq!(
            LoadImmediate::new(Width::Rv64, value).unwrap().words(register(1)).len(),
            length,
            "{value:#x}"
        );
    }
}
