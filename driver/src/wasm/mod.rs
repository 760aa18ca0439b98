//! Runs and links WebAssembly programs, and runs the specification's test scripts.

mod script;

use std::ffi::{CString, OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::{env, fs};

use farrier_ir::{ModuleSource, Type};
use farrier_wasm::runtime;

pub use farrier_wasm::{Error as ParseError, ExportType, Module, Options, ValType};
pub use script::{Report, Script};

use crate::host::cache::{Artifact, Built};
use crate::{Compiled, Error, Loaded, Result, Target, Toolchain};

/// The options that suit a target.
pub fn options(target: &Target) -> Options {
    let mut options = Options::new(target.pointer());
    options.has_vectors = target.backend().register_count(Type::V128) > 0;
    options
}

/// Runs a compiled WASI command in this process, with its environment and standard
/// streams, and gives the exit status. `args` begin with the program's name.
/// After a message on standard error, the status is 134 for a trap and 1 for a module that
/// cannot be instantiated.
pub fn run(module: &Module<'_>, compiled: &Compiled<'_>, args: &[impl AsRef<OsStr>]) -> Result<u8> {
    let resolve = &mut |name: &str| runtime::find(name).map(|address| address as u64);
    let loaded = Loaded::new(compiled, resolve)?;
    let name = module.declarations().name(module.descriptor());
    let descriptor = compiled.declarations().find(name).and_then(|symbol| loaded.address(symbol));
    let descriptor = descriptor.ok_or_else(|| Error::Undefined(name.into()))?;
    let args = c_strings(args.iter().map(|arg| arg.as_ref().to_owned()))?;
    let variables = env::vars_os().map(|(name, value)| [name, value].join(OsStr::new("=")));
    // SAFETY: the front end made the descriptor, and its code keeps to its own memory and tables.
    Ok(unsafe { runtime::run_command(descriptor, &args, &c_strings(variables)?) })
}

/// Links the object of a WASI command with the runtime, into an executable.
pub fn link_executable(object: &[u8], toolchain: &Toolchain, output: &Path) -> Result<()> {
    let is_needed =
        |(name, _): &(&str, &str)| matches!(*name, "main.c" | "memmove.c" | "farrier_wasm.h");
    let sources: Vec<_> = runtime::SOURCES.iter().copied().filter(is_needed).collect();
    toolchain.link(&[object, &runtime_object(toolchain)?], &sources, output)
}

/// The runtime as an object, for a C program that embeds a module.
pub fn runtime_object(toolchain: &Toolchain) -> Result<Vec<u8>> {
    let built = Built::find_or_make(toolchain, Artifact::Runtime)?;
    fs::read(&built.path).map_err(Error::at(&built.path))
}

fn c_strings(texts: impl Iterator<Item = OsString>) -> Result<Vec<CString>> {
    let texts = texts.map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>();
    texts.map_err(|_| Error::Invalid("a program's argument cannot hold a zero byte".into()))
}
