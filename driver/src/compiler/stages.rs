//! What surrounds every stage: its name for a bug report, the observer, and the verifier.

use std::any::Any;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use farrier_ir::{Declarations, verify_function, verify_module};
use farrier_machine::{Observer, RelocTarget, Stage, StageOutput};
use farrier_output::{Error, Result};

use super::Compiler;

/// Lent to one function after another.
pub(super) type Watcher<'a, 'o> = Option<&'a mut (dyn Observer + 'o)>;

/// Follows one function, or a module, through its stages.
pub(super) struct Stages<'a, 'o> {
    pub(super) compiler: &'a Compiler,
    function: Option<(RelocTarget, &'a str)>,
    pub(super) within: Option<&'static str>,
    observer: Watcher<'a, 'o>,
    name: &'static str,
    started: Option<Instant>,
}

impl<'a, 'o> Stages<'a, 'o> {
    /// Runs `work`, and turns a panic into an error that says where it happened.
    pub(super) fn guard<T>(
        compiler: &'a Compiler,
        function: Option<(RelocTarget, &'a str)>,
        observer: Watcher<'a, 'o>,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut stages =
            Self { compiler, function, within: None, observer, name: Stage::BUILD, started: None };
        // Whatever `work` was changing is thrown away after an error.
        let result = catch_unwind(AssertUnwindSafe(|| work(&mut stages)));
        result.unwrap_or_else(|panic| Err(stages.internal_error(panic_message(&*panic))))
    }

    pub(super) fn function_name(&self) -> &'a str {
        self.function.map_or("the module", |(_, name)| name)
    }

    pub(super) fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    #[inline]
    pub(super) fn begin(&mut self, name: &'static str) {
        self.name = name;
        self.started = self.observer.is_some().then(Instant::now);
    }

    /// Begins a pass, unless the observer forbids it.
    #[inline]
    pub(super) fn begin_pass(&mut self, name: &'static str) -> bool {
        let function = self.function.map(|(_, name)| name);
        let is_allowed = self.observer.as_mut().is_none_or(|it| it.allows(name, function));
        self.begin(name);
        is_allowed
    }

    /// Lends the observer to stages inside this one, whose time is not counted as its own.
    pub(super) fn nest<T>(&mut self, work: impl FnOnce(Watcher<'_, 'o>) -> T) -> T {
        let paused = self.started.map(|_| Instant::now());
        let result = work(self.observer.as_deref_mut());
        self.started = self.started.zip(paused).map(|(started, paused)| started + paused.elapsed());
        result
    }

    /// Shows what the stage left, and verifies it if that was asked for.
    #[inline]
    pub(super) fn end(
        &mut self,
        declarations: &Declarations,
        output: StageOutput<'_>,
        has_changed: bool,
    ) -> Result<bool> {
        if let (Some(observer), Some(started)) = (&mut self.observer, self.started) {
            let (name, function, time) = (self.name, self.function, started.elapsed());
            let within = self.within;
            let mut stage = Stage::new(name, declarations, output);
            (stage.function, stage.within, stage.has_changed, stage.time) =
                (function, within, has_changed, time);
            observer.after(&stage);
        }
        if self.compiler.verifies {
            let verdict = match output {
                StageOutput::Module(module) => verify_module(module),
                StageOutput::Function(function) => verify_function(function, declarations),
                _ => Ok(()),
            };
            verdict.map_err(|cause| {
                self.internal_error(format_args!("it left invalid IR: {cause}"))
            })?;
        }
        Ok(has_changed)
    }

    /// A bug in the stage that is running.
    pub(super) fn internal_error(&self, cause: impl Display) -> Error {
        // What is taken over halfway through a module pass is that pass's work.
        let host = self.within.filter(|_| self.name == Stage::TAKE);
        self.internal_error_in(host.unwrap_or(self.name), cause)
    }

    pub(super) fn internal_error_in(&self, stage: &'static str, cause: impl Display) -> Error {
        let function = self.function.map(|(_, name)| name.to_owned());
        let target = self.compiler.target.to_string();
        Error::Internal { function, stage, target, cause: cause.to_string() }
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(formatted).unwrap_or("a panic")
}
