//! `UNWIND_INFO`, by which Windows undoes an x86-64 prologue. It finds epilogues by reading the code.

use farrier_machine::Unwind;

use super::{Reference, Table, UnwindTables, lsda};
use crate::error::{Error, Result};
use crate::link::{Compiled, CompiledFunction};

const VERSION: u8 = 1;
/// The personality is asked both in the search for a handler and as frames are left.
const HAS_HANDLERS: u8 = 3 << 3;

// The operations, without `UWOP_`.
const PUSH_NONVOL: u8 = 0;
const ALLOC_LARGE: u8 = 1;
const ALLOC_SMALL: u8 = 2;
const SET_FPREG: u8 = 3;
const SAVE_XMM128: u8 = 8;
const SAVE_XMM128_FAR: u8 = 9;

/// DWARF's number for `xmm0`.
const FIRST_VECTOR: u16 = 17;

/// The records of all functions, and the index to them. Both hold offsets in the image.
pub(crate) fn tables(compiled: &Compiled<'_>) -> Result<UnwindTables> {
    let mut tables = UnwindTables::default();
    for function in compiled.functions() {
        let Some(record) = unwind_info(compiled, function)? else { continue };
        let (start, code) = (tables.handlers.size(), function.offset);
        tables.handlers.append(record);
        let end = code + function.code.inst_bytes;
        for field in [Reference::Code(code), Reference::Code(end), Reference::Handlers(start)] {
            tables.index.push_reference(field);
        }
    }
    Ok(tables)
}

/// One function's record. One that leaves the stack alone needs none.
pub(crate) fn unwind_info(
    compiled: &Compiled<'_>,
    function: &CompiledFunction,
) -> Result<Option<Table>> {
    let code = &function.code;
    let Some(prologue) =
        Prologue::of(&code.unwind, compiled.target().platform().dwarf_stack_pointer)
    else {
        let name = compiled.name(function.reloc_target);
        return Err(Error::Limit(format!("the prologue of {name:?} takes over 255 bytes")));
    };
    if prologue.codes.is_empty() {
        return Ok(None);
    }
    let flags = if code.exceptions.is_some() { HAS_HANDLERS } else { 0 };
    let codes = Vec::from_iter(prologue.codes.into_iter().rev().flatten());
    let mut table = Table::default();
    table.bytes.extend([
        VERSION | flags,
        prologue.bytes,
        (codes.len() / 2) as u8,
        prologue.frame_pointer,
    ]);
    table.bytes.extend(codes);
    table.pad_to_word();
    if let Some(exceptions) = &code.exceptions {
        table.push_reference(Reference::Personality(exceptions.personality));
        lsda::add(&mut table, exceptions, code.inst_bytes, false);
    }
    Ok(Some(table))
}

#[derive(Default)]
struct Prologue {
    bytes: u8,
    /// The register's number, or 0.
    frame_pointer: u8,
    /// One for each instruction that matters, first to last.
    codes: Vec<Vec<u8>>,
}

impl Prologue {
    /// None if it is too long.
    fn of(steps: &[(u32, Unwind)], stack_pointer: u16) -> Option<Self> {
        let (mut prologue, mut depth) = (Self::default(), 0);
        for &(end, step) in steps.iter().skip_while(|it| !matches!(it.1, Unwind::Prologue { .. })) {
            prologue.bytes = end.try_into().ok()?;
            let (operation, operand, more): (_, _, &[u8]) = match step {
                Unwind::Prologue { offset } => {
                    depth = offset;
                    continue;
                }
                Unwind::Frame { register, offset } if register == stack_pointer => {
                    match (offset - std::mem::replace(&mut depth, offset)) as u32 {
                        bytes @ ..=128 => (ALLOC_SMALL, bytes as u8 / 8 - 1, &[]),
                        bytes if let Ok(words) = u16::try_from(bytes / 8) => {
                            (ALLOC_LARGE, 0, &words.to_le_bytes())
                        }
                        bytes => (ALLOC_LARGE, 1, &bytes.to_le_bytes()),
                    }
                }
                Unwind::Frame { register, .. } => {
                    prologue.frame_pointer = general(register);
                    (SET_FPREG, 0, &[])
                }
                Unwind::Saved { register: register @ FIRST_VECTOR.., offset } => {
                    let (vector, height) =
                        ((register - FIRST_VECTOR) as u8, (depth + offset) as u32);
                    match u16::try_from(height / 16) {
                        Ok(scaled) => (SAVE_XMM128, vector, &scaled.to_le_bytes()),
                        Err(_) => (SAVE_XMM128_FAR, vector, &height.to_le_bytes()),
                    }
                }
                Unwind::Saved { register, .. } => {
                    // The word that has just been taken was a push.
                    prologue.codes.pop();
                    (PUSH_NONVOL, general(register), &[])
                }
                _ => break,
            };
            prologue.codes.push([&[prologue.bytes, operand << 4 | operation], more].concat());
        }
        Some(prologue)
    }
}

/// The number that instructions have for a register of this DWARF number.
fn general(register: u16) -> u8 {
    [0, 2, 1, 3, 6, 7, 5, 4].get(usize::from(register)).copied().unwrap_or(register as u8)
}
