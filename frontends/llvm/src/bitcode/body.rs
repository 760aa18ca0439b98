//! The instructions of one function.
//!
//! An operand is a distance back from the next value. One that points ahead brings its type along.

use farrier_ir::IntCond;

use super::constants::value_id;
use super::fields::{Fields, alignment, signed};
use super::globals::convention_of;
use super::metadata::BodyMetadata;
use super::stream::{Entry, FieldBuffer};
use super::types::TypeNumbers;
use super::{ATTACHMENTS, Bitcode, CONSTANTS};
use crate::error::{Error, OrMalformed, Result, require};
use crate::model::Model;
use crate::model::attributes::ListId;
use crate::model::body::{Body, Instruction};
use crate::model::operations::{
    Binary, CallSite, CallingConvention, Cast, FloatPredicate, Memory, Op, Ordering, Tail, Update,
    Wrapping,
};
use crate::model::types::{FunctionType, Ty, TypeId};
use crate::model::values::{Span, ValueId, ValueKind, ValueRow};
use crate::unsupported;

const DECLARE_BLOCKS: u32 = 1;
const BINARY: u32 = 2;
const CAST: u32 = 3;
const EXTRACT_ELEMENT: u32 = 6;
const INSERT_ELEMENT: u32 = 7;
const SHUFFLE_VECTOR: u32 = 8;
const RETURN: u32 = 10;
const BRANCH: u32 = 11;
const SWITCH: u32 = 12;
const INVOKE: u32 = 13;
const UNREACHABLE: u32 = 15;
const PHI: u32 = 16;
const ALLOCA: u32 = 19;
const LOAD: u32 = 20;
const VA_ARG: u32 = 23;
const EXTRACT_VALUE: u32 = 26;
const INSERT_VALUE: u32 = 27;
const COMPARE: u32 = 28;
const SELECT: u32 = 29;
const INDIRECT_BRANCH: u32 = 31;
const LOCATION_AGAIN: u32 = 33;
const CALL: u32 = 34;
const LOCATION: u32 = 35;
const FENCE: u32 = 36;
const RESUME: u32 = 39;
const LOAD_ATOMIC: u32 = 41;
const GEP: u32 = 43;
const STORE: u32 = 44;
const STORE_ATOMIC: u32 = 45;
const CMPXCHG: u32 = 46;
const LANDING_PAD: u32 = 47;
const FIRST_FUNCLET: u32 = 48;
const LAST_FUNCLET: u32 = 52;
const OPERAND_BUNDLE: u32 = 55;
const NEGATE: u32 = 56;
const CALL_BRANCH: u32 = 57;
const FREEZE: u32 = 58;
const UPDATE: u32 = 59;
const BLOCK_ADDRESS_USERS: u32 = 60;
const FIRST_DEBUG_RECORD: u32 = 61;
const LAST_DEBUG_RECORD: u32 = 66;

impl Bitcode<'_> {
    pub(crate) fn read_body(
        &self,
        index: u32,
        ty: &FunctionType,
        model: &Model,
        body: &mut Body,
        fields: &mut FieldBuffer,
    ) -> Result<()> {
        body.clear();
        ty.params.iter().for_each(|&ty| _ = body.values.push(ty, ValueKind::Computed));
        let first = model.values.rows.len();
        let mut reader = self.reader(self.bodies[index as usize]);
        let mut decoder = Decoder { model, types: &self.types, body, first, has_bundles: false };
        let metadata =
            self.metadata_shifts.get(index as usize).map(|&shift| BodyMetadata { model, shift });
        let mut read = || loop {
            match reader.next(fields)? {
                Entry::End => return Ok(()),
                Entry::Block(header) if header.id == CONSTANTS => {
                    let values = &mut decoder.body.values;
                    self.read_constants(header, &model.types, Some(first), values, fields)?;
                }
                Entry::Block(header)
                    if let (ATTACHMENTS, Some(metadata)) = (header.id, metadata) =>
                {
                    self.reader(header).for_each_record(fields, |_, fields, _| {
                        metadata.read_attachment(fields.0, decoder.body);
                        Ok(())
                    })?;
                }
                Entry::Block(_) => {}
                Entry::Record(code @ (LOCATION | LOCATION_AGAIN)) => {
                    let Body { debug, instructions, .. } = &mut *decoder.body;
                    if let (LOCATION, Some(metadata)) = (code, metadata) {
                        debug.add_location(metadata.location(fields.fields()));
                    }
                    let last =
                        instructions.last_mut().or_malformed("a location has no instruction")?;
                    last.location = debug.locations.len() as u32;
                }
                Entry::Record(code @ FIRST_DEBUG_RECORD..=LAST_DEBUG_RECORD) => {
                    metadata
                        .map_or(Ok(()), |it| it.read_record(code, fields.fields(), decoder.body))?;
                }
                Entry::Record(OPERAND_BUNDLE) => decoder.has_bundles = true,
                Entry::Record(DECLARE_BLOCKS | BLOCK_ADDRESS_USERS) => {}
                Entry::Record(code) => decoder.add(code, fields.fields(), reader.entry_start)?,
            }
        };
        read().map_err(|error: Error| error.at(reader.position()))
    }
}

