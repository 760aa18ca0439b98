//! A function: flat tables of values, blocks and edges.
//!
//! Block 0 is the entry. Its parameters are the function's, and no edge leads to it. A block that
//! the entry cannot reach is no part of the function: nothing checks, prints or compiles it.

mod aliases;
mod constants;
mod debug;
mod edges;
mod exceptions;
mod layout;
mod locations;
mod run;
mod unverified;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use constants::RecentConstants;
pub use debug::FunctionDebug;
pub use edges::Case;
use edges::EdgeData;
pub use exceptions::Clause;
use layout::{BlockData, Link};
pub use locations::SourceLocation;
use run::Run;

use crate::attribute::Attribute;
use crate::declarations::Declaration;
use crate::entity::{Block, Edge, Entity, Slot, Symbol, Table, Value};
use crate::inst::Inst;
use crate::opcode::Opcode;
use crate::signature::Signature;
use crate::types::Type;

/// The size and alignment of a stack slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SlotInfo {
    /// The size in bytes.
    pub bytes: u32,
    /// The alignment: a power of two.
    pub align: u32,
}

/// The body of a function, in SSA form. Indexing it by a [`Value`] gives that value's [`Inst`].
#[derive(Debug, Default)]
pub struct Function {
    signature: Signature,
    insts: Table<Value, Inst>,
    links: Table<Value, Link>,
    blocks: Table<Block, BlockData>,
    edges: Table<Edge, EdgeData>,
    /// Lists of operands, block parameters and edge arguments.
    lists: Vec<Value>,
    cases: Vec<Case>,
    clauses: Vec<Clause>,
    personality: Option<Symbol>,
    slots: Table<Slot, SlotInfo>,
    /// Only as long as the last value that has a location.
    locations: Table<Value, SourceLocation>,
    debug: Option<Box<FunctionDebug>>,
    constants: FxHashMap<(Type, u64, u64), Value>,
    recent_constants: RecentConstants,
    has_aliases: bool,
    is_optimised: bool,
    /// The positions of the [`noalias`](Self::noalias_params) parameters.
    noalias: u64,
    /// The bits of the attributes that it [needs](Self::needs).
    needs: u32,
    /// A mistake in building it that left no other trace.
    builder_error: Option<&'static str>,
    /// A builder has read variables whose values only its `finish` finds.
    pub(crate) awaits_finish: bool,
}

/// `clone_from` keeps the memory, which a derived one would not.
impl Clone for Function {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        macro_rules! copy {
            ($($field:ident),*) => {
                let Self { constants: _, $($field),* } = self;
                $($field.clone_from(&source.$field);)*
            };
        }
        copy! {
            signature, insts, links, blocks, edges, lists, cases, clauses, personality, slots, locations,
            debug, recent_constants, has_aliases, is_optimised, noalias, needs, builder_error, awaits_finish
        }
        // A map's own clone has the capacity of its source, which may be left from a larger function.
        self.forget_constants();
        self.constants.extend(&source.constants);
    }
}

impl Function {
    /// The entry block.
    pub const ENTRY: Block = Block(0);

    /// A function with an empty entry block.
    pub fn new(signature: &Signature) -> Self {
        let mut function = Self::default();
        function.reset(signature);
        function
    }

    /// Starts again as [`Self::new`] does, and keeps the memory.
    pub fn reset(&mut self, signature: &Signature) {
        self.signature.convention = signature.convention;
        self.signature.variadic_from = signature.variadic_from;
        self.signature.params.clone_from(&signature.params);
        self.signature.results.clone_from(&signature.results);
        self.insts.clear();
        self.links.clear();
        self.blocks.clear();
        self.edges.clear();
        self.lists.clear();
        self.cases.clear();
        self.clauses.clear();
        self.personality = None;
        self.slots.clear();
        self.locations.clear();
        self.debug = None;
        self.forget_constants();
        self.has_aliases = false;
        self.is_optimised = false;
        self.noalias = 0;
        self.needs = 0;
        self.builder_error = None;
        self.awaits_finish = false;
        let entry = self.add_block();
        for param in &signature.params {
            self.add_param(entry, param.ty);
        }
    }

    /// How it is called.
    #[inline]
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Whether its front end expects that another optimiser has been over it. This is only a hint,
    /// by which a pipeline may leave out passes that would find nothing.
    #[inline]
    pub fn is_optimised(&self) -> bool {
        self.is_optimised
    }

    /// Sets [`Self::is_optimised`].
    #[inline]
    pub fn set_optimised(&mut self, is_optimised: bool) {
        self.is_optimised = is_optimised;
    }

    /// The parameters that are as C's `restrict` pointers: while the function runs, memory that
    /// changes and is accessed through one of them is accessed only through that one.
    pub fn noalias_params(&self) -> impl Iterator<Item = Value> {
        let params = self.params(Self::ENTRY).iter().zip(0..u64::BITS);
        params.filter(|(_, position)| self.noalias >> position & 1 != 0).map(|(&param, _)| param)
    }

