//! `--print-after`, `--time-passes` and `--pass-limit`.

use std::fmt::{self, Display};
use std::time::Duration;

use indexmap::IndexMap;

use super::arguments::Watching;
use super::{Failure, note};
use crate::error::unknown;
use crate::{Observer, Phase, Product, Registry, Stage, view};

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
        match options.print_after.iter().find(|name| !known.clone().any(|it| it == *name)) {
            Some(name) => Err(unknown("pass", name, known).into()),
            None => {
                let (asked, last_allowed, has_printed, times) = Default::default();
                Ok(Self { options, registry, asked, last_allowed, has_printed, times })
            }
        }
    }

    /// None unless there is something to watch for.
    pub(super) fn observer(&mut self) -> Option<&mut (dyn Observer + 'a)> {
        let Watching { print_after, time_passes, pass_limit, .. } = self.options;
        (!print_after.is_empty() || *time_passes || pass_limit.is_some()).then_some(self)
    }

    pub(super) fn finish(self) {
        let Watching { print_after, function, .. } = self.options;
        if !print_after.is_empty() && !self.has_printed {
            let subject = function.as_ref().map_or("any function".into(), |it| format!("{it:?}"));
            note(format_args!("note: {} did not run on {subject}\n", print_after.join(", ")));
        }
        if self.options.time_passes {
            note(&self.times);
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
        let is_named = |name: &String| {
            name == stage.name
                || name == EVERY_STAGE
                || (stage.name == Stage::GENERATE && is_allocator(name))
        };
        let is_chosen = function.as_ref().zip(stage.function).is_none_or(|(a, (_, b))| a == b);
        is_chosen && print_after.iter().any(is_named)
    }
}

impl Observer for Watch<'_> {
    fn allows(&mut self, pass: &'static str, function: Option<&str>) -> bool {
        let Some(limit) = self.options.pass_limit else { return true };
        self.asked += 1;
        if self.asked <= limit {
            self.last_allowed = Some(format!("{pass} on {}", crate::error::subject(function)));
        }
        self.asked <= limit
    }

    fn after(&mut self, stage: &Stage<'_>) {
        if self.prints(stage) {
            self.has_printed = true;
            let subject = crate::error::subject(stage.function.map(|(_, name)| name));
            let remark = if stage.has_changed { "" } else { ", unchanged" };
            let text = view::text(stage, self.options.function.as_deref());
            note(format_args!("; {subject} after {}{remark}\n{text}\n", stage.name));
        }
        if self.options.time_passes {
            self.times.add(stage);
        }
    }
}

#[derive(Default)]
struct Row {
    time: Duration,
    runs: u64,
    changes: u64,
    /// How many instructions it added, less those it removed.
    growth: i64,
}

#[derive(Default)]
struct Times {
    rows: IndexMap<&'static str, Row>,
    /// The instructions that the last stage left in its function, and in all that were built.
    function_size: i64,
    module_size: i64,
}

impl Times {
    fn add(&mut self, stage: &Stage<'_>) {
        let size = |function| view::inst_count(function) as i64;
        let growth = match stage.product {
            Product::Module(module) => {
                let total = module.functions().map(|(_, function)| size(function)).sum();
                total - std::mem::replace(&mut self.module_size, total)
            }
            Product::Function(function) => {
                let before = std::mem::replace(&mut self.function_size, size(function));
                match stage.name {
                    Stage::BUILD => {
                        self.module_size += self.function_size;
                        self.function_size
                    }
                    Stage::TAKE => {
                        self.module_size = 0;
                        return;
                    }
                    _ => self.function_size - before,
                }
            }
            Product::Selection(..) => 0,
            Product::Code(code, _) => {
                return code.times.iter().for_each(|&(name, time)| self.count(name, time, true, 0));
            }
        };
        self.count(stage.name, stage.time, stage.has_changed, growth);
    }

    fn count(&mut self, name: &'static str, time: Duration, has_changed: bool, growth: i64) {
        let row = self.rows.entry(name).or_default();
        row.time += time;
        row.runs += 1;
        row.changes += u64::from(has_changed);
        row.growth += growth;
    }
}

impl Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        let total = milliseconds(self.rows.values().map(|row| row.time).sum());
        writeln!(f, "{:24}        ms   share     runs  changed  instructions", "stage")?;
        for (name, Row { time, runs, changes, growth }) in &self.rows {
            let (time, share) = (milliseconds(*time), 100.0 * milliseconds(*time) / total);
            let growth = if *growth == 0 { String::new() } else { format!("{growth:+14}") };
            writeln!(f, "{name:24}{time:10.2}{share:7.1}%{runs:9}{changes:9}{growth}")?;
        }
        writeln!(f, "{:24}{total:10.2}", "total")
    }
}
