//! Checks every encoding against binutils. Each instruction is also written as text and given to
//! `as`; `objdump` must then read both the same way, and ours must be no longer.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::Command;

use farrier_isa_x86::encoder::*;

struct Suite {
    is_64: bool,
    code: Vec<u8>,
    text: String,
}

const IMMEDIATES: [i32; 9] = [0, 1, -1, 127, 128, -128, -129, i32::MAX, i32::MIN];

fn mnemonic(op: impl std::fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}

fn general(reg: Reg, size: Size) -> String {
    let number = usize::from(reg.number());
    let Some(name) = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(number) else {
        return format!("r{number}{}", ["b", "w", "d", ""][size as usize]);
    };
    match size {
        Size::Byte => format!("{}l", name.trim_end_matches('x')),
        Size::Word => name.to_string(),
        Size::Dword => format!("e{name}"),
        Size::Qword => format!("r{name}"),
    }
}

fn xmm(reg: Reg) -> String {
    format!("xmm{}", reg.number())
}

fn pointer(bytes: u32, address: &str) -> String {
    format!(
        "{} ptr {address}",
        ["byte", "word", "dword", "qword", "xmmword"][bytes.ilog2() as usize]
    )
}

impl Suite {
    fn add(&mut self, text: String, encode: impl FnOnce(&mut Assembler)) {
        writeln!(self.text, "{text}").unwrap();
        encode(&mut Assembler::new(&mut self.code));
    }

    fn word(&self) -> Size {
        if self.is_64 { Size::Qword } else { Size::Dword }
    }

    fn sizes(&self, least: Size) -> Vec<Size> {
        let all = [Size::Byte, Size::Word, Size::Dword, Size::Qword];
        all.into_iter().filter(|size| (least..=self.word()).contains(size)).collect()
    }

    fn regs(&self, size: Size) -> Vec<Reg> {
        let count = if self.is_64 { 16 } else { 4 + 4 * u8::from(size != Size::Byte) };
        (0..count).map(Reg::new).collect()
    }

    /// One address for each base, with an index for every other one.
    fn addresses(&self) -> Vec<(Mem, String)> {
        let regs = self.regs(Size::Dword);
        let address = |(&base, &index): (&Reg, &Reg)| {
            let index = (base.number() % 2 == 0 && index != RSP).then_some((index, 2));
            self.address(Some(base), index, 8)
        };
        regs.iter().zip(regs.iter().rev()).map(address).collect()
    }

    fn address(&self, base: Option<Reg>, index: Option<(Reg, u8)>, offset: i32) -> (Mem, String) {
        let mut mem = base.map_or(Mem::absolute(offset), |base| Mem::at(base, offset));
        let mut terms = Vec::from_iter(base.map(|base| general(base, self.word())));
        if let Some((index, shift)) = index {
            mem = mem.indexed(index, shift);
            terms.push(format!("{}*{}", general(index, self.word()), 1 << shift));
        }
        (mem, format!("[{}+({offset})]", terms.join("+")))
    }

    fn memory(&self, bytes: u32) -> Vec<(Rm, String)> {
        self.addresses()
            .into_iter()
            .map(|(mem, text)| (mem.into(), pointer(bytes, &text)))
            .collect()
    }

    fn rms(&self, size: Size) -> Vec<(Rm, String)> {
        let regs = self.regs(size).into_iter().map(|reg| (reg.into(), general(reg, size)));
        regs.chain(self.memory(size.bytes())).collect()
    }

    /// Each register beside each second operand: all pairs would only be slower.
    fn pairs(&self, size: Size, others: Vec<(Rm, String)>) -> Vec<(Reg, Rm, String)> {
        let regs = self.regs(size);
        let count = 3 * others.len().max(regs.len());
        let pair = |at: usize| {
            let (rm, text) = others[at % others.len()].clone();
            (regs[(at + 5 * (at / others.len())) % regs.len()], rm, text)
        };
        (0..count).map(pair).collect()
    }

    fn address_modes(&mut self) {
        let regs = self.regs(Size::Dword);
        let indices = regs.iter().filter(|&&index| index != RSP);
        let indices = indices.flat_map(|&index| (0..4).map(move |shift| Some((index, shift))));
        for index in indices.chain([None]) {
            for base in regs.iter().copied().map(Some).chain(index.map(|_| None)) {
                for offset in IMMEDIATES {
                    let (mem, text) = self.address(base, index, offset);
                    self.add(format!("lea ecx, {text}"), |a| {
                        a.reg_rm(RegRm::Lea, Size::Dword, RCX, mem)
                    });
                }
            }
        }
    }

