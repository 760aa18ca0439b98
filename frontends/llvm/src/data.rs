//! Constants as the contents of data objects.

use farrier_ir::limits::MAX_DATA_BYTES;
use farrier_ir::{Data, DataAddress, Symbol};
use rustc_hash::FxHashMap;

use crate::abi::Rules;
use crate::error::{Error, OrMalformed, Result, require};
use crate::limits::{MAX_EXPANSION, MAX_NESTING};
use crate::model::globals::GlobalKind;
use crate::model::operations::{Binary, Cast, Op};
use crate::model::types::{Ty, TypeId, too_deep};
use crate::model::values::{MISMATCH, ValueId, ValueKind, ValueRow};
use crate::repr::Repr;
use crate::symbols::Mapping;
use crate::target::System;

/// What a linker can work out: an address, less another, plus a number. Addresses are of globals.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sum {
    pub(crate) plus: Option<usize>,
    minus: Option<usize>,
    pub(crate) number: i64,
}

/// The numbers that stand for the addresses of blocks. `indirectbr` is a switch on them, so those
/// in data count up from 1 in each function.
#[derive(Debug, Default)]
pub(crate) struct Labels {
    numbers: FxHashMap<(u32, u32), u32>,
    counts: FxHashMap<u32, u32>,
}

impl Labels {
    fn add(&mut self, function: u32, block: u32) -> u32 {
        *self.numbers.entry((function, block)).or_insert_with(|| {
            let count = self.counts.entry(function).or_default();
            *count += 1;
            *count
        })
    }

    pub(crate) fn number(&self, function: u32, block: u32) -> u32 {
        let after_the_rest =
            || block.saturating_add(self.counts.get(&function).map_or(1, |it| it + 1));
        self.numbers.get(&(function, block)).copied().unwrap_or_else(after_the_rest)
    }
}

pub(crate) struct Evaluator<'a> {
    rules: Rules<'a>,
    pub(crate) labels: Labels,
    /// How many more constants may be visited, and bytes written.
    budget: usize,
    depth: u32,
}

const NO_RELOCATION: &str = "an initialiser that no relocation can express";

impl<'a> Evaluator<'a> {
    pub(crate) fn new(rules: Rules<'a>, input_bytes: usize) -> Self {
        let budget = input_bytes.saturating_mul(MAX_EXPANSION).saturating_add(1 << 28);
        Self { rules, labels: Labels::default(), budget, depth: 0 }
    }

    fn spend(&mut self, amount: usize) -> Result<()> {
        let too_much = || Error::unsupported("data that is so much larger than its module");
        self.budget = self.budget.checked_sub(amount).ok_or_else(too_much)?;
        Ok(())
    }

    pub(crate) fn row(&self, id: ValueId) -> Result<ValueRow> {
        let row = self.rules.model.values.rows.get(id.row()).filter(|_| !id.is_in_body());
        row.copied().or_malformed("no such constant")
    }

    fn nested<T>(&mut self, visit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        // A visit takes about as long as this many bytes do.
        self.spend(64)?;
        if self.depth > MAX_NESTING {
            return Err(too_deep());
        }
        self.depth += 1;
        let result = visit(self);
        self.depth -= 1;
        result
    }

