//! Guesses whether a body's producer has optimised it.
//!
//! An optimiser keeps values on the operand stack, and so soon writes a `local.tee`: at the latest
//! for the pointer to a frame in memory. Without one, each temporary is set and got on its own.

use wasmparser::Operator::{LocalSet, LocalTee};
use wasmparser::{BinaryReader, FunctionBody, OperatorsReader};

/// How many operators are looked at, within how many bytes, and how many `local.set`s among them tell.
const OPERATORS: usize = 64;
const BYTES: usize = 255;
const SETS: u8 = 10;

const LOCAL_SET: u8 = 0x21;
const GLOBAL_GET: u8 = 0x23;

pub(crate) fn is_optimised(body: &FunctionBody<'_>) -> bool {
    let Ok(mut reader) = body.get_binary_reader_for_operators() else { return true };
    let offset = reader.original_position();
    let bytes = reader.read_bytes(reader.bytes_remaining().min(BYTES)).unwrap_or_default();
    let has_frame = bytes.first() == Some(&GLOBAL_GET);
    let telling = if has_frame { 1 } else { SETS };
    // Mostly the bytes that could be one are too few, and nothing need be decoded.
    if bytes.iter().map(|&byte| u8::from(byte == LOCAL_SET)).sum::<u8>() < telling {
        return true;
    }
    let (reader, mut sets) = (OperatorsReader::new(BinaryReader::new(bytes, offset)), 0);
    for operator in reader.into_iter().map_while(Result::ok).take(OPERATORS) {
        match operator {
            LocalTee { .. } => return true,
            LocalSet { .. } => sets += 1,
            _ => {}
        }
    }
    sets < telling
}
