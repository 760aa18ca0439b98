//! Compiles modules for one target and runs them, in a process of their own.

use std::fmt;
use std::time::Duration;

use farrier::wasm::Script;
use farrier::{Compiler, Error, Host, HostImage, Pipeline, Target, Toolchain, Trap};
use farrier_ir::{
    Access, Builder, BuilderBuffers, Convention, Declarations, Function, InstBuilder, Linkage,
    Module, ModuleSource, Signature, TrapCode,
};

use crate::{Call, Case, Outcome, llvm_text, skip_for_tool};

/// How compiled code let a test down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// There is no code.
    Refused(String),
    /// It crashed, or did not end.
    Crashed(String),
    /// It did something else than it should.
    Wrong(String),
}

impl Failure {
    /// Whether the two are likely to be one bug. Numbers in an error's text do not count.
    pub fn is_like(&self, other: &Self) -> bool {
        let gist = |text: &str| {
            let cause = text.rsplit(": ").next().unwrap_or(text);
            cause.chars().filter(char::is_ascii_alphabetic).take(24).collect::<String>()
        };
        match (self, other) {
            (Self::Refused(ours), Self::Refused(theirs)) => gist(ours) == gist(theirs),
            (Self::Refused(_), _) | (_, Self::Refused(_)) => false,
            _ => true,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(cause) => write!(f, "no code: {cause}"),
            Self::Crashed(cause) => write!(f, "crash: {cause}"),
            Self::Wrong(cause) => write!(f, "wrong code: {cause}"),
        }
    }
}

fn refused(error: Error) -> Failure {
    Failure::Refused(error.to_string())
}

fn crashed(error: Error) -> Failure {
    Failure::Crashed(error.to_string())
}

/// The target of a name with features, such as `riscv64+zba+v`. `+all` is every feature.
pub fn parse_target(text: &str) -> Result<Target, Error> {
    let (name, features) = text.split_once('+').unwrap_or((text, ""));
    let target = Target::parse(name)?;
    match features {
        "all" => target.with_features(&target.optional_features().join(",")),
        _ => target.with_features(&features.replace('+', ",")),
    }
}

/// Every target at its baseline, and with all its features. `FARRIER_TARGETS=i686,armv7` keeps some.
pub fn targets() -> Vec<Target> {
    let both = |target: Target| {
        let has_features = !target.optional_features().is_empty();
        let featured =
            parse_target(&format!("{}+all", target.name())).ok().filter(|_| has_features);
        std::iter::once(target).chain(featured)
    };
    Target::all().filter(is_wanted).flat_map(both).collect()
}

pub(crate) fn is_wanted(target: &Target) -> bool {
    let wanted = std::env::var("FARRIER_TARGETS").ok();
    wanted.is_none_or(|names| names.split(',').any(|name| name == target.name()))
}

/// Runs a test for each of [`targets`], in parallel, and then reports all that failed.
pub fn on_each_machine(test: impl Fn(&mut Machine) -> Result<(), String> + Sync) {
    use farrier::rayon::prelude::*;
    let run = |target: Target| {
        let failure = test(&mut Machine::start_or_skip(&target)?).err()?;
        Some(format!("on {target}: {failure}"))
    };
    let failures: Vec<_> = targets().into_par_iter().filter_map(run).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// The form in which a case reaches the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// As it is.
    Ir,
    /// As [LLVM's text](llvm_text), through that front end.
    Llvm,
}

/// A target, and a runner for its code. A runner that crashes is replaced.
#[derive(Debug)]
pub struct Machine {
    toolchain: Toolchain,
    is_emulated: bool,
    timeout: Duration,
    host: Option<Host>,
}

/// A module that is loaded and can be called.
#[derive(Debug)]
pub struct Program<'a> {
    host: &'a mut Host,
    image: &'a HostImage,
    declarations: &'a Declarations,
}

impl Machine {
    /// No call of a test runs for a hundredth of this.
    pub const TIMEOUT: Duration = Duration::from_secs(20);

