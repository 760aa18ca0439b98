//! `.eh_frame` holds at every instruction. At each step through frames of every shape, unwinding must
//! give the caller's registers, and read nothing below the stack pointer, which a signal would spoil.

mod stub;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use farrier::{Compiler, Object, Pipeline, Target, Toolchain};
use farrier_tests::{or_skip, targets};
use gimli::{BaseAddresses, CfaRule, EhFrame, LittleEndian, RegisterRule, UnwindSection};
use object::{Object as _, ObjectSection, ObjectSymbol};
use stub::Stub;

/// A target's registers, by their DWARF numbers.
struct Registers {
    preserved: Vec<u16>,
    /// The first of the floats.
    floats: u16,
    /// The number by which gdb knows a register.
    in_gdb: fn(u16) -> u16,
    /// The program counter, by gdb's number.
    counter: u16,
}

impl Registers {
    fn of(target: &Target) -> Self {
        let new = |preserved: &[Range<u16>], floats, in_gdb: fn(u16) -> u16, counter| Self {
            preserved: preserved.iter().cloned().flatten().collect(),
            floats,
            in_gdb,
            counter,
        };
        let x86_64 = |at| [0, 3, 2, 1].get(usize::from(at)).copied().unwrap_or(at);
        match target.name() {
            "x86_64" => new(&[3..4, 6..7, 12..16], 17, x86_64, 16),
            "i686" => new(&[3..4, 5..8], 21, |at| at, 8),
            "aarch64" => new(&[19..30, 72..80], 64, |at| if at < 64 { at } else { at - 30 }, 32),
            "armv7" => new(&[4..12, 264..272], 256, |at| if at < 256 { at } else { at - 230 }, 15),
            _ => new(&[8..10, 18..28, 40..42, 50..60], 32, |at| at + u16::from(at >= 32), 32),
        }
    }
}

/// Each local function gets these attributes.
fn program(attributes: &str) -> String {
    let mut text = include_str!("frames.fir").to_owned();
    // One function holds enough across a call to need every preserved register.
    let kept = || (0..24).map(|at| (at, ["ptr", "f64"][at % 2]));
    text += "local function @crowded() {\n%room = symbol_addr @room\n";
    kept().for_each(|(at, ty)| _ = writeln!(text, "%v{at} = load.{ty} %room+{}, volatile", 8 * at));
    text += "%r = call @leaf(1)\n";
    kept().for_each(|(at, _)| _ = writeln!(text, "store %room+{}, %v{at}, volatile", 8 * at));
    text += "ret\n}\n";
    // The second takes more than a page of arguments.
    for (name, count) in [("WIDE", 12), ("HUGE", 260)] {
        let params = Vec::from_iter((0..count).map(|at| format!("%p{at}: v128")));
        text = text.replace(&format!("{name}_PARAMS"), &params.join(", "));
        text = text.replace(&format!("{name}_ARGS"), &vec!["%v"; count].join(", "));
    }
    text.replace("\nlocal ", &format!("\nlocal {attributes} "))
        .replace(&format!("{attributes} data"), " data")
}

struct Debugger<'a> {
    stub: Stub,
    target: &'a Target,
    registers: Registers,
    frames: gimli::EhFrame<gimli::EndianSlice<'a, LittleEndian>>,
    entries: Vec<gimli::FrameDescriptionEntry<gimli::EndianSlice<'a, LittleEndian>>>,
    bases: BaseAddresses,
    text: Range<u64>,
}