    /// Adds a parameter to [`Self::noalias_params`]. One past the first 64 is not kept.
    pub fn set_noalias(&mut self, position: u32) {
        self.noalias |= 1u64.unbounded_shl(position);
    }

    /// Whether it must be compiled as if its symbol had this attribute. A function pass or a back
    /// end sees only the body, and asks so for [`Attribute::FramePointer`] and [`Attribute::CONTAGIOUS`].
    #[inline]
    pub fn needs(&self, attribute: Attribute) -> bool {
        self.needs & attribute.bit() != 0
    }

    /// Makes it [need](Self::needs) what its symbol's declaration asks of passes and back ends.
    #[inline]
    pub fn add_needs_of(&mut self, declaration: Declaration) {
        let asked = Attribute::CONTAGIOUS.into_iter().chain([Attribute::FramePointer]);
        asked.filter(|&it| declaration.has(it)).for_each(|it| self.add_need(it));
    }

    /// Makes [`Self::needs`] hold for an attribute.
    pub fn add_need(&mut self, attribute: Attribute) {
        self.needs |= attribute.bit();
    }

    /// Makes the verifier refuse it. The first cause stands.
    #[cold]
    pub(crate) fn note_builder_error(&mut self, cause: &'static str) {
        self.builder_error.get_or_insert(cause);
    }

    pub(crate) fn builder_error(&self) -> Option<&'static str> {
        let unfinished = "its variables have no values yet: call `Builder::finish`";
        self.builder_error.or(self.awaits_finish.then_some(unfinished))
    }

    /// The length of a table indexed by [`Value`].
    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// The instruction of every value, by number.
    #[inline]
    pub fn table(&self) -> &[Inst] {
        self.insts.entries()
    }

    /// Every value by number, with its instruction and its block, which is [`Block::NONE`] for one
    /// that stands in none.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Value, &Inst, Block)> {
        let entries = self.table().iter().zip(self.links.entries()).enumerate();
        entries.map(|(at, (inst, place))| (Value::new(at), inst, place.block))
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// Adds an instruction that stands in no block yet.
    #[inline]
    pub fn add(&mut self, inst: Inst) -> Value {
        self.links.push(Link::NOWHERE);
        self.insts.push(inst)
    }

    /// Adds a call or a return that stands in no block yet, with its operands and results.
    pub fn add_with_list(
        &mut self,
        inst: Inst,
        operands: impl IntoIterator<Item = Value>,
        results: impl IntoIterator<Item = Type>,
    ) -> Value {
        let mut results = results.into_iter();
        let ty = results.next().unwrap_or(Type::Void);
        let list = Run::push(&mut self.lists, operands);
        let first = self.add(Inst { ty, ..inst.with_spare(list.pack()) });
        let mut extras = 0;
        for ty in results {
            self.add(Inst::new(Opcode::Projection, ty, &[]).with(first.0.into()));
            extras += 1;
        }
        self.insts[first].immediate = u64::from(inst.immediate as u32) | extras << 32;
        first
    }

    /// An instruction's operands, without the arguments of its edges.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        if inst.op.has_list() {
            &self.lists[Run::unpack(inst.spare()).range()]
        } else {
            inst.args()
        }
    }

    /// An instruction's operands, without the arguments of its edges.
    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        if inst.op.has_list() {
            &mut self.lists[Run::unpack(inst.spare()).range()]
        } else {
            inst.args_mut()
        }
    }

    /// Calls `visit` with each operand and edge argument of an instruction.
    #[inline]
    pub fn for_each_use(&self, value: Value, mut visit: impl FnMut(Value)) {
        self.args(value).iter().for_each(|&arg| visit(arg));
        for edge in self.edges(value) {
            self.edge_args(edge).iter().for_each(|&arg| visit(arg));
        }
    }

    /// An instruction's results: itself unless it is void, and a call's further ones.
    #[inline]
    pub fn results(&self, value: Value) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        let inst = &self.insts[value];
        let extras = if inst.op.has_list() { (inst.immediate >> 32) as u32 } else { 0 };
        (value.0..value.0 + u32::from(inst.ty != Type::Void) + extras).map(Value)
    }

    /// The instruction that gives `value`: itself, unless it is a call's further result.
    #[inline]
    pub(crate) fn definer(&self, value: Value) -> Value {
        let inst = &self.insts[value];
        if inst.op == Opcode::Projection { Value(inst.immediate as u32) } else { value }
    }

    /// Adds a stack slot.
    pub fn add_slot(&mut self, bytes: u32, align: u32) -> Slot {
        self.slots.push(SlotInfo { bytes, align })
    }

    /// Changes the size of a stack slot.
    pub fn resize_slot(&mut self, slot: Slot, bytes: u32) {
        self.slots[slot].bytes = bytes;
    }

    /// The stack slots. One whose address is never taken gets no room.
    #[inline]
    pub fn slots(&self) -> &Table<Slot, SlotInfo> {
        &self.slots
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}
