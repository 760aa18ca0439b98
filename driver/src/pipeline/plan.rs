//! A pipeline is layers of edits. Those that apply to one function on one target give its plan.

use std::fmt;

use super::Phase;
use super::registry::Action;

/// A pass with its options.
#[derive(Clone)]
pub(crate) struct Configured {
    pub(crate) name: &'static str,
    /// Its own among the passes of its pipeline, so that a thread can find its copy.
    pub(crate) number: usize,
    pub(crate) action: Action,
    /// Where it is written, as the address of that text. The module's plan and a function's have the
    /// same step if they have it from the same place. `number` would not do: `configure` changes it,
    /// and so does each new reading of a preset.
    pub(super) origin: usize,
    /// In the `module` list, the function passes inside it.
    pub(crate) inner: Vec<Step>,
}

impl Configured {
    fn is_for_module(&self) -> bool {
        matches!(self.action, Action::Module(_))
    }
}

impl fmt::Debug for Configured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Pass(Configured),
    /// Runs its steps until they change nothing, `max` times at most.
    Repeat {
        max: u32,
        steps: Vec<Step>,
    },
}

impl Step {
    /// Its first pass that is wanted. Those inside a pass do not count.
    fn find(&self, is_wanted: &impl Fn(&Configured) -> bool) -> Option<&Configured> {
        match self {
            Self::Pass(pass) => is_wanted(pass).then_some(pass),
            Self::Repeat { steps, .. } => steps.iter().find_map(|step| step.find(is_wanted)),
        }
    }

    fn has(&self, name: &str) -> bool {
        self.find(&|pass| pass.name == name).is_some()
    }
}

/// Gathers each stretch of function passes in a `module` list, so that a function goes through all
/// of it on one thread.
pub(super) fn group(steps: Vec<Step>) -> Vec<Step> {
    let mut grouped = Vec::new();
    for step in steps {
        let is_for_module = step.find(&Configured::is_for_module).is_some();
        let first = step.find(&|_| true);
        let (number, origin) = first.map_or((0, 0), |pass| (pass.number, pass.origin));
        match (step, grouped.last_mut()) {
            (Step::Repeat { max, steps }, _) if is_for_module => {
                grouped.push(Step::Repeat { max, steps: group(steps) });
            }
            (step, _) if is_for_module => grouped.push(step),
            (step, Some(Step::Pass(Configured { action: Action::Group, inner, .. }))) => {
                inner.push(step);
            }
            (step, _) => {
                let (name, action, inner) = (Phase::Module.field(), Action::Group, vec![step]);
                grouped.push(Step::Pass(Configured { name, number, action, origin, inner }));
            }
        }
    }
    grouped
}

/// Gives each pass to `run`, which says whether it changed anything; and says whether any did.
pub(crate) fn run_steps<E>(
    steps: &[Step],
    run: &mut impl FnMut(&Configured) -> Result<bool, E>,
) -> Result<bool, E> {
    let mut changed = false;
    for step in steps {
        match step {
            Step::Pass(pass) => changed |= run(pass)?,
            Step::Repeat { max, steps } => {
                for _ in 0..*max {
                    if !run_steps(steps, run)? {
                        break;
                    }
                    changed = true;
                }
            }
        }
    }
    Ok(changed)
}

