//! Compiled code does what the interpreter does, on every target.

use farrier::Pipeline;
use farrier_tests::generate::Profile;
use farrier_tests::{Batch, Differential, on_each_machine, or_skip};

#[test]
fn generated_modules_with_presets_and_random_pipelines() {
    let names = Pipeline::presets().chain(["random", "random"]);
    let test = Differential {
        profile: Profile::ALL,
        pipelines: names.map(Into::into).collect(),
        reduces: true,
    };
    on_each_machine(|machine| {
        // Each machine has seeds of its own.
        let first = machine.target().to_string().bytes().map(u64::from).sum::<u64>() * 100;
        (first..first + 12).try_for_each(|seed| test.try_seed(machine, seed).map(drop))
    });
}

#[test]
fn every_operation_on_every_type() {
    let batches: Vec<_> = Batch::all(|_| true).collect();
    on_each_machine(|machine| {
        // Only an emulated CPU refuses instructions beyond the baseline.
        let target = machine.target().clone();
        if target.features().next().is_none() {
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
