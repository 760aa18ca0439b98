//! One function's way from its source to its code, in one thread's reusable memory.

use std::sync::Arc;

use farrier_ir::{BuilderBuffers, Declarations, Function, ModuleSource, verify_function};
use farrier_machine::{self as machine, Code, Generator, Helper, Stage, StageOutput};
use farrier_output::{Error, Result};
use farrier_passes::{Analyses, Context, FunctionPass, SelectPass, Selection};
use rustc_hash::FxHashMap;

use super::Compiler;
use super::stages::Stages;
use crate::pipeline::{Action, Phase, Plan, Step, Subject, run_steps};

pub(super) struct Worker {
    pub(super) function: Function,
    buffers: BuilderBuffers,
    analyses: Analyses,
    selection: Selection,
    generator: Box<dyn Generator>,
    /// This thread's copies of the passes, by their numbers, made on first use.
    function_passes: Vec<Option<Box<dyn FunctionPass>>>,
    select_passes: Vec<Option<Box<dyn SelectPass>>>,
    /// The plan for each set of overrides met so far.
    plans: FxHashMap<Vec<usize>, Arc<Plan>>,
    overrides: Vec<usize>,
}

impl Worker {
    pub(super) fn new(compiler: &Compiler) -> Self {
        let passes = 0..compiler.pipeline.pass_count();
        Self {
            function: Function::default(),
            buffers: BuilderBuffers::default(),
            analyses: Analyses::default(),
            selection: Selection::default(),
            generator: compiler.target.backend().generator(),
            function_passes: passes.clone().map(|_| None).collect(),
            select_passes: passes.map(|_| None).collect(),
            plans: FxHashMap::default(),
            overrides: Vec::new(),
        }
    }

    /// Gets a body from its source, as the stage of this name.
    pub(super) fn build(
        &mut self,
        stages: &mut Stages<'_, '_>,
        name: &'static str,
        source: &dyn ModuleSource,
        index: usize,
    ) -> Result<()> {
        let (declarations, function) = (source.declarations(), stages.function_name());
        stages.begin(name);
        let built = source.build_function(index, &mut self.function, &mut self.buffers);
        built.map_err(|cause| Error::Source { function: function.into(), cause })?;
        self.analyses.invalidate();
        // What the module passes hand over was verified on its way to them.
        if name == Stage::BUILD {
            let verdict = verify_body(source, index, &self.function);
            verdict.map_err(|cause| Error::Invalid(format!("in {function:?}: {cause}")))?;
        }
        self.function.add_needs_of(declarations.declaration(source.function_symbol(index)));
        stages.end(declarations, StageOutput::Function(&self.function), true).map(drop)
    }

    pub(super) fn build_helper(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
        helper: Helper,
    ) -> Result<()> {
        stages.begin(Stage::BUILD);
        self.analyses.invalidate();
        self.generator.build_helper(helper, &mut self.function, declarations);
        stages.end(declarations, StageOutput::Function(&self.function), true).map(drop)
    }

    pub(super) fn plan(&mut self, compiler: &Compiler, function: Subject<'_>) -> Arc<Plan> {
        let (pipeline, target) = (&compiler.pipeline, compiler.target.name());
        self.overrides.clear();
        self.overrides.extend(pipeline.overrides(target, function));
        if let Some(plan) = self.plans.get(&self.overrides) {
            return Arc::clone(plan);
        }
        let plan = Arc::new(pipeline.plan(target, function));
        self.plans.insert(self.overrides.clone(), Arc::clone(&plan));
        plan
    }

    /// Runs the function passes, and gives the plan for the stages that follow.
    pub(super) fn optimise(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
    ) -> Result<Arc<Plan>> {
        let (name, is_optimised) = (Some(stages.function_name()), self.function.is_optimised());
        let plan = self.plan(stages.compiler, Subject { name, is_optimised });
        self.transform(stages, declarations, plan.steps(Phase::Function))?;
        Ok(plan)
    }

    /// Runs function passes on a body that a module keeps, and says whether it changed.
    pub(super) fn optimise_in_place(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
        body: &mut Function,
        steps: &[Step],
    ) -> Result<bool> {
        stages.begin(Stage::TAKE);
        stages.end(declarations, StageOutput::Function(body), true)?;
        self.analyses.invalidate();
        std::mem::swap(&mut self.function, body);
        let has_changed = self.transform(stages, declarations, steps);
        std::mem::swap(&mut self.function, body);
        has_changed
    }

    fn transform(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
        steps: &[Step],
    ) -> Result<bool> {
        let target = stages.compiler.target.backend();
        let mut context = Context::new(declarations, target, &mut self.analyses);
        run_steps(steps, &mut |pass| match &pass.action {
            Action::Function(copy) if stages.begin_pass(pass.name) => {
                let pass = self.function_passes[pass.number].get_or_insert_with(&**copy);
                let outcome = context.run(&mut **pass, &mut self.function);
                stages.end(
                    declarations,
                    StageOutput::Function(&self.function),
                    outcome.is_changed(),
                )
            }
            _ => Ok(false),
        })
    }

    /// Takes the function that was built through every later stage.
    pub(super) fn compile(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
    ) -> Result<Code> {
        let plan = self.optimise(stages, declarations)?;
        stages.begin(Stage::LEGALISE);
        self.generator.legalise(&mut self.function, declarations, &mut self.analyses);
        stages.end(declarations, StageOutput::Function(&self.function), true)?;
        self.select(stages, declarations, &plan)?;
        self.generate(stages, declarations, &plan)
    }

    fn select(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
        plan: &Plan,
    ) -> Result<bool> {
        let Self { function, analyses, selection, select_passes, .. } = self;
        selection.clear();
        let context = Context::new(declarations, stages.compiler.target.backend(), analyses);
        run_steps(plan.steps(Phase::Select), &mut |pass| match &pass.action {
            Action::Select(copy) if stages.begin_pass(pass.name) => {
                let pass = select_passes[pass.number].get_or_insert_with(&**copy);
                let has_added = pass.run(function, &context, selection);
                stages.end(declarations, StageOutput::Selection(function, selection), has_added)
            }
            _ => Ok(false),
        })
    }

    fn generate(
        &mut self,
        stages: &mut Stages<'_, '_>,
        declarations: &Declarations,
        plan: &Plan,
    ) -> Result<Code> {
        let Self { function, analyses, selection, generator, .. } = self;
        let mut options = machine::Options::default();
        (options.lowering, options.regalloc) = (plan.lowering(), plan.regalloc());
        options.is_for_executable = stages.compiler.is_for_executable;
        options.verify = stages.compiler.verifies;
        options.time_stages = stages.is_observed();
        stages.begin(Stage::GENERATE);
        let code = generator.generate(function, declarations, analyses, selection, &options);
        let code = code.map_err(|error| match error {
            machine::Error::Internal { stage, cause } => stages.internal_error_in(stage, cause),
            limit => Error::Limit(format!("in {:?}: {limit}", stages.function_name())),
        })?;
        stages.end(declarations, StageOutput::Code(&code, &**generator), true)?;
        Ok(code)
    }
}

/// Checks a body that a source has built, unless the source vouches for it.
pub(super) fn verify_body(
    source: &dyn ModuleSource,
    index: usize,
    body: &Function,
) -> Result<(), String> {
    if source.is_always_valid() {
        return Ok(());
    }
    let declarations = source.declarations();
    if declarations.signature_of(source.function_symbol(index)) != Some(body.signature()) {
        return Err("the signature is not the declared one".into());
    }
    verify_function(body, declarations).map_err(|cause| cause.to_string())
}
