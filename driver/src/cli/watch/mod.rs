//! `--print-after`, `--time-passes` and `--pass-limit`.

mod times;

use farrier_machine::{Observer, Stage};
use farrier_output::unknown;
use times::Times;

use super::arguments::{Format, Watching};
use super::{Failure, note};
use crate::pipeline::{Phase, Registry};

const EVERY_STAGE: &str = "all";

pub(super) struct Watch<'a> {
    options: &'a Watching,
    registry: &'a Registry,
    /// How many passes have asked to run, and the last that might.
    asked: u64,
    last_allowed: Option<String>,
    has_printed: bool,
    times: Times,
}

impl<'a> Watch<'a> {
    pub(super) fn new(options: &'a Watching, registry: &'a Registry) -> Result<Self, Failure> {
        let fixed = [Stage::BUILD, Stage::TAKE, Stage::LEGALISE, Stage::GENERATE, EVERY_STAGE];
        let known = registry.passes().map(|pass| pass.name).chain(fixed);
        if let Some(name) =
            options.print_after.iter().find(|name| !known.clone().any(|it| it == *name))
        {
            return Err(unknown("pass", name, known).into());
        }
        let times = Times::default();
        Ok(Self { options, registry, asked: 0, last_allowed: None, has_printed: false, times })
    }

    /// None unless there is something to watch for.
    pub(super) fn observer(&mut self) -> Option<&mut (dyn Observer + 'a)> {
        let Watching { print_after, time_passes, pass_limit, .. } = self.options;
        (!print_after.is_empty() || time_passes.is_some() || pass_limit.is_some()).then_some(self)
    }

    pub(super) fn finish(self) {
        let Watching { print_after, function, .. } = self.options;
        if !print_after.is_empty() && !self.has_printed {
            let subject = function.as_ref().map_or("any function".into(), |it| format!("{it:?}"));
            note(format_args!("note: {} did not run on {subject}\n", print_after.join(", ")));
        }
        match self.options.time_passes {
            Some(Format::Text) => note(&self.times),
            Some(Format::Json) => note(format_args!("{}\n", self.times.json())),
            None => {}
        }
        if let Some(limit) = self.options.pass_limit {
            let last = self.last_allowed.map(|last| format!("; the last was {last}"));
            let (ran, asked) = (limit.min(self.asked), self.asked);
            note(format_args!("ran {ran} of {asked} passes{}\n", last.unwrap_or_default()));
        }
    }

    fn prints(&self, stage: &Stage<'_>) -> bool {
        let Watching { print_after, function, .. } = self.options;
        let is_allocator =
            |name: &str| self.registry.find(name).is_some_and(|pass| pass.phase == Phase::Regalloc);
        let is_named = |name: &str| {
            name == stage.name || (stage.name == Stage::GENERATE && is_allocator(name))
        };
        // Halfway through the module passes, `module` is not yet what they left.
        let is_early = stage.name == Stage::TAKE && stage.within.is_some();
        let is_chosen = function.as_ref().zip(stage.function).is_none_or(|(a, (_, b))| a == b);
        is_chosen
            && print_after.iter().any(|name| name == EVERY_STAGE || (!is_early && is_named(name)))
    }
}

impl Observer for Watch<'_> {
    fn start(&mut self) {
        self.times.start_module();
    }

    fn allows(&mut self, pass: &'static str, function: Option<&str>) -> bool {
        let Some(limit) = self.options.pass_limit else { return true };
        self.asked += 1;
        if self.asked <= limit {
            self.last_allowed = Some(format!("{pass} on {}", farrier_output::subject(function)));
        }
        self.asked <= limit
    }

    fn after(&mut self, stage: &Stage<'_>) {
        if self.prints(stage) {
            self.has_printed = true;
            let subject = farrier_output::subject(stage.function.map(|(_, name)| name));
            let remark = if stage.has_changed { "" } else { ", unchanged" };
            let text = farrier_explain::text(stage, self.options.function.as_deref());
            note(format_args!(
                "; {subject} after {}{remark}\n{text}\n",
                farrier_explain::title(stage.within, stage.name)
            ));
        }
        if self.options.time_passes.is_some() {
            self.times.add(stage);
        }
    }
}