    /// Starts a runner, under qemu only if this machine cannot run the code.
    pub fn start(target: &Target) -> Result<Self, Error> {
        let toolchain = Toolchain::new(target);
        let mut machine =
            Self { toolchain, is_emulated: false, timeout: Self::TIMEOUT, host: None };
        machine.host = Some(machine.spawn()?);
        Ok(machine)
    }

    /// For tests: none, with a message, if a tool is missing.
    pub fn start_or_skip(target: &Target) -> Option<Self> {
        or_skip(target, Self::start(target))
    }

    /// Moves to qemu, whose CPU has only the target's features.
    pub fn emulate(&mut self) -> Result<(), Error> {
        self.is_emulated = true;
        let host = self.spawn().inspect_err(|_| self.is_emulated = false)?;
        self.host = Some(host);
        Ok(())
    }

    fn spawn(&self) -> Result<Host, Error> {
        let mut host = if self.is_emulated { Host::emulate } else { Host::spawn }(&self.toolchain)?;
        host.set_timeout(self.timeout);
        Ok(host)
    }

    /// It runs code for this target, or for one with fewer features.
    pub fn target(&self) -> &Target {
        self.toolchain.target()
    }

    /// A compiler for its target that verifies every stage.
    pub fn compiler(&self, pipeline: &Pipeline) -> Compiler {
        Compiler::new(self.target().clone(), pipeline.clone()).with_verification(true)
    }

    /// Sets how long a call may take before it counts as a crash.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
        self.host.iter_mut().for_each(|host| host.set_timeout(timeout));
    }

    /// Compiles a module, loads the code, and lends it to `run`.
    pub fn with_program<T>(
        &mut self,
        module: &dyn ModuleSource,
        compiler: &Compiler,
        run: impl FnOnce(&mut Program<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let compiled = compiler.compile(module).map_err(refused)?;
        // After a failure the runner is dropped, since wrong code may have damaged it.
        let mut host = self.host.take().map_or_else(|| self.spawn(), Ok).map_err(crashed)?;
        let image = host.load(&compiled).map_err(refused)?;
        let declarations = compiled.declarations();
        let result = run(&mut Program { host: &mut host, image: &image, declarations })?;
        host.unload(image).map_err(crashed)?;
        self.host = Some(host);
        Ok(result)
    }

    /// Runs a script about a WebAssembly module, and fails unless all of it holds.
    pub fn run_script(
        &mut self,
        script: &Script<'_>,
        binary: &[u8],
        text: &str,
    ) -> Result<(), Failure> {
        let mut host = self.host.take().map_or_else(|| self.spawn(), Ok).map_err(crashed)?;
        let report = script.run_after(Some(binary), &mut host, "script", text).map_err(refused)?;
        if let Some(message) = report.messages.into_iter().next() {
            return Err(Failure::Wrong(message));
        }
        self.host = Some(host);
        Ok(())
    }

    /// Fails unless each call of a case gives its expected outcome as compiled code.
    pub fn check(
        &mut self,
        case: &Case,
        pipeline: &Pipeline,
        expected: &[Outcome],
    ) -> Result<(), Failure> {
        self.check_with(case, Input::Ir, &self.compiler(pipeline), expected)
    }

    /// As [`Self::check`], with a compiler that gets the case in this form.
    pub fn check_with(
        &mut self,
        case: &Case,
        input: Input,
        compiler: &Compiler,
        expected: &[Outcome],
    ) -> Result<(), Failure> {
        let mut module = case.module.clone();
        case.calls.iter().for_each(|call| add_stub(&mut module, &call.function));
        let source: &dyn ModuleSource = match input {
            Input::Ir => &module,
            Input::Llvm => {
                &farrier_llvm::Module::from_text(&llvm_text(&module), &self.target().triple())
                    .map_err(|error| Failure::Refused(error.to_string()))?
            }
        };
        self.with_program(source, compiler, |program| {
            case.compare(&program.run(case)?, expected).map_err(Failure::Wrong)
        })
    }
}

