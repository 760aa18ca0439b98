//! Pipeline files, with passes that are registered here.

use std::sync::Arc;

use farrier::ir::{Function, InstBuilder, Module};
use farrier::passes::{Context, FunctionPass, Outcome, Registrar, define_pass};
use farrier::rayon::ThreadPoolBuilder;
use farrier::{Compiler, Observer, Pipeline, Registry, Stage, Target};
use pretty_assertions::assert_eq;

use crate::support::in_package;

define_pass! {
    /// Does as it is told.
    Probe {
        /// Says that it has changed something, each time.
        restless: bool = false,
        /// Panics at a function with this many parameters or more.
        panics_from: Option<usize> = None,
        /// Leaves an instruction after a terminator.
        spoils: bool = false,
    }
}

impl FunctionPass for Probe {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Outcome {
        let params = function.params(Function::ENTRY).len();
        assert!(self.panics_from.is_none_or(|least| params < least), "{params} parameters");
        if self.spoils {
            let last = function.last_inst(Function::ENTRY).unwrap();
            farrier::ir::Cursor::before(last, function, context.declarations).ret(&[]);
        }
        Outcome::Values.when(self.restless || self.spoils)
    }
}

fn parse(text: &str) -> farrier::Result<Pipeline> {
    let mut registry = Registry::default();
    registry.function_pass::<Probe>();
    Pipeline::parse(text, "p.ron", &registry)
}

fn compiler(fields: &str, target: &str) -> Compiler {
    let pipeline = parse(&format!("Pipeline(version: 1, {fields})")).unwrap();
    Compiler::new(Target::parse(target).unwrap(), pipeline)
}

fn module(compiler: &Compiler, text: &str) -> Module {
    farrier::ir::parse(text, compiler.target().pointer()).unwrap()
}

struct Trace(Vec<&'static str>);

impl Observer for Trace {
    fn after(&mut self, stage: &Stage<'_>) {
        if ![Stage::BUILD, Stage::TAKE, Stage::LEGALISE, Stage::GENERATE].contains(&stage.name) {
            self.0.push(stage.name);
        }
    }
}

/// The passes that run on a function of this name.
fn passes(fields: &str, target: &str, function: &str) -> String {
    let (compiler, mut trace) = (compiler(fields, target), Trace(Vec::new()));
    let module = module(&compiler, &format!("function @{function}() {{\nret\n}}"));
    compiler.compile_observed(&module, Some(&mut trace)).unwrap();
    trace.0.join(" ")
}

#[test]
fn edits_take_effect_in_order() {
    let base = "function: [Gvn, Repeat(max: 3, passes: [Probe, Dce]), Gvn], select: [FoldLoads]";
    for (edits, expected) in [
        ("", "Gvn Probe Dce Gvn FoldLoads"),
        ("remove: [Gvn, Dce]", "Probe FoldLoads"),
        ("configure: [Probe(restless: true)]", "Gvn Probe Dce Probe Dce Probe Dce Gvn FoldLoads"),
        ("add: [Licm, FoldAddresses]", "Gvn Probe Dce Gvn Licm FoldLoads FoldAddresses"),
        ("add: [First(Licm), First(Inline)]", "Inline Licm Gvn Probe Dce Gvn FoldLoads"),
        ("add: [Before(Dce, Licm), After(Gvn, Sccp)]", "Gvn Licm Probe Dce Gvn Sccp FoldLoads"),
        ("remove: [Gvn], add: [Before(Gvn, Licm)]", "Probe Dce Licm FoldLoads"),
    ] {
        assert_eq!(passes(&format!("{base}, {edits}"), "x86_64", "f"), expected, "{edits}");
    }
}

#[test]
fn a_preset_is_a_file_like_any_other() {
    for preset in Pipeline::presets() {
        let text = Pipeline::preset_text(preset).unwrap();
        let (_, fields) =
            text.trim_end().strip_suffix(')').unwrap().split_once("version: 1,").unwrap();
        let extended = passes(&format!("extends: {preset}, add: [First(Probe)]"), "x86_64", "f");
        assert!(extended.contains("Probe"));
        assert_eq!(
            extended.replace("Probe", "").replace("  ", " ").trim(),
            passes(fields, "x86_64", "f")
        );
    }
}

#[test]
fn overrides_add_up_by_function_and_target() {
    let fields = r#"function: [Gvn], overrides: [
        Override(targets: [i686, "armv7"], add: [Dce]),
        Override(functions: ["hot_*", "main"], add: [Licm]),
        Override(functions: ["*_once"], targets: [i686], extends: O0, add: [Probe]),
    ]"#;
    for (target, function, expected) in [
        ("x86_64", "f", "Gvn"),
        ("i686", "f", "Gvn Dce"),
        ("x86_64", "hot_once", "Gvn Licm"),
        ("i686", "main", "Gvn Dce Licm"),
        ("i686", "hot_once", "Probe"),
    ] {
        assert_eq!(passes(fields, target, function), expected, "{function} on {target}");
    }
}

