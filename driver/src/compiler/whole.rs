//! Module passes, the only reason for which all of a module's bodies exist at once.

use std::sync::Mutex;

use farrier_ir::{
    BuilderBuffers, Data, Declarations, Function, Module, ModuleSource, SourceError, Symbol,
};
use farrier_passes::ModuleContext;
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::schedule::lock;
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
    ) -> Result<Option<Bodies>> {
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
        Ok(Some(Bodies::from(module)))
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

/// A module that gives each body away, so that it is dropped as soon as its code exists.
pub(super) struct Bodies {
    pub(super) declarations: Declarations,
    pub(super) data: Vec<(Symbol, Data)>,
    bodies: Vec<(Symbol, Mutex<Function>)>,
}

impl From<Module> for Bodies {
    fn from(mut module: Module) -> Self {
        let take = |(symbol, body)| (symbol, Mutex::new(std::mem::take(body)));
        let bodies = module.functions_mut().1.map(take).collect();
        Self { data: module.data().to_vec(), declarations: module.declarations, bodies }
    }
}

impl ModuleSource for Bodies {
    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn data(&self) -> &[(Symbol, Data)] {
        &self.data
    }

    fn function_count(&self) -> usize {
        self.bodies.len()
    }

    fn function_symbol(&self, index: usize) -> Symbol {
        self.bodies[index].0
    }

    fn function_weight(&self, index: usize) -> usize {
        lock(&self.bodies[index].1).value_count()
    }

    fn build_function(
        &self,
        index: usize,
        function: &mut Function,
        _: &mut BuilderBuffers,
    ) -> Result<(), SourceError> {
        *function = std::mem::take(&mut lock(&self.bodies[index].1));
        Ok(())
    }

    fn is_always_valid(&self) -> bool {
        true
    }
}
