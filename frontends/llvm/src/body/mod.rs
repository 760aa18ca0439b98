//! Translates one function.
//!
//! An operation checks the [representations](crate::repr) of its operands, as far as it must to find their
//! parts. Whether the result is well typed is left to the verifier.

mod assembly;
mod atomics;
mod bits;
mod calls;
mod casts;
mod constants;
mod debug;
mod encodings;
mod exceptions;
mod float;
mod flow;
mod integer;
mod intrinsics;
mod lanes;
mod lanewise;
mod lifetimes;
mod limbs;
mod memory;
mod neon;
mod passing;
mod plain;
mod routines;
mod vector;
mod x86;

use farrier_ir::{
    Attribute, Block, Builder, BuilderBuffers, Function, InstBuilder, Slot, Type, Value,
};

use debug::DebugTables;
use flow::Flow;
use plain::Plain;

use crate::abi::Abi;
use crate::error::{Error, OrMalformed, Result, require};
use crate::limits::MAX_EXPANSION;
use crate::model::body::{Body, Instruction};
use crate::model::operations::{Binary, Op};
use crate::model::types::TypeId;
use crate::model::values::{Span, ValueId, ValueKind, ValueRow, Values};
use crate::module::Context;
use crate::repr::{Operand, Parts, Repr, Scalar};

const BAD_OPERANDS: &str = "an instruction has operands of the wrong types";

/// The parts of one of the body's values.
#[derive(Clone, Copy, Debug)]
enum Held {
    NotYet,
    One(Value),
    Run(Span),
}

/// The memory that translation works in.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    held: Vec<Held>,
    parts: Vec<Value>,
    flow: Flow,
    locals: Vec<lifetimes::Local>,
    debug: DebugTables,
}

struct Translator<'a> {
    b: Builder<'a>,
    context: &'a Context,
    body: &'a Body,
    tables: &'a mut Tables,
    /// The function's position among the globals.
    global: usize,
    abi: &'a Abi,
    pointer: Type,
    /// Memory for what one instruction must pass through it.
    scratch: Option<Slot>,
    /// How many more constants may be visited, and how many values the function may have.
    budget: usize,
    depth: u32,
    has_freeze: bool,
    /// The value that the last `llvm.expect` gave, and whether it is expected to be 0.
    expectation: Option<(Value, bool)>,
}

pub(crate) fn translate(
    context: &Context,
    global: usize,
    body: &Body,
    function: &mut Function,
    buffers: &mut BuilderBuffers,
    tables: &mut Tables,
) -> Result<()> {
    const FREE_VALUES: usize = 1 << 20;
    let (_, abi) = context.mappings[global].function().or_malformed("a body is of no function")?;
    function.reset(&abi.signature);
    tables.held.clear();
    tables.held.resize(body.values.rows.len(), Held::NotYet);
    tables.parts.clear();
    let mut translator = Translator {
        b: Builder::new(function, &context.declarations, buffers),
        context,
        body,
        tables,
        global,
        abi,
        pointer: context.arch.pointer(),
        scratch: None,
        budget: FREE_VALUES + MAX_EXPANSION * body.instructions.len(),
        depth: 0,
        has_freeze: false,
        expectation: None,
    };
    translator.describe();
    translator.receive_arguments()?;
    translator.blocks()?;
    let has_freeze = translator.has_freeze;
    translator.b.finish();
    // With no promise to rely on, every value is frozen already.
    if has_freeze {
        function.add_need(Attribute::Wraps);
    }
    function.set_optimised(context.model.is_optimised);
    Ok(())
}

impl<'a> Translator<'a> {
    #[inline]
    fn repr(&self, ty: TypeId) -> Result<Repr> {
        self.context.layouts.repr(ty)
    }

    #[inline]
    fn pointer_repr(&self) -> Repr {
        Repr::int(self.pointer.bits())
    }

