//! Reads a pipeline file into layers of edits, and refuses whatever could fail or run on later.

use farrier_output::{Result, unknown};

use super::plan::{Condition, Configured, Edit, Layer, Position, Step, group};
use super::syntax::{Fields, Named, RON, Raw, Repeat, SourceFile, from_ron, trimmed};
use super::{PassInfo, Phase, Pipeline, Registry, advice, migrate};

const VERSION: &str = "2";
const INSIDE: &str = "Inside";
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_REPEAT: u32 = 16;
const MAX_NESTING: u32 = 3;
const MAX_OVERRIDES: usize = 256;
/// Of all the passes that a file names, each counted as often as it may repeat.
const MAX_RUNS: u32 = 4096;

pub(super) fn load(text: &str, file: &str, registry: &Registry) -> Result<Pipeline> {
    // RON's comments end only at a line feed.
    let text =
        text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
    let source = SourceFile { file, text: &text };
    let mut loader = Loader {
        source,
        registry,
        layers: Vec::new(),
        named: Vec::new(),
        runs: 0,
        is_version_1: false,
    };
    loader.file(&[])?;
    Ok(Pipeline { layers: loader.layers.into(), pass_count: loader.named.len() })
}

struct Loader<'a> {
    source: SourceFile<'a>,
    registry: &'a Registry,
    layers: Vec<Layer>,
    /// The name of each pass read so far, by its number.
    named: Vec<&'static str>,
    runs: u32,
    is_version_1: bool,
}

/// Where a list of steps stands.
#[derive(Clone, Copy)]
struct Nest {
    depth: u32,
    repeats: u32,
}

const OUTERMOST: Nest = Nest { depth: 0, repeats: 1 };