    fn two_operands(&mut self, size: Size) {
        use Alu::*;
        for (reg, rm, other) in self.pairs(size, self.rms(size)) {
            let own = general(reg, size);
            for op in [Add, Or, Adc, Sbb, And, Sub, Xor, Cmp] {
                self.add(format!("{} {own}, {other}", mnemonic(op)), |a| a.alu(op, size, reg, rm));
                self.add(format!("{} {other}, {own}", mnemonic(op)), |a| {
                    a.alu_into(op, size, rm, reg)
                });
            }
            self.add(format!("mov {own}, {other}"), |a| a.reg_rm(RegRm::Mov, size, reg, rm));
            for op in [RmReg::Mov, RmReg::Test, RmReg::Xchg, RmReg::Xadd, RmReg::Cmpxchg, RmReg::Bt]
            {
                let is_special = op == RmReg::Xchg && matches!(rm, Rm::Reg(_));
                if !is_special && (op, size) != (RmReg::Bt, Size::Byte) {
                    self.add(format!("{} {other}, {own}", mnemonic(op)), |a| {
                        a.rm_reg(op, size, rm, reg)
                    });
                }
            }
        }
    }

    fn one_operand(&mut self, size: Size) {
        let limit = 1i64 << (8 * size.bytes().min(4) - 1);
        let values = IMMEDIATES.map(|value| i64::from(value).clamp(-limit, limit - 1) as i32);
        for (rm, text) in self.rms(size) {
            for value in values {
                self.add(format!("add {text}, {value}"), |a| {
                    a.alu_immediate(Alu::Add, size, rm, value)
                });
                self.add(format!("cmp {text}, {value}"), |a| {
                    a.alu_immediate(Alu::Cmp, size, rm, value)
                });
                self.add(format!("test {text}, {value}"), |a| a.test_immediate(size, rm, value));
                if matches!(rm, Rm::Mem(_)) {
                    self.add(format!("mov {text}, {value}"), |a| {
                        a.store_immediate(size, rm, value)
                    });
                }
            }
            for op in [Unary::Not, Unary::Neg, Unary::Mul, Unary::Imul, Unary::Div, Unary::Idiv] {
                self.add(format!("{} {text}", mnemonic(op)), |a| a.unary(op, size, rm));
            }
            for op in [Shift::Rol, Shift::Ror, Shift::Shl, Shift::Shr, Shift::Sar] {
                for (count, by) in [(None, "cl"), (Some(1), "1"), (Some(7), "7")] {
                    self.add(format!("{} {text}, {by}", mnemonic(op)), |a| {
                        a.shift(op, size, rm, count)
                    });
                }
            }
        }
    }

    fn wide_only(&mut self, size: Size) {
        use RegRm::*;
        for (reg, rm, other) in self.pairs(size, self.rms(size)) {
            let (own, third) = (general(reg, size), Reg::new(reg.number() ^ 5));
            let more = general(third, size);
            for op in [Imul, Bsf, Bsr, Tzcnt, Lzcnt, Popcnt] {
                self.add(format!("{} {own}, {other}", mnemonic(op)), |a| {
                    a.reg_rm(op, size, reg, rm)
                });
            }
            for cond in Cond::ALL {
                let text = format!("cmov{} {own}, {other}", mnemonic(cond));
                self.add(text, |a| a.reg_rm(Cmov(cond), size, reg, rm));
            }
            for value in IMMEDIATES {
                self.add(format!("imul {own}, {other}, {value}"), |a| {
                    a.imul_immediate(size, reg, rm, value)
                });
            }
            self.add(format!("andn {own}, {more}, {other}"), |a| {
                a.bmi(Bmi::Andn, size, reg, third, rm)
            });
            for op in [Bmi::Shlx, Bmi::Shrx, Bmi::Sarx] {
                self.add(format!("{} {own}, {other}, {more}", mnemonic(op)), |a| {
                    a.bmi(op, size, reg, third, rm)
                });
            }
            self.add(format!("rorx {own}, {other}, 31"), |a| a.rorx(size, reg, rm, 31));
            self.add(format!("shld {own}, {more}, cl"), |a| a.funnel(true, size, reg, third, None));
            self.add(format!("shrd {own}, {more}, 9"), |a| {
                a.funnel(false, size, reg, third, Some(9))
            });
            self.add(format!("bswap {own}"), |a| a.bswap(size, reg));
        }
        let extensions = [
            (MovzxByte, "movzx", Size::Byte),
            (MovzxWord, "movzx", Size::Word),
            (MovsxByte, "movsx", Size::Byte),
            (MovsxWord, "movsx", Size::Word),
            (Movsxd, "movsxd", Size::Dword),
        ];
        for (op, name, from) in extensions.into_iter().filter(|entry| entry.2 < size) {
            for (reg, rm, other) in self.pairs(size, self.rms(from)) {
                self.add(format!("{name} {}, {other}", general(reg, size)), |a| {
                    a.reg_rm(op, size, reg, rm)
                });
            }
        }
    }

