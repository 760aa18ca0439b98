//! Replaces a load by what was last loaded from or stored to the same location. It keeps the control
//! flow.
//!
//! One forward walk carries a short list of locations and their contents. A merge keeps what all its
//! predecessors agree on, and a loop what no instruction in it can change. An access that has
//! happened did not trap, so a second one would not either.

use farrier_ir::{Block, Cfg, Cursor, Declarations, Function, Opcode, Table, Type, Value};

use super::has_loops;
use super::loop_clobbers::LoopClobbers;
use super::reinterpret::reinterpret;
use crate::alias::{Clobber, MemoryLocation, is_plain_load};
use crate::analysis::Escapes;
use crate::define_pass;
use crate::pass::{Context, FunctionPass, Outcome};
use crate::walk::InstWalker;

define_pass! {
    /// Removes loads whose value is known from an earlier load or store.
    ForwardLoads {
        /// How many memory locations are remembered, up to 64. Each may hold on to a register.
        places: u32 = 8,
    }
    buffers {
        known: Vec<Available>,
        /// What each block knows at its end: entries of `saved`.
        ends: Table<Block, (u32, u32)>,
        saved: Vec<Available>,
    }
}

/// Memory holds the low bytes of a value.
#[derive(Clone, Copy, Debug)]
struct Available {
    location: MemoryLocation,
    value: Value,
    /// The load that would give exactly this value, if one would.
    load: Option<Opcode>,
}

impl FunctionPass for ForwardLoads {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let cfg = context.analyses.cfg(function);
        let escapes = context.analyses.escapes(function, context.declarations);
        let is_reducible = || context.analyses.loops(function).is_reducible();
        let clobbers =
            (has_loops(cfg) && is_reducible()).then(|| LoopClobbers::of(function, context));
        self.ends.reset(function.block_count(), (0, 0));
        self.saved.clear();
        let mut has_changed = false;
        for &block in cfg.order() {
            self.enter(cfg, clobbers.as_ref(), block);
            let mut walk = InstWalker::from_start(function, block);
            while let Some(value) = walk.next(function) {
                if has_changed {
                    function.resolve_uses(value);
                }
                has_changed |= self.visit(function, context.declarations, escapes, value);
            }
            let start = self.saved.len() as u32;
            self.saved.extend_from_slice(&self.known);
            self.ends[block] = (start, self.saved.len() as u32);
        }
        function.assume_resolved();
        Outcome::Values.when(has_changed)
    }
}

impl ForwardLoads {
    /// With no `clobbers`, a loop starts with nothing known.
    fn enter(&mut self, cfg: &Cfg, clobbers: Option<&LoopClobbers>, block: Block) {
        self.known.clear();
        let mut ends = (cfg.predecessors(block).iter())
            .take_while(|from| cfg.position(from.block) < cfg.position(block))
            .map(|from| self.ends[from.block])
            .map(|(start, end)| &self.saved[start as usize..end as usize]);
        self.known.extend_from_slice(ends.next().unwrap_or_default());
        for end in ends {
            self.known.retain(|known| {
                end.iter().any(|other| {
                    other.value == known.value
                        && (other.location.bytes, other.location.class)
                            == (known.location.bytes, known.location.class)
                        && other.location.has_same_address(&known.location)
                })
            });
        }
        if cfg.is_header(block) {
            self.known
                .retain(|known| clobbers.is_some_and(|it| !it.may_change(block, &known.location)));
        }
    }

    /// Says whether the instruction went.
    #[inline]
    fn visit(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        escapes: &Escapes,
        value: Value,
    ) -> bool {
        let inst = function[value];
        if is_plain_load(&inst) {
            let location = MemoryLocation::among(escapes, function, &inst);
            if let Some(known) =
                self.known.iter().rfind(|known| known.location.has_same_address(&location))
                && let Some(same) = known.as_loaded(function, declarations, value)
            {
                function.replace(value, same);
                return true;
            }
            self.remember(Available { location, value, load: Some(inst.op) });
        } else if let Some(clobber) = Clobber::of(escapes, declarations, function, &inst) {
            self.known.retain(|known| !clobber.may_change(&known.location));
            if let Clobber::Location(location) = clobber {
                let is_whole = function.ty(inst.arg(1)).bytes() == location.bytes.into();
                let load = is_whole.then_some(Opcode::Load);
                self.remember(Available { location, value: inst.arg(1), load });
            }
        }
        false
    }

    #[inline]
    fn remember(&mut self, content: Available) {
        self.known.push(content);
        if self.known.len() > self.places.min(64) as usize {
            self.known.remove(0);
        }
    }
}

impl Available {
    /// What `load`, which starts at the same address, gives.
    fn as_loaded(
        &self,
        function: &mut Function,
        declarations: &Declarations,
        load: Value,
    ) -> Option<Value> {
        let (inst, from) = (function[load], function.ty(self.value));
        let bytes = inst.access().bytes;
        if bytes == self.location.bytes && from == inst.ty && self.load == Some(inst.op) {
            return Some(self.value);
        }
        let suits = |ty: Type| ty.is_int() || ty.bytes() == bytes.into();
        if bytes > self.location.bytes || !suits(from) || !suits(inst.ty) {
            return None;
        }
        let narrow = if from.is_int() { Type::int_of_bytes(bytes.into())? } else { from };
        let cursor = &mut Cursor::before(load, function, declarations);
        let low = reinterpret(cursor, self.value, narrow, inst.op);
        Some(reinterpret(cursor, low, inst.ty, inst.op))
    }
}