#[test]
fn each_mistake_gets_its_place_and_cause() {
    let nested = |depth, max| {
        format!(
            "function: [{}Dce, Gvn{}]",
            format!("Repeat(max: {max}, passes: [").repeat(depth),
            "])".repeat(depth)
        )
    };
    // Each error is at the last appearance of the second string.
    for (fields, place, cause) in [
        (
            "function: [/* é */ Simplfy]",
            "Simplfy",
            "unknown pass `Simplfy`; did you mean `Simplify`?",
        ),
        ("function: [Probe(spoils: true, restles: true)]", "restles", "did you mean `restless`?"),
        ("function: [Dce(fast: true)]", "fast", "unknown option `fast`"),
        ("function: [Probe(restless: 3)]", "3", "expected boolean"),
        ("function: [\"Dce\"]", "\"Dce", "with no quotes"),
        (
            "function: [FoldLoads]",
            "FoldLoads",
            "`FoldLoads` belongs in `select`, not in `function`",
        ),
        ("regalloc: Dce", "Dce", "belongs in `function`"),
        ("selekt: []", "selekt", "did you mean `select`?"),
        ("functions: [Dce]", "Dce", "belong in `overrides`"),
        ("extends: \"O1\"", "O1", "unknown preset"),
        ("remove: [Dce]", "Dce", "`Dce` is not in the pipeline"),
        ("function: [Dce], add: [After(Dce, FoldLoads)]", "FoldLoads", "belongs in `select`"),
        ("add: [SecondChance]", "SecondChance", "one allocator"),
        ("function: [Repeat(max: 17, passes: [Dce])]", "Repeat", "from 1 to 16"),
        (&nested(4, 1), "Repeat", "at most 3 deep"),
        (&nested(3, 16), "Gvn", "at most 4096 passes"),
        (
            "overrides: [Override(add: [Dce])]",
            "Override",
            "needs `functions`, `targets` or `optimised`",
        ),
        ("overrides: [Override(targets: [arch64])]", "arch64", "did you mean `aarch64`?"),
        (
            "overrides: [Override(functions: [\"f\"], module: [])]",
            "Override",
            "cannot differ by function",
        ),
    ] {
        let error =
            parse(&format!("Pipeline(\n  version: 1,\n{fields}\n)")).unwrap_err().to_string();
        let column = fields[..fields.rfind(place).unwrap()].chars().count() + 1;
        assert!(
            error.starts_with(&format!("p.ron:3:{column}: ")) && error.contains(cause),
            "{fields}: {error}"
        );
    }
    for text in
        ["", "Pipeline()", "Pipeline(version: 2)", &format!("(function: {}", "[".repeat(100_000))]
    {
        assert!(parse(text).unwrap_err().to_string().starts_with("p.ron:1:"));
    }
}

#[test]
fn a_damaged_file_loads_or_is_refused() {
    let pieces = [
        "(", ")", "[", "]", ",", ":", "\"", "/*", "//", "\n", "é", "Repeat", "Probe", "-1", "r#",
        "'", "Some(",
    ];
    let text = include_str!("../../examples/custom_pass.ron")
        .replace("ShiftAndAdd(max_ones: 3)", "Repeat(max: 2, passes: [Probe(restless: true)])");
    let (mut random, mut loaded) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..2000 {
        let start = random.usize(..text.len());
        let end = text.len().min(start + random.usize(..8));
        let damaged = [&text[..start], random.choice(pieces).unwrap(), &text[end..]].concat();
        match parse(&damaged) {
            Ok(_) => loaded += 1,
            Err(error) => assert!(error.to_string().starts_with("p.ron:"), "{error}"),
        }
    }
    assert!((100..1900).contains(&loaded), "{loaded}");
}

#[test]
fn a_fault_names_its_function_pass_and_target_and_the_compiler_goes_on() {
    let function = |params: usize| {
        let list = Vec::from_iter((0..params).map(|number| format!("%{number}: i32"))).join(", ");
        format!("function @f{params}({list}) {{\n{}ret\n}}\n", "fence\n".repeat(300 * params))
    };
    let pool = ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    let panicking = compiler("function: [Probe(panics_from: 2)]", "i686").with_pool(Arc::new(pool));
    let functions = |count| module(&panicking, &(0..count).map(function).collect::<String>());
    // The largest functions start first, and yet the error is that of the first in the source.
    let error = panicking.compile(&functions(8)).unwrap_err().to_string();
    assert_eq!(error, "internal error in Probe, compiling \"f2\" for i686: 2 parameters");
    assert_eq!(panicking.compile(&functions(2)).unwrap().functions().len(), 2);

    let spoiling = compiler("function: [Probe(spoils: true)]", "i686").with_verification(true);
    let error = spoiling.compile(&functions(1)).unwrap_err().to_string();
    assert!(
        error.starts_with("internal error in Probe, compiling \"f0\" for i686: it left invalid IR")
    );
}

#[test]
fn the_manual_has_every_pass_and_its_examples_load() {
    let path = in_package("../docs/pipelines.md");
    let manual = std::fs::read_to_string(&path).unwrap();
    for example in manual.split("```ron\n").skip(1) {
        parse(example.split_once("```").unwrap().0).unwrap();
    }
    let (prose, _) = manual.split_once("$ farrier passes\n").unwrap();
    let expected = format!("{prose}$ farrier passes\n{}```\n", Registry::default());
    if std::env::var_os("FARRIER_BLESS").is_some() {
        return std::fs::write(path, expected).unwrap();
    }
    assert_eq!(manual, expected, "FARRIER_BLESS=1 brings it up to date");
}
