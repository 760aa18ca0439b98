//! Runs a pipeline over a module.
//!
//! One function stays on one thread from its source to its code, and then its IR is overwritten by
//! the next. The result is the same for any number of threads.

mod always_inline;
mod draining;
mod needed;
mod schedule;
mod stages;
mod whole;
mod worker;

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, Mutex};

use farrier_ir::{Declarations, Module, ModuleSource, verify_data};
use farrier_machine::{Helper, Observer, RelocTarget, Stage};
use farrier_output::{Compile, Compiled, CompiledFunction, Error, Result, Target};
use indexmap::IndexSet;
use needed::{IsNeeded, Needed, needed_data};
use rayon::ThreadPool;
pub(crate) use schedule::lock;
use stages::{Stages, Watcher};
use worker::Worker;

use crate::pipeline::{Pipeline, Plan, Subject};

/// Compiles modules for one target by one pipeline. Any number of threads may share it.
///
/// Keep it for the next module: it holds on to its working memory.
pub struct Compiler {
    target: Target,
    pipeline: Pipeline,
    /// For a module that is not optimised, and for one that is.
    module_plans: [Plan; 2],
    verifies: bool,
    is_for_executable: bool,
    pool: Option<Arc<ThreadPool>>,
    /// Those not in use.
    #[expect(clippy::vec_box, reason = "a worker is large, and moves in and out for each module")]
    workers: Mutex<Vec<Box<Worker>>>,
}

impl Compiler {
    /// A compiler that works on the calling thread alone.
    pub fn new(target: Target, pipeline: Pipeline) -> Self {
        let plan =
            |is_optimised| pipeline.plan(target.name(), Subject { name: None, is_optimised });
        let (module_plans, workers) = ([false, true].map(plan), Mutex::default());
        Self {
            target,
            pipeline,
            module_plans,
            verifies: false,
            is_for_executable: false,
            pool: None,
            workers,
        }
    }

    /// Whether to run the verifier after each pass, and the allocation checker. The IR that comes
    /// in is verified either way, unless its source [vouches](ModuleSource::is_always_valid) for it.
    pub fn with_verification(self, verifies: bool) -> Self {
        Self { verifies, ..self }
    }

    /// Whether its objects go only into executables. They then find their own exports and all
    /// thread-local data in cheaper ways, and may not link into a shared library.
    pub fn for_executable(self, is_for_executable: bool) -> Self {
        Self { is_for_executable, ..self }
    }

    /// Shares each module's functions among the threads of a pool.
    pub fn with_pool(self, pool: Arc<ThreadPool>) -> Self {
        Self { pool: Some(pool), ..self }
    }

