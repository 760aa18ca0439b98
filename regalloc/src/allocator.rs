//! The entry point: analyse, scan, resolve.

use crate::analysis::Facts;
use crate::resolve::Resolver;
use crate::scan::{Scan, Workspace};
use crate::{Allocation, Error, Function, RegisterFile, validate};

/// What to spend time on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Let values whose lifetimes do not meet use one spill slot. On by default.
    pub coalesce_slots: bool,
    /// Plan ahead: homes for long lifetimes, shared places for block parameters and their
    /// arguments, and the registers at loop headers. On by default.
    pub optimise: bool,
    /// The steps per instruction that exact liveness may take. Past that, lifetimes are rounded up
    /// to whole loops, which keeps the time linear and the code right. 128 by default.
    pub liveness_effort: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { coalesce_slots: true, optimise: true, liveness_effort: 128 }
    }
}

/// The allocator and its buffers. Keep one per thread and use it for every function.
#[derive(Debug, Default)]
pub struct Allocator {
    facts: Facts,
    workspace: Workspace,
    resolver: Resolver,
}

impl Allocator {
    /// Allocates registers for `function`, and replaces the contents of `out` with the result.
    ///
    /// # Errors
    /// [`Error::Impossible`] if an instruction asks for more than `registers` can give.
    ///
    /// # Panics
    /// It trusts its input, and may panic on a function that [`validate`] refuses.
    pub fn allocate(
        &mut self,
        function: &Function,
        registers: &RegisterFile,
        options: &Options,
        out: &mut Allocation,
    ) -> Result<(), Error> {
        validate::check_size(function)?;
        let bins = &*registers.bins;
        self.facts.compute(function, bins, options)?;
        Scan::new(function, bins, &self.facts, options, &mut self.workspace, out).run()?;
        self.resolver.run(function, bins, &self.facts, options, &mut self.workspace.draft, out);
        Ok(())
    }
}