impl<'a> Loader<'a> {
    fn file(&mut self, conditions: &[Condition]) -> Result<()> {
        let source = self.source;
        if source.text.len() > MAX_FILE_BYTES {
            return Err(source.error(source.text, "the file is larger than the limit of 1 MiB"));
        }
        let mut fields: Fields<'a> = source.read(source.text).map_err(|error| {
            let marks = RON.tokens(source.text).filter(|&(_, token)| token == "#");
            match marks.map(|(at, _)| &source.text[at..]).find(|rest| !rest.starts_with("#![")) {
                Some(comment) => source.error(comment, "a comment starts with `//`, not with `#`"),
                None => error,
            }
        })?;
        let version = fields.version.map_or(source.text, trimmed);
        self.is_version_1 = version == "1";
        if version != VERSION && !self.is_version_1 {
            return Err(source.error(version, format!("expected `version: {VERSION}`")));
        }
        if let Some(list) = fields.functions.as_ref().or(fields.targets.as_ref()) {
            let place = list.first().copied().map_or(source.text, trimmed);
            let cause = "`functions` and `targets` belong in `overrides`; passes, in `function`";
            return Err(source.error(place, cause));
        }
        if let Some(raw) = fields.optimised {
            return Err(source.error(trimmed(raw), "`optimised` belongs in `overrides`"));
        }
        let overrides = std::mem::take(&mut fields.overrides);
        if let Some(&extra) = overrides.get(MAX_OVERRIDES) {
            let cause = format!("a pipeline has at most {MAX_OVERRIDES} overrides");
            return Err(source.error(trimmed(extra), cause));
        }
        self.layer(fields, conditions.to_vec())?;
        overrides.into_iter().try_for_each(|raw| self.read_override(Named::split(raw), conditions))
    }

    fn read_override(&mut self, named: Named<'a>, outer: &[Condition]) -> Result<()> {
        let source = self.source;
        let refuse = |cause: &str| Err(source.error(named.name, cause));
        if !matches!(named.name, "Override" | "") {
            return refuse("expected `Override(...)`");
        }
        let mut fields: Fields<'a> = source.arguments(named, from_ron)?;
        if fields.version.is_some() || !fields.overrides.is_empty() {
            return refuse("an override has no `version` or `overrides` of its own");
        }
        let mut conditions = outer.to_vec();
        if let Some(targets) = fields.targets.take() {
            let targets = targets.into_iter().map(|raw| self.target(raw));
            conditions.push(Condition::Targets(targets.collect::<Result<_>>()?));
        }
        let is_by_function = fields.functions.is_some();
        if let Some(raw) = fields.optimised.take() {
            conditions.push(Condition::Optimised(source.read(trimmed(raw))?));
        }
        if let Some(patterns) = fields.functions.take() {
            let patterns = patterns.into_iter().map(|raw| source.read(trimmed(raw)));
            conditions.push(Condition::Functions(patterns.collect::<Result<_>>()?));
        }
        if conditions.len() == outer.len() {
            return refuse("an override needs `functions`, `targets` or `optimised`");
        }
        let layer = self.layer(fields, conditions)?;
        if is_by_function && layer.edits.iter().any(Edit::changes_module_passes) {
            return refuse("module passes cannot differ by function");
        }
        Ok(())
    }

    /// A file is the same for every build, whichever targets that has.
    fn target(&self, raw: Raw<'a>) -> Result<&'static str> {
        let name = word(raw);
        let known = || farrier_toolchain::target_names().chain(farrier_output::Target::names());
        let found = known().find(|&known| known == name);
        found.ok_or_else(|| self.source.error(name, unknown("target", name, known())))
    }

    fn layer(&mut self, fields: Fields<'a>, conditions: Vec<Condition>) -> Result<&Layer> {
        if let Some(raw) = fields.extends {
            self.extend(word(raw), &conditions)?;
        }
        let mut edits = Vec::new();
        if let Some(raw) = fields.lowering.filter(|_| self.is_version_1) {
            return Err(self
                .source
                .error(trimmed(raw), format!("`lowering` needs `version: {VERSION}`")));
        }
        let [lowering, regalloc] = [fields.lowering, fields.regalloc].map(|raw| Some(vec![raw?]));
        let lists = [fields.module, fields.function, fields.select, lowering, regalloc];
        for (phase, list) in Phase::ALL.into_iter().zip(lists) {
            if let Some(list) = list {
                let steps = list.into_iter().map(|raw| self.step(raw, &mut Some(phase), OUTERMOST));
                let steps = steps.collect::<Result<_>>()?;
                let steps = if phase == Phase::Module { group(steps) } else { steps };
                edits.push(Edit::Replace(phase, steps));
            }
        }
        for raw in fields.remove {
            let pass = self.earlier_pass(self.bare_name(raw)?)?;
            edits.push(Edit::Remove(pass.phase, pass.name));
        }
        for raw in fields.configure {
            let named = Named::split(raw);
            if named.name == INSIDE {
                edits.push(self.edit_inside(named, true)?);
                continue;
            }
            let pass = self.earlier_pass(named.name)?;
            edits.push(Edit::Configure(self.configure(pass, named, OUTERMOST)?));
        }
        for raw in fields.add {
            edits.push(self.addition(raw)?);
        }
        if self.is_version_1 {
            migrate::from_version_1(&mut edits);
        }
        Ok(self.layers.push_mut(Layer { conditions, edits }))
    }

    fn extend(&mut self, name: &str, conditions: &[Condition]) -> Result<()> {
        let text = Pipeline::preset_text(name);
        let text = text.map_err(|error| self.source.error(name, error.to_string()))?;
        self.layers.push(Layer { conditions: conditions.to_vec(), edits: vec![Edit::Clear] });
        let outer = std::mem::replace(&mut self.source, SourceFile { file: "preset", text });
        // A preset is bounded by itself, and only one is ever in effect.
        let (runs, is_version_1) = (std::mem::take(&mut self.runs), self.is_version_1);
        self.file(conditions)?;
        (self.source, self.runs, self.is_version_1) = (outer, runs, is_version_1);
        Ok(())
    }

    fn addition(&mut self, raw: Raw<'a>) -> Result<Edit> {
        let named = Named::split(raw);
        let (position, step) = match named.name {
            INSIDE => return self.edit_inside(named, false),
            "First" => (Position::First, self.source.arguments::<(Raw<'a>,)>(named, from_ron)?.0),
            "Before" | "After" => {
                let (anchor, step) = self.source.arguments(named, from_ron)?;
                let anchor = self.earlier_pass(self.bare_name(anchor)?)?.name;
                let position =
                    if named.name == "After" { Position::After } else { Position::Before };
                (position(anchor), step)
            }
            _ => (Position::Last, raw),
        };
        let mut phase = position.anchor().and_then(|name| Some(self.registry.find(name)?.phase));
        let step = self.step(step, &mut phase, OUTERMOST)?;
        match phase {
            Some(Phase::Lowering) => {
                Err(self.source.error(named.name, "lowering runs once: set it with `lowering`"))
            }
            Some(Phase::Regalloc) | None => {
                let cause = "there is one allocator: set it with `regalloc`";
                Err(self.source.error(named.name, cause))
            }
            Some(Phase::Module) => {
                Ok(Edit::Add(Phase::Module, position, group(vec![step]).remove(0)))
            }
            Some(phase) => Ok(Edit::Add(phase, position, step)),
        }
    }

    /// Reads `Inside(PASS, [STEP, ...])` as far as its module pass, and gives the steps unread.
    fn host(&self, named: Named<'a>) -> Result<(Raw<'a>, Vec<Raw<'a>>)> {
        let usage = "expected a module pass and a list, as in `Inside(Inline, [Simplify])`";
        let refusal = |place| self.source.error(place, usage);
        let arguments = self.source.arguments(named, from_ron);
        let (host, steps) = arguments.map_err(|_| refusal(named.name))?;
        match Named::split(host).name {
            name if name != "Repeat"
                && name != INSIDE
                && self.pass(name)?.phase == Phase::Module =>
            {
                Ok((host, steps))
            }
            name => Err(refusal(name)),
        }
    }

    fn inner_steps(&mut self, steps: Vec<Raw<'a>>, nest: Nest) -> Result<Vec<Step>> {
        steps.into_iter().map(|raw| self.step(raw, &mut Some(Phase::Function), nest)).collect()
    }

    fn edit_inside(&mut self, named: Named<'a>, replaces: bool) -> Result<Edit> {
        let (host, steps) = self.host(named)?;
        let host = self.earlier_pass(self.bare_name(host)?)?.name;
        Ok(Edit::Inside { host, steps: self.inner_steps(steps, OUTERMOST)?, replaces })
    }

    /// Reads a step of `phase`. If that is not known yet, the first pass decides it.
    fn step(&mut self, raw: Raw<'a>, phase: &mut Option<Phase>, nest: Nest) -> Result<Step> {
        let named = Named::split(raw);
        if named.name == "Repeat" {
            return self.repeat(named, phase, nest);
        }
        let (named, inner) = match named.name {
            INSIDE => self.host(named).map(|(host, inner)| (Named::split(host), inner))?,
            _ => (named, Vec::new()),
        };
        let pass = self.pass(named.name)?;
        let wanted = *phase.get_or_insert(pass.phase);
        if pass.phase != wanted && (pass.phase, wanted) != (Phase::Function, Phase::Module) {
            let cause = format!("`{}` belongs in `{}`, not in `{wanted}`", pass.name, pass.phase);
            return Err(self.source.error(named.name, cause));
        }
        let pass = self.configure(pass, named, nest)?;
        Ok(Step::Pass(Configured { inner: self.inner_steps(inner, nest)?, ..pass }))
    }

    fn repeat(&mut self, named: Named<'a>, phase: &mut Option<Phase>, nest: Nest) -> Result<Step> {
        let refuse = |cause: String| Err(self.source.error(named.name, cause));
        if phase.is_some_and(Phase::is_single) {
            return refuse("lowering runs once, and the allocator runs once".into());
        }
        if nest.depth == MAX_NESTING {
            return refuse(format!("`Repeat` nests at most {MAX_NESTING} deep"));
        }
        if named.positional().is_some() {
            return refuse("options have names, as in `Repeat(max: 2, passes: [Dce])`".into());
        }
        let Repeat { max, passes } = self.source.arguments(named, from_ron)?;
        if !(1..=MAX_REPEAT).contains(&max) {
            return refuse(format!("`max` is from 1 to {MAX_REPEAT}, not {max}"));
        }
        if passes.is_empty() {
            return refuse("`Repeat` needs at least one pass".into());
        }
        let nest = Nest { depth: nest.depth + 1, repeats: nest.repeats * max };
        let steps = passes.into_iter().map(|raw| self.step(raw, phase, nest));
        Ok(Step::Repeat { max, steps: steps.collect::<Result<_>>()? })
    }

    fn configure(&mut self, pass: &PassInfo, named: Named<'a>, nest: Nest) -> Result<Configured> {
        self.runs += nest.repeats;
        if self.runs > MAX_RUNS {
            let cause = format!("a pipeline runs at most {MAX_RUNS} passes, repeats included");
            return Err(self.source.error(named.name, cause));
        }
        if let Some(values) = named.positional() {
            return Err(self.source.error(values, advice::for_unnamed_options(pass, values)));
        }
        let action = self.source.arguments(named, pass.configure)?;
        self.named.push(pass.name);
        let (number, origin) = (self.named.len() - 1, named.name.as_ptr().addr());
        Ok(Configured { name: pass.name, number, action, origin, inner: Vec::new() })
    }

    fn bare_name(&self, raw: Raw<'a>) -> Result<&'a str> {
        let named = Named::split(raw);
        if named.is_bare() || named.name.is_empty() {
            return Ok(named.name);
        }
        Err(self.source.error(named.name, "expected the name of a pass, with no options"))
    }

    fn pass(&self, name: &str) -> Result<&'a PassInfo> {
        let refusal = || self.source.error(name, advice::for_unknown_pass(name, self.registry));
        self.registry.find(name).ok_or_else(refusal)
    }

    /// A pass that an edit refers to. An edit that could never apply is surely a mistake.
    fn earlier_pass(&self, name: &str) -> Result<&'a PassInfo> {
        let pass = self.pass(name)?;
        if !self.named.contains(&pass.name) {
            return Err(self.source.error(name, format!("`{name}` is not in the pipeline")));
        }
        Ok(pass)
    }
}

/// A string, or a bare word.
fn word(raw: Raw<'_>) -> &str {
    let text = trimmed(raw);
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}