/// Where an added step goes. It never goes inside a `Repeat`.
#[derive(Clone, Copy, Debug)]
pub(super) enum Position {
    First,
    Last,
    /// Before the first run of this pass.
    Before(&'static str),
    /// After the last run of this pass.
    After(&'static str),
}

impl Position {
    pub(super) fn anchor(self) -> Option<&'static str> {
        match self {
            Self::Before(name) | Self::After(name) => Some(name),
            Self::First | Self::Last => None,
        }
    }

    /// Another layer may have removed the anchor, and then the place is the end.
    fn among(self, steps: &[Step]) -> usize {
        let found = match self {
            Self::First => Some(0),
            Self::Last => None,
            Self::Before(name) => steps.iter().position(|step| step.has(name)),
            Self::After(name) => steps.iter().rposition(|step| step.has(name)).map(|at| at + 1),
        };
        found.unwrap_or(steps.len())
    }
}

#[derive(Debug)]
pub(super) enum Edit {
    Clear,
    Replace(Phase, Vec<Step>),
    /// Removes a pass of this phase from every list.
    Remove(Phase, &'static str),
    Configure(Configured),
    Add(Phase, Position, Step),
    /// Puts steps inside each run of a module pass, after those that are there or in their place.
    Inside {
        host: &'static str,
        steps: Vec<Step>,
        replaces: bool,
    },
}

impl Edit {
    pub(super) fn changes_module_passes(&self) -> bool {
        match self {
            Self::Replace(phase, _) | Self::Remove(phase, _) | Self::Add(phase, ..) => {
                *phase == Phase::Module
            }
            Self::Configure(pass) => pass.is_for_module(),
            Self::Clear | Self::Inside { .. } => false,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Condition {
    Targets(Vec<&'static str>),
    /// Patterns of names.
    Functions(Vec<String>),
    Optimised(bool),
}

/// What conditions may ask of a function or a module.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    /// None for the module as a whole.
    pub(crate) name: Option<&'a str>,
    pub(crate) is_optimised: bool,
}

/// Edits that are made where all the conditions hold.
#[derive(Debug)]
pub(super) struct Layer {
    pub(super) conditions: Vec<Condition>,
    pub(super) edits: Vec<Edit>,
}

impl Layer {
    pub(super) fn is_by_function(&self) -> bool {
        self.conditions.iter().any(|condition| !matches!(condition, Condition::Targets(_)))
    }

    pub(super) fn applies(&self, target: &str, subject: Subject<'_>) -> bool {
        self.conditions.iter().all(|condition| match condition {
            Condition::Targets(targets) => targets.contains(&target),
            Condition::Functions(patterns) => subject
                .name
                .is_some_and(|name| patterns.iter().any(|pattern| matches(pattern, name))),
            Condition::Optimised(wanted) => subject.is_optimised == *wanted,
        })
    }
}

/// Whether `name` fits a pattern in which `*` stands for any text.
fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    let after = |name, piece| Some(str::split_once(name, piece)?.1);
    inner.and_then(|inner| middle.split('*').try_fold(inner, after)).is_some()
}

/// The steps of each phase.
#[derive(Debug, Default)]
pub(crate) struct Plan([Vec<Step>; Phase::ALL.len()]);

impl Plan {
    pub(crate) fn steps(&self, phase: Phase) -> &[Step] {
        &self.0[phase as usize]
    }

    /// What this plan has inside a step of the module's.
    pub(crate) fn inside(&self, host: &Configured) -> &[Step] {
        let is_host = |pass: &Configured| pass.origin == host.origin;
        let own = self.steps(Phase::Module).iter().find_map(|step| step.find(&is_host));
        own.map_or(&[], |pass| &pass.inner)
    }

    pub(crate) fn lowering(&self) -> farrier_machine::LoweringOptions {
        match self.steps(Phase::Lowering) {
            [Step::Pass(Configured { action: Action::Lowering(options), .. })] => *options,
            _ => farrier_machine::LoweringOptions::default(),
        }
    }

    pub(crate) fn regalloc(&self) -> farrier_regalloc::Options {
        match self.steps(Phase::Regalloc) {
            [Step::Pass(Configured { action: Action::Regalloc(options), .. })] => options.clone(),
            _ => farrier_regalloc::Options::default(),
        }
    }

    pub(super) fn edit(&mut self, edit: &Edit) {
        match edit {
            Edit::Clear => *self = Self::default(),
            Edit::Replace(phase, steps) => self.0[*phase as usize].clone_from(steps),
            Edit::Remove(_, name) => self.retain(|pass| pass.name != *name),
            Edit::Configure(new) => self.change(new.name, |pass| {
                (pass.number, pass.action) = (new.number, new.action.clone());
            }),
            Edit::Add(phase, position, step) => {
                let steps = &mut self.0[*phase as usize];
                steps.insert(position.among(steps), step.clone());
            }
            Edit::Inside { host, steps, replaces } => self.change(host, |pass| {
                if *replaces {
                    pass.inner.clear();
                }
                pass.inner.extend_from_slice(steps);
            }),
        }
    }

    /// Changes each run of a pass.
    fn change(&mut self, name: &str, mut change: impl FnMut(&mut Configured)) {
        self.retain(|pass| {
            if pass.name == name {
                change(pass);
            }
            true
        });
    }

    fn retain(&mut self, mut keep: impl FnMut(&mut Configured) -> bool) {
        self.0.iter_mut().for_each(|steps| retain(steps, &mut keep));
    }
}

/// Visits the passes at every depth, and drops those that are not to be kept.
fn retain(steps: &mut Vec<Step>, keep: &mut impl FnMut(&mut Configured) -> bool) {
    steps.retain_mut(|step| match step {
        Step::Pass(pass) => {
            retain(&mut pass.inner, keep);
            keep(pass) && !(matches!(pass.action, Action::Group) && pass.inner.is_empty())
        }
        Step::Repeat { steps, .. } => {
            retain(steps, keep);
            !steps.is_empty()
        }
    });
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for (pattern, name) in [("f", "f"), ("*", ""), ("a*", "a"), ("*b", "ab"), ("a*b*c", "abbc")]
        {
            assert!(matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("f", "ff"), ("a*a", "a"), ("a*b*c", "ac"), ("*a*b*", "ba")] {
            assert!(!matches(pattern, name), "{pattern} {name}");
        }
    }
}
