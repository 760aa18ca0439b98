//! Translates one function.
//!
//! An operation checks the [representations](crate::repr) of its operands, as far as it must to find their
//! parts. Whether the result is well typed is left to the verifier.

mod addresses;
mod assembly;
mod atomics;
mod bits;
mod bulk;
mod calls;
mod casts;
mod constants;
mod debug;
mod encodings;
mod exceptions;
mod float;
mod flow;
mod instructions;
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
use crate::model::body::Body;
use crate::model::types::TypeId;
use crate::model::values::{Span, ValueId, ValueKind, ValueRow, Values};
use crate::module::Context;
use crate::repr::{Operand, Parts, Repr};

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

    #[inline]
    fn check_size(&mut self) -> Result<()> {
        if self.b.function().value_count() > self.budget { Err(too_large()) } else { Ok(()) }
    }
}

#[cold]
fn too_large() -> Error {
    Error::unsupported("a function that is so much larger than its input")
}