impl Debugger<'_> {
    fn read(&mut self, known: &BTreeMap<u16, u64>, register: u16) -> u64 {
        let number = (self.registers.in_gdb)(register);
        known.get(&register).copied().unwrap_or_else(|| self.stub.register(number))
    }

    /// The return address into C, and the stack pointer and preserved registers there.
    fn unwind(&mut self, mut counter: u64) -> (u64, Vec<u64>) {
        let platform = self.target.backend().platform();
        let (stack_pointer, word) = (platform.dwarf_stack_pointer, self.target.pointer().bytes());
        let (mut known, mut context) = (BTreeMap::new(), gimli::UnwindContext::new());
        let (bottom, mut address) = (self.read(&known, stack_pointer), counter);
        while self.text.contains(&counter) {
            let entry = self.entries.iter().find(|entry| entry.contains(address)).unwrap();
            let row =
                entry.unwind_info_for_address(&self.frames, &self.bases, &mut context, address);
            let row = row.unwrap().clone();
            let &CfaRule::RegisterAndOffset { register, offset } = row.cfa() else {
                unreachable!()
            };
            let top = self.read(&known, register.0).wrapping_add_signed(offset);
            for (register, rule) in row.registers() {
                let &RegisterRule::Offset(offset) = rule else { unreachable!("{rule:?}") };
                let at = top.wrapping_add_signed(offset);
                assert!(
                    at >= bottom,
                    "{}: {register:?} is below the stack at {address:#x}",
                    self.target
                );
                let bytes = if register.0 < self.registers.floats { word } else { 8 };
                known.insert(register.0, self.stub.memory(at, bytes));
            }
            known.insert(stack_pointer, top);
            let caller = self.read(&known, platform.dwarf_return_address);
            assert_ne!(caller, counter, "{}: the unwinder goes round at {address:#x}", self.target);
            (counter, address) = (caller, caller.wrapping_sub(1));
        }
        let kept = [stack_pointer].into_iter().chain(self.registers.preserved.clone());
        (counter, kept.map(|register| self.read(&known, register)).collect())
    }
}

fn step_through(target: &Target, level: &str, attributes: &str) -> farrier::Result<()> {
    let module = farrier_ir::parse(&program(attributes), target.pointer()).unwrap();
    let compiled = Compiler::new(target.clone(), Pipeline::preset(level)?).compile(&module)?;
    let (toolchain, folder) = (Toolchain::new(target), tempfile::tempdir().unwrap());
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("ours.o"), Object::new(&compiled)?.to_bytes()).unwrap();
    let main = "void entry(void); void outside(void) {} int main(void) { entry(); return 0; }";
    std::fs::write(path("main.c"), main).unwrap();
    let mut cc = toolchain.c_compiler()?;
    cc.current_dir(&folder).args(["-O1", "-static", "main.c", "ours.o", "-o", "program"]);
    Toolchain::output(cc)?;

    let bytes = std::fs::read(path("program")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = file.section_by_name(".eh_frame").unwrap();
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let mut frames = EhFrame::new(section.data().unwrap(), LittleEndian);
    frames.set_address_size(target.pointer().bytes() as u8);
    let (mut entries, mut all) = (Vec::new(), frames.entries(&bases));
    while let Some(entry) = all.next().unwrap() {
        if let gimli::CieOrFde::Fde(entry) = entry {
            entries.push(entry.parse(EhFrame::cie_from_offset).unwrap());
        }
    }
    let start = file.symbol_by_name("entry").unwrap().address();
    let text = start..start + compiled.text_bytes() as u64;
    let stub = Stub::start(toolchain.emulator(&path("program"))?, &path("socket"));
    let registers = Registers::of(target);
    let mut debugger = Debugger { stub, target, registers, frames, entries, bases, text };

    debugger.stub.run_to(start);
    for register in debugger.registers.preserved.clone() {
        debugger
            .stub
            .set_register((debugger.registers.in_gdb)(register), 0x5a00 + u32::from(register));
    }
    let (expected, mut steps) = (debugger.unwind(start), 0);
    loop {
        debugger.stub.step();
        match debugger.stub.register(debugger.registers.counter) {
            counter if counter == expected.0 & !u64::from(target.name() == "armv7") => break,
            counter if debugger.text.contains(&counter) => {
                assert_eq!(
                    debugger.unwind(counter),
                    expected,
                    "{target} {level} at {:#x}",
                    counter - start
                );
                steps += 1;
            }
            _ => {}
        }
    }
    assert!(steps > 500, "{target}: {steps}");
    Ok(())
}

#[test]
fn the_tables_hold_at_every_instruction() {
    for target in targets() {
        or_skip(&target, step_through(&target, if target.is_baseline() { "O2" } else { "O0" }, ""));
    }
}

#[test]
fn they_hold_with_frame_records_and_canaries() {
    for target in targets().into_iter().filter(Target::is_baseline) {
        or_skip(&target, step_through(&target, "O2", "frame_pointer stack_protector"));
    }
}
