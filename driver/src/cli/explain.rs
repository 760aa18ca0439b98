//! `farrier explain`.

use std::path::PathBuf;

use farrier_explain::Explanation;
use farrier_ir::ModuleSource;
use farrier_machine::RelocTarget;
use farrier_output::{Object, unknown};
use farrier_toolchain::Toolchain;

use super::arguments::Explain;
use super::interrupt::SignalGuard;
use super::{Failure, Input, Output, Session, input, output};
use crate::pipeline::Registry;

pub(super) fn explain(
    command: &Explain,
    response_files: &[PathBuf],
    registry: &Registry,
) -> Result<u8, Failure> {
    let Explain { file, output, function, settings } = command;
    let session = Session::new(settings, registry)?;
    let output = Output::new(output);
    let inputs = response_files.iter().chain([file]).chain(&settings.pipeline);
    output::refuse_overwriting(inputs, std::slice::from_ref(&output))?;
    let contents = input::read(file, &session)?;
    let input = Input::parse(file, &contents, &session)?;
    let name = choose(input.source(), function.as_deref()).map_err(Failure::with(file))?;
    let target = session.compiler_for(file, &input)?.target().to_string();
    let describe = |pass: &str| registry.find(pass).map_or("", |pass| pass.summary);
    let mut page = Explanation::new(name, &target, &describe);
    let compiled = session.compile(file, &input, Some(&mut page))?;
    let reloc_target = compiled.declarations().find(name).map(RelocTarget::Symbol);
    if compiled.functions().iter().any(|function| Some(function.reloc_target) == reloc_target) {
        let object = Object::new(&compiled).map_err(Failure::with(file))?.to_bytes();
        let _signal_guard = SignalGuard::acquire().ok_or_else(String::new)?;
        let listing = Toolchain::new(compiled.target()).disassemble_function(&object, name);
        page.add_assembly(&listing.unwrap_or_else(|error| error.to_string()));
    } else {
        page.add_assembly("There is none: a module pass removed the function.");
    }
    output.print(page).map(|()| 0)
}

/// The function that was named; else `main`; else the first.
fn choose<'a>(source: &'a dyn ModuleSource, wanted: Option<&str>) -> Result<&'a str, String> {
    let name = |index| source.declarations().name(source.function_symbol(index));
    let mut names = (0..source.function_count()).map(name);
    let found = names.clone().find(|&name| name == wanted.unwrap_or("main"));
    match wanted {
        Some(wanted) => found.ok_or_else(|| unknown("function", wanted, names)),
        None => found.or(names.next()).ok_or_else(|| "there is no function to explain".into()),
    }
}
