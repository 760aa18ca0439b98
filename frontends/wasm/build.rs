//! Builds the runtime for code that runs in this process.

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    cc::Build::new().file("runtime/host.c").opt_level(2).compile("farrier_wasm_runtime");
}
