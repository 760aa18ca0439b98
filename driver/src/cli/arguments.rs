//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

/// A fast optimising code generator for x86, ARM and RISC-V, in 32 and 64 bits
#[derive(Debug, Parser)]
#[command(name = "farrier", version, after_help = "@FILE stands for the arguments in FILE.")]
#[cfg_attr(feature = "llvm", command(subcommands = stand_ins()))]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub(super) command: Command,
}

/// For the help alone: their arguments are never parsed here.
#[cfg(feature = "llvm")]
fn stand_ins() -> [clap::Command; 3] {
    [
        ("cc", "Compile C: takes clang's flags, and has clang parse and link"),
        ("c++", "Compile C++, in the same way"),
        ("cargo", "Run a cargo command, with farrier in place of LLVM"),
    ]
    .map(|(name, about)| clap::Command::new(name).about(about).display_order(2))
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Compile in memory and run on this machine
    Run(Run),
    /// Compile to objects, executables or listings
    Compile(Compile),
    /// Run WebAssembly test scripts
    #[cfg(feature = "wasm")]
    Wast(Wast),
    /// Show one function through every pass, as a web page
    Explain(Explain),
    /// List the passes and their options
    Passes,
    /// Print a preset, as the start of your own pipeline
    Pipeline {
        /// O0, O2 or O3
        #[arg(default_value = "O2")]
        preset: String,
    },
}

#[derive(Debug, Args)]
pub(super) struct Run {
    /// A .wasm, .wat, .bc, .ll or .fir file
    pub(super) file: PathBuf,
    /// The program's own arguments
    #[arg(last = true)]
    pub(super) args: Vec<OsString>,
    /// Call this export of a WebAssembly module with ARGS, and print its results
    #[arg(long, value_name = "NAME")]
    pub(super) invoke: Option<String>,
    #[command(flatten)]
    pub(super) grants: Grants,
    #[command(flatten)]
    pub(super) settings: Settings,
    #[command(flatten)]
    pub(super) watching: Watching,
}

#[derive(Debug, Args)]
pub(super) struct Compile {
    /// .wasm, .wat, .bc, .ll or .fir files
    #[arg(required = true)]
    pub(super) files: Vec<PathBuf>,
    /// What to make
    #[arg(long, value_enum, default_value = "obj")]
    pub(super) emit: Emit,
    /// The output of a single input; - is standard output
    #[arg(short, long, value_name = "FILE", conflicts_with = "out_dir")]
    pub(super) output: Option<PathBuf>,
    /// The folder for the outputs, each named after its input
    #[arg(long, value_name = "DIR")]
    pub(super) out_dir: Option<PathBuf>,
    /// The symbol by which C finds a WebAssembly module [default: farrier_module]
    #[arg(long, value_name = "NAME")]
    pub(super) descriptor: Option<String>,
    /// Give each function a section of its own, for the linker's --gc-sections
    #[arg(long)]
    pub(super) function_sections: bool,
    /// The same for each data object
    #[arg(long)]
    pub(super) data_sections: bool,
    /// The C compiler that links executables
    #[arg(long, value_name = "PROGRAM")]
    pub(super) linker: Option<PathBuf>,
    #[command(flatten)]
    pub(super) grants: Grants,
    #[command(flatten)]
    pub(super) settings: Settings,
    #[command(flatten)]
    pub(super) watching: Watching,
}

#[cfg(feature = "wasm")]
#[derive(Debug, Args)]
pub(super) struct Wast {
    /// .wast files
    #[arg(required = true)]
    pub(super) files: Vec<PathBuf>,
    /// The C compiler that builds a foreign target's runner
    #[arg(long, value_name = "PROGRAM")]
    pub(super) linker: Option<PathBuf>,
    #[command(flatten)]
    pub(super) settings: Settings,
}

