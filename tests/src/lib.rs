//! What farrier's cross-crate tests and fuzzers share. `tests/README.md` says how to run them.

mod c_abi;
mod case;
mod differential;
mod exceptions;
mod execute;
mod file_test;
pub mod generate;
mod llvm_text;
mod machine;
mod mangle;
mod mutate;
mod operations;
mod pipelines;
mod reduce;
mod skip;

pub use c_abi::check_c_abi;
pub use case::{Call, Case, Outcome};
pub use differential::{Differential, Tally, Verdict};
pub use exceptions::check_exceptions;
pub use execute::{execute, system_script};
pub use file_test::FileTests;
pub use llvm_text::llvm_text;
pub use machine::{
    Failure, Input, Machine, Program, on_each_machine, or_skip, parse_target, targets,
};
pub use mutate::{LlvmSamples, compile_llvm};
pub use operations::Batch;
pub use pipelines::{Variant, Variants, parse_pipeline};
pub use reduce::reduce;
pub use skip::{skip, skip_for_tool};
