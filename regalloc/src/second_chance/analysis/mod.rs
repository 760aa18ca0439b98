//! What the scan needs to know ahead of time. Each analysis owns and reuses its buffers.
//!
//! Time is counted in positions: instruction `i` has its early position at `2i` and its late
//! position at `2i + 1`. Only [`lifetimes`] and [`bundles`] bear on correctness; the rest guide
//! choices.

pub(crate) mod bundles;
pub(crate) mod calls;
pub(crate) mod flow;
pub(crate) mod lifetimes;
mod liveness;
pub(crate) mod pressure;
pub(crate) mod values;

use crate::allocator::Options;
use crate::clobbers::Clobbers;
use crate::error::Error;
use crate::function::{Function, Inst};
use crate::reg_tables::RegTables;

/// A program point in the function's linear order.
pub(crate) type Position = u32;

/// An instruction's early position.
#[inline]
pub(crate) fn early(inst: Inst) -> Position {
    2 * inst
}

/// All the analyses of one function.
#[derive(Debug, Default)]
pub(crate) struct Facts {
    pub(crate) clobbers: Clobbers,
    pub(crate) calls: calls::Calls,
    pub(crate) flow: flow::Flow,
    pub(crate) values: values::Values,
    pub(crate) lifetimes: lifetimes::Lifetimes,
    pub(crate) bundles: bundles::Bundles,
    pub(crate) pressure: pressure::Pressure,
}

impl Facts {
    pub(crate) fn compute(
        &mut self,
        function: &Function,
        regs: &RegTables,
        options: &Options,
    ) -> Result<(), Error> {
        let Self { clobbers, calls, flow, values, lifetimes, bundles, pressure } = self;
        clobbers.compute(function, regs);
        flow.compute(function, clobbers)?;
        calls.compute(function, clobbers, flow);
        values.compute(function, regs, flow)?;
        lifetimes.compute(function, flow, values, options.liveness_effort)?;
        bundles.reset(function);
        // A bundle's values share a slot.
        if !function.returns_twice {
            bundles.compute(values, lifetimes);
        }
        pressure.compute(function, flow, values, lifetimes);
        Ok(())
    }
}
