//! The table of types.

use super::fields::Fields;
use super::stream::{FieldBuffer, Reader};
use crate::error::{Error, OrMalformed, Result};
use crate::model::types::{Float, FunctionType, Ty, TypeId, Types};

/// Our type for each of the file's numbers.
#[derive(Debug, Default)]
pub(super) struct TypeNumbers(Vec<TypeId>);

impl TypeNumbers {
    #[inline]
    pub(super) fn get(&self, number: u64) -> Result<TypeId> {
        let index = number.try_into().unwrap_or(usize::MAX);
        self.0.get(index).copied().or_malformed("no such type")
    }

    #[inline]
    pub(super) fn next(&self, fields: &mut Fields<'_>) -> Result<TypeId> {
        self.get(fields.next()?)
    }

    fn rest(&self, fields: &Fields<'_>) -> Result<Box<[TypeId]>> {
        fields.0.iter().map(|&number| self.get(number)).collect()
    }
}

pub(super) fn read(reader: Reader<'_>, types: &mut Types) -> Result<TypeNumbers> {
    const COUNT: u32 = 1;
    const STRUCT_NAME: u32 = 19;
    let mut numbers = TypeNumbers::default();
    reader.for_each_record(&mut FieldBuffer::default(), |code, mut fields, _| {
        let ty = match code {
            COUNT | STRUCT_NAME => return Ok(()),
            2 => Ty::Void,
            3 => Ty::Float(Float::Single),
            4 => Ty::Float(Float::Double),
            5 => Ty::LABEL,
            6 => Ty::OPAQUE,
            7 => Ty::Int(fields.number()?),
            10 => Ty::Float(Float::Half),
            11 => {
                let count = fields.next()?;
                Ty::Array(numbers.next(&mut fields)?, count)
            }
            12 => {
                let (count, lane) = (fields.number()?, numbers.next(&mut fields)?);
                if fields.next_or_zero() == 0 { Ty::Vector(lane, count) } else { Ty::SCALABLE }
            }
            13 => Ty::Float(Float::X87),
            14 => Ty::Float(Float::Quad),
            15 | 17 | 24 | 26 => Ty::FOREIGN,
            16 => Ty::Metadata,
            18 | 20 => {
                Ty::Struct { is_packed: fields.next()? != 0, fields: numbers.rest(&fields)? }
            }
            21 => Ty::Function(FunctionType {
                is_variadic: fields.next()? != 0,
                result: numbers.next(&mut fields)?,
                params: numbers.rest(&fields)?,
            }),
            22 => Ty::TOKEN,
            23 => Ty::Float(Float::Brain),
            25 => Ty::pointer(fields.next()?),
            _ => return Err(Error::unsupported(format_args!("type record {code}"))),
        };
        numbers.0.push(types.add(ty)?);
        Ok(())
    })?;
    Ok(numbers)
}
