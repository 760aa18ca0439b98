//! Compiled code does what the interpreter does, on every target.

use farrier::Pipeline;
use farrier_tests::generate::Profile;
use farrier_tests::{Batch, Differential, Machine, Variants, Verdict, on_each_machine, or_skip};

/// Each machine has seeds of its own.
fn search(count: u64, attempt: fn(&Differential, &mut Machine, u64) -> Verdict) {
    let variants =
        Variants(Pipeline::presets().chain(["random", "random"]).map(Into::into).collect());
    on_each_machine(|machine| {
        let first = machine.target().to_string().bytes().map(u64::from).sum::<u64>() * 100;
        (first..first + count).try_for_each(|seed| {
            let variants = variants.of(machine.target(), seed).unwrap();
            let test = Differential { profile: Profile::ALL, variants, reduces: true };
            match attempt(&test, machine, seed) {
                Verdict::Failed(report) => Err(format!("\n{report}")),
                _ => Ok(()),
            }
        })
    });
}

#[test]
fn generated_modules_with_presets_and_random_pipelines() {
    search(12, Differential::try_ir);
}

#[test]
fn generated_modules_as_llvm_text() {
    search(4, Differential::try_llvm);
}

#[test]
fn what_the_verifier_accepts_compiles() {
    search(4, Differential::try_distorted);
}

#[test]
fn damaged_text_is_refused_or_compiles() {
    search(100, Differential::try_mangled);
}

#[test]
fn every_operation_on_every_type() {
    let batches: Vec<_> = Batch::all(|_| true).collect();
    on_each_machine(|machine| {
        // Only an emulated CPU refuses instructions beyond the baseline.
        let target = machine.target().clone();
        if target.is_baseline() {
            or_skip(&target, machine.emulate());
        }
        let mut failures = Vec::new();
        for name in ["O0", "O2"] {
            let pipeline = Pipeline::preset(name).unwrap();
            let failed = batches.iter().filter_map(|batch| batch.check(machine, &pipeline).err());
            failures.extend(failed.map(|failure| format!("with {name}: {failure}")));
        }
        if failures.is_empty() { Ok(()) } else { Err(failures.join("\n")) }
    });
}
