//! `farrier compile`: any number of files, on the one pool that also shares out their functions.
//!
//! Each thread takes one file at a time, so memory is bounded by the files in flight. A bad file is
//! reported, and the rest are compiled.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::{env, fs};

use farrier_machine::Observer;
use farrier_output::{Error, Object, Result, System};
use farrier_toolchain::Toolchain;
use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::{Compile, Emit};
use super::interrupt::SignalGuard;
use super::output::{refuse_clashes, refuse_overwriting};
use super::session::toolchain;
use super::{Failure, Input, Output, Session, Watch, input, program, provenance};
use crate::pipeline::Registry;

pub(super) fn batch(
    command: &Compile,
    response_files: &[PathBuf],
    registry: &Registry,
) -> Result<u8, Failure> {
    if command.descriptor.is_some() && command.emit == Emit::Exe {
        return Err(Failure::usage("--descriptor is for objects, not executables".into()));
    }
    if let Some(option) = command.grants.given().filter(|_| command.emit != Emit::Exe) {
        return Err(Failure::usage(format!("{option} is for executables")));
    }
    let mut session = Session::new(&command.settings, registry)?;
    session.descriptor.clone_from(&command.descriptor);
    session.is_command = command.emit == Emit::Exe;
    session.function_sections = command.function_sections;
    session.data_sections = command.data_sections;
    session.compiler = session.compiler.for_executable(session.is_command);
    let mut watch = Watch::new(&command.watching, registry)?;
    let outputs = outputs(command, session.compiler.target().system())?;
    let toolchain = toolchain(session.compiler.target(), command.linker.as_deref());
    let tool = match command.emit {
        Emit::Exe => toolchain.c_compiler().ok(),
        Emit::Asm => toolchain.objdump().ok(),
        Emit::Obj | Emit::Ir | Emit::Dot => None,
    };
    let tool = tool.map(|tool| PathBuf::from(tool.get_program()));
    let others = [&command.settings.pipeline, &command.linker, &tool].into_iter().flatten();
    refuse_overwriting(command.files.iter().chain(response_files).chain(others), &outputs)?;
    let batch = Batch {
        progress: progress(command, &outputs).filter(|_| watch.observer().is_none()),
        command,
        session: &session,
        outputs,
        next: AtomicUsize::new(0),
        status: AtomicU8::new(0),
    };
    // What goes to one stream must come in order.
    let is_ordered = watch.observer().is_some() || matches!(batch.outputs[0], Output::Standard);
    if is_ordered {
        batch.drain(watch.observer());
    } else {
        session.compiler.on_threads(command.files.len(), || batch.drain(None));
    }
    watch.finish();
    batch.progress.inspect(ProgressBar::finish_and_clear);
    let status = batch.status.into_inner();
    // The process's end stops the threads and frees their memory much sooner.
    session.end_parallel_work();
    std::mem::forget(session);
    Ok(status)
}

fn progress(command: &Compile, outputs: &[Output]) -> Option<ProgressBar> {
    let files = command.files.len() as u64;
    if files == 1 || matches!(outputs[0], Output::Standard) || !io::stderr().is_terminal() {
        return None;
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left").ok()?;
    Some(ProgressBar::new(files).with_style(style))
}

/// The output of each input. Refuses two that are one, and any that is an input.
fn outputs(command: &Compile, system: System) -> Result<Vec<Output>, Failure> {
    let Compile { files, emit, output, out_dir, .. } = command;
    if output.is_some() && files.len() > 1 {
        return Err(Failure::usage("-o is for one input; use --out-dir for several".into()));
    }
    if let Some(folder) = out_dir {
        fs::create_dir_all(folder).map_err(Failure::with(folder))?;
    }
    let output_of = |file: &PathBuf| {
        let extension = match (output, emit) {
            (Some(path), _) => return Output::new(path),
            (_, Emit::Asm | Emit::Ir | Emit::Dot) if out_dir.is_none() => return Output::Standard,
            (_, Emit::Obj) => ".o",
            (_, Emit::Exe) if system == System::Windows => ".exe",
            (_, Emit::Exe) => "",
            (_, Emit::Asm) => ".s",
            (_, Emit::Ir) => ".fir",
            (_, Emit::Dot) => ".dot",
        };
        let mut name = file.file_stem().unwrap_or_default().to_owned();
        name.push(extension);
        Output::Path(out_dir.clone().unwrap_or_default().join(name))
    };
    let outputs: Vec<_> = files.iter().map(output_of).collect();
    refuse_clashes(files, &outputs).map(|()| outputs)
}

struct Batch<'a> {
    command: &'a Compile,
    session: &'a Session,
    outputs: Vec<Output>,
    progress: Option<ProgressBar>,
    next: AtomicUsize,
    status: AtomicU8,
}

