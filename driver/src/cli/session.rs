//! Turns the settings into a compiler and its threads.

use std::num::NonZero;
use std::path::Path;

use farrier_machine::Observer;
use farrier_output::{Compiled, Error, Target};
use farrier_toolchain::Toolchain;
use rayon::ThreadPoolBuilder;

use super::arguments::Settings;
use super::tokens::Tokens;
use super::{Failure, Input, host, input};
use crate::compiler::Compiler;
use crate::pipeline::{Pipeline, Registry};

pub(super) struct Session {
    pub(super) compiler: Compiler,
    #[cfg(feature = "wasm")]
    pub(super) bounds_checks: bool,
    pub(super) descriptor: Option<String>,
    /// The input is run or linked as a program, and so ends at its first trap.
    pub(super) is_command: bool,
    pub(super) function_sections: bool,
    pub(super) data_sections: bool,
    is_target_stated: bool,
    /// For the inputs that have named another target.
    other_compilers: boxcar::Vec<Compiler>,
    /// The change to a target's features that the command asks for.
    features: String,
    tokens: Option<Tokens>,
}

impl Session {
    pub(super) fn new(settings: &Settings, registry: &Registry) -> Result<Self, Failure> {
        let (threads, tokens) = threads(settings.jobs);
        let features = settings.features.clone().unwrap_or_default();
        let target = usual_target(settings, &features)?;
        let pipeline = match &settings.pipeline {
            Some(path) => Pipeline::read(path, registry)?,
            None => {
                let preset = format!("O{}", settings.level.as_deref().unwrap_or("2"));
                Pipeline::parse(Pipeline::preset_text(&preset)?, &preset, registry)?
            }
        };
        let mut compiler = Compiler::new(target, pipeline).with_verification(settings.verify);
        // Where the system gives no threads, one still does the work.
        if threads > 1
            && let Ok(pool) = ThreadPoolBuilder::new()
                .num_threads(threads)
                .use_current_thread()
                .start_handler(|_| host::prepare_thread())
                .build()
        {
            compiler = compiler.with_pool(pool.into());
        }
        Ok(Self {
            compiler,
            #[cfg(feature = "wasm")]
            bounds_checks: settings.bounds_checks,
            descriptor: None,
            is_command: false,
            function_sections: false,
            data_sections: false,
            is_target_stated: settings.target.is_some(),
            other_compilers: boxcar::Vec::new(),
            features,
            tokens,
        })
    }

    /// The session's compiler, unless the input names another target.
    pub(super) fn compiler_for(
        &self,
        file: &Path,
        input: &Input<'_>,
    ) -> Result<&Compiler, Failure> {
        let Some(target) = self.target_of(input).map_err(Failure::with(file))? else {
            return Ok(&self.compiler);
        };
        let others = &self.other_compilers;
        let mut all = [&self.compiler].into_iter().chain(others.iter().map(|it| it.1));
        let known = all.find(|compiler| *compiler.target() == target);
        Ok(known.unwrap_or_else(|| &others[others.push(self.compiler.for_target(target))]))
    }

    fn target_of(&self, input: &Input<'_>) -> farrier_output::Result<Option<Target>> {
        let (Some(named), own) = (input.target()?, self.compiler.target()) else {
            return self.check_features().map(|()| None);
        };
        if self.is_target_stated && named.triple() != own.triple() {
            let is_same_system = named.system() == own.system();
            let [named, own] =
                [&named, own].map(|it| if is_same_system { it.name().into() } else { it.triple() });
            let cause = format!("the module is for {named}, not for {own}");
            return Err(Error::Invalid(cause));
        }
        let is_foreign = self.features == "native" && !named.has_host_name();
        Ok(Some(if is_foreign { named } else { named.with_features(&self.features)? }))
    }

    /// Refuses features that the session's own target does not know.
    pub(super) fn check_features(&self) -> farrier_output::Result<()> {
        self.compiler.target().with_features(&self.features).map(drop)
    }

    pub(super) fn compile<'a>(
        &self,
        file: &Path,
        input: &'a Input<'_>,
        observer: Option<&mut (dyn Observer + '_)>,
    ) -> Result<Compiled<'a>, Failure> {
        let compiled = self.compiler_for(file, input)?.compile_observed(input.source(), observer);
        let mut compiled = compiled.map_err(input::refusal(file))?;
        let declarations = compiled.declarations();
        compiled.set_function_and_data_sections(
            declarations.function_sections() || self.function_sections,
            declarations.data_sections() || self.data_sections,
        );
        Ok(compiled)
    }

    /// Gives make its tokens back.
    pub(super) fn end_parallel_work(&mut self) {
        self.tokens = None;
    }
}

pub(super) fn toolchain(target: &Target, linker: Option<&Path>) -> Toolchain {
    linker.into_iter().fold(Toolchain::new(target), Toolchain::with_compiler)
}

/// The target of `--target`, or else this machine's, at its baseline.
pub(super) fn named_target(settings: &Settings) -> farrier_output::Result<Target> {
    settings.target.as_deref().map_or_else(Target::host, Target::parse)
}

/// The target for the inputs that name none. Another CPU's features wait for an input that names it.
fn usual_target(settings: &Settings, features: &str) -> farrier_output::Result<Target> {
    let target = named_target(settings)?;
    let suit_any = || Target::all().any(|other| other.with_features(features).is_ok());
    match target.with_features(features) {
        Err(_) if settings.target.is_none() && suit_any() => Ok(target),
        result => result,
    }
}

fn threads(jobs: Option<u16>) -> (usize, Option<Tokens>) {
    let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
    let wanted = jobs.map_or_else(cores, usize::from);
    let tokens = (wanted > 1).then(|| Tokens::take(wanted - 1)).flatten();
    (tokens.as_ref().map_or(wanted, |tokens| 1 + tokens.count), tokens)
}
