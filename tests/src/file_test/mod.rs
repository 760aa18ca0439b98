//! Runs `.fir` files whose comments say what to expect. `tests/README.md` lists the directives.

mod directives;
mod listing;
mod pattern;

use std::collections::HashMap;
use std::path::Path;

use farrier::{Pipeline, Target};
use farrier_ir::{Interpreter, Literal, Module, Stop, TrapCode, parse};

use crate::machine::is_wanted;
use crate::{Call, Case, Machine, Outcome, parse_pipeline, targets};
use directives::{Blame, Group};
use listing::{Listing, listing};

/// Runs file tests, and keeps its runners from one to the next.
#[derive(Debug, Default)]
pub struct FileTests {
    /// By target and features. None where a tool is missing.
    machines: HashMap<String, Option<Machine>>,
    /// The current file's, by target, pipeline and output.
    listings: HashMap<String, Option<Listing>>,
}

impl FileTests {
    /// The error names the file, the line and the target.
    pub fn run_file(&mut self, path: &Path) -> Result<(), String> {
        let text = std::fs::read_to_string(path)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        self.run_text(&text).map_err(|error| format!("{}:{error}", path.display()))
    }

    /// Like [`Self::run_file`], for a test that is not in a file.
    pub fn run_text(&mut self, text: &str) -> Result<(), String> {
        self.listings.clear();
        let run =
            |group: &Group<'_>| self.make_calls(text, group).and_then(|()| self.check(text, group));
        let result = directives::groups(text).and_then(|groups| groups.iter().try_for_each(run));
        result.map_err(|(line, cause)| format!("{line}: {cause}"))
    }

    fn make_calls(&mut self, text: &str, group: &Group<'_>) -> Result<(), Blame> {
        let Some(&(line, _)) = group.runs.first() else { return Ok(()) };
        let pipelines =
            pipelines(group, Pipeline::presets().collect()).map_err(|cause| (line, cause))?;
        for target in
            group.settings.targets.clone().unwrap_or_else(targets).into_iter().filter(is_wanted)
        {
            let module = module(text, &target)?;
            let read = |&(line, text): &(usize, &str)| {
                read_run(&module, text).map_err(|cause| (line, cause))
            };
            let (calls, expected): (_, Vec<_>) =
                group.runs.iter().map(read).collect::<Result<_, _>>()?;
            let case = Case { module, calls };
            confirm(&case, &expected)
                .map_err(|cause| (line, format!("in the interpreter: {cause}")))?;
            let machine = self.machines.entry(target.to_string());
            let Some(machine) = machine.or_insert_with(|| Machine::start_or_skip(&target)) else {
                continue;
            };
            for (name, pipeline) in &pipelines {
                let outcome = machine.check(&case, pipeline, &expected);
                outcome.map_err(|failure| (line, format!("on {target} with {name}: {failure}")))?;
            }
        }
        Ok(())
    }

    fn check(&mut self, text: &str, group: &Group<'_>) -> Result<(), Blame> {
        let (Some(first), settings) = (group.checks.first(), &group.settings) else {
            return Ok(());
        };
        let pipelines = pipelines(group, vec!["O2"]).map_err(|cause| (first.line, cause))?;
        for target in settings
            .targets
            .clone()
            .unwrap_or_else(|| Target::all().collect())
            .into_iter()
            .filter(is_wanted)
        {
            for (name, pipeline) in &pipelines {
                let place = format!("on {target} with {name}");
                let key = format!("{place} {:?}", settings.output);
                if !self.listings.contains_key(&key) {
                    let listing =
                        listing(&module(text, &target)?, &target, pipeline, settings.output);
                    self.listings.insert(
                        key.clone(),
                        listing.map_err(|error| (first.line, format!("{place}: {error}")))?,
                    );
                }
                let Some(listing) = &self.listings[&key] else { continue };
                let is_chosen = |(name, _): &&(String, _)| {
                    settings.function.is_none_or(|chosen| chosen == name)
                };
                let lines: Vec<_> =
                    listing.iter().filter(is_chosen).flat_map(|(_, lines)| lines.clone()).collect();
                if lines.is_empty() {
                    return Err((first.line, format!("{place}: there is no such function")));
                }
                pattern::apply(&group.checks, &lines).map_err(|(line, cause)| {
                    (line, format!("{place}: {cause}, in\n    {}", lines.join("\n    ")))
                })?;
            }
        }
        Ok(())
    }
}

fn module(text: &str, target: &Target) -> Result<Module, Blame> {
    parse(text, target.pointer())
        .map_err(|error| (error.line, format!("for {target}: {}", error.cause)))
}

fn pipelines<'a>(
    group: &Group<'a>,
    default: Vec<&'a str>,
) -> Result<Vec<(&'a str, Pipeline)>, String> {
    let read = |name| Ok((name, parse_pipeline(name).map_err(|error| error.to_string())?));
    group.settings.pipelines.clone().unwrap_or(default).into_iter().map(read).collect()
}

/// `name(arguments)`, then `== results`, `traps code`, or nothing if there are no results.
fn read_run(module: &Module, text: &str) -> Result<(Call, Outcome), String> {
    let (call, results) = text.split_once("==").unwrap_or((text, ""));
    let (call, code) =
        call.split_once(" traps ").map_or((call, None), |(call, code)| (call, Some(code)));
    let parts = call.trim().strip_suffix(')').and_then(|call| call.split_once('('));
    let (name, args) = parts.ok_or("expected `name(arguments)`")?;
    let signature =
        module.declarations.find(name).and_then(|symbol| module.declarations.signature_of(symbol));
    let signature = signature.ok_or_else(|| format!("there is no function `{name}`"))?;
    let values = |text, params: &[farrier_ir::Param]| match Literal::parse_list(
        text,
        params.iter().map(|param| param.ty),
    ) {
        Ok(literals) => Ok(literals.iter().map(|literal| literal.bits).collect()),
        Err(error) => Err(error.cause),
    };
    let outcome = match code {
        Some(code) => {
            Err(code.trim().parse().ok().and_then(TrapCode::new).ok_or("expected a trap code")?)
        }
        None => Ok(values(results, &signature.results)?),
    };
    Ok((Call { function: name.into(), args: values(args, &signature.params)? }, outcome))
}

/// The interpreter must expect what the test does, unless the test is beyond it.
fn confirm(case: &Case, expected: &[Outcome]) -> Result<(), String> {
    match Interpreter::new(&case.module).and_then(|mut interpreter| case.run_in(&mut interpreter)) {
        Ok(found) => case.compare(&found, expected),
        Err(Stop::Misuse(cause)) if !cause.ends_with("is not bound") => Err(cause),
        Err(_) => Ok(()),
    }
}
