//! What a caller needs to know of a function, to choose it and to copy it.

use farrier_ir::{Block, Declarations, Entity, Function, Opcode};
use fixedbitset::FixedBitSet;

use super::cost::{copying, is_rare, weight};
use crate::analysis::Analyses;
use crate::copy::{copy_structs, has_op, has_tail_call, padded_bytes, struct_params_escape};
use crate::walk::operand_count;

/// Up to this size, with its padding, the copy of a struct hardly counts against a caller's slots.
pub(super) const SMALL_STRUCT_BYTES: u64 = 128;

/// What counts as one more instruction in a callee's size.
const OPERANDS_PER_INST: usize = 8;

/// A function whose own inlining is done, and which some call may be worth.
pub(super) struct Finished<'a> {
    pub(super) body: &'a Function,
    /// What is inlined, if that must first copy structs.
    pub(super) with_copies: Option<Function>,
    pub(super) order: Vec<Block>,
    pub(super) size: u32,
    /// Its inline cost where nothing is known of the arguments.
    pub(super) cost: u32,
    pub(super) slot_bytes: u64,
    pub(super) has_dynamic_stack: bool,
    pub(super) has_calls: bool,
}

impl<'a> Finished<'a> {
    /// None for a function that no call would take, as one whose size is over `limit`.
    pub(super) fn new(
        body: &'a Function,
        limit: usize,
        declarations: &Declarations,
        analyses: &mut Analyses,
    ) -> Option<Self> {
        analyses.invalidate();
        let (blocks, mut size) = (analyses.reachable(body), 0);
        // A copy takes only the slots that are still used.
        let (mut slots, mut slot_bytes) = (FixedBitSet::with_capacity(body.slots().len()), 0);
        for value in blocks.iter().flat_map(|&block| body.insts(block)) {
            let inst = &body[value];
            if inst.op == Opcode::SlotAddr && !slots.put(inst.slot().index()) {
                slot_bytes += padded_bytes(&body.slots()[inst.slot()]);
            }
            let edges = body.edges(value).len().saturating_sub(2);
            size += 1 + edges + operand_count(body, value) / OPERANDS_PER_INST;
            if size > limit {
                return None;
            }
        }
        let has_dynamic_stack = has_op(body, blocks, |op| op == Opcode::StackAlloc);
        // Its tail calls would become calls, and no longer free that room first.
        if (has_dynamic_stack && has_tail_call(body, blocks))
            || has_op(body, blocks, |op| op == Opcode::VaStart)
        {
            return None;
        }
        let order = match body.block_count() {
            1 => vec![Function::ENTRY],
            _ => analyses.loops(body).order().to_vec(),
        };
        let halves = |&block: &Block| {
            body.insts(block).map(|value| weight(body, value)).sum::<u32>()
                << u32::from(!is_rare(body, block))
        };
        let cost = order.iter().map(halves).sum::<u32>() / 2;
        let cost = cost.saturating_sub(copying(body.signature()));
        let with_copies = (!body.signature().is_plain()).then(|| {
            let mut copy = body.clone();
            copy_structs(&mut copy, &order, declarations);
            // A small one becomes values, unless its address escapes.
            let added = copy.slots().entries()[body.slots().len()..].iter().map(padded_bytes);
            let small = if struct_params_escape(body, &order) { 0 } else { SMALL_STRUCT_BYTES };
            slot_bytes += added.map(|bytes| if bytes <= small { 4 } else { bytes }).sum::<u64>();
            copy
        });
        Some(Self {
            has_calls: has_op(body, &order, |op| op == Opcode::Call),
            body,
            with_copies,
            order,
            size: size as u32,
            cost,
            slot_bytes,
            has_dynamic_stack,
        })
    }
}
