//! Tests, fuzzers and benchmarks that cross farrier's crates.
