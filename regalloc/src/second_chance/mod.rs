//! Second-chance bin packing: analyse, scan, resolve.

mod analysis;
mod output;
mod resolve;
mod scan;
mod snapshot;

use crate::allocation::Allocation;
use crate::allocator::Options;
use crate::error::Error;
use crate::function::Function;
use crate::reg_tables::RegTables;
use analysis::Facts;
use resolve::Resolver;
use scan::{Scan, Workspace};

/// The buffers of the three phases.
#[derive(Debug, Default)]
pub(crate) struct SecondChance {
    facts: Facts,
    workspace: Workspace,
    resolver: Resolver,
}

impl SecondChance {
    pub(crate) fn run(
        &mut self,
        function: &Function,
        regs: &RegTables,
        options: &Options,
        out: &mut Allocation,
    ) -> Result<(), Error> {
        self.facts.compute(function, regs, options)?;
        Scan::new(function, regs, &self.facts, &mut self.workspace, out).run()?;
        self.resolver.run(function, regs, &self.facts, options, &mut self.workspace.output, out);
        Ok(())
    }
}
