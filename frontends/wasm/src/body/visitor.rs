//! Decodes a body, and gives each operator first to the validator and then to the translator.

use wasmparser::{
    BinaryReader, BlockType, FrameKind, FrameStack, FuncValidator, FunctionBody, MemArg,
    MemArgTarget, Result, ValidatorResources, VisitOperator, VisitSimdOperator,
};

use super::Translator;

// These are four fifths of all operators, and the reader's own dispatch would cost more than they do.
const LOCAL_GET: u8 = 0x20;
const LOCAL_SET: u8 = 0x21;
const LOCAL_TEE: u8 = 0x22;
const I32_CONST: u8 = 0x41;
const I32_ADD: u8 = 0x6a;
const I32_LOAD: u8 = 0x28;
const I32_STORE: u8 = 0x36;
const BLOCK: u8 = 0x02;
const END: u8 = 0x0b;
const BR_IF: u8 = 0x0d;
const CALL: u8 = 0x10;

/// The immediates that those nearly always have.
const NO_RESULT: u8 = 0x40;
const WORD_ALIGNED: u8 = 2;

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
    let mut visitor = Visitor { validator, translator, offset: 0 };
    loop {
        visitor.offset = reader.original_position();
        let rest = &bytes[reader.current_position()..];
        match *rest {
            [LOCAL_GET, ..] => visitor.visit_local_get(number_after(1, &mut reader)?)?,
            [LOCAL_SET, ..] => visitor.visit_local_set(number_after(1, &mut reader)?)?,
            [LOCAL_TEE, ..] => visitor.visit_local_tee(number_after(1, &mut reader)?)?,
            [I32_CONST, ..] => {
                reader.read_u8()?;
                visitor.visit_i32_const(reader.read_var_i32()?)?;
            }
            [I32_ADD, ..] => reader.read_u8().and_then(|_| visitor.visit_i32_add())?,
            [I32_LOAD, WORD_ALIGNED, ..] => visitor.visit_i32_load(word_access(&mut reader)?)?,
            [I32_STORE, WORD_ALIGNED, ..] => visitor.visit_i32_store(word_access(&mut reader)?)?,
            [BLOCK, NO_RESULT, ..] => {
                reader.read_bytes(2)?;
                visitor.visit_block(BlockType::Empty)?;
            }
            [END, ..] if visitor.validator.control_stack_height() > 1 => {
                reader.read_u8()?;
                visitor.visit_end()?;
            }
            [BR_IF, ..] => visitor.visit_br_if(number_after(1, &mut reader)?)?,
            [CALL, ..] => visitor.visit_call(number_after(1, &mut reader)?)?,
            [] => break,
            _ => {
                reader.visit_operator(&mut visitor)??;
                if visitor.validator.control_stack_height() == 0 {
                    break;
                }
            }
        }
    }
    reader.finish_expression(&visitor)
}

#[inline(always)]
fn number_after(skipped: usize, reader: &mut BinaryReader<'_>) -> Result<u32> {
    for _ in 0..skipped {
        reader.read_u8()?;
    }
    reader.read_var_u32()
}

#[inline(always)]
fn word_access(reader: &mut BinaryReader<'_>) -> Result<MemArg> {
    let (offset, target) = (number_after(2, reader)?.into(), MemArgTarget::Memory(0));
    Ok(MemArg { align: WORD_ALIGNED, max_align: WORD_ALIGNED, offset, target, ordering: None })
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
    ($t:expr, mvp $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, sign_extension $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, saturating_float_to_int $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, bulk_memory $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, reference_types $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, simd $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, threads $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, tail_call $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
    ($t:expr, wide_arithmetic $($call:tt)*) => { translate!($t, if_reachable $($call)*) };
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