    fn irregular(&mut self) {
        let word = self.word();
        for (reg, cond) in self.regs(Size::Byte).into_iter().cycle().zip(Cond::ALL) {
            let name = mnemonic(cond);
            self.add(format!("set{name} {}", general(reg, Size::Byte)), |a| a.set(cond, reg));
            self.add(format!("j{name} .+129"), |a| a.jump_short(Some(cond), 127));
            self.add(format!("j{name} .+134"), |a| a.jump(Some(cond), 128));
        }
        for reg in self.regs(word) {
            let wide = [1 << 32, -1i64 as u64, i32::MIN as u64, i32::MIN as u64 - 1];
            for value in
                [0, u32::MAX.into()].into_iter().chain(wide).take(2 + 4 * usize::from(self.is_64))
            {
                let name = general(reg, if value >> 32 == 0 { Size::Dword } else { word });
                self.add(format!("mov {name}, {value:#x}"), |a| a.load_immediate(reg, value));
            }
        }
        for (rm, text) in self.rms(word) {
            self.add(format!("push {text}"), |a| a.push(rm));
            self.add(format!("pop {text}"), |a| a.pop(rm));
            self.add(format!("jmp {text}"), |a| a.jump_indirect(rm));
            self.add(format!("call {text}"), |a| a.call_indirect(rm));
        }
        for (mem, text) in self.addresses() {
            self.add(format!("lock cmpxchg8b {text}"), |a| (a.lock(), a.cmpxchg8b(mem)).1);
            self.add(format!("fld qword ptr {text}"), |a| a.x87(true, Size::Qword, mem));
            self.add(format!("fstp dword ptr {text}"), |a| a.x87(false, Size::Dword, mem));
            for (format, load, store, size) in [
                (X87Format::Single, "fld", "fstp", "dword"),
                (X87Format::Double, "fld", "fstp", "qword"),
                (X87Format::Extended, "fld", "fstp", "tbyte"),
                (X87Format::Integer, "fild", "fisttp", "qword"),
            ] {
                self.add(format!("{load} {size} ptr {text}"), |a| {
                    a.x87_transfer(true, format, mem)
                });
                self.add(format!("{store} {size} ptr {text}"), |a| {
                    a.x87_transfer(false, format, mem)
                });
            }
            let [sum, x] = [1, if self.is_64 { 12 } else { 6 }].map(Reg::new);
            for (size, name, unit) in [(Size::Dword, "ss", "dword"), (Size::Qword, "sd", "qword")] {
                self.add(format!("vfmadd231{name} xmm1, {}, {unit} ptr {text}", xmm(x)), |a| {
                    a.fma(size, sum, x, mem)
                });
            }
        }
        for value in IMMEDIATES {
            self.add(format!("push {value}"), |a| a.push_immediate(value));
        }
        self.add("jmp .-126".into(), |a| a.jump_short(None, -128));
        self.add("jmp .-200".into(), |a| a.jump(None, -205));
        self.add("call .+5".into(), |a| a.call(0));
        self.add("cdq".into(), |a| a.sign_extend_rax(Size::Dword));
        self.add("mfence".into(), |a| a.mfence());
        self.add("rep movsb".into(), |a| a.copy_bytes());
        for op in [X87::Faddp, X87::Fsubp, X87::Fmulp, X87::Fdivp] {
            self.add(format!("{} st(1), st", mnemonic(op)), |a| a.x87_stack(op));
        }
        self.add("fsqrt".into(), |a| a.x87_stack(X87::Fsqrt));
        self.add("fucomip st, st(1)".into(), |a| a.x87_stack(X87::Fucomip));
        self.add("fstp st(0)".into(), |a| a.x87_stack(X87::Pop));
        self.add("ud2".into(), |a| a.undefined());
        self.add("ret".into(), |a| a.ret(0));
        self.add("ret 65535".into(), |a| a.ret(65535));
    }

