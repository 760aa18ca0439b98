//! A function pass, built on the analysis, a walker and the copier of blocks.

use farrier_ir::{Block, Effect, Function, Value};
use farrier_passes::copy::TailDuplicator;
use farrier_passes::walk::InstWalker;
use farrier_passes::{Context, FunctionPass, Outcome, define_pass};

use crate::available_stores::AvailableStores;

define_pass! {
    /// Gives a path that has just stored what a merge loads a copy of that block, without the load.
    ThreadLoads {
        /// The most instructions in a block that is copied.
        max_size: usize = 8,
    }
    buffers { duplicator: TailDuplicator }
}

impl FunctionPass for ThreadLoads {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let has_copied = self.copy_merges(function, context);
        let has_forwarded = forward(function, context);
        Outcome::ControlFlow.when(has_copied).max(Outcome::Values.when(has_forwarded))
    }
}

impl ThreadLoads {
    fn copy_merges(&mut self, function: &mut Function, context: &mut Context<'_>) -> bool {
        let cfg = context.analyses.cfg(function);
        let stores = context.analyses.get::<AvailableStores>(function);
        let mut chosen = Vec::new();
        for &merge in cfg.order() {
            let ways_in = cfg.predecessors(merge);
            let is_small = function.insts(merge).nth(self.max_size).is_none();
            if ways_in.len() > 1
                && !cfg.is_header(merge)
                && is_small
                && let Some(load) = first_effect(function, merge)
            {
                let is_known = |from| stores.value_at_end(function, from, load).is_some();
                chosen.extend(
                    ways_in.iter().filter(|way| is_known(way.block)).map(|&way| (way, merge)),
                );
            }
        }
        self.duplicator.keep_affordable(function, cfg, &mut chosen, |&(_, merge)| merge);
        for (way, merge) in chosen {
            if self.duplicator.has_room(function, merge) {
                self.duplicator.copy_target(function, way.block, way.edge);
            }
        }
        // If anything was copied this drops the analyses, ours among them.
        self.duplicator.finish(function, context.analyses)
    }
}

/// Replaces the loads at the start of each block that has one way in.
fn forward(function: &mut Function, context: &Context<'_>) -> bool {
    let cfg = context.analyses.cfg(function);
    let stores = context.analyses.get::<AvailableStores>(function);
    let mut has_changed = false;
    for &block in cfg.order() {
        let [only] = cfg.predecessors(block) else { continue };
        let mut walker = InstWalker::from_start(function, block);
        while let Some(value) = walker.next(function) {
            if let Some(stored) = stores.value_at_end(function, only.block, value) {
                function.replace(value, stored);
                has_changed = true;
            } else if has_effect(function, value) {
                break;
            }
        }
    }
    has_changed
}

fn first_effect(function: &Function, block: Block) -> Option<Value> {
    function.insts(block).find(|&value| has_effect(function, value))
}

fn has_effect(function: &Function, value: Value) -> bool {
    function[value].op.effect() != Effect::Pure
}
