//! Attributes and flags that ask for protection, or that change behaviour. Those that
//! [`symbols`](crate::symbols) does not honour are refused here, so that none is dropped.

use crate::abi::Rules;
use crate::error::{Error, Result};
use crate::features::{defined_attributes, features_of};
use crate::model::attributes::{Set, Words};
use crate::model::globals::Global;
use crate::model::operations::CallingConvention;
use crate::model::{Flag, Model};
use crate::target::{Arch, System};

#[rustfmt::skip]
const REFUSED_ON_FUNCTIONS: Words = Words::of(&[
    "alignstack", "fn_ret_thunk_extern", "hybrid_patchable", "naked", "noimplicitfloat",
    "presplitcoroutine", "safestack", "sanitize_address", "sanitize_alloc_token",
    "sanitize_hwaddress", "sanitize_memory", "sanitize_memtag", "sanitize_numerical_stability",
    "sanitize_realtime", "sanitize_realtime_blocking", "sanitize_thread", "sanitize_type",
    "shadowcallstack", "speculative_load_hardening", "strictfp",
]);

const REFUSED_ON_VALUES: Words = Words::of(&[
    "inalloca",
    "inreg",
    "nest",
    "preallocated",
    "swiftasync",
    "swifterror",
    "swiftself",
]);

/// The starts of string attributes that are hints, or that we honour. Any other is refused.
#[rustfmt::skip]
const ACCEPTED_STRINGS: &[&str] = &[
    "alloc-", "approx-func-fp-math", "denormal-fp-math", "disable-tail-calls", "dontcall-",
    "fmv-features", "frame-pointer", "less-precise-fpmad", "min-legal-vector-width",
    "modular-format", "no-builtin", "no-infs-fp-math", "no-inline-line-tables", "no-nans-fp-math",
    "no-signed-zeros-fp-math", "no-stack-arg-probe", "no-trapping-math", "no_sanitize",
    "nooutline", "prefer-vector-width", "probe-stack", "reciprocal-estimates", "sample-profile-",
    "stack-protector-buffer-size", "target-cpu", "target-features", "tune-cpu", "unsafe-fp-math",
    "use-sample-profile", "warn-stack-size",
];

/// The starts of features that restrict the code, where most allow more.
#[rustfmt::skip]
const REFUSED_FEATURES: &[&str] = &[
    "call-saved-", "execute-only", "fix-cortex-a57", "harden-sls", "long-calls", "lvi-",
    "reserve-", "retpoline", "seses", "soft-float", "strict-align", "tagged-globals", "tpidr-",
];

/// The starts of module flags that must be 0.
#[rustfmt::skip]
const REFUSED_FLAGS: &[&str] = &[
    "NumRegisterParameters", "Objective-C Version", "SemanticInterposition", "aarch64-elf-pauthabi",
    "branch-protection-", "branch-target-enforcement", "cf-protection-",
    "function_return_thunk_extern", "guarded-control-stack", "indirect_branch_cs_prefix", "kcfi",
    "override-stack-alignment", "ptrauth-", "sign-return-address", "stack-protector-guard",
];

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

pub(crate) fn check_module(model: &Model, arch: Arch, system: System) -> Result<()> {
    if system != System::Elf && !model.assembly.trim_ascii().is_empty() {
        return Err(Error::unsupported("assembly outside a function, on this system,"));
    }
    for (name, value) in &model.flags {
        let is_met = match (&**name, value) {
            ("target-abi", Flag::Text(abi)) => {
                matches!(&**abi, "lp64d" | "ilp32d" | "aapcs" | "aapcs-linux")
            }
            // Ours is position-independent code within 2 GiB.
            ("Code Model", &Flag::Number(model)) => model <= 1 || (model == 3 && !arch.is_x86()),
            _ => *value == Flag::Number(0) || !starts_with_any(name, REFUSED_FLAGS),
        };
        if !is_met {
            return Err(Error::unsupported(format_args!(
                "what the module flag \"{name}\" asks for"
            )));
        }
    }
    for (global, attributes) in defined_attributes(model) {
        let global = &model.globals[global];
        check_function(attributes, arch)
            .map_err(|it| it.within(&global.name).at(global.position))?;
    }
    Ok(())
}

fn check_function(attributes: &Set, arch: Arch) -> Result<()> {
    refuse_any(attributes, REFUSED_ON_FUNCTIONS)?;
    for (name, value) in &attributes.strings {
        if !matches!(&**value, "false" | "none") && !starts_with_any(name, ACCEPTED_STRINGS) {
            return Err(Error::unsupported(format_args!("the attribute \"{name}\"")));
        }
    }
    let is_ancient =
        |cpu: &&str| matches!(*cpu, "i386" | "i486" | "i586" | "pentium" | "pentium-mmx" | "geode");
    if let Some(cpu) = attributes.string("target-cpu").filter(is_ancient) {
        return Err(Error::unsupported(format_args!("the CPU `{cpu}`")));
    }
    let is_refused = |feature: &&str| match feature.split_at_checked(1) {
        Some(("+", name)) => starts_with_any(name, REFUSED_FEATURES),
        Some(("-", name)) => arch.baseline().contains(&name),
        _ => false,
    };
    match features_of(attributes).find(is_refused) {
        Some(feature) => Err(Error::unsupported(format_args!("the target feature `{feature}`"))),
        None => Ok(()),
    }
}

/// We call and define every function by C's convention. That is right for those that an optimiser
/// has changed, since it has seen all their callers, and for a callee that merely keeps more registers.
pub(crate) fn check_convention(
    function: &Global,
    is_defined: bool,
    rules: Rules<'_>,
) -> Result<()> {
    let (is_local, Rules { arch, system, .. }) = (function.is_local(), rules);
    let is_right = match function.convention {
        CallingConvention::C | CallingConvention::ArmVfp => true,
        CallingConvention::SysV => system != System::Windows,
        CallingConvention::Fast => {
            is_local || matches!(arch, Arch::X86_64 | Arch::Aarch64 | Arch::Arm)
        }
        CallingConvention::Cold => is_local || !is_defined,
        CallingConvention::PreserveMost | CallingConvention::PreserveAll => !is_defined,
    };
    let refuse =
        || Error::unsupported(format_args!("calling convention `{}` here", function.convention));
    if is_right { Ok(()) } else { Err(refuse()) }
}

/// For the attributes of a parameter or a result.
pub(crate) fn check_value(attributes: &Set) -> Result<()> {
    refuse_any(attributes, REFUSED_ON_VALUES)
}

fn refuse_any(attributes: &Set, refused: Words) -> Result<()> {
    match attributes.words.first_among(refused) {
        Some(name) => Err(Error::unsupported(format_args!("the attribute `{name}`"))),
        None => Ok(()),
    }
}

pub(crate) fn funclet() -> Error {
    Error::unsupported("exception handling by funclets (`catchswitch`, `catchpad`, `cleanuppad`)")
}
