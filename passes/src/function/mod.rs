//! The passes that change one function, each in a file of its own.

mod dce;
mod gvn;
mod simplify;
mod simplify_cfg;

use farrier_ir::{Block, Cfg, Function};

pub use dce::Dce;
pub use gvn::Gvn;
pub use simplify::Simplify;
pub use simplify_cfg::SimplifyCfg;

/// Keeps the marked parameters of a block, and their arguments on the edges into it.
fn retain_params(function: &mut Function, cfg: &Cfg, block: Block, is_kept: &[bool]) {
    function.retain_params(block, |position| is_kept[position]);
    for predecessor in cfg.predecessors(block) {
        function.retain_edge_args(predecessor.edge, |position| is_kept[position]);
    }
}