    /// The table that a value is in.
    #[inline]
    fn values(&self, id: ValueId) -> &'a Values {
        if id.is_in_body() { &self.body.values } else { &self.context.model.values }
    }

    #[inline]
    fn row(&self, id: ValueId) -> Result<&'a ValueRow> {
        self.values(id).rows.get(id.row()).or_malformed("no such value")
    }

    #[inline(always)]
    fn operand(&mut self, id: ValueId) -> Result<Operand> {
        let row = self.row(id)?;
        let repr = self.repr(row.ty)?;
        match row.kind {
            ValueKind::Computed => Ok(match *self.held(id)? {
                [part] => Operand::single(repr, part),
                ref parts => Operand { repr, parts: Parts::from_slice(parts) },
            }),
            _ => self.constant(id, row, repr),
        }
    }

    #[inline]
    fn held(&self, id: ValueId) -> Result<&[Value]> {
        match self.tables.held.get(id.row()) {
            Some(Held::One(part)) => Ok(std::slice::from_ref(part)),
            Some(Held::Run(span)) => Ok(&self.tables.parts[span.range()]),
            _ => Err(Error::malformed("a value is used where it is not defined")),
        }
    }

    #[inline]
    fn condition(&mut self, id: ValueId) -> Result<Value> {
        let row = self.row(id)?;
        require(row.ty == TypeId::BOOL, BAD_OPERANDS)?;
        match row.kind {
            ValueKind::Computed => Ok(self.held(id)?[0]),
            _ => self.first_part(id),
        }
    }

    #[inline(always)]
    fn address(&mut self, id: ValueId) -> Result<Value> {
        self.plain_part(id, Plain { id: TypeId::POINTER, ty: self.pointer })
    }

    #[inline]
    fn hold(&mut self, row: usize, parts: &[Value]) {
        self.tables.held[row] = match *parts {
            [part] => Held::One(part),
            _ => Held::Run(Span::push(&mut self.tables.parts, parts.iter().copied())),
        };
    }

    /// The types of the parts of a value.
    fn part_types(&self, ty: TypeId) -> Result<smallvec::SmallVec<[Type; 8]>> {
        let of_leaf = |repr: Repr| std::iter::repeat_n(repr.parts().0, repr.parts().1 as usize);
        Ok(match self.repr(ty)? {
            Repr::Aggregate(_) => {
                self.leaves(ty)?.into_iter().flat_map(|it| of_leaf(it.0)).collect()
            }
            leaf => of_leaf(leaf).collect(),
        })
    }

    fn leaves(&self, ty: TypeId) -> Result<Vec<(Repr, u64)>> {
        self.context.layouts.leaves(&self.context.model.types, ty)
    }

    /// An address within 64 bytes that last until the next instruction.
    fn scratch(&mut self, offset: i64) -> Value {
        let slot = *self.scratch.get_or_insert_with(|| self.b.function().add_slot(64, 16));
        let start = self.b.slot_addr(slot);
        self.offset_by(start, offset)
    }

    /// A new block, ranked with the current one.
    fn add_inner_block(&mut self) -> Block {
        let (current, block) = (self.b.block(), self.b.add_block());
        let function = self.b.function();
        function.set_rank(block, function.rank(current));
        block
    }

    /// Translates anything but a phi, a terminator, or what has a short cut.
    #[inline(never)]
    fn instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let (operands, repr) = (self.body.operands(instruction), self.repr(instruction.ty)?);
        let result = match (instruction.op, operands) {
            (Op::Load(memory), &[address]) => {
                self.load_instruction(address, instruction.ty, memory)?
            }
            (Op::Store(memory), &[address, value]) => {
                return self.store_instruction(address, value, memory);
            }
            (Op::Call(site), [callee, args @ ..]) => self.call(site, *callee, args, repr, None)?,
            (Op::LandingPad { .. }, _) => self.landing_pad(instruction.ty)?,
            (Op::ExtractValue | Op::InsertValue, _) => self.member_operation(instruction)?,
            (Op::Update(update, memory), &[address, value]) => {
                self.update(update, address, value, memory)?
            }
            (Op::Cmpxchg(memory, failure), &[address, expected, new]) => {
                let parts = self.exchange_instruction(address, [expected, new], memory, failure)?;
                Operand { repr, parts }
            }
            (Op::Fence { ordering, is_single_thread }, _) => self.fence(ordering, is_single_thread),
            (Op::VaArg, &[list]) => self.va_arg(list, repr)?,
            (op, _) => self.expression(op, repr, operands)?,
        };
        self.hold_result(instruction, repr, &result)
    }

    #[inline(always)]
    fn hold_result(
        &mut self,
        instruction: &Instruction,
        repr: Repr,
        result: &Operand,
    ) -> Result<()> {
        let count = self.context.layouts[instruction.ty].part_count as usize;
        require(result.repr == repr && result.parts.len() == count, BAD_OPERANDS)?;
        if repr != Repr::Void {
            self.hold(instruction.result as usize, &result.parts);
        }
        self.check_size()
    }

    #[inline]
    fn check_size(&mut self) -> Result<()> {
        if self.b.function().value_count() > self.budget { Err(too_large()) } else { Ok(()) }
    }

    /// What may also be a constant expression.
    #[inline]
    fn expression(&mut self, op: Op, repr: Repr, operands: &[ValueId]) -> Result<Operand> {
        match (op, operands) {
            (Op::Gep(source), [base, indices @ ..]) => {
                self.element_address(source, *base, indices, repr)
            }
            (Op::Freeze, &[x]) => {
                self.has_freeze = true;
                self.operand(x)
            }
            (Op::Cast(cast), &[x]) => {
                let x = self.operand(x)?;
                self.cast(cast, &x, repr)
            }
            (Op::Negate, &[x]) => {
                let x = self.operand(x)?;
                self.negate(&x)
            }
            (Op::Binary(..) | Op::Icmp(_) | Op::Fcmp(_), &[x, y]) => {
                let (x, y) = (self.operand(x)?, self.operand(y)?);
                require(x.repr == y.repr, BAD_OPERANDS)?;
                self.on_pair(op, &x, &y)
            }
            (Op::Select, &[condition, yes, no]) => {
                let (condition, yes, no) =
                    (self.operand(condition)?, self.operand(yes)?, self.operand(no)?);
                require(yes.repr == no.repr, BAD_OPERANDS)?;
                match condition.repr {
                    Repr::BOOL if yes.repr == Repr::BOOL => {
                        Ok(self.choose_bit(&condition, &yes, &no))
                    }
                    Repr::BOOL => Ok(self.choose(condition.part(), &yes, &no)),
                    _ => self.choose_lanes(&condition, &yes, &no),
                }
            }
            (Op::ExtractElement, &[vector, index]) => {
                let (vector, index) = (self.operand(vector)?, self.operand(index)?);
                self.extract_element(&vector, &index)
            }
            (Op::InsertElement, &[vector, lane, index]) => {
                let (vector, lane, index) =
                    (self.operand(vector)?, self.operand(lane)?, self.operand(index)?);
                self.insert_element(&vector, &lane, &index)
            }
            (Op::ShuffleVector, &[x, y, mask]) => {
                let (x, y, mask) = (self.operand(x)?, self.operand(y)?, self.constant_lanes(mask)?);
                self.shuffle(&x, &y, &mask)
            }
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    /// A binary operator or a comparison, on two operands of one representation.
    #[inline]
    fn on_pair(&mut self, op: Op, x: &Operand, y: &Operand) -> Result<Operand> {
        match (op, x.repr) {
            (Op::Binary(op, wrapping), Repr::Scalar(Scalar::Int(_))) => {
                if self.must_check_divisor(op) {
                    self.signal_if_zero(y)?;
                }
                Ok(self.arithmetic(op, wrapping, x, y))
            }
            (Op::Icmp(cond), Repr::Scalar(Scalar::Int(_))) => {
                Ok(Operand::boolean(self.compare(cond, x, y)))
            }
            (Op::Binary(op, _), Repr::Scalar(Scalar::Float(float))) => {
                self.float_arithmetic(op, float, x, y)
            }
            (Op::Fcmp(predicate), Repr::Scalar(Scalar::Float(float))) => {
                self.float_compare(predicate, float, x, y).map(Operand::boolean)
            }
            (_, Repr::Vector(..)) => self.on_vectors(op, x, y),
            _ => Err(Error::malformed(BAD_OPERANDS)),
        }
    }

    #[inline]
    fn must_check_divisor(&self, op: Binary) -> bool {
        self.context.divides_in_software
            && matches!(op, Binary::Udiv | Binary::Sdiv | Binary::Urem | Binary::Srem)
    }

    fn member_operation(&mut self, instruction: &Instruction) -> Result<Operand> {
        let (layouts, operands) = (&self.context.layouts, self.body.operands(instruction));
        let (mut whole, mut ty, mut first) =
            (self.operand(operands[0])?, self.row(operands[0])?.ty, 0);
        for &index in self.body.numbers(instruction) {
            let member = layouts.member(&self.context.model.types, ty, index.into())?;
            (ty, first) = (member.ty, first + member.first_part as usize);
        }
        let (repr, parts) = (self.repr(ty)?, first..first + layouts[ty].part_count as usize);
        let Some(&member) = operands.get(1) else {
            return Ok(Operand { repr, parts: Parts::from_slice(&whole.parts[parts]) });
        };
        let member = self.operand(member)?;
        require(member.repr == repr, BAD_OPERANDS)?;
        whole.parts[parts].copy_from_slice(&member.parts);
        Ok(whole)
    }
}

#[cold]
fn too_large() -> Error {
    Error::unsupported("a function that is so much larger than its input")
}