    /// A compiler with the same settings and pool, for another target.
    pub fn for_target(&self, target: Target) -> Self {
        let Self { verifies, is_for_executable, .. } = *self;
        let pool = self.pool.clone();
        Self { verifies, is_for_executable, pool, ..Self::new(target, self.pipeline.clone()) }
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The pool that it was given.
    pub fn pool(&self) -> Option<&ThreadPool> {
        self.pool.as_deref()
    }

    /// Compiles a module. A panic in any stage comes back as [`Error::Internal`].
    pub fn compile<'a>(&self, source: &'a dyn ModuleSource) -> Result<Compiled<'a>> {
        self.compile_observed(source, None)
    }

    /// Compiles a module. An observer sees each stage, and keeps the functions on this thread.
    pub fn compile_observed<'a>(
        &self,
        source: &'a dyn ModuleSource,
        mut observer: Option<&mut (dyn Observer + '_)>,
    ) -> Result<Compiled<'a>> {
        self.check(source)?;
        let target = self.target.clone();
        let inlined = self.inlined(source)?;
        let bodies = inlined.as_ref().map_or(source, |inlined| inlined);
        let Some(mut module) = self.run_module_passes(bodies, observer.as_deref_mut())? else {
            let (functions, is_needed) = self.compile_functions(bodies, Stage::BUILD, observer)?;
            let data = needed_data(source.data(), is_needed.as_ref());
            return Compiled::new(target, Cow::Borrowed(source.declarations()), data, functions);
        };
        drop(inlined);
        let mut data = module.data().to_vec();
        let bodies = draining::Draining::new(&mut module, &data);
        let (functions, is_needed) = self.compile_functions(&bodies, Stage::TAKE, observer)?;
        data.retain(|&(symbol, _)| is_needed.as_ref().is_none_or(|is_needed| is_needed[symbol]));
        Compiled::new(target, Cow::Owned(module.declarations), data.into(), functions)
    }

    /// Runs the module and function passes, and stops before the IR is fitted to the target.
    pub fn optimise(
        &self,
        source: &dyn ModuleSource,
        mut observer: Option<&mut (dyn Observer + '_)>,
    ) -> Result<Module> {
        self.check(source)?;
        let inlined = self.inlined(source)?;
        let source = inlined.as_ref().map_or(source, |inlined| inlined);
        let module = self.run_module_passes(source, observer.as_deref_mut())?;
        let (source, first) = match &module {
            Some(module) => (module as &dyn ModuleSource, Stage::TAKE),
            None => (source, Stage::BUILD),
        };
        let functions = self.each_function(source, observer, |worker, stages, index| {
            worker.build(stages, first, source, index)?;
            worker.optimise(stages, source.declarations())?;
            Ok(Box::new(worker.function.clone()))
        })?;
        whole::assemble(source, functions)
    }

    fn check(&self, source: &dyn ModuleSource) -> Result<()> {
        let (found, wanted) = (source.declarations().pointer(), self.target.pointer());
        if found != wanted {
            let target = self.target.name();
            let cause = format!("the module's pointers are {found}, but {target}'s are {wanted}");
            return Err(Error::Invalid(cause));
        }
        if self.verifies || !source.is_always_valid() {
            verify_data(source).map_err(|cause| Error::Invalid(cause.to_string()))?;
        }
        Ok(())
    }

    /// Gives the code, and which symbols are needed if not all are.
    fn compile_functions(
        &self,
        source: &dyn ModuleSource,
        first: &'static str,
        mut observer: Watcher<'_, '_>,
    ) -> Result<(Vec<CompiledFunction>, Option<IsNeeded>)> {
        let declarations = source.declarations();
        let compile = |worker: &mut Worker, stages: &mut Stages<'_, '_>, index: usize| {
            worker.build(stages, first, source, index)?;
            let reloc_target = RelocTarget::Symbol(source.function_symbol(index));
            Ok(CompiledFunction::new(reloc_target, worker.compile(stages, declarations)?))
        };
        let Some(mut needed) = Needed::new(source) else {
            let functions = self.each_function(source, observer.as_deref_mut(), compile)?;
            return Ok((self.add_helpers(functions, declarations, observer)?, None));
        };
        let mut functions = Vec::new();
        while let chosen @ [_, ..] = &needed.new_functions()[..] {
            let mut round = self.each_chosen(source, chosen, observer.as_deref_mut(), compile)?;
            round.iter().for_each(|function| needed.note(&function.code));
            // The first round has most of the functions, as a rule, and they stay where they are.
            if functions.is_empty() { functions = round } else { functions.append(&mut round) }
        }
        functions.sort_by_cached_key(|function| needed.index_of(function.reloc_target));
        Ok((self.add_helpers(functions, declarations, observer)?, Some(needed.finish())))
    }

    fn add_helpers(
        &self,
        mut functions: Vec<CompiledFunction>,
        declarations: &Declarations,
        mut observer: Watcher<'_, '_>,
    ) -> Result<Vec<CompiledFunction>> {
        // Helpers join the list in the order in which it first names them, also in other helpers.
        let (mut helpers, mut searched) = (IndexSet::new(), 0);
        while let Some(function) = functions.get(searched) {
            searched += 1;
            let known = helpers.len();
            for relocation in &function.code.relocations {
                if let RelocTarget::Helper(helper) = relocation.reloc_target {
                    helpers.insert(helper);
                }
            }
            for &helper in &helpers[known..] {
                functions.push(self.compile_helper(
                    helper,
                    declarations,
                    observer.as_deref_mut(),
                )?);
            }
        }
        Ok(functions)
    }

    fn compile_helper(
        &self,
        helper: Helper,
        declarations: &Declarations,
        observer: Watcher<'_, '_>,
    ) -> Result<CompiledFunction> {
        let (reloc_target, name) = (RelocTarget::Helper(helper), helper.name());
        self.with_worker(|worker| {
            Stages::guard(self, Some((reloc_target, &name)), observer, |stages| {
                worker.build_helper(stages, declarations, helper)?;
                Ok(CompiledFunction::new(reloc_target, worker.compile(stages, declarations)?))
            })
        })
    }
}

impl Compile for Compiler {
    fn target(&self) -> &Target {
        &self.target
    }

    fn compile<'a>(&self, source: &'a dyn ModuleSource) -> Result<Compiled<'a>> {
        self.compile_observed(source, None)
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { target, pipeline, .. } = self;
        f.debug_struct("Compiler").field("target", target).field("pipeline", pipeline).finish()
    }
}
