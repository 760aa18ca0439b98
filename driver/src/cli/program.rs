//! Programs in IR text or LLVM IR. They start at `main`, and call the C library as C programs do.

use std::ffi::{CString, OsString, c_char, c_int};
use std::path::Path;
use std::ptr::null;
use std::sync::OnceLock;

use farrier_ir::{Convention, Declarations, Linkage, Symbol, Type};
use farrier_output::{Compiled, Error, Loaded, Result, System};
use farrier_toolchain::Toolchain;

use super::host::catch_faults;

pub(super) const TRAP_STATUS: c_int = 134;

/// It stays until the process ends, since it may have left functions for `exit` to call.
static PROGRAM: OnceLock<Loaded> = OnceLock::new();

/// Finds a `main` that C's start-up code could call.
pub(super) fn find_main(declarations: &Declarations) -> Result<Symbol> {
    let refuse = |cause: &str| Error::Invalid(cause.into());
    let main = declarations.find("main");
    let main = main.filter(|&main| declarations.declaration(main).linkage != Linkage::Import);
    let main = main.ok_or_else(|| refuse("there is no function `main`"))?;
    let is_callable = declarations.signature_of(main).is_some_and(|signature| {
        let types = |list: &[farrier_ir::Param]| Vec::from_iter(list.iter().map(|it| it.ty));
        let params = types(&signature.params);
        signature.convention == Convention::C
            && [Type::I32, declarations.pointer(), declarations.pointer()].starts_with(&params)
            && types(&signature.results) == [Type::I32]
    });
    if !is_callable || declarations.declaration(main).linkage == Linkage::Local {
        return Err(refuse(
            "`main` must be an exported `c` function, () -> i32, (i32, ptr) -> i32 or (i32, ptr, ptr) -> i32",
        ));
    }
    Ok(main)
}

/// An option such as `--env` would suggest that the rest is hidden.
pub(super) fn refuse_option(option: Option<&str>) -> Result<()> {
    let Some(option) = option else { return Ok(()) };
    let reason = "a program in IR starts at `main` and sees all that its process does, as in C";
    Err(Error::Invalid(format!("{option} is for WebAssembly; {reason}")))
}

/// Links an object with no code of ours. The empty source marks the executable as ours.
pub(super) fn link_alone(object: &[u8], toolchain: &Toolchain, output: &Path) -> Result<()> {
    toolchain.link(&[object], &[("mark.c", "")], output)
}

/// On Linux, it adds what checks the CPU and reports faults.
pub(super) fn link(object: &[u8], toolchain: &Toolchain, output: &Path) -> Result<()> {
    if toolchain.target().system() != System::Linux {
        return link_alone(object, toolchain, output);
    }
    let features = Vec::from_iter(toolchain.target().features()).join(" ");
    let faults = format!("#define FEATURES \" {features} \"\n{}", include_str!("faults.c"));
    toolchain.link(&[object], &[("faults.c", &faults), ("cpu.h", include_str!("cpu.h"))], output)
}

pub(super) fn run(compiled: &Compiled<'_>, args: &[OsString]) -> Result<u8> {
    let main = find_main(compiled.declarations())?;
    let loaded = Loaded::with_constructors(compiled, &mut |_| None)?;
    let program = PROGRAM.get_or_init(|| loaded);
    let main = program.address(main);
    let main = main.ok_or_else(|| Error::Undefined("main".into()))?;
    let args = args.iter().filter_map(|arg| CString::new(arg.as_encoded_bytes()).ok());
    let args = args.map(|arg| arg.into_raw().cast_const()).chain([null()]);
    let args = Vec::from_iter(args).leak();
    catch_faults();
    // SAFETY: they are the user's program, and the list ends with a null pointer.
    unsafe {
        libc::atexit(destruct);
        program.construct(args);
    }
    // SAFETY: `main` has this type or one with fewer parameters, which every C ABI calls alike. What
    // it then does is the user's program.
    let main: extern "C" fn(c_int, *const *const c_char, *const *const c_char) -> c_int =
        unsafe { std::mem::transmute(main) };
    Ok(main(args.len() as c_int - 1, args.as_ptr(), Loaded::environment()) as u8)
}

extern "C" fn destruct() {
    if let Some(program) = PROGRAM.get() {
        // SAFETY: they are the user's program, which is ending.
        unsafe { program.destruct() };
    }
}

/// The code of the trap that a fault of this instruction is. A signal handler may call it.
pub(super) fn trap_at(place: usize) -> Option<u8> {
    Some(PROGRAM.get()?.trap_at(place as *const u8)?.number())
}
