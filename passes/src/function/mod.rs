//! The passes that change one function, each in a file of its own.

mod checks;
mod dce;
mod dead_stores;
mod divide_by_constant;
mod extended_blocks;
mod fold;
mod forward_loads;
mod gvn;
mod if_convert;
mod implied_checks;
mod known_bits;
mod layout;
mod licm;
mod loop_clobbers;
mod merge_params;
mod promote_slots;
mod reinterpret;
mod reuse_tested;
mod rotate_loops;
mod sccp;
mod sibling_calls;
mod simple_loop;
mod simplify;
mod simplify_cfg;
mod sink;
mod thread_jumps;
mod unroll_loops;
mod vectorise;
mod widen_counters;

use farrier_ir::{Block, Cfg, Function};

pub use dce::Dce;
pub use dead_stores::DeadStores;
pub use divide_by_constant::DivideByConstant;
pub(crate) use fold::edge_taken;
pub use forward_loads::ForwardLoads;
pub use gvn::Gvn;
pub use if_convert::IfConvert;
pub use implied_checks::ImpliedChecks;
pub use known_bits::KnownBits;
pub use layout::Layout;
pub use licm::Licm;
pub use merge_params::MergeParams;
pub use promote_slots::PromoteSlots;
pub use reuse_tested::ReuseTested;
pub use rotate_loops::RotateLoops;
pub use sccp::Sccp;
pub use sibling_calls::SiblingCalls;
pub use simplify::Simplify;
pub use simplify_cfg::SimplifyCfg;
pub use sink::Sink;
pub use thread_jumps::ThreadJumps;
pub use unroll_loops::UnrollLoops;
pub use vectorise::Vectorise;
pub use widen_counters::WidenCounters;

/// Keeps the marked parameters of a block, and their arguments on the edges into it.
fn retain_params(function: &mut Function, cfg: &Cfg, block: Block, is_kept: &[bool]) {
    function.retain_params(block, |position| is_kept[position]);
    for predecessor in cfg.predecessors(block) {
        function.retain_edge_args(predecessor.edge, |position| is_kept[position]);
    }
}

/// Whether there is any loop. This is much quicker than to find them.
fn has_loops(cfg: &Cfg) -> bool {
    cfg.order().iter().any(|&block| cfg.is_header(block))
}
