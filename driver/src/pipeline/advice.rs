//! What to say to someone who writes a pipeline by the habits of another tool.

use farrier_output::unknown;

use super::{PassInfo, Registry};

/// Our nearest pass to each of LLVM's, whose names are given as [`fold`] leaves them.
const LLVM: &[(&str, &[&str])] = &[
    ("Dce", &["adce", "bdce"]),
    ("DeadStores", &["dse"]),
    ("ForwardLoads", &["loadelim", "looploadelim"]),
    ("Gvn", &["earlycse", "cse", "newgvn"]),
    ("IfConvert", &["earlyifcvt", "ifconverter"]),
    (
        "ImpliedChecks",
        &["correlatedpropagation", "correlatedvaluepropagation", "constraintelimination"],
    ),
    ("Inline", &["inliner", "alwaysinline", "alwaysinliner", "moduleinline"]),
    ("Layout", &["blockplacement", "machineblockplacement"]),
    ("OnePass", &["regallocfast"]),
    ("PromoteSlots", &["mem2reg", "sroa", "promote"]),
    ("RemoveUnused", &["globaldce"]),
    ("RotateLoops", &["looprotate"]),
    ("Sccp", &["ipsccp", "constprop"]),
    ("SecondChance", &["greedy", "regallocgreedy"]),
    ("Simplify", &["instcombine", "instsimplify", "aggressiveinstcombine", "reassociate"]),
    ("ThreadJumps", &["jumpthreading"]),
];

/// Leaves off what differs between `loop-rotate` and `LoopRotatePass`.
fn fold(name: &str) -> String {
    let name = name.to_lowercase().replace(['-', '_'], "");
    name.strip_suffix("pass").unwrap_or(&name).to_owned()
}

pub(super) fn for_unknown_pass(written: &str, registry: &Registry) -> String {
    let name = written.trim_matches('"');
    let folded = fold(name);
    let is_theirs = |&&(_, theirs): &&(_, &[&str])| theirs.contains(&&*folded);
    let cause = match LLVM.iter().find(is_theirs) {
        _ if name.is_empty() => return "expected the name of a pass".into(),
        _ if registry.find(name).is_some() => return format!("write `{name}` with no quotes"),
        Some((ours, _)) => format!("`{name}` is LLVM's name; the nearest pass here is `{ours}`"),
        None => {
            let known = registry.passes().map(|pass| pass.name).chain(["Repeat", "Inside"]);
            unknown("pass", name, known)
        }
    };
    if name == written { cause } else { format!("names take no quotes, and {cause}") }
}

/// For a pass that was given `values` with no names, as in `Inline(30)`.
pub(super) fn for_unnamed_options(pass: &PassInfo, values: &str) -> String {
    let (name, options) = (pass.name, pass.options.iter());
    let Some(first) = pass.options.first() else { return format!("`{name}` has no options") };
    let mut guesses = options.clone().map(|option| format!("({}: {values})", option.name));
    let example = guesses.find(|guess| (pass.configure)(guess).is_ok());
    let example = example.unwrap_or_else(|| format!("({}: {})", first.name, first.default));
    let names = Vec::from_iter(options.map(|option| format!("`{}`", option.name))).join(", ");
    format!("options have names, as in `{name}{example}`; this pass has {names}")
}