impl Batch<'_> {
    fn drain(&self, mut observer: Option<&mut (dyn Observer + '_)>) {
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some(file) = self.command.files.get(index) else { return };
            let work = || self.compile(file, &self.outputs[index], observer.as_deref_mut());
            let target = self.session.compiler.target();
            let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
                Err(Failure::about(file, format_args!("internal error, compiling for {target}")))
            });
            if let Err(failure) = result {
                let report = || failure.report();
                let status = self.progress.as_ref().map_or_else(report, |bar| bar.suspend(report));
                self.status.fetch_max(status, Relaxed);
            }
            self.progress.iter().for_each(|bar| bar.inc(1));
        }
    }

    fn compile(
        &self,
        file: &Path,
        output: &Output,
        observer: Option<&mut (dyn Observer + '_)>,
    ) -> Result<(), Failure> {
        let emit = self.command.emit;
        let contents = input::read(file, self.session)?;
        if let Some(path) = self.default_name(output) {
            provenance::check_replaceable(path, emit)?;
        }
        let input = Input::parse(file, &contents, self.session)?;
        let compiler = self.session.compiler_for(file, &input)?;
        if let Emit::Ir | Emit::Dot = emit {
            let module =
                compiler.optimise(input.source(), observer).map_err(input::refusal(file))?;
            return match emit {
                Emit::Ir => self.print(output, module),
                _ => self.print(output, farrier_explain::dot(&module)),
            };
        }
        if emit == Emit::Exe && input.is_native() {
            program::refuse_option(self.command.grants.given()).map_err(Failure::with(file))?;
        }
        if let (Emit::Exe, Input::Ir(module)) = (emit, &input) {
            program::find_main(&module.declarations).map_err(Failure::with(file))?;
        }
        let compiled = self.session.compile(file, &input, observer)?;
        let is_only_file = self.command.files.len() == 1;
        if is_only_file {
            // The object can use this memory, where fresh pages would each cost a fault.
            compiler.drop_workers();
        }
        let object = Object::new(&compiled).map_err(Failure::with(file))?;
        if emit == Emit::Obj {
            output.write(false, |out| object.write(out))?;
            if is_only_file {
                // As with the session.
                std::mem::forget(object);
                std::mem::forget(compiled);
                std::mem::forget(input);
            }
            return Ok(());
        }
        let toolchain = toolchain(compiler.target(), self.command.linker.as_deref())
            .with_libraries_for(&compiled);
        let signal_guard = SignalGuard::acquire().ok_or_else(String::new)?;
        if emit == Emit::Asm {
            let listing = toolchain.disassemble(&object.to_bytes());
            drop(signal_guard);
            return self.print(output, listing.map_err(Failure::with(file))?);
        }
        let bytes = self.link(&input, &toolchain, &object.to_bytes());
        drop(signal_guard);
        let bytes = bytes.map_err(Failure::with(file))?;
        output.write(true, |out| out.write_all(&bytes))
    }

    /// The output's path, unless the user chose it.
    fn default_name<'a>(&self, output: &'a Output) -> Option<&'a Path> {
        match output {
            Output::Path(path) if self.command.output.is_none() => Some(path),
            _ => None,
        }
    }

    fn print(&self, output: &Output, text: impl Display) -> Result<(), Failure> {
        if self.default_name(output).is_none() {
            return output.print(text);
        }
        let text = text.to_string();
        let trailer = provenance::trailer(self.command.emit, text.as_bytes());
        output.print(format_args!("{text}{trailer}"))
    }

    /// The bytes of an executable. A linker that fails leaves half a file, so it writes elsewhere.
    fn link(&self, input: &Input<'_>, toolchain: &Toolchain, object: &[u8]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir().map_err(Error::at(&env::temp_dir()))?;
        let path = folder.path().join("program");
        match input {
            Input::Ir(_) => program::link(object, toolchain, &path)?,
            #[cfg(feature = "llvm")]
            Input::Llvm(_) => program::link_alone(object, toolchain, &path)?,
            #[cfg(feature = "wasm")]
            Input::WebAssembly(_) => {
                super::webassembly::check_runtime(toolchain.target())?;
                let environment = super::webassembly::environment(&self.command.grants)?;
                farrier_runner::link_executable_with(object, &environment, toolchain, &path)?;
            }
        }
        fs::read(&path).map_err(Error::at(&path))
    }
}