    fn vector(&mut self, op: Sse) {
        let (form, bytes) = (op.form(), u32::from(op.memory_bytes()));
        let name = format!("{op:?}");
        let name =
            ["In", "Out", "By", "Wide"].iter().fold(&*name, |name, end| name.trim_end_matches(end));
        let size = if op.is_wide() { Size::Qword } else { Size::Dword };
        let has_integer_rm =
            matches!(form, Form::FromInt | Form::Convert | Form::Insert | Form::Extract);
        let regs =
            self.regs(size).into_iter().filter(|_| !matches!(form, Form::Load | Form::Store));
        let mut others =
            Vec::from_iter(regs.map(|reg| {
                (reg.into(), if has_integer_rm { general(reg, size) } else { xmm(reg) })
            }));
        if bytes > 0 {
            others.extend(self.memory(bytes));
        }
        let (name, end) = (name.to_lowercase(), if op.has_immediate() { ", 3" } else { "" });
        for (reg, rm, other) in self.pairs(size, others) {
            let (own, source) = (xmm(reg), Reg::new(reg.number() ^ 3));
            let operands = |further: &str| match form {
                Form::Store | Form::Extract => format!("{other}, {own}"),
                Form::ToInt => format!("{}, {other}", general(reg, size)),
                Form::Shift(_) => format!("{own}{further}"),
                Form::Unary | Form::Load | Form::FromInt => format!("{own}, {other}"),
                _ => format!("{own}{further}, {other}"),
            };
            if !name.contains("broadcast") {
                self.add(format!("{name} {}{end}", operands("")), |a| a.sse(op, reg, rm, 3));
            }
            let text = format!("v{name} {}{end}", operands(&format!(", {}", xmm(source))));
            self.add(text, |a| a.avx(op, reg, source, rm, 3));
        }
    }

    fn compare(self) {
        let folder = tempfile::tempdir().unwrap();
        let bytes =
            self.code.iter().fold(String::new(), |text, byte| text + &format!(".byte {byte}\n"));
        let [ours, theirs] = [bytes, self.text].map(|source| {
            let source = format!(".intel_syntax noprefix\n{source}");
            std::fs::write(folder.path().join("in.s"), source).unwrap();
            let run = |program: &str, args: &[&str]| {
                let output =
                    Command::new(program).args(args).current_dir(&folder).output().unwrap();
                assert!(
                    output.status.success(),
                    "{:.2000}",
                    String::from_utf8_lossy(&output.stderr)
                );
                String::from_utf8(output.stdout).unwrap()
            };
            run("x86_64-linux-gnu-as", &[if self.is_64 { "--64" } else { "--32" }, "in.s"]);
            run("x86_64-linux-gnu-objdump", &["-d", "-Mintel", "--insn-width=16", "a.out"])
        });
        let [ours, theirs] =
            [ours, theirs].map(|listing| Vec::from_iter(listing.lines().filter_map(read)));
        assert!(ours.len() > 1000);
        for ((own, own_size), (other, other_size)) in ours.iter().zip(&theirs) {
            assert_eq!(own, other);
            // The assembler turns `vmovaps` round to save a byte, and knows a second `pextrw`.
            assert!(
                own_size <= other_size || own.starts_with("vmov") || own.contains("pextrw"),
                "{own} is too long"
            );
        }
        assert_eq!(ours.len(), theirs.len());
    }
}

/// An instruction's text, with a jump's target as a distance, and its size.
fn read(line: &str) -> Option<(String, usize)> {
    let [place, bytes, text] = line.split('\t').collect::<Vec<_>>()[..] else { return None };
    let text = match text.split_whitespace().collect::<Vec<_>>()[..] {
        [jump, target, label] if label.starts_with('<') => {
            format!("{jump} {}", distance(place, target))
        }
        [jump, target] if target.starts_with("0x") && (jump.starts_with('j') || jump == "call") => {
            format!("{jump} {}", distance(place, target))
        }
        _ => text.into(),
    };
    Some((text, bytes.split_whitespace().count()))
}

fn distance(place: &str, target: &str) -> i64 {
    let number =
        |hex: &str| i64::from_str_radix(hex.trim_matches([' ', ':']).trim_start_matches("0x"), 16);
    number(target).unwrap() - number(place).unwrap()
}

fn check(is_64: bool) {
    if Command::new("x86_64-linux-gnu-as").arg("--version").output().is_err() {
        std::io::stderr()
            .write_all(b"skipped: x86 encodings need binutils-x86-64-linux-gnu\n")
            .unwrap();
        return;
    }
    let mut suite = Suite { is_64, code: Vec::new(), text: String::new() };
    suite.address_modes();
    for size in suite.sizes(Size::Byte) {
        suite.two_operands(size);
        suite.one_operand(size);
    }
    for size in suite.sizes(Size::Dword) {
        suite.wide_only(size);
    }
    suite.irregular();
    for &op in Sse::ALL.iter().filter(|op| is_64 || !op.is_wide()) {
        suite.vector(op);
    }
    suite.compare();
}

#[test]
fn encodings_in_64_bit_mode() {
    check(true);
}

#[test]
fn encodings_in_32_bit_mode() {
    check(false);
}
