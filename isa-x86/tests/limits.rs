//! Both sides of every limit of the encoder, as one who uses it alone meets them.

use farrier_isa_x86::encoder::*;

fn assemble(write: impl FnOnce(&mut Assembler)) -> Result<Vec<u8>, Error> {
    let mut code = Vec::new();
    let mut asm = Assembler::new(&mut code);
    write(&mut asm);
    asm.finish().map(|()| code)
}

/// The instruction must take the numbers `within`, and refuse those `beyond`.
#[track_caller]
fn limits<T: Copy>(within: &[T], beyond: &[T], write: impl Fn(&mut Assembler, T)) {
    for &value in within {
        assemble(|asm| write(asm, value)).unwrap();
    }
    for &value in beyond {
        assert_eq!(assemble(|asm| write(asm, value)), Err(Error::Operand { offset: 0 }));
    }
}

#[test]
fn immediates() {
    for (size, least, most) in [(Size::Byte, -128, 255), (Size::Word, -32768, 65535)] {
        let (within, beyond) = (&[least, most], &[least - 1, most + 1, i32::MIN, i32::MAX]);
        limits(within, beyond, |asm, value| asm.alu_immediate(Alu::Add, size, RAX, value));
        limits(within, beyond, |asm, value| asm.alu_immediate(Alu::Cmp, size, RBX, value));
        limits(within, beyond, |asm, value| asm.store_immediate(size, Mem::at(RDI, 0), value));
        limits(within, beyond, |asm, value| asm.test_immediate(size, RBX, value));
    }
    limits(&[65535], &[65536], |asm, value| asm.imul_immediate(Size::Word, RAX, RBX, value));
}

#[test]
fn counts() {
    for (size, end) in [(Size::Dword, 32), (Size::Qword, 64)] {
        let (within, beyond) = (&[0, end - 1], &[end, 255]);
        limits(within, beyond, |asm, count| asm.shift(Shift::Shl, size, RAX, Some(count)));
        limits(within, beyond, |asm, count| asm.funnel(true, size, RAX, RBX, Some(count)));
        limits(within, beyond, |asm, count| asm.rorx(size, RAX, RBX, count));
    }
}

/// An instruction for each way to hold a register.
const USES: [fn(&mut Assembler, Reg); 9] = [
    |asm, reg| asm.mov(Size::Dword, reg, RAX),
    |asm, reg| asm.mov(Size::Dword, RAX, reg),
    |asm, reg| asm.mov(Size::Dword, RAX, Mem::at(reg, 0)),
    |asm, reg| asm.mov(Size::Dword, RAX, Mem::at(reg, 0).indexed(RCX, 0)),
    |asm, reg| asm.mov(Size::Dword, RAX, Mem::at(RAX, 0).indexed(reg, 0)),
    |asm, reg| asm.push(reg),
    |asm, reg| asm.avx(Sse::Paddd, reg, RAX, RAX, 0),
    |asm, reg| asm.avx(Sse::Paddd, RAX, reg, RAX, 0),
    |asm, reg| asm.avx(Sse::Paddd, RAX, RAX, reg, 0),
];

#[test]
fn registers_and_addresses() {
    for write in USES {
        limits(&[0, 15], &[16, 32, 128, 255], |asm, number| write(asm, Reg::new(number)));
    }
    let load = |asm: &mut Assembler, (index, shift)| {
        asm.mov(Size::Dword, RAX, Mem::at(RAX, 0).indexed(index, shift));
    };
    limits(&[(RCX, 3), (Reg::new(12), 0)], &[(RCX, 4), (RCX, 255), (RSP, 0)], load);
}

#[test]
fn what_32_bit_mode_lacks() {
    let exists = |write: &dyn Fn(&mut Assembler)| {
        let mut code = Vec::new();
        let mut asm = Assembler::new_32(&mut code);
        write(&mut asm);
        asm.finish().is_ok()
    };
    for write in USES {
        assert!(exists(&|asm| write(asm, RDI)) && !exists(&|asm| write(asm, Reg::new(8))));
    }
    assert!(exists(&|asm| asm.set(Cond::E, RBX)) && !exists(&|asm| asm.set(Cond::E, RSP)));
    assert!(!exists(&|asm| asm.mov(Size::Qword, RAX, RBX)));
}

#[test]
fn a_refused_instruction_faults_if_the_error_is_ignored() {
    let mut code = Vec::new();
    Assembler::new(&mut code).alu_immediate(Alu::Add, Size::Byte, RAX, 300);
    assert_eq!(code, [0x0f, 0x0b]);
}

#[test]
fn jumps() {
    let forward = |gap| {
        assemble(|asm| {
            let label = asm.label();
            asm.jump_short_to(Some(Cond::E), label);
            asm.nops(gap);
            asm.bind(label);
        })
    };
    assert_eq!(forward(127).unwrap()[..2], [0x74, 0x7f]);
    assert_eq!(forward(128), Err(Error::Distance { offset: 0, distance: 130 }));
    let backward = |gap, write: fn(&mut Assembler, Label)| {
        let code = assemble(|asm| {
            let label = asm.label();
            asm.bind(label);
            asm.nops(gap);
            write(asm, label);
        });
        code.map(|code| code[gap..].to_vec())
    };
    assert_eq!(backward(126, |asm, to| asm.jump_short_to(None, to)).unwrap(), [0xeb, 0x80]);
    let too_far = Error::Distance { offset: 127, distance: -127 };
    assert_eq!(backward(127, |asm, to| asm.jump_short_to(None, to)), Err(too_far));
    assert_eq!(backward(251, |asm, to| asm.jump_to(None, to)).unwrap(), [0xe9, 0, 255, 255, 255]);
    assert_eq!(backward(251, |asm, to| asm.call_to(to)).unwrap(), [0xe8, 0, 255, 255, 255]);
    let long = backward(250, |asm, to| asm.jump_to(Some(Cond::L), to));
    assert_eq!(long.unwrap(), [0x0f, 0x8c, 0, 255, 255, 255]);
    let unbound = assemble(|asm| {
        let label = asm.label();
        asm.jump_to(None, label);
    });
    assert!(matches!(unbound, Err(Error::Unbound(_))));
}
