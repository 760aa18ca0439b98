//! Gives files of older versions the meaning that they had.

use farrier_machine::LoweringOptions;
use farrier_regalloc::Algorithm;

use super::plan::{Configured, Edit, Step};
use super::registry::{Action, Phase};

/// In version 1 the allocator chose the settings of lowering: `OnePass` turned them all off.
pub(super) fn from_version_1(edits: &mut Vec<Edit>) {
    let lowering = edits.iter().rev().find_map(|edit| match edit {
        Edit::Replace(Phase::Regalloc, steps) => {
            Some(Vec::from_iter(steps.iter().filter_map(lowering_for)))
        }
        Edit::Remove(Phase::Regalloc, "OnePass") => Some(Vec::new()),
        _ => None,
    });
    edits.extend(lowering.map(|steps| Edit::Replace(Phase::Lowering, steps)));
}

/// None where the defaults hold.
fn lowering_for(allocator: &Step) -> Option<Step> {
    let Step::Pass(pass @ Configured { action: Action::Regalloc(regalloc), .. }) = allocator else {
        return None;
    };
    let mut options = LoweringOptions::default();
    (options.fuse, options.lay_out_loops, options.align_loops) = (false, false, false);
    let step = Configured { name: "Lower", action: Action::Lowering(options), ..pass.clone() };
    (regalloc.algorithm == Algorithm::OnePass).then_some(Step::Pass(step))
}