/// None, with a message, if the error is a missing tool. Any other error fails the test.
pub fn or_skip<T>(target: &Target, result: Result<T, Error>) -> Option<T> {
    match result {
        Err(missing @ Error::MissingTool { .. }) => {
            skip_for_tool(target, missing);
            None
        }
        other => Some(other.unwrap_or_else(|error| panic!("on {target}: {error}"))),
    }
}

impl Program<'_> {
    /// Calls a `c` function that takes the address of `cells`.
    pub fn call(
        &mut self,
        name: &str,
        cells: &mut [u128],
    ) -> Result<Result<(), TrapCode>, Failure> {
        let address = self.address(name)?;
        // SAFETY: the host is always a runner, so only its own process is at risk.
        trap_code(unsafe { self.host.call(address, cells) }.map_err(crashed)?)
    }

    fn address(&self, name: &str) -> Result<u64, Failure> {
        let address = self.declarations.find(name).and_then(|symbol| self.image.address(symbol));
        address.ok_or_else(|| Failure::Refused(format!("{name:?} has no code")))
    }

    /// Makes the calls of a case, through their stubs.
    fn run(&mut self, case: &Case) -> Result<Vec<Outcome>, Failure> {
        let with_room_for_results =
            |call: &Call| [&call.args[..], &vec![0; case.signature(call).results.len()]].concat();
        let mut cells = Vec::from_iter(case.calls.iter().map(with_room_for_results));
        let mut calls = Vec::new();
        for (call, cells) in case.calls.iter().zip(&mut cells) {
            calls.push((self.address(&stub_name(&call.function))?, &mut cells[..]));
        }
        // SAFETY: as in `call`.
        let outcomes = unsafe { self.host.call_each(&mut calls) }.map_err(crashed)?;
        let with_results = |((call, cells), outcome): ((&Call, Vec<u128>), _)| {
            Ok(trap_code(outcome)?.map(|()| cells[call.args.len()..].to_vec()))
        };
        case.calls.iter().zip(cells).zip(outcomes).map(with_results).collect()
    }
}

/// Any other trap is a crash.
fn trap_code(outcome: Result<(), Trap>) -> Result<Result<(), TrapCode>, Failure> {
    match outcome {
        Ok(()) => Ok(Ok(())),
        Err(Trap::Code(code)) => Ok(Err(code)),
        Err(other) => Err(Failure::Crashed(format!("{other:?}"))),
    }
}

fn stub_name(function: &str) -> String {
    format!("call {function}")
}

/// Adds a function that calls `name` with arguments from 16-byte cells, and puts its results after them.
fn add_stub(module: &mut Module, name: &str) {
    if module.declarations.find(&stub_name(name)).is_some() {
        return;
    }
    let own = Signature::new(Convention::C, [module.declarations.pointer()], []);
    let stub = module.declarations.declare_function(&stub_name(name), Linkage::Export, own.clone());
    let (stub, declarations) = (stub.expect("a name that no test uses"), &module.declarations);
    let callee = declarations.find(name).expect("a declared function");
    let (mut function, mut buffers) = (Function::new(&own), BuilderBuffers::default());
    let mut b = Builder::new(&mut function, declarations, &mut buffers);
    let (buffer, mut offsets) = (b.param(0), (0..).step_by(size_of::<u128>()));
    let params = &declarations.signature_of(callee).expect("a function").params;
    let load = |(param, offset): (&farrier_ir::Param, _)| {
        b.load(param.ty, buffer, Access::of(param.ty).at(offset))
    };
    let args: Vec<_> = params.iter().zip(&mut offsets).map(load).collect();
    let call = b.call(callee, &args);
    for (result, offset) in b.function().results(call).zip(offsets) {
        let access = Access::of(b.function().ty(result)).at(offset);
        b.store(buffer, result, access);
    }
    b.ret(&[]);
    b.finish();
    module.define_function(stub, function).expect("a first definition");
}
