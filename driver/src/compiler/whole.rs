//! Module passes, the only reason for which all of a module's bodies exist at once, and the
//! function passes between and inside them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use farrier_ir::{Declarations, Function, Module, ModuleSource, Symbol};
use farrier_machine::{Stage, StageOutput};
use farrier_output::{Error, Result};
use farrier_passes::{InnerPasses, ModuleContext, Stopped};

use super::stages::{Stages, Watcher};
use super::{Compiler, lock};
use crate::pipeline::{Action, Configured, Phase, Subject, run_steps};

/// These passes come after the threads have started, so less work repays sharing it.
const WEIGHT_PER_VALUE: usize = 8;

impl Compiler {
    /// Builds every body and runs the module passes, if there are any.
    pub(super) fn run_module_passes(
        &self,
        source: &dyn ModuleSource,
        mut observer: Watcher<'_, '_>,
    ) -> Result<Option<Module>> {
        observer.iter_mut().for_each(|observer| observer.start());
        let steps = self.module_plans[usize::from(source.is_optimised())].steps(Phase::Module);
        if steps.is_empty() {
            return Ok(None);
        }
        let bodies =
            self.each_function(source, observer.as_deref_mut(), |worker, stages, at| {
                worker.build(stages, Stage::BUILD, source, at)?;
                Ok(Box::new(worker.function.clone()))
            })?;
        let mut module = assemble(source, bodies)?;
        let for_each = |count: usize, job: &(dyn Fn(usize) + Sync)| {
            let next = AtomicUsize::new(0);
            let indices = || std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            self.on_threads(count, || indices().take_while(|&index| index < count).for_each(job));
        };
        let context = ModuleContext::new(self.target.backend(), &for_each);
        Stages::guard(self, None, observer, |stages| {
            run_steps(steps, &mut |pass| match &pass.action {
                Action::Module(action) if stages.begin_pass(pass.name) => {
                    let mut inner = Inner { stages, host: pass, failure: None };
                    let outcome = action.run_with(&mut module, &context, &mut inner);
                    inner.failure.map_or(Ok(()), Err)?;
                    let has_changed =
                        outcome.map_err(|_| stages.internal_error("it stopped with no cause"))?;
                    stages.end(&module.declarations, StageOutput::Module(&module), has_changed)
                }
                Action::Group => {
                    let (declarations, functions) = module.functions_mut();
                    let functions = &mut Vec::from_iter(functions);
                    stages.nest(|observer| self.run_inside(pass, declarations, functions, observer))
                }
                _ => Ok(false),
            })
        })?;
        Ok(Some(module))
    }

    /// Runs on each function the passes that its own plan has inside `host`.
    fn run_inside(
        &self,
        host: &Configured,
        declarations: &Declarations,
        functions: &mut [(Symbol, &mut Function)],
        observer: Watcher<'_, '_>,
    ) -> Result<bool> {
        let jobs = self.with_worker(|worker| {
            let jobs = functions.iter_mut().filter_map(|(symbol, body)| {
                let (name, is_optimised) = (Some(declarations.name(*symbol)), body.is_optimised());
                let plan = worker.plan(self, Subject { name, is_optimised });
                let description = (*symbol, WEIGHT_PER_VALUE * body.value_count());
                (!plan.inside(host).is_empty()).then(|| (description, plan, Mutex::new(body)))
            });
            Ok(Vec::from_iter(jobs))
        })?;
        let describe = |index: usize| jobs[index].0;
        let changes = self.each_of(
            declarations,
            jobs.len(),
            &describe,
            observer,
            |worker, stages, index| {
                let (_, plan, body) = &jobs[index];
                stages.within = Some(host.name);
                worker.optimise_in_place(stages, declarations, &mut lock(body), plan.inside(host))
            },
        )?;
        Ok(changes.contains(&true))
    }
}

/// The function passes inside one run of a module pass.
struct Inner<'s, 'a, 'o> {
    stages: &'s mut Stages<'a, 'o>,
    host: &'s Configured,
    failure: Option<Error>,
}

impl InnerPasses for Inner<'_, '_, '_> {
    fn run(
        &mut self,
        declarations: &Declarations,
        functions: &mut [(Symbol, &mut Function)],
    ) -> Result<bool, Stopped> {
        let (compiler, host) = (self.stages.compiler, self.host);
        let run = |observer: Watcher<'_, '_>| {
            compiler.run_inside(host, declarations, functions, observer)
        };
        self.stages.nest(run).map_err(|error| {
            self.failure.get_or_insert(error);
            Stopped
        })
    }
}

/// A module with the declarations and data of `source`, and these bodies for its functions.
#[expect(clippy::vec_box, reason = "a function is large, and this thread alone moves them all")]
pub(super) fn assemble(source: &dyn ModuleSource, bodies: Vec<Box<Function>>) -> Result<Module> {
    let mut module = Module::declaring(source.declarations().clone());
    let refused = |cause: farrier_ir::ModuleError| Error::Invalid(cause.to_string());
    for (symbol, data) in source.data() {
        module.define_data(*symbol, data.clone()).map_err(refused)?;
    }
    for (index, body) in bodies.into_iter().enumerate() {
        module.define_function(source.function_symbol(index), *body).map_err(refused)?;
    }
    Ok(module)
}
