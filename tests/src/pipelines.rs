//! Pipelines that fit on one line, and random ones.

use std::fmt;

use farrier::{Compiler, Error, PassInfo, Phase, Pipeline, Registry, Target};
use fastrand::Rng;

/// The ways in which each seed is compiled: each is `random`, or what [`parse_pipeline`] reads.
#[derive(Clone, Debug)]
pub struct Variants(pub Vec<String>);

/// One way to compile.
#[derive(Debug)]
pub struct Variant {
    /// The pipeline, as [`parse_pipeline`] reads it.
    pub name: String,
    /// Its compiler. A random pipeline comes with a random subset of the target's features.
    pub compiler: Compiler,
}

impl Variants {
    /// The variants of a seed. They verify every stage.
    pub fn of(&self, target: &Target, seed: u64) -> Result<Vec<Variant>, Error> {
        let random = &mut Rng::with_seed(!seed);
        let variant = |name: &String| {
            let is_random = name == "random";
            let name = if is_random { random_pipeline(random) } else { name.clone() };
            let dropped = target.features().filter(|_| is_random && random.u8(..4) == 0);
            let changes: String = dropped.map(|feature| format!("-{feature},")).collect();
            let compiler = Compiler::new(target.with_features(&changes)?, parse_pipeline(&name)?);
            Ok(Variant { name, compiler: compiler.with_verification(true) })
        };
        self.0.iter().map(variant).collect()
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on {} with {}", self.compiler.target(), self.name)
    }
}

/// A preset's name, the path of a `.ron` file, or the fields of a pipeline, as in
/// `function: [Gvn], select: [FoldLoads]`.
pub fn parse_pipeline(text: &str) -> Result<Pipeline, Error> {
    match text {
        _ if text.ends_with(".ron") => Pipeline::read(text.as_ref(), &Registry::default()),
        _ if text.contains(':') => Pipeline::parse(
            &format!("Pipeline(version: 2, {text})"),
            "pipeline",
            &Registry::default(),
        ),
        _ => Pipeline::preset(text),
    }
}

/// Any passes in any order, with any options, as [`parse_pipeline`] reads them.
fn random_pipeline(random: &mut Rng) -> String {
    let registry = Registry::default();
    let choose = |phase, counts: &[usize], random: &mut Rng| {
        let known: Vec<_> = registry.passes().filter(|pass| pass.phase == phase).collect();
        let count = if known.is_empty() { 0 } else { counts[random.usize(..counts.len())] };
        let one = |_| with_options(known[random.usize(..known.len())], random);
        (0..count).map(one).collect::<Vec<_>>()
    };
    // Function passes stand before, inside and after each module pass.
    let mut module = Vec::new();
    for pass in choose(Phase::Module, &[0, 0, 1, 2], random) {
        module.extend(choose(Phase::Function, &[0, 0, 1, 2], random));
        module.push(match choose(Phase::Function, &[0, 1, 2, 4], random).join(", ") {
            inner if inner.is_empty() => pass,
            inner => format!("Inside({pass}, [{inner}])"),
        });
        module.extend(choose(Phase::Function, &[0, 0, 0, 1], random));
    }
    if random.u8(..8) == 0 {
        module = Vec::from_iter(repeated(2, &module));
    }
    let mut function = Vec::from_iter(repeated(3, &choose(Phase::Function, &[0, 0, 0, 3], random)));
    function.extend(choose(Phase::Function, &[0, 1, 2, 4, 8], random));
    let select = choose(Phase::Select, &[0, 1, 2, 4, 6], random);
    let lowering = choose(Phase::Lowering, &[1], random).join("");
    let regalloc = choose(Phase::Regalloc, &[1], random);
    let [module, function, select, regalloc] =
        [module, function, select, regalloc].map(|steps| steps.join(", "));
    format!(
        "module: [{module}], function: [{function}], select: [{select}], lowering: {lowering}, regalloc: {regalloc}"
    )
}

fn repeated(max: u32, steps: &[String]) -> Option<String> {
    (!steps.is_empty()).then(|| format!("Repeat(max: {max}, passes: [{}])", steps.join(", ")))
}

fn with_options(pass: &PassInfo, random: &mut Rng) -> String {
    let mut options = Vec::new();
    for option in pass.options {
        let value = match (option.ty, option.default.parse::<u32>()) {
            _ if random.bool() => continue,
            ("bool", _) => random.bool().to_string(),
            (_, Ok(default)) => [0, 1, default / 2, default.saturating_mul(2), u32::MAX]
                [random.usize(..5)]
            .to_string(),
            _ => continue,
        };
        options.push(format!("{}: {value}", option.name));
    }
    if options.is_empty() {
        pass.name.into()
    } else {
        format!("{}({})", pass.name, options.join(", "))
    }
}
