//! Lets accesses whose 32-bit indices differ by a constant share one address. It keeps the control
//! flow.
//!
//! `base + uext(x + 8)` is not `base + uext(x) + 8`, because the narrow sum may wrap. But once a
//! [confined](farrier_ir::Access::is_confined) access at `x` has passed, `x` is far enough from
//! 2^32. That access is an anchor for the later ones in its stretch, which need no arithmetic.

use farrier_ir::Opcode::{Iadd, Load, LoadSigned, Store, Uext};
use farrier_ir::{Access, Block, Cfg, Function, Table, Type, Value};

use super::stretch::Stretches;
use crate::walk::{Walk, is_call, operand_of, with_constant};
use crate::{Context, FunctionPass, Outcome, define_pass};

/// How many anchors of one root are looked at.
const MAX_CANDIDATES: usize = 4;

const NO_ANCHOR: u32 = u32::MAX;

define_pass! {
    /// Turns a constant in a 32-bit index into an offset, where an earlier access proves it safe.
    ShareAddresses {}
    buffers {
        stretches: Stretches,
        anchors: Vec<Anchor>,
        /// The latest anchor of each root.
        latest: Table<Value, u32>,
    }
}

/// An access at `base + uext(root + displacement)`.
#[derive(Clone, Copy, Debug)]
struct Anchor {
    address: Value,
    base: Value,
    displacement: u32,
    block: Block,
    stretch: u32,
    /// The previous anchor of the same root.
    previous: u32,
}

impl FunctionPass for ShareAddresses {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        // Arithmetic at the pointer's own width folds with no proof.
        if context.target.pointer() != Type::I64 {
            return Outcome::Unchanged;
        }
        let cfg = context.analyses.cfg(function);
        self.stretches.reset(function);
        self.anchors.clear();
        self.latest.reset(function.value_count(), NO_ANCHOR);
        let mut has_changed = false;
        for &block in cfg.order() {
            let mut stretch = self.stretches.enter(cfg, block);
            let mut walk = Walk::from_start(function, block);
            while let Some(value) = walk.next(function) {
                match function[value].op {
                    Load | LoadSigned | Store if function[value].access().is_confined => {
                        has_changed |= self.visit(function, cfg, value, block, stretch);
                    }
                    op if is_call(op) => stretch = self.stretches.restart(block),
                    _ => {}
                }
            }
        }
        Outcome::Values.when(has_changed)
    }
}

impl ShareAddresses {
    /// Says whether the access changed.
    #[inline]
    fn visit(
        &mut self,
        function: &mut Function,
        cfg: &Cfg,
        value: Value,
        block: Block,
        stretch: u32,
    ) -> bool {
        let (address, access) = (function[value].arg(0), function[value].access());
        let Some((base, root, displacement)) = take_apart(function, address) else { return false };
        let latest = self.anchors.get(self.latest[root] as usize);
        let earlier = |anchor: &&Anchor| self.anchors.get(anchor.previous as usize);
        for anchor in std::iter::successors(latest, earlier).take(MAX_CANDIDATES) {
            let distance = displacement.wrapping_sub(anchor.displacement);
            if (anchor.stretch, anchor.base) == (stretch, base)
                && distance <= Access::HEADROOM
                && (anchor.block == block || cfg.is_ancestor(anchor.block, block))
                && let Some(offset) = access.offset.checked_add_unsigned(distance)
            {
                let inst = &mut function[value];
                *inst = inst.with_access(access.at(offset));
                inst.args_mut()[0] = anchor.address;
                return anchor.address != address;
            }
        }
        let previous = std::mem::replace(&mut self.latest[root], self.anchors.len() as u32);
        self.anchors.push(Anchor { address, base, displacement, block, stretch, previous });
        false
    }
}

/// An address as a base, a root and a displacement.
#[inline]
fn take_apart(function: &Function, address: Value) -> Option<(Value, Value, u32)> {
    let base = operand_of(function, address, Iadd)?;
    let index = operand_of(function, function[address].arg(1), Uext)?;
    let (root, displacement) = with_constant(function, index, Iadd).unwrap_or((index, 0));
    (function.ty(index) == Type::I32).then_some((base, root, displacement as u32))
}