struct Decoder<'a> {
    model: &'a Model,
    types: &'a TypeNumbers,
    body: &'a mut Body,
    /// The number of the body's first value.
    first: usize,
    /// Bundles come before their call.
    has_bundles: bool,
}

impl Decoder<'_> {
    #[inline(always)]
    fn add(&mut self, code: u32, mut fields: Fields<'_>, origin: usize) -> Result<()> {
        let (operands, numbers) = (self.body.values.operands.len(), self.body.numbers.len());
        let (op, ty) = self.instruction(code, &mut fields)?;
        let result = self.body.values.rows.len() as u32;
        if ty != TypeId::VOID {
            self.body.values.push(ty, ValueKind::Computed);
        }
        let operands = Span::since(operands, &self.body.values.operands);
        let numbers = Span::since(numbers, &self.body.numbers);
        let (location, origin) = (0, origin as u32);
        self.body.push(Instruction { op, ty, result, operands, numbers, location, origin });
        Ok(())
    }

    #[inline]
    fn absolute(&mut self, number: u64) -> ValueId {
        let id = value_id(number, Some(self.first));
        self.body.values.operands.push(id);
        id
    }

    #[inline]
    fn relative(&mut self, distance: u64) -> ValueId {
        let next = (self.first + self.body.values.rows.len()) as u32;
        self.absolute(next.wrapping_sub(distance as u32).into())
    }

    /// Takes an operand whose type is implied.
    #[inline]
    fn operand(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        fields.next().map(|distance| _ = self.relative(distance))
    }

    /// Takes an operand, and gives its type.
    #[inline(always)]
    fn typed(&mut self, fields: &mut Fields<'_>) -> Result<TypeId> {
        let (distance, values) = (fields.next()?, &mut self.body.values);
        let row = values.rows.len().wrapping_sub(distance as u32 as usize);
        let Some(&ValueRow { ty, .. }) = values.rows.get(row) else {
            return self.typed_elsewhere(distance, fields);
        };
        values.operands.push(ValueId::in_body(row));
        Ok(ty)
    }

    /// The same for one that is the module's, or that lies ahead.
    #[inline(never)]
    fn typed_elsewhere(&mut self, distance: u64, fields: &mut Fields<'_>) -> Result<TypeId> {
        let id = self.relative(distance);
        let values = if id.is_in_body() { &self.body.values } else { &self.model.values };
        values.rows.get(id.row()).map_or_else(|| self.types.next(fields), |row| Ok(row.ty))
    }

    #[inline]
    fn numbers(&mut self, fields: &[u64]) {
        self.body.numbers.extend(fields.iter().map(|&it| it.try_into().unwrap_or(u32::MAX)));
    }

    /// The writer lists the type of every result.
    fn listed(&self, ty: &Ty) -> Result<TypeId> {
        self.model.types.find(ty).or_malformed("a result's type is not in the table")
    }

    /// `lane`, or a vector of them as long as `like` is.
    #[inline]
    fn shaped(&self, lane: TypeId, like: TypeId) -> Result<TypeId> {
        let count = self.model.types.lane_count(like);
        count.map_or(Ok(lane), |count| self.listed(&Ty::Vector(lane, count)))
    }

    #[inline(always)]
    fn instruction(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<(Op, TypeId)> {
        let types = &self.model.types;
        Ok(match code {
            LOAD | LOAD_ATOMIC => {
                self.typed(fields)?;
                let ty = self.types.next(fields)?;
                (Op::Load(memory(fields)?), ty)
            }
            STORE | STORE_ATOMIC => {
                self.typed(fields)?;
                self.typed(fields)?;
                (Op::Store(memory(fields)?), TypeId::VOID)
            }
            CALL => self.call(fields)?,
            INVOKE => {
                let (attributes, flags) = (ListId(fields.number()?), fields.next()?);
                let convention = convention_of(flags & 0x3ff)?;
                self.numbers(fields.take(2)?);
                let (site, ty) = self.call_site(attributes, convention, Tail::May, fields)?;
                (Op::Invoke(site), ty)
            }
            LANDING_PAD => {
                let (ty, is_cleanup) = (self.types.next(fields)?, fields.next()? != 0);
                for _ in 0..fields.next()? {
                    fields.next()?;
                    self.typed(fields)?;
                }
                (Op::LandingPad { is_cleanup }, ty)
            }
            GEP => {
                let (_flags, source) = (fields.next()?, self.types.next(fields)?);
                let mut ty = self.typed(fields)?;
                while !fields.is_empty() {
                    let index = self.typed(fields)?;
                    if ty == TypeId::POINTER {
                        ty = self.shaped(ty, index)?;
                    }
                }
                (Op::Gep(source), ty)
            }
            BINARY => {
                let ty = self.typed(fields)?;
                self.operand(fields)?;
                let op = Binary::from_code(fields.next()?).or_malformed("no such operator")?;
                let can_wrap = matches!(op, Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl);
                let flags = fields.next_or_zero();
                let wrapping = Wrapping {
                    no_unsigned: can_wrap && flags & 1 != 0,
                    no_signed: can_wrap && flags & 2 != 0,
                    is_exact: op == Binary::Sdiv && flags & 1 != 0,
                };
                (Op::Binary(op, wrapping), ty)
            }
            CAST => {
                self.typed(fields)?;
                let ty = self.types.next(fields)?;
                (Op::Cast(Cast::from_code(fields.next()?).or_malformed("no such cast")?), ty)
            }
            COMPARE => {
                let ty = self.typed(fields)?;
                self.operand(fields)?;
                (comparison(fields.next()?)?, self.shaped(TypeId::BOOL, ty)?)
            }
            SELECT => {
                let ty = self.typed(fields)?;
                self.operand(fields)?;
                self.typed(fields)?;
                let operands = &mut self.body.values.operands;
                operands.last_chunk_mut::<3>().into_iter().for_each(|it| it.rotate_right(1));
                (Op::Select, ty)
            }
            PHI => {
                let ty = self.types.next(fields)?;
                for &[distance, block] in fields.0.as_chunks().0 {
                    self.relative(signed(distance));
                    self.numbers(&[block]);
                }
                (Op::Phi, ty)
            }
            ALLOCA => {
                let (ty, _) = (self.types.next(fields)?, fields.next()?);
                self.absolute(fields.next()?);
                let [flags, space] = fields.padded();
                if flags & 0xa0 | space != 0 {
                    return Err(Error::unsupported("`inalloca`, `swifterror` or `addrspace`"));
                }
                let align = alignment(flags & 31 | flags >> 8 << 5)?;
                (Op::Alloca { ty, align }, TypeId::POINTER)
            }
            NEGATE => (Op::Negate, self.typed(fields)?),
            FREEZE => (Op::Freeze, self.typed(fields)?),
            EXTRACT_VALUE => {
                let (ty, start) = (self.typed(fields)?, self.body.numbers.len());
                self.numbers(fields.0);
                (Op::ExtractValue, types.nested_member(ty, &self.body.numbers[start..])?)
            }
            INSERT_VALUE => {
                let (ty, _) = (self.typed(fields)?, self.typed(fields)?);
                self.numbers(fields.0);
                (Op::InsertValue, ty)
            }
            EXTRACT_ELEMENT => {
                let (ty, _) = (self.typed(fields)?, self.typed(fields)?);
                (Op::ExtractElement, types.lane(ty))
            }
            INSERT_ELEMENT | SHUFFLE_VECTOR => {
                let (ty, (), last) =
                    (self.typed(fields)?, self.operand(fields)?, self.typed(fields)?);
                match code {
                    INSERT_ELEMENT => (Op::InsertElement, ty),
                    _ => (Op::ShuffleVector, self.shaped(types.lane(ty), last)?),
                }
            }
            VA_ARG => {
                fields.next()?;
                self.operand(fields)?;
                (Op::VaArg, self.types.next(fields)?)
            }
            FENCE | UPDATE | CMPXCHG => self.atomic(code, fields)?,
            _ => (self.terminator(code, fields)?, TypeId::VOID),
        })
    }

    fn atomic(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<(Op, TypeId)> {
        let ordering = |code| Ordering::from_code(code).or_malformed("no such ordering");
        let memory = |volatile, order, align| {
            let (align, ordering) = (alignment(align)?, Some(ordering(order)?));
            Ok::<_, Error>(Memory { align, is_volatile: volatile != 0, ordering })
        };
        if code == FENCE {
            let (ordering, is_single_thread) = (ordering(fields.next()?)?, fields.next()? == 0);
            return Ok((Op::Fence { ordering, is_single_thread }, TypeId::VOID));
        }
        let (_, ty) = (self.typed(fields)?, self.typed(fields)?);
        if code == UPDATE {
            let [update, volatile, order, _, align] = fields.padded();
            let update = Update::from_code(update).or_malformed("no such atomic operation")?;
            return Ok((Op::Update(update, memory(volatile, order, align)?), ty));
        }
        self.operand(fields)?;
        let [volatile, success, _, failure, _, align] = fields.padded();
        let pair = Ty::Struct { fields: [ty, TypeId::BOOL].into(), is_packed: false };
        let op = Op::Cmpxchg(memory(volatile, success, align)?, ordering(failure)?);
        Ok((op, self.listed(&pair)?))
    }

    #[inline]
    fn terminator(&mut self, code: u32, fields: &mut Fields<'_>) -> Result<Op> {
        Ok(match code {
            BRANCH if fields.0.len() == 1 => {
                self.numbers(fields.0);
                Op::Branch
            }
            BRANCH => {
                self.numbers(fields.take(2)?);
                self.operand(fields)?;
                Op::Branch
            }
            RETURN if fields.is_empty() => Op::Return,
            RETURN => self.typed(fields).map(|_| Op::Return)?,
            SWITCH => {
                fields.next()?;
                self.operand(fields)?;
                self.numbers(fields.take(1)?);
                for &[case, block] in fields.0.as_chunks().0 {
                    self.absolute(case);
                    self.numbers(&[block]);
                }
                Op::Switch
            }
            INDIRECT_BRANCH => {
                fields.next()?;
                self.operand(fields)?;
                self.numbers(fields.0);
                Op::IndirectBranch
            }
            UNREACHABLE => Op::Unreachable,
            RESUME => self.typed(fields).map(|_| Op::Resume)?,
            FIRST_FUNCLET..=LAST_FUNCLET => return Err(unsupported::funclet()),
            CALL_BRANCH => return Err(Error::unsupported("inline assembly (`callbr`)")),
            _ => return Err(Error::malformed(format_args!("no instruction has the code {code}"))),
        })
    }

    #[inline]
    fn call(&mut self, fields: &mut Fields<'_>) -> Result<(Op, TypeId)> {
        const MUST_TAIL: u64 = 1 << 14;
        const NO_TAIL: u64 = 1 << 16;
        const HAS_FAST_MATH: u64 = 1 << 17;
        let (attributes, flags) = (ListId(fields.number()?), fields.next()?);
        let convention = convention_of(flags >> 1 & 0x3ff)?;
        if flags & HAS_FAST_MATH != 0 {
            fields.next()?;
        }
        let tail = match flags & (MUST_TAIL | NO_TAIL) {
            0 => Tail::May,
            NO_TAIL => Tail::Never,
            _ => Tail::Must,
        };
        let (site, ty) = self.call_site(attributes, convention, tail, fields)?;
        Ok((Op::Call(site), ty))
    }

    /// Takes the function's type, the callee and the arguments. Gives the result's type too.
    #[inline]
    fn call_site(
        &mut self,
        attributes: ListId,
        convention: CallingConvention,
        tail: Tail,
        fields: &mut Fields<'_>,
    ) -> Result<(CallSite, TypeId)> {
        require(self.model.attributes.has_list(attributes), "no such list of attributes")?;
        let ty = self.types.next(fields)?;
        let function = self.model.types.function(ty)?;
        self.typed(fields)?;
        for &param in &function.params {
            match (param, fields.next()?) {
                (TypeId::METADATA, _) => self.body.values.operands.push(ValueId::NONE),
                (_, distance) => _ = self.relative(distance),
            }
        }
        while !fields.is_empty() {
            self.typed(fields)?;
        }
        let has_bundles = std::mem::take(&mut self.has_bundles);
        Ok((CallSite { ty, attributes, convention, tail, has_bundles }, function.result))
    }
}

#[inline(always)]
fn memory(fields: &mut Fields<'_>) -> Result<Memory> {
    let (align, is_volatile) = (alignment(fields.next()?)?, fields.next()? != 0);
    Ok(Memory { align, is_volatile, ordering: Ordering::from_code(fields.next_or_zero()) })
}

#[inline]
fn comparison(predicate: u64) -> Result<Op> {
    use IntCond::*;
    let on_integers = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
    let op = match predicate {
        32..42 => Some(Op::Icmp(on_integers[predicate as usize - 32])),
        _ => FloatPredicate::from_code(predicate).map(Op::Fcmp),
    };
    op.or_malformed("no such comparison")
}
