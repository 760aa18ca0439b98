//! `.eh_frame`: how an unwinder gets from a function to its caller's frame.
//!
//! Every function has an entry, and one thread writes them all. So the bytes go straight into the
//! section, where gimli's tables would first take a vector for each function.

use farrier_machine::{Code, Unwind};
use gimli::leb128::write::Leb128;
use gimli::{DwCfa, DwEhPe};
use object::elf as abi;

use super::elf::{Elf, Relocation, SectionId};
use crate::link::put;
use crate::{Compiled, CompiledFunction};

/// Registers are saved at multiples of this from the canonical frame address.
const DATA_ALIGNMENT: i32 = -4;
/// An operand below this fits into the instruction's own byte.
const SHORT: u32 = 64;

struct Frames {
    bytes: Vec<u8>,
    pointer_bytes: usize,
    stack_pointer: u16,
}

impl Frames {
    /// Starts with the entry that all functions share: the rules at their first instruction.
    fn new(compiled: &Compiled<'_>, addresses: DwEhPe) -> Self {
        let (platform, functions) = (compiled.target().platform(), compiled.functions());
        let room = functions.iter().map(|function| 32 + 4 * function.code.unwind.len()).sum();
        let pointer_bytes = compiled.target().pointer_bytes();
        let stack_pointer = platform.dwarf_stack_pointer;
        let mut frames = Self { bytes: Vec::with_capacity(room), pointer_bytes, stack_pointer };
        frames.entry(|frames| {
            // Its mark, its version, "an encoding of addresses follows", and the unit of code.
            frames.bytes.extend(b"\0\0\0\0\x01zR\0\x01");
            frames.signed(DATA_ALIGNMENT);
            let register = platform.dwarf_return_address;
            frames.bytes.extend([register as u8, 1, addresses.0]);
            let pushed = i32::from(platform.return_address_bytes);
            frames.frame(stack_pointer, pushed);
            if pushed != 0 {
                frames.saved(register, -pushed);
            }
        });
        frames
    }

    /// Puts a length before what `write` adds, and padding after it.
    fn entry(&mut self, write: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.bytes.extend([0; 4]);
        write(self);
        let end = self.bytes.len().next_multiple_of(self.pointer_bytes);
        self.bytes.resize(end, gimli::DW_CFA_nop.0);
        put(&mut self.bytes, start, 4, (end - start - 4) as u64);
    }

    /// Adds a function whose address and size take `width` bytes each.
    fn function(&mut self, code: &Code, address: u64, width: usize) {
        self.entry(|frames| {
            let to_common = frames.bytes.len() as u32;
            frames.bytes.extend(to_common.to_le_bytes());
            frames.bytes.extend(&address.to_le_bytes()[..width]);
            frames.bytes.extend(&(code.bytes.len() as u64).to_le_bytes()[..width]);
            frames.bytes.push(0);
            let mut position = 0;
            for &(offset, step) in &code.unwind {
                frames.advance(offset - std::mem::replace(&mut position, offset));
                match step {
                    Unwind::Frame { register, offset } => frames.frame(register, offset),
                    Unwind::Popped { offset } => frames.frame(frames.stack_pointer, offset),
                    Unwind::Saved { register, offset } => frames.saved(register, offset),
                    Unwind::Reloaded { register } => frames.reloaded(register),
                    Unwind::Remember => frames.op(gimli::DW_CFA_remember_state),
                    Unwind::Restore => frames.op(gimli::DW_CFA_restore_state),
                }
            }
        });
    }

    fn op(&mut self, op: DwCfa) {
        self.bytes.push(op.0);
    }

    #[inline]
    fn unsigned(&mut self, value: u32) {
        match value {
            ..0x80 => self.bytes.push(value as u8),
            _ => self.bytes.extend(Leb128::unsigned(value.into()).bytes()),
        }
    }

    fn signed(&mut self, value: i32) {
        self.bytes.extend(Leb128::signed(value.into()).bytes());
    }

    fn advance(&mut self, distance: u32) {
        let (op, width) = match distance {
            0 => return,
            1..SHORT => return self.bytes.push(gimli::DW_CFA_advance_loc.0 | distance as u8),
            SHORT..0x100 => (gimli::DW_CFA_advance_loc1, 1),
            0x100..0x1_0000 => (gimli::DW_CFA_advance_loc2, 2),
            _ => (gimli::DW_CFA_advance_loc4, 4),
        };
        self.op(op);
        self.bytes.extend(&distance.to_le_bytes()[..width]);
    }

    fn frame(&mut self, register: u16, offset: i32) {
        self.op(if offset < 0 { gimli::DW_CFA_def_cfa_sf } else { gimli::DW_CFA_def_cfa });
        self.unsigned(register.into());
        match u32::try_from(offset) {
            Ok(offset) => self.unsigned(offset),
            Err(_) => self.signed(offset / DATA_ALIGNMENT),
        }
    }

    fn reloaded(&mut self, register: u16) {
        if u32::from(register) < SHORT {
            return self.bytes.push(gimli::DW_CFA_restore.0 | register as u8);
        }
        self.op(gimli::DW_CFA_restore_extended);
        self.unsigned(register.into());
    }

    fn saved(&mut self, register: u16, offset: i32) {
        let factor = offset / DATA_ALIGNMENT;
        if u32::from(register) < SHORT && factor >= 0 {
            self.bytes.push(gimli::DW_CFA_offset.0 | register as u8);
            return self.unsigned(factor as u32);
        }
        self.op(gimli::DW_CFA_offset_extended_sf);
        self.unsigned(register.into());
        self.signed(factor);
    }
}

/// The section, with its end mark, for code whose text starts at `text`. It may stand anywhere.
pub(crate) fn frames_in_memory(compiled: &Compiled<'_>, text: u64) -> Vec<u8> {
    let mut frames = Frames::new(compiled, gimli::DW_EH_PE_absptr);
    for CompiledFunction { offset, code, .. } in compiled.functions() {
        frames.function(code, text + u64::from(*offset), frames.pointer_bytes);
    }
    frames.bytes.extend([0; 4]);
    frames.bytes
}

/// The section of an object, before it has a place there.
pub(super) struct Section {
    bytes: Vec<u8>,
    /// Where each function's address goes.
    addresses: Vec<u32>,
}

impl Section {
    pub(super) fn new(compiled: &Compiled<'_>) -> Self {
        let mut frames = Frames::new(compiled, gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4);
        let entry = |function: &CompiledFunction| {
            // The address follows the entry's length and its link to the shared one.
            let offset = frames.bytes.len() as u32 + 8;
            frames.function(&function.code, 0, 4);
            offset
        };
        let addresses = compiled.functions().iter().map(entry).collect();
        Self { bytes: frames.bytes, addresses }
    }

    pub(super) fn add(self, elf: &mut Elf, compiled: &Compiled<'_>, text: SectionId) {
        if compiled.functions().is_empty() {
            return;
        }
        let (kind, symbol) = (compiled.target().platform().elf_relative32, elf.start_of(text));
        let align = compiled.target().pointer_bytes();
        let section =
            elf.add_section(".eh_frame", (abi::SHT_PROGBITS, abi::SHF_ALLOC), align, self.bytes);
        for (offset, function) in self.addresses.into_iter().zip(compiled.functions()) {
            let addend = function.offset as i32;
            elf.relocate_data(section, Relocation { offset, kind, symbol, addend });
        }
    }
}
