//! The lines that checks look at.

use farrier::{Compiler, Object, Pipeline, Result, Target, Toolchain};
use farrier_ir::Module;

use super::directives::Output;
use crate::or_skip;

/// Each function's name and lines.
pub(super) type Listing = Vec<(String, Vec<String>)>;

/// None if `objdump` is missing.
pub(super) fn listing(
    module: &Module,
    target: &Target,
    pipeline: &Pipeline,
    output: Output,
) -> Result<Option<Listing>> {
    let compiler = Compiler::new(target.clone(), pipeline.clone()).with_verification(true);
    match output {
        Output::Ir => Ok(Some(bodies(&compiler.optimise(module, None)?))),
        Output::Assembly => instructions(&compiler, module),
    }
}

/// Each body without its first and last lines.
fn bodies(module: &Module) -> Listing {
    let body = |(symbol, function): (_, &farrier_ir::Function)| {
        let text = function.display(&module.declarations).to_string();
        let lines = text.lines().skip(1).filter(|&line| line != "}").map(|line| line.trim().into());
        (module.declarations.name(symbol).into(), lines.collect())
    };
    module.functions().map(body).collect()
}

/// Without addresses, bytes, padding, or the constants that follow the code.
fn instructions(compiler: &Compiler, module: &Module) -> Result<Option<Listing>> {
    let (compiled, target) = (compiler.compile(module)?, compiler.target());
    let object = Object::new(&compiled)?.to_bytes();
    let Some(text) = or_skip(target, Toolchain::new(target).disassemble(&object)) else {
        return Ok(None);
    };
    let placed: Vec<_> = text.lines().filter_map(instruction).collect();
    let functions = compiled.functions().iter().map(|function| {
        let range = function.offset..function.offset + function.code.inst_bytes;
        let own = placed.iter().filter(|(offset, _)| range.contains(offset));
        (
            compiled.name(function.reloc_target).into_owned(),
            own.map(|(_, line)| line.clone()).collect(),
        )
    });
    Ok(Some(functions.collect()))
}

/// `objdump` writes an offset and a colon, the bytes and the instruction, with tabs between them.
fn instruction(line: &str) -> Option<(u32, String)> {
    let (offset, rest) = line.split_once(":\t")?;
    let words: Vec<_> = rest.split_once('\t')?.1.split_whitespace().collect();
    Some((u32::from_str_radix(offset.trim(), 16).ok()?, words.join(" ")))
}
