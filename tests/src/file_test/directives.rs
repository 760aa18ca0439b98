//! Reads the comments that make a `.fir` file a test.

use farrier::Target;

use super::pattern::{Check, Pattern, Rule};
use crate::parse_target;

/// The line of a test that is to blame, and why.
pub(super) type Blame = (usize, String);

/// What checks look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Output {
    Assembly,
    Ir,
}

/// What earlier directives have set. Where there is no choice, each kind of group has its default.
#[derive(Clone, Debug)]
pub(super) struct Settings<'a> {
    pub(super) targets: Option<Vec<Target>>,
    pub(super) pipelines: Option<Vec<&'a str>>,
    pub(super) output: Output,
    pub(super) function: Option<&'a str>,
}

/// The runs and checks between two changes of settings.
#[derive(Debug)]
pub(super) struct Group<'a> {
    pub(super) settings: Settings<'a>,
    pub(super) runs: Vec<(usize, &'a str)>,
    pub(super) checks: Vec<Check>,
}

impl<'a> Settings<'a> {
    /// False if `name` is no setting.
    fn set(&mut self, name: &str, value: &'a str) -> Result<bool, String> {
        match (name, value) {
            ("targets", "all") => self.targets = None,
            ("targets", _) => {
                let targets = value.split_whitespace().map(parse_target).collect::<Result<_, _>>();
                self.targets = Some(targets.map_err(|error| error.to_string())?);
            }
            ("pipeline", _) if value.contains(':') => self.pipelines = Some(vec![value]),
            ("pipeline", _) => self.pipelines = Some(value.split_whitespace().collect()),
            ("output", "asm") => self.output = Output::Assembly,
            ("output", "ir") => self.output = Output::Ir,
            ("output", _) => return Err("the output is `asm` or `ir`".into()),
            ("function", _) => self.function = Some(value).filter(|name| !name.is_empty()),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl<'a> Group<'a> {
    fn add(&mut self, line: usize, name: &str, value: &'a str) -> Result<(), String> {
        let (rule, text) = match name {
            "run" => {
                self.runs.push((line, value));
                return Ok(());
            }
            "check" => (Rule::Later, value),
            "check-next" => (Rule::Next, value),
            "check-not" => (Rule::Not, value),
            "count" => {
                let (count, text) = value.split_once(' ').unwrap_or((value, ""));
                (Rule::Count(count.parse().map_err(|_| "`count:` starts with a number")?), text)
            }
            _ => return Err(format!("there is no directive `{name}:`")),
        };
        self.checks.push(Check { line, rule, pattern: Pattern::new(text)? });
        Ok(())
    }
}

/// A comment line is a directive if it starts with one lower-case word and a colon.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().strip_prefix(';')?.trim_start().split_once(':')?;
    name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-').then(|| (name, value.trim()))
}

pub(super) fn groups(text: &str) -> Result<Vec<Group<'_>>, Blame> {
    let mut settings =
        Settings { targets: None, pipelines: None, output: Output::Assembly, function: None };
    let (mut groups, mut has_changed) = (Vec::new(), true);
    for (text, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let Some((name, value)) = directive(text) else { continue };
        if settings.set(name, value).map_err(|cause| (line, cause))? {
            has_changed = true;
            continue;
        }
        if std::mem::take(&mut has_changed) {
            groups.push(Group { settings: settings.clone(), runs: Vec::new(), checks: Vec::new() });
        }
        if let Some(group) = groups.last_mut() {
            group.add(line, name, value).map_err(|cause| (line, cause))?;
        }
    }
    if groups.is_empty() {
        Err((1, "the file has no `run:` and no check".into()))
    } else {
        Ok(groups)
    }
}
