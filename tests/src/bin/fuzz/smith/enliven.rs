//! Makes wasm-smith's code run.
//!
//! As it comes, most of it follows an exit that is always taken, most accesses are out of bounds,
//! and most loops and recursions use up the module's fuel, after which every call traps at once.
//! wasm-smith keeps the stack well typed after an exit, so one can be replaced by dropping its operands.

use fastrand::Rng;
use wasm_encoder::Instruction::{
    self, GlobalGet, GlobalSet, I32And, I32Const, I64And, I64Const, LocalGet, LocalSet, LocalTee,
    Select, V128And, V128Const,
};
use wasm_encoder::{Encode, SectionId};
use wasmparser::{BinaryReader, FrameKind, Operator, ValType};

use super::FUEL;
use super::code::{Code, Step, exchange};
use crate::Fallible;

/// Most addresses and offsets are cut to these bits, so that loads meet stores.
const NEAR: u32 = 63;

/// A local of each of these types is added to each function.
const SPARES: [ValType; 5] =
    [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];

/// `fuel` is the global that falls with each call and each turn of a loop.
pub(super) fn enliven(
    binary: &[u8],
    fuel: u32,
    looks_optimised: bool,
    random: &mut Rng,
) -> Fallible<Vec<u8>> {
    let (mut code, mut spares) = (Code::read(binary)?, Vec::new());
    // Each has one page, and may grow to two.
    let limits = code.memories.iter().flat_map(|&is_64| [1 | u8::from(is_64) << 2, 1, 2]);
    let memories = Vec::from_iter([code.memories.len() as u8].into_iter().chain(limits));
    code.replace_section(SectionId::Memory, &memories);
    for body in &mut code.bodies {
        let locals: Fallible<Vec<_>> = SPARES.iter().map(|&ty| body.add_local(ty)).collect();
        spares.push(locals?);
    }
    Ok(code.rewritten(|function, steps, bytes| {
        if !looks_optimised {
            // An unoptimised body starts by copying a global, and has no `local.tee` soon after.
            put([GlobalGet(fuel), LocalSet(spares[function][0])], bytes);
            put([const { Instruction::Nop }; 64], bytes);
        }
        for (at, step) in steps.iter().enumerate() {
            if is_out_of_fuel(steps, at, fuel) {
                put([I32Const(FUEL as i32), GlobalSet(fuel)], bytes);
            } else if hinders(function, steps, at, random) {
                exchange(step.arity.0, results(steps, at, &code.bodies[function].results), bytes);
                continue;
            } else if let Operator::BrIf { relative_depth } = step.operator
                && (goes_back(step, relative_depth) || random.bool())
            {
                // The condition is cleared, unless a bit of the fuel is set.
                put(
                    [I32Const(0), GlobalGet(fuel), I32Const(1 << random.u8(..3)), I32And, Select],
                    bytes,
                );
            } else if is_charged(&steps[at..], fuel) {
                put(mask(step.stack.last(), 15), bytes);
            } else if random.u8(..40) != 0
                && access_nearby(step, &spares[function], bytes).is_some()
            {
                continue;
            }
            write_determinate(step, &spares[function], bytes);
            make_nans_canonical(&step.operator, &spares[function], bytes);
        }
    }))
}

fn put<const N: usize>(instructions: [Instruction; N], bytes: &mut Vec<u8>) {
    instructions.iter().for_each(|instruction| instruction.encode(bytes));
}

fn spare(spares: &[u32], ty: Option<ValType>) -> u32 {
    spares[SPARES.iter().position(|&other| Some(other) == ty).unwrap_or(0)]
}

/// Keeps these bits of an index of this type.
fn mask(ty: Option<&Option<ValType>>, bits: u32) -> [Instruction<'static>; 2] {
    match ty {
        Some(Some(ValType::I64)) => [I64Const(bits.into()), I64And],
        _ => [I32Const(bits as i32), I32And],
    }
}

/// If this is a load or a store, writes it with a small address and a small offset.
fn access_nearby(step: &Step, spares: &[u32], bytes: &mut Vec<u8>) -> Option<()> {
    let offset_at = match step.bytes {
        [0x28..=0x3e, ..] => 2,
        [0xfd, 0..=11 | 84..=93, ..] => 3,
        _ => return None,
    };
    // A bit of the alignment says that a memory's number follows it.
    let offset_at = offset_at + usize::from(step.bytes[offset_at - 1] >> 6);
    let (start, mut reader) =
        (&step.bytes[..offset_at], BinaryReader::new(&step.bytes[offset_at..], 0));
    // Only dead code has an operand of no known type.
    let index = step.stack.iter().nth_back(step.arity.0 - 1).filter(|ty| ty.is_some())?;
    let (offset, [bits, and]) = (reader.read_var_u64().ok()?, mask(Some(index), NEAR));
    if step.arity.0 == 1 {
        put([bits, and], bytes);
    } else {
        let value = spare(spares, Some((*step.stack.last()?)?));
        put([LocalSet(value), bits, and, LocalGet(value)], bytes);
    }
    bytes.extend(start);
    (offset as u32 & NEAR).encode(bytes);
    bytes.extend(&step.bytes[offset_at + reader.current_position()..]);
    Some(())
}

fn is_out_of_fuel(steps: &[Step], at: usize, fuel: u32) -> bool {
    let is_fuel = |step: &Step| step.operator == Operator::GlobalGet { global_index: fuel };
    steps[at].operator == Operator::Unreachable && at >= 3 && is_fuel(&steps[at - 3])
}

