//! How often a call runs within any range.

use super::flow::Flow;
use super::lifetimes::Range;
use crate::clobbers::Clobbers;
use crate::function::Function;

#[derive(Debug, Default)]
pub(crate) struct Calls {
    /// For each instruction, the summed frequency of the calls before it. Empty without calls.
    before: Vec<f64>,
}

impl Calls {
    pub(crate) fn compute(&mut self, function: &Function, clobbers: &Clobbers, flow: &Flow) {
        self.before.clear();
        let mut sum = 0.0;
        for call in clobbers.calls() {
            self.before.resize(call.inst as usize + 1, sum);
            sum += f64::from(flow.block(call.block).frequency);
        }
        if !self.before.is_empty() {
            self.before.resize(function.inst_count() as usize + 1, sum);
        }
    }

    /// The summed frequency of the calls that lie wholly within `range`.
    #[inline]
    pub(crate) fn within(&self, range: Range) -> f32 {
        let first = range.insts().start;
        match self.before.get(range.end as usize / 2) {
            Some(sum) if first < range.end as usize / 2 => (sum - self.before[first]) as f32,
            _ => 0.0,
        }
    }
}
