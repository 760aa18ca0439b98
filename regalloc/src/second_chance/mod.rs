//! Second-chance bin packing: analyse, scan, resolve.

mod analysis;
mod draft;
mod resolve;
mod scan;
mod snapshot;

use crate::bins::Bins;
use crate::dominators::Dominators;
use crate::{Allocation, Error, Function, Options};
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
        bins: &Bins,
        dominators: &Dominators,
        options: &Options,
        out: &mut Allocation,
    ) -> Result<(), Error> {
        self.facts.compute(function, bins, dominators, options)?;
        Scan::new(function, bins, &self.facts, &mut self.workspace, out).run()?;
        self.resolver.run(function, bins, &self.facts, options, &mut self.workspace.draft, out);
        Ok(())
    }
}
