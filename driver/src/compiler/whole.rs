//! Module passes, the only reason for which all of a module's bodies exist at once.

use farrier_ir::{Function, Module, ModuleSource};
use farrier_passes::ModuleContext;
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::stages::{Stages, Watcher};
use super::{Compiler, Product, Stage};
use crate::pipeline::{Action, Phase, run_steps};
use crate::{Error, Result};

impl Compiler {
    /// Builds every body and runs the module passes, if there are any.
    pub(super) fn run_module_passes(
        &self,
        source: &dyn ModuleSource,
        mut observer: Watcher<'_, '_>,
    ) -> Result<Option<Module>> {
        let steps = self.module_plan.steps(Phase::Module);
        if steps.is_empty() {
            return Ok(None);
        }
        let bodies =
            self.each_function(source, observer.as_deref_mut(), |worker, stages, at| {
                worker.build(stages, Stage::BUILD, source, at)?;
                Ok(worker.function.clone())
            })?;
        let mut module = assemble(source, bodies)?;
        let for_each = |count: usize, job: &(dyn Fn(usize) + Sync)| match &self.pool {
            Some(pool) => pool.install(|| (0..count).into_par_iter().for_each(job)),
            None => (0..count).for_each(job),
        };
        let context = ModuleContext::new(self.target.backend(), &for_each);
        Stages::guard(self, None, observer, |stages| {
            run_steps(steps, &mut |pass| match &pass.action {
                Action::Module(action) if stages.begin_pass(pass.name) => {
                    let has_changed = action.run(&mut module, &context);
                    stages.end(&module.declarations, Product::Module(&module), has_changed)
                }
                _ => Ok(false),
            })
        })?;
        Ok(Some(module))
    }
}

/// A module with the declarations and data of `source`, and these bodies for its functions.
pub(super) fn assemble(source: &dyn ModuleSource, bodies: Vec<Function>) -> Result<Module> {
    let mut module = Module::declaring(source.declarations().clone());
    let refused = |cause: farrier_ir::ModuleError| Error::Invalid(cause.to_string());
    for (symbol, data) in source.data() {
        module.define_data(*symbol, data.clone()).map_err(refused)?;
    }
    for (index, body) in bodies.into_iter().enumerate() {
        module.define_function(source.function_symbol(index), body).map_err(refused)?;
    }
    Ok(module)
}
