//! Mutated LLVM IR is refused, or compiles. `fuzz llvm` goes on from here.

use farrier::Pipeline;
use farrier_tests::{LlvmSamples, compile_llvm, skip_for_tool};

#[test]
fn mutated_llvm_ir_causes_no_bug() {
    let Ok(samples) = LlvmSamples::new().inspect_err(|why| skip_for_tool("LLVM's readers", why))
    else {
        return;
    };
    let pipeline = Pipeline::preset("O2").unwrap();
    let compiles = |&seed: &u64| {
        compile_llvm(&samples.mutated(seed), &pipeline)
            .unwrap_or_else(|bug| panic!("seed {seed}: {bug}"))
    };
    let compiled = (0..400).filter(compiles).count();
    assert!((40..360).contains(&compiled), "{compiled}");
}
