//! The `farrier` command, with the built-in passes.

fn main() -> std::process::ExitCode {
    farrier::cli::main(&farrier::Registry::default())
}
