//! `farrier run`.

use farrier_output::{Error, Target};

use super::arguments::Run;
use super::{Failure, Input, Session, Watch, input, program, session};
use crate::pipeline::Registry;

pub(super) fn run(mut command: Run, registry: &Registry) -> Result<u8, Failure> {
    if session::named_target(&command.settings)?.has_host_name() {
        command.settings.features.get_or_insert_with(|| "native".into());
    }
    let Run { file, args, invoke, grants, settings, watching } = &command;
    let mut session = Session::new(settings, registry)?;
    session.is_command = true;
    check_host(session.compiler.target())?;
    let mut watch = Watch::new(watching, registry)?;
    let contents = input::read(file, &session)?;
    let input = Input::parse(file, &contents, &session)?;
    if input.is_native() {
        let option = grants.given().or(invoke.as_ref().map(|_| "--invoke"));
        program::refuse_option(option).map_err(Failure::with(file))?;
    }
    check_host(session.compiler_for(file, &input)?.target()).map_err(Failure::with(file))?;
    let compiled = session.compile(file, &input, watch.observer());
    watch.finish();
    let compiled = compiled?;
    session.end_parallel_work();
    let args = [&[file.into()], &args[..]].concat();
    match &input {
        #[cfg(feature = "wasm")]
        Input::WebAssembly(module) => super::webassembly::run(&command, module, &compiled, &args),
        _ => program::run(&compiled, &args).map_err(Failure::with(file)),
    }
}

fn check_host(target: &Target) -> Result<(), String> {
    target.check_host().map_err(|error| match error {
        Error::Foreign(_) => format!("{error}; use `compile --emit exe`"),
        _ => error.to_string(),
    })
}
