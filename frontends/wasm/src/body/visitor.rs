//! Decodes a body, and gives each operator first to the validator and then to the translator.

use wasmparser::{
    BinaryReader, BlockType, FrameKind, FrameStack, FuncValidator, FunctionBody, MemArg,
    MemArgTarget, Result, ValidatorResources, VisitOperator, VisitSimdOperator,
};

use super::Translator;
use crate::features::FEATURES;

/// The type of a block with no result.
const NO_RESULT: u8 = 0x40;

type Validator<'a> = FuncValidator<&'a ValidatorResources>;

struct Visitor<'v, 'a> {
    validator: &'v mut Validator<'a>,
    translator: &'v mut Translator<'a>,
    offset: u64,
}

pub(super) fn read_body<'a>(
    body: &FunctionBody<'_>,
    validator: &mut Validator<'a>,
    translator: &mut Translator<'a>,
) -> Result<()> {
    let (bytes, mut reader) = (body.as_bytes(), body.get_binary_reader());
    for _ in 0..reader.read_var_u32()? {
        let (offset, count, ty) = (reader.original_position(), reader.read()?, reader.read()?);
        validator.define_locals(offset, count, ty)?;
        translator.add_zeroed_locals(count, translator.module.layout.value_type(ty));
    }
    let (mut rest, end) = (&bytes[reader.current_position()..], body.range().end);
    let v = &mut Visitor { validator, translator, offset: 0 };
    while let Some((&opcode, mut tail)) = rest.split_first() {
        v.offset = end - rest.len() as u64;
        let t = &mut tail;
        // These are nineteen in twenty operators, and the reader's own dispatch would cost more than they
        // do. It gets the rest, and whatever is malformed.
        match opcode {
            0x02 if t.split_off_first() == Some(&NO_RESULT) => v.visit_block(BlockType::Empty)?,
            0x04 if t.split_off_first() == Some(&NO_RESULT) => v.visit_if(BlockType::Empty)?,
            0x0b if v.validator.control_stack_height() > 1 => v.visit_end()?,
            0x0c if let Some(depth) = unsigned(t) => v.visit_br(depth)?,
            0x0d if let Some(depth) = unsigned(t) => v.visit_br_if(depth)?,
            0x10 if let Some(function) = unsigned(t) => v.visit_call(function)?,
            0x1a => v.visit_drop()?,
            0x1b => v.visit_select()?,
            0x20 if let Some(local) = unsigned(t) => v.visit_local_get(local)?,
            0x21 if let Some(local) = unsigned(t) => v.visit_local_set(local)?,
            0x22 if let Some(local) = unsigned(t) => v.visit_local_tee(local)?,
            0x23 if let Some(global) = unsigned(t) => v.visit_global_get(global)?,
            0x24 if let Some(global) = unsigned(t) => v.visit_global_set(global)?,
            0x28 if let Some(memarg) = memarg(t, 2) => v.visit_i32_load(memarg)?,
            0x29 if let Some(memarg) = memarg(t, 3) => v.visit_i64_load(memarg)?,
            0x2d if let Some(memarg) = memarg(t, 0) => v.visit_i32_load8_u(memarg)?,
            0x2f if let Some(memarg) = memarg(t, 1) => v.visit_i32_load16_u(memarg)?,
            0x36 if let Some(memarg) = memarg(t, 2) => v.visit_i32_store(memarg)?,
            0x37 if let Some(memarg) = memarg(t, 3) => v.visit_i64_store(memarg)?,
            0x3a if let Some(memarg) = memarg(t, 0) => v.visit_i32_store8(memarg)?,
            0x41 if let Some(value) = signed(t) => v.visit_i32_const(value)?,
            0x42 if let Some(value) = signed(t) => v.visit_i64_const(value.into())?,
            0x45 => v.visit_i32_eqz()?,
            0x46 => v.visit_i32_eq()?,
            0x47 => v.visit_i32_ne()?,
            0x48 => v.visit_i32_lt_s()?,
            0x49 => v.visit_i32_lt_u()?,
            0x4a => v.visit_i32_gt_s()?,
            0x4b => v.visit_i32_gt_u()?,
            0x6a => v.visit_i32_add()?,
            0x6b => v.visit_i32_sub()?,
            0x6c => v.visit_i32_mul()?,
            0x71 => v.visit_i32_and()?,
            0x72 => v.visit_i32_or()?,
            0x73 => v.visit_i32_xor()?,
            0x74 => v.visit_i32_shl()?,
            0x76 => v.visit_i32_shr_u()?,
            _ => {
                let mut reader = reader_before(end, rest);
                reader.visit_operator(v)??;
                tail = &rest[reader.current_position()..];
                if v.validator.control_stack_height() == 0 {
                    return reader.finish_expression(v);
                }
            }
        }
        rest = tail;
    }
    reader_before(end, rest).finish_expression(v)
}

