//! Blocks of constants: the module's, and each body's.

use super::Bitcode;
use super::fields::{Fields, bytes_of, signed};
use super::stream::{FieldBuffer, Header};
use crate::error::{Error, OrMalformed, Result};
use crate::model::operations::{Binary, Cast, Op, Wrapping};
use crate::model::types::{Float, Ty, Types};
use crate::model::values::{Span, ValueId, ValueKind, Values};

const SET_TYPE: u32 = 1;
const NULL: u32 = 2;
const UNDEFINED: u32 = 3;
const INTEGER: u32 = 4;
const WIDE_INTEGER: u32 = 5;
const FLOAT: u32 = 6;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const C_STRING: u32 = 9;
const BINARY: u32 = 10;
const CAST: u32 = 11;
const BLOCK_ADDRESS: u32 = 21;
const DATA: u32 = 22;
const POISON: u32 = 26;
const DSO_LOCAL_EQUIVALENT: u32 = 27;
const NO_CFI: u32 = 29;
const ASSEMBLY: u32 = 30;
const GEP_IN_RANGE: u32 = 31;
const GEP: u32 = 32;

/// The value of this number. A body's own are numbered from `first_in_body`.
#[inline]
pub(super) fn value_id(number: u64, first_in_body: Option<usize>) -> ValueId {
    let number = number.try_into().unwrap_or(usize::MAX);
    match first_in_body {
        Some(first) if number >= first => ValueId::in_body(number - first),
        _ => ValueId::in_module(number),
    }
}

impl Bitcode<'_> {
    pub(super) fn read_constants(
        &self,
        header: Header,
        types: &Types,
        first_in_body: Option<usize>,
        values: &mut Values,
        fields: &mut FieldBuffer,
    ) -> Result<()> {
        // Until a record says otherwise.
        let mut ty = types.find(&Ty::Int(32)).unwrap_or_default();
        self.reader(header).for_each_record(fields, |code, mut fields, _| {
            let bytes = &mut values.bytes;
            let kind = match code {
                SET_TYPE => return self.types.next(&mut fields).map(|new| ty = new),
                NULL => ValueKind::Zero,
                UNDEFINED | POISON => values.undefined(),
                INTEGER => ValueKind::Bits(signed(fields.next()?)),
                WIDE_INTEGER => {
                    let words = fields.0.iter().flat_map(|&word| signed(word).to_le_bytes());
                    ValueKind::WideBits(Span::push(bytes, words))
                }
                FLOAT => {
                    let [first, second] = fields.padded().map(u128::from);
                    let mut wide = |bits: u128| Span::push(bytes, bits.to_le_bytes());
                    match types[types.lane(ty)] {
                        Ty::Float(Float::X87) => ValueKind::WideBits(wide(first << 16 | second)),
                        Ty::Float(Float::Quad) => ValueKind::WideBits(wide(second << 64 | first)),
                        _ => ValueKind::Bits(first as u64),
                    }
                }
                STRING | C_STRING => {
                    let end = (code == C_STRING).then_some(0);
                    ValueKind::Data(Span::push(bytes, bytes_of(fields.0).chain(end)))
                }
                DATA => {
                    let size = match types[types.member(ty, 0)?] {
                        Ty::Int(bits) => bits / 8,
                        Ty::Float(float) => float.bits() / 8,
                        _ => 0,
                    };
                    let element = |field: &u64| field.to_le_bytes().into_iter().take(size as usize);
                    ValueKind::Data(Span::push(bytes, fields.0.iter().flat_map(element)))
                }
                BLOCK_ADDRESS => {
                    let function = value_id(fields.take(2)?[1], first_in_body);
                    ValueKind::BlockAddress { function, block: fields.number()? }
                }
                ASSEMBLY => {
                    let is_intel = fields.take(2)?[1] & 4 != 0;
                    let mut string = || {
                        let length = fields.next()?;
                        Ok::<_, Error>(Span::push(bytes, bytes_of(fields.take(length)?)))
                    };
                    ValueKind::Assembly { is_intel, template: string()?, constraints: string()? }
                }
                _ => self.compound(code, fields, first_in_body, &mut values.operands)?,
            };
            values.push(ty, kind);
            Ok(())
        })
    }

    /// A constant that is made of others.
    fn compound(
        &self,
        code: u32,
        mut fields: Fields<'_>,
        first_in_body: Option<usize>,
        operands: &mut Vec<ValueId>,
    ) -> Result<ValueKind> {
        let mut list = |numbers: &[u64], step: usize| {
            let numbers = numbers.iter().skip(step - 1).step_by(step);
            Span::push(operands, numbers.map(|&number| value_id(number, first_in_body)))
        };
        Ok(match code {
            AGGREGATE => ValueKind::Aggregate(list(fields.0, 1)),
            BINARY => {
                let op = Binary::from_code(fields.next()?).or_malformed("no such operator")?;
                ValueKind::Expression(Op::Binary(op, Wrapping::default()), list(fields.take(2)?, 1))
            }
            CAST => {
                let cast = Cast::from_code(fields.next()?).or_malformed("no such cast")?;
                ValueKind::Expression(Op::Cast(cast), list(fields.take(2)?, 2))
            }
            DSO_LOCAL_EQUIVALENT | NO_CFI => {
                ValueKind::Expression(Op::Freeze, list(fields.take(2)?, 2))
            }
            GEP | GEP_IN_RANGE => {
                let (ty, _flags) = (self.types.next(&mut fields)?, fields.next()?);
                if code == GEP_IN_RANGE {
                    let bits = fields.next()?;
                    fields.skip_range(bits)?;
                }
                ValueKind::Expression(Op::Gep(ty), list(fields.0, 2))
            }
            _ => ValueKind::RARE_EXPRESSION,
        })
    }
}
