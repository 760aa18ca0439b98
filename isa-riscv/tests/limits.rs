//! Both sides of the limits of the encoder, as one who uses it alone meets them.

use farrier_isa_riscv::encoder::*;

const X0: Register = Register::ZERO;

/// Whether the instruction reaches a label at this distance. If not, the error must say so.
fn reaches(distance: i64, instruction: fn(i32) -> Option<Word>) -> bool {
    let mut code = Vec::new();
    let mut asm = Assembler::new(&mut code);
    let label = asm.label();
    let pad = |asm: &mut Assembler, bytes| (0..bytes / 2).for_each(|_| asm.emit([1, 0]));
    if distance < 0 {
        asm.bind(label);
        pad(&mut asm, -distance);
        asm.emit_to(label, instruction);
    } else {
        asm.emit_to(label, instruction);
        pad(&mut asm, distance - 4);
        asm.bind(label);
    }
    let offset = (-distance).max(0) as usize;
    if let Err(error) = asm.finish() {
        assert_eq!(error, Error::Distance { offset, distance });
        return false;
    }
    assert_eq!(code[offset..][..4], instruction(distance as i32).unwrap().bits().to_le_bytes());
    true
}

#[test]
fn distances() {
    let around = |limit: i64| [-limit - 2, -limit, limit - 2, limit];
    let branches = around(1 << 12).map(|by| reaches(by, |by| Op::Beq.branch(X0, X0, by)));
    let jumps = around(1 << 20).map(|by| reaches(by, |by| Op::Jal.jump(X0, by)));
    assert_eq!([branches, jumps], [[false, true, true, false]; 2]);
}

#[test]
fn operands() {
    let addi = |number, value| {
        let mut code = Vec::new();
        let mut asm = Assembler::new(&mut code);
        let operands = Register::new(number).zip(Imm12::new(value));
        asm.emit(operands.map(|(to, value)| Op::Addi.immediate(to, X0, value)));
        asm.finish()
    };
    assert_eq!([addi(31, 2047), addi(0, -2048)], [Ok(()); 2]);
    let refused = Err(Error::Operand { offset: 0 });
    assert_eq!([addi(32, 0), addi(0, 2048), addi(0, -2049)], [refused; 3]);
    let values = [-(1 << 31) - 1, -(1 << 31), (1 << 32) - 1, 1 << 32];
    let held = values.map(|value| LoadImmediate::new(Width::Rv32, value).is_some());
    assert_eq!(held, [false, true, true, false]);
}

#[test]
fn a_compressed_branch_has_the_shorter_range() {
    let jump = |bytes| {
        let mut code = Vec::new();
        let mut asm = Assembler::new(&mut code);
        let label = asm.label();
        asm.emit_to(label, |by| Some(Shortest(Width::Rv64, Op::Jal.jump(X0, by)?)));
        (1..bytes / 2).for_each(|_| asm.emit(Shortest(Width::Rv64, Op::Addi.alone())));
        asm.bind(label);
        asm.finish().map(|()| code.len())
    };
    assert_eq!(jump(2046), Ok(2046));
    assert_eq!(jump(2048), Err(Error::Distance { offset: 0, distance: 2048 }));
}