/// A reader of the bytes that end at the offset `end`.
#[inline(always)]
fn reader_before(end: u64, bytes: &[u8]) -> BinaryReader<'_> {
    BinaryReader::new_features(bytes, end - bytes.len() as u64, FEATURES)
}

/// Takes a LEB128 number of up to five bytes, and gives its bits and their count.
#[inline(always)]
fn leb128(bytes: &mut &[u8]) -> Option<(u64, u32)> {
    let mut number = 0;
    for count in [7, 14, 21, 28, 35] {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << (count - 7);
        if byte < 0x80 {
            return Some((number, count));
        }
    }
    None
}

#[inline(always)]
fn unsigned(bytes: &mut &[u8]) -> Option<u32> {
    leb128(bytes)?.0.try_into().ok()
}

#[inline(always)]
fn signed(bytes: &mut &[u8]) -> Option<i32> {
    let (number, count) = leb128(bytes)?;
    ((number as i64) << (64 - count) >> (64 - count)).try_into().ok()
}

/// Takes an alignment that has no flags, and an offset.
#[inline(always)]
fn memarg(bytes: &mut &[u8], max_align: u8) -> Option<MemArg> {
    let align = bytes.split_off_first().copied().filter(|&align| align <= max_align)?;
    let (offset, target) = (unsigned(bytes)?.into(), MemArgTarget::Memory(0));
    Some(MemArg { align, max_align, offset, target, ordering: None })
}

impl FrameStack for Visitor<'_, '_> {
    #[inline(always)]
    fn current_frame(&self) -> Option<FrameKind> {
        self.validator.get_control_frame(0).map(|frame| frame.kind)
    }
}

/// Translates a valid operator. Those of other proposals are never valid.
macro_rules! translate {
    ($t:expr, mvp visit_block $args:tt) => { $t.visit_block $args };
    ($t:expr, mvp visit_loop $args:tt) => { $t.visit_loop $args };
    ($t:expr, mvp visit_if $args:tt) => { $t.visit_if $args };
    ($t:expr, mvp visit_else $args:tt) => { $t.visit_else $args };
    ($t:expr, mvp visit_end $args:tt) => { $t.visit_end $args };
    ($t:expr, exceptions visit_try_table $args:tt) => { $t.visit_try_table $args };
    ($t:expr, legacy_exceptions visit_rethrow $args:tt) => {
        translate!($t, if_reachable visit_rethrow $args)
    };
    ($t:expr, legacy_exceptions $visit:ident $args:tt) => { $t.$visit $args };
    ($t:expr, mvp $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, sign_extension $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, saturating_float_to_int $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, bulk_memory $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, reference_types $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, simd $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, threads $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, tail_call $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, wide_arithmetic $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, relaxed_simd $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, exceptions $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, function_references $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, if_reachable $visit:ident $args:tt) => { if $t.is_reachable { $t.$visit $args } };
    ($t:expr, $proposal:ident $($call:tt)*) => { unreachable!(stringify!($proposal)) };
}

macro_rules! visit {
    ($visitor:ident $(
        @$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $notes:tt
    )*) => {$(
        #[inline(always)]
        #[allow(unreachable_code, reason = "for the proposals that the validator refuses")]
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> Result<()> {
            self.validator.$visitor(self.offset).$visit($($($arg.clone()),*)?)?;
            translate!(self.translator, $proposal $visit ($($($arg),*)?));
            Ok(())
        }
    )*};
}

macro_rules! visit_scalar {
    ($($operators:tt)*) => { visit!(visitor $($operators)*); };
}

macro_rules! visit_vector {
    ($($operators:tt)*) => { visit!(simd_visitor $($operators)*); };
}

impl<'a> VisitOperator<'a> for Visitor<'_, '_> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Result<()>>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(visit_scalar);
}

impl<'a> VisitSimdOperator<'a> for Visitor<'_, '_> {
    wasmparser::for_each_visit_simd_operator!(visit_vector);
}