    /// The members of a struct or an array. Zeros have none.
    pub(crate) fn members(&self, id: ValueId) -> Result<&'a [ValueId]> {
        Ok(match self.row(id)?.kind {
            ValueKind::Aggregate(members) => &self.rules.model.values.operands[members.range()],
            _ => &[],
        })
    }

    /// The global and the offset that an alias stands for, through any other aliases.
    pub(crate) fn target(&mut self, id: ValueId) -> Result<(usize, i64)> {
        let sum = self.sum(id)?;
        let global =
            sum.plus.filter(|_| sum.minus.is_none()).or_malformed("expected an address")?;
        let GlobalKind::Alias(next) = self.rules.model.globals[global].kind else {
            return Ok((global, sum.number));
        };
        let (global, offset) = self.nested(|it| it.target(next))?;
        Ok((global, offset.wrapping_add(sum.number)))
    }

    pub(crate) fn sum(&mut self, id: ValueId) -> Result<Sum> {
        let (ValueRow { ty, kind }, values) = (self.row(id)?, &self.rules.model.values);
        let bits = match self.rules.layouts.repr(ty)? {
            repr @ Repr::Scalar(_) if repr.bits() <= 64 => repr.bits(),
            _ => return Err(Error::unsupported(NO_RELOCATION)),
        };
        let number = |number| Sum { number, ..Sum::default() };
        let mut sum = match kind {
            ValueKind::Global(global) => Sum { plus: Some(global as usize), ..Sum::default() },
            ValueKind::Zero => number(0),
            ValueKind::Bits(bits) => number(bits as i64),
            ValueKind::BlockAddress { function, block } => {
                let ValueKind::Global(function) = self.row(function)?.kind else {
                    return Err(Error::malformed("a block is of no function"));
                };
                number(self.labels.add(function, block).into())
            }
            ValueKind::Expression(op, operands) => {
                self.nested(|it| it.expression(op, &values.operands[operands.range()]))?
            }
            ValueKind::Unsupported(what) => return Err(Error::unsupported(what)),
            _ => return Err(Error::malformed(MISMATCH)),
        };
        if sum.plus == sum.minus {
            (sum.plus, sum.minus) = (None, None);
        }
        sum.number = sum.number << (64 - bits) >> (64 - bits);
        Ok(sum)
    }

    fn expression(&mut self, op: Op, operands: &[ValueId]) -> Result<Sum> {
        let refuse = || Error::unsupported(NO_RELOCATION);
        let (&first, rest) = operands.split_first().or_malformed("an expression has no operand")?;
        let mut x = self.sum(first)?;
        match (op, rest) {
            (Op::Freeze | Op::Cast(Cast::Bitcast | Cast::Trunc), []) => {}
            (Op::Cast(Cast::PtrToInt | Cast::PtrToAddr | Cast::IntToPtr), []) => {
                let bits = self.rules.layouts.repr(self.row(first)?.ty)?.bits();
                let is_cut = bits < self.rules.arch.pointer().bits();
                match x.plus.or(x.minus) {
                    None => x.number &= (u64::MAX >> (64 - bits)) as i64,
                    Some(_) if is_cut => return Err(refuse()),
                    Some(_) => {}
                }
            }
            (Op::Gep(source), _) => x.number = x.number.wrapping_add(self.offset(source, rest)?),
            (Op::Binary(op, _), &[second]) => {
                let y = self.sum(second)?;
                let (plus, minus) =
                    if op == Binary::Sub { (y.minus, y.plus) } else { (y.plus, y.minus) };
                let are_numbers = [x.plus, x.minus, plus, minus] == [None; 4];
                x.number = match op {
                    _ if x.plus.and(plus).or(x.minus.and(minus)).is_some() => return Err(refuse()),
                    Binary::Add => x.number.wrapping_add(y.number),
                    Binary::Sub => x.number.wrapping_sub(y.number),
                    Binary::Mul if are_numbers => x.number.wrapping_mul(y.number),
                    Binary::Xor if are_numbers => x.number ^ y.number,
                    _ => return Err(refuse()),
                };
                (x.plus, x.minus) = (x.plus.or(plus), x.minus.or(minus));
            }
            _ => return Err(refuse()),
        }
        Ok(x)
    }

    fn offset(&mut self, source: TypeId, indices: &[ValueId]) -> Result<i64> {
        let (mut walk, mut offset) = (self.rules.layouts.walk(source), 0i64);
        for &index in indices {
            let Sum { plus: None, minus: None, number } = self.sum(index)? else {
                return Err(Error::unsupported(NO_RELOCATION));
            };
            let step = walk.step(&self.rules.model.types, Some(number))?;
            offset = offset.wrapping_add(step.offset(number));
        }
        Ok(offset)
    }

    /// The contents of the variable at this position.
    pub(crate) fn data(
        &mut self,
        global: usize,
        contents: ValueId,
        mappings: &[Mapping],
    ) -> Result<Data> {
        let variable = &self.rules.model.globals[global];
        let layout = *self.rules.layouts.sized(variable.ty)?;
        if layout.bytes > MAX_DATA_BYTES {
            return Err(Error::unsupported("a variable of 2 GiB or more"));
        }
        let align = if variable.align == 0 { layout.align } else { variable.align };
        let mut writer = Writer { data: Data::new([], align), owner: global, mappings };
        self.write(&mut writer, contents, variable.ty, 0)?;
        // The two forms may spell the same zeros in different ways.
        let (mut data, pointer) = (writer.data, self.rules.arch.pointer());
        let last_address = data.addresses.last().map_or(0, |it| it.offset + it.bytes(pointer));
        let last_byte = data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |at| at + 1);
        data.bytes.truncate(last_byte.max(last_address as usize));
        data.zeros = (layout.bytes - data.bytes.len() as u64) as u32;
        Ok(data)
    }

    fn put(&mut self, data: &mut Data, offset: u64, bytes: &[u8]) -> Result<()> {
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        self.spend(end.saturating_sub(data.bytes.len()))?;
        data.bytes.resize(end.max(data.bytes.len()), 0);
        data.bytes[start..end].copy_from_slice(bytes);
        Ok(())
    }

    fn write(
        &mut self,
        writer: &mut Writer<'_>,
        id: ValueId,
        ty: TypeId,
        offset: u64,
    ) -> Result<()> {
        let Rules { model, layouts, .. } = self.rules;
        let (row, types) = (self.row(id)?, &model.types);
        require(row.ty == ty, MISMATCH)?;
        let lane_bits = |lane| match types[lane] {
            Ty::Int(bits) => bits,
            _ => layouts.repr(lane).map_or(0, Repr::bits),
        };
        let data = &mut writer.data;
        match (row.kind, &types[ty]) {
            (ValueKind::Zero, _) => Ok(()),
            (_, &Ty::Vector(lane, _)) if lane_bits(lane) % 8 != 0 => {
                Err(Error::unsupported("a vector of odd lanes in an initialiser"))
            }
            (ValueKind::Data(bytes), &(Ty::Array(lane, _) | Ty::Vector(lane, _))) => {
                let bytes = &model.values.bytes[bytes.range()];
                let size = types.member_count(ty).saturating_mul((lane_bits(lane) / 8).into());
                require(size == bytes.len() as u64 && size <= layouts[ty].bytes, MISMATCH)?;
                self.put(data, offset, bytes)
            }
            (ValueKind::Aggregate(members), Ty::Array(..) | Ty::Vector(..) | Ty::Struct { .. }) => {
                let members = &model.values.operands[members.range()];
                require(members.len() as u64 == types.member_count(ty), MISMATCH)?;
                for (index, &id) in (0..).zip(members) {
                    let (ty, start) = match types[ty] {
                        Ty::Vector(lane, _) => (lane, index * u64::from(lane_bits(lane) / 8)),
                        _ => layouts.member(types, ty, index).map(|it| (it.ty, it.offset))?,
                    };
                    self.nested(|it| it.write(writer, id, ty, offset + start))?;
                }
                Ok(())
            }
            (ValueKind::Bits(_) | ValueKind::WideBits(_), _) => {
                let bits = lane_bits(types.lane(ty));
                require(bits != 0, MISMATCH)?;
                self.spend(bits as usize / 8)?;
                let bytes = model.values.number(row.kind, bits);
                let mut lanes = 0..types.lane_count(ty).unwrap_or(1).into();
                lanes.try_for_each(|lane: u64| {
                    self.put(data, offset + lane * bytes.len() as u64, &bytes)
                })
            }
            _ => self.write_sum(writer, id, lane_bits(ty), offset),
        }
    }

    fn write_sum(
        &mut self,
        writer: &mut Writer<'_>,
        id: ValueId,
        bits: u32,
        offset: u64,
    ) -> Result<()> {
        let (sum, pointer) = (self.sum(id)?, self.rules.arch.pointer());
        let length = bits.div_ceil(8) as usize;
        let Some(target) = sum.plus.or(sum.minus) else {
            let number = sum.number as u64 & u64::MAX >> (64 - bits);
            return self.put(&mut writer.data, offset, &number.to_le_bytes()[..length]);
        };
        let refuse = || Error::unsupported(NO_RELOCATION);
        let symbol: Symbol = writer.mappings[target].symbol()?;
        let addend =
            |more: u64| i32::try_from(sum.number.wrapping_add(more as i64)).map_err(|_| refuse());
        writer.data.addresses.push(match (sum.plus, sum.minus) {
            (_, None) if bits == pointer.bits() => {
                let is_tagged = sum.number == i64::MIN && self.rules.system == System::Apple;
                let mut address =
                    DataAddress::new(offset as u32, symbol, if is_tagged { 0 } else { addend(0)? });
                address.is_tagged = is_tagged;
                address
            }
            (Some(_), Some(base)) if bits == 32 && base == writer.owner => {
                DataAddress::relative(offset as u32, symbol, addend(offset)?)
            }
            _ => return Err(refuse()),
        });
        self.put(&mut writer.data, offset, &[0; 8][..length])
    }
}

struct Writer<'a> {
    data: Data,
    owner: usize,
    mappings: &'a [Mapping],
}