#[derive(Debug, Args)]
pub(super) struct Explain {
    /// A .wasm, .wat, .bc, .ll or .fir file
    pub(super) file: PathBuf,
    /// The page to write; - is standard output
    #[arg(short, long, value_name = "PAGE")]
    pub(super) output: PathBuf,
    /// The function to show [default: main, or else the first]
    #[arg(long, value_name = "NAME")]
    pub(super) function: Option<String>,
    #[command(flatten)]
    pub(super) settings: Settings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Emit {
    /// An object
    Obj,
    /// An executable, linked by the target's C compiler
    Exe,
    /// The machine code, through the target's objdump
    Asm,
    /// The IR after the module and function passes
    Ir,
    /// That IR's flow graphs, for Graphviz
    Dot,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "What a WebAssembly program or executable may see")]
pub(super) struct Grants {
    /// This variable; a bare NAME is read when the program runs
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable_parser())]
    pub(super) env: Vec<OsString>,
    /// This directory and all beneath it, under the name GUEST [default: HOST]
    #[arg(long, value_name = "HOST[::GUEST]", value_parser = directory_parser())]
    pub(super) dir: Vec<[OsString; 2]>,
    /// The same, but only to read
    #[arg(long, value_name = "HOST[::GUEST]", value_parser = directory_parser())]
    pub(super) read_only_dir: Vec<[OsString; 2]>,
}

impl Grants {
    /// One of the options that were given.
    pub(super) fn given(&self) -> Option<&'static str> {
        let counts = [self.env.len(), self.dir.len(), self.read_only_dir.len()];
        let mut options = ["--env", "--dir", "--read-only-dir"].into_iter().zip(counts);
        options.find(|&(_, count)| count > 0).map(|(option, _)| option)
    }
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Compiling")]
pub(super) struct Settings {
    /// The preset: 0 compiles fastest, 3 gives the fastest code [default: 2]
    #[arg(short = 'O', value_parser = ["0", "2", "3"], overrides_with = "level")]
    pub(super) level: Option<String>,
    /// A pipeline file, in place of a preset
    #[arg(long, value_name = "FILE", conflicts_with = "level")]
    pub(super) pipeline: Option<PathBuf>,
    /// x86_64, i686, aarch64, armv7, riscv64, riscv32 or a triple [default: this machine's]
    #[arg(long)]
    pub(super) target: Option<String>,
    /// `native`, or a list such as +avx2,+bmi2
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub(super) features: Option<String>,
    /// The most threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", overrides_with = "jobs")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub(super) jobs: Option<u16>,
    /// Verify the IR after each pass, and check the register allocation
    #[arg(long)]
    pub(super) verify: bool,
    /// Check WebAssembly accesses in code, also on 64-bit targets
    #[arg(long)]
    pub(super) bounds_checks: bool,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Watching (on standard error, with one thread)")]
pub(super) struct Watching {
    /// Print functions after this pass, or after build, legalise, generate or all
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub(super) print_after: Vec<String>,
    /// Print only this function
    #[arg(long, value_name = "NAME", requires = "print_after")]
    pub(super) function: Option<String>,
    /// Report each pass's time and what it changed
    #[arg(long, value_enum, value_name = "FORMAT", require_equals = true)]
    #[arg(num_args = 0..=1, default_missing_value = "text")]
    pub(super) time_passes: Option<Format>,
    /// Run only the first N passes, counted over all functions, to bisect a bug
    #[arg(long, value_name = "N")]
    pub(super) pass_limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// A table
    Text,
    /// One line of JSON
    Json,
}

fn variable_parser() -> impl TypedValueParser<Value = OsString> {
    OsStringValueParser::new().try_map(|entry| match entry.as_encoded_bytes() {
        [] | [b'=', ..] => Err("the name is empty"),
        _ => Ok(entry),
    })
}

/// The last `::` divides the names, so that the host's may be any.
fn directory_parser() -> impl TypedValueParser<Value = [OsString; 2]> {
    OsStringValueParser::new().try_map(|entry| {
        let bytes = entry.as_encoded_bytes();
        let divider = bytes.windows(2).rposition(|pair| pair == b"::");
        match divider.map_or([bytes; 2], |at| [&bytes[..at], &bytes[at + 2..]]) {
            [[], _] | [_, []] => Err("a name is empty"),
            names => Ok(names.map(super::host::os_string)),
        }
    })
}