/// Whether this is the size of a bulk operation, which is about to be compared with the fuel.
fn is_charged(steps: &[Step], fuel: u32) -> bool {
    use Operator::{GlobalGet, I32GeU, I32WrapI64, LocalTee};
    let Some(steps) = steps.first_chunk::<7>() else { return false };
    match steps.each_ref().map(|step| &step.operator) {
        [LocalTee { .. }, _, &GlobalGet { global_index }, I32GeU, ..]
        | [LocalTee { .. }, I32WrapI64, _, _, _, &GlobalGet { global_index }, I32GeU] => {
            global_index == fuel
        }
        _ => false,
    }
}

/// The types that wasm-smith takes an instruction to leave. A tail call leaves the function's.
fn results<'a>(
    steps: &'a [Step],
    at: usize,
    returned: &'a [Option<ValType>],
) -> &'a [Option<ValType>] {
    match steps[at].operator {
        Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => returned,
        _ => &steps[at + 1].stack[steps[at + 1].stack.len() - steps[at].arity.1..],
    }
}

fn goes_back(step: &Step, depth: u32) -> bool {
    step.frames[step.frames.len() - 1 - depth as usize].0 == FrameKind::Loop
}

/// Whether an instruction should go. Some of every kind stay.
fn hinders(function: usize, steps: &[Step], at: usize, random: &mut Rng) -> bool {
    let step = &steps[at];
    let is_last = steps
        .get(at + 1)
        .is_none_or(|next| matches!(next.operator, Operator::End | Operator::Else));
    let is_conditional =
        || step.frames.iter().any(|frame| matches!(frame.0, FrameKind::If | FrameKind::Else));
    let one_in = match step.operator {
        Operator::Call { function_index } if function_index as usize <= function => 50,
        Operator::ReturnCall { function_index } if function_index as usize <= function => 50,
        Operator::Br { relative_depth } if goes_back(step, relative_depth) => 50,
        Operator::BrTable { ref targets }
            if targets
                .targets()
                .flatten()
                .chain([targets.default()])
                .any(|depth| goes_back(step, depth)) =>
        {
            30
        }
        Operator::CallIndirect { .. } | Operator::ReturnCallIndirect { .. } => 4,
        Operator::Br { .. } | Operator::BrTable { .. } | Operator::Return if is_last => 1,
        Operator::Br { .. } | Operator::BrTable { .. } if is_conditional() => 2,
        Operator::Br { .. } | Operator::BrTable { .. } | Operator::Return => 8,
        Operator::Unreachable if !is_last => 16,
        _ => 1,
    };
    random.u8(..one_in) != 0
}

/// Writes an instruction, for operands on which the choices that relaxed SIMD leaves do not differ.
fn write_determinate(step: &Step, spares: &[u32], bytes: &mut Vec<u8>) {
    let (seven_bits, vector) =
        (V128Const(i128::from_le_bytes([0x7f; 16])), spare(spares, Some(ValType::V128)));
    match step.operator {
        Operator::I16x8RelaxedDotI8x16I7x16S => put([seven_bits, V128And], bytes),
        Operator::I32x4RelaxedDotI8x16I7x16AddS => {
            put([LocalSet(vector), seven_bits, V128And, LocalGet(vector)], bytes);
        }
        // wasmi fuses, so the second factor becomes one that leaves nothing to round.
        Operator::F32x4RelaxedMadd | Operator::F32x4RelaxedNmadd => {
            let ones = V128Const(0x3f80_0000_bf80_0000_3f80_0000_bf80_0000);
            put([LocalSet(vector), Instruction::Drop, ones, LocalGet(vector)], bytes);
        }
        Operator::F64x2RelaxedMadd | Operator::F64x2RelaxedNmadd => {
            let ones = V128Const(0x3ff0 << 112 | 0xbff0 << 48);
            put([LocalSet(vector), Instruction::Drop, ones, LocalGet(vector)], bytes);
        }
        _ => {}
    }
    bytes.extend(step.bytes);
}

/// wasm-smith does this for all other operations that are free to choose a NaN.
fn make_nans_canonical(operator: &Operator, spares: &[u32], bytes: &mut Vec<u8>) {
    use Instruction::{F32Const, F32Eq, F32x4Eq, F64Const, F64Eq, F64x2Eq, V128Bitselect};
    let (ty, nan, equals, select) = match operator {
        Operator::F32DemoteF64 => (ValType::F32, F32Const(f32::NAN.into()), F32Eq, Select),
        Operator::F64PromoteF32 => (ValType::F64, F64Const(f64::NAN.into()), F64Eq, Select),
        Operator::F32x4DemoteF64x2Zero
        | Operator::F32x4RelaxedMadd
        | Operator::F32x4RelaxedNmadd
        | Operator::F32x4RelaxedMin
        | Operator::F32x4RelaxedMax => (ValType::V128, V128Const(-1), F32x4Eq, V128Bitselect),
        Operator::F64x2PromoteLowF32x4
        | Operator::F64x2RelaxedMadd
        | Operator::F64x2RelaxedNmadd
        | Operator::F64x2RelaxedMin
        | Operator::F64x2RelaxedMax => (ValType::V128, V128Const(-1), F64x2Eq, V128Bitselect),
        _ => return,
    };
    let local = spare(spares, Some(ty));
    put([LocalTee(local), nan, LocalGet(local), LocalGet(local), equals, select], bytes);
}
