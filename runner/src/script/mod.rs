//! Runs `.wast` scripts, the format of WebAssembly's test suite.

mod folded_try;
mod store;
mod values;

use std::fmt::Display;
use std::rc::Rc;

use farrier_ir::{BuilderBuffers, Function, ModuleSource};
use farrier_output::{Compile, Error, Result};
use farrier_toolchain::Toolchain;
use farrier_wasm::{Error as ParseError, Module, Options};
use wast::core::ModuleKind;
use wast::lexer::Lexer;
use wast::parser::ParseBuffer;
use wast::token::Span;
use wast::{QuoteWat, QuoteWatTest, Wast, WastDirective, WastExecute, WastInvoke, Wat};

use crate::command::options;
use crate::host::Host;
pub use folded_try::unfold_try;
use store::Store;
use values::Value;

/// How a script went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The assertions that held.
    pub passed: usize,
    /// The assertions that did not, and the other directives that failed.
    pub failed: usize,
    /// The directives that were skipped, since their module needs garbage-collected types or imports
    /// from one that does.
    pub need_gc: usize,
    /// The failures, as `file:line:column: cause`. Those that follow from another are left out.
    pub messages: Vec<String>,
}

/// Why a directive failed.
enum Failure {
    /// A trap, or a module that cannot be linked, in the runtime's words.
    Stopped(String),
    Wrong(String),
    /// Its module has failed already.
    Consequence,
    NeedsGc,
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<ParseError> for Failure {
    fn from(error: ParseError) -> Self {
        if error.missing_feature.as_deref() == Some("gc") { Self::NeedsGc } else { wrong(error) }
    }
}

fn wrong(cause: impl Display) -> Failure {
    Failure::Wrong(cause.to_string())
}

/// Runs scripts with one compiler. Each has a host of its own, so they may run in parallel.
///
/// A pass can make any code of a module, so by default the host is [another process](Host::spawn).
#[derive(Clone)]
pub struct Script<'a> {
    compiler: &'a dyn Compile,
    toolchain: &'a Toolchain,
    options: Options,
    start_host: fn(&Toolchain) -> Result<Host>,
    may_run_here: bool,
}

impl<'a> Script<'a> {
    /// The compiler and the toolchain must be for one target.
    pub fn new(compiler: &'a dyn Compile, toolchain: &'a Toolchain) -> Self {
        Self {
            compiler,
            toolchain,
            options: options(compiler.target()),
            start_host: Host::spawn,
            may_run_here: false,
        }
    }

    /// Sets [`Options::bounds_checks`].
    pub fn with_bounds_checks(mut self, bounds_checks: bool) -> Self {
        self.options.bounds_checks = bounds_checks;
        self
    }

    /// Runs the code somewhere other than in [`Host::spawn`]. This process is refused as a host
    /// without [`Self::in_this_process`].
    pub fn with_host(self, start_host: fn(&Toolchain) -> Result<Host>) -> Self {
        Self { start_host, ..self }
    }

    /// Runs the code in [`Host::new`], which for this machine's target needs no C compiler. It then
    /// runs on this thread's stack, which scripts may exhaust.
    ///
    /// # Safety
    /// The compiler's passes and back end must keep a module's meaning, as the built-in ones do.
    pub unsafe fn in_this_process(self) -> Self {
        Self { start_host: Host::new, may_run_here: true, ..self }
    }

    fn check_host(&self, host: &Host) -> Result<()> {
        if host.is_this_process() && !self.may_run_here {
            let cause = "a script runs in this process only after `Script::in_this_process`";
            return Err(Error::Invalid(cause.into()));
        }
        Ok(())
    }

    /// Runs a script to its end. It is an error if it does not parse, or if there is no host.
    pub fn run(&self, file: &str, text: &str) -> Result<Report> {
        self.run_in(&mut (self.start_host)(self.toolchain)?, file, text)
    }

    /// As [`Self::run`], in a host that many scripts use in turn. If it dies, it is replaced.
    pub fn run_in(&self, host: &mut Host, file: &str, text: &str) -> Result<Report> {
        self.run_after(None, host, file, text)
    }

    /// As [`Self::run_in`], for a script that is about a module which it does not spell out.
    pub fn run_after(
        &self,
        binary: Option<&[u8]>,
        host: &mut Host,
        file: &str,
        text: &str,
    ) -> Result<Report> {
        self.check_host(host)?;
        let text = &*unfold_try(text.strip_prefix('\u{feff}').unwrap_or(text));
        let mut locator = Locator { file, text, offset: 0, line: 1 };
        let mut refuse = |error: wast::Error| {
            Error::Invalid(format!("{}: {}", locator.of(error.span()), error.message()))
        };
        let mut lexer = Lexer::new(text);
        lexer.allow_confusing_unicode(true);
        let buffer = ParseBuffer::new_with_lexer(lexer).map_err(&mut refuse)?;
        let script = wast::parser::parse::<Wast<'_>>(&buffer).map_err(refuse)?;

        let mut report = Report::default();
        let mut store = Store::new(self, host);
        for directive in binary.map(module_directive).into_iter().chain(script.directives) {
            let span = directive.span();
            let failure = match self.follow(directive, &mut store) {
                Ok(assertions) => {
                    report.passed += assertions;
                    continue;
                }
                Err(failure) => failure,
            };
            let is_skipped = matches!(failure, Failure::NeedsGc);
            *if is_skipped { &mut report.need_gc } else { &mut report.failed } += 1;
            let cause = match failure {
                Failure::Consequence | Failure::NeedsGc => continue,
                Failure::Stopped(cause) => format!("stopped with {cause:?}"),
                Failure::Wrong(cause) => cause,
                Failure::Error(error @ Error::Runner(_)) => {
                    store.restart()?;
                    error.to_string()
                }
                Failure::Error(error) => error.to_string(),
            };
            report.messages.push(format!("{}: {cause}", locator.of(span)));
        }
        Ok(report)
    }

    /// Gives the number of assertions that the directive has made: 0 or 1.
    fn follow(
        &self,
        directive: WastDirective<'_>,
        store: &mut Store<'_>,
    ) -> Result<usize, Failure> {
        match directive {
            WastDirective::Module(mut module) => {
                let name = module.name().map(|id| id.name());
                let binary = store.define(name, encode(&mut module));
                return store.instantiate_as(name, binary).map(|()| 0);
            }
            WastDirective::ModuleDefinition(mut module) => {
                let name = module.name().map(|id| id.name());
                let binary = encode(&mut module).and_then(|it| self.validate(&it).map(|()| it));
                return store.define(name, binary).map(|_| 0);
            }
            WastDirective::ModuleInstance { instance, module, .. } => {
                let binary = store.definition(module.map(|id| id.name()));
                return store.instantiate_as(instance.map(|id| id.name()), binary).map(|()| 0);
            }
            WastDirective::Register { name, module, .. } => {
                return store.register(name, module.map(|id| id.name())).map(|()| 0);
            }
            WastDirective::Invoke(call) => return invoke(call, store).map(|_| 0),
            WastDirective::AssertReturn { exec, results, .. } => {
                values::compare(&execute(exec, store)?, &results)?;
            }
            WastDirective::AssertTrap { exec, message, .. } => {
                expect_stop(execute(exec, store), message)?;
            }
            WastDirective::AssertException { exec, .. } => {
                expect_stop(execute(exec, store), "uncaught exception")?;
            }
            WastDirective::AssertExhaustion { call, message, .. } => {
                expect_stop(invoke(call, store), message)?;
            }
            WastDirective::AssertUnlinkable { module, message, .. } => {
                expect_stop(execute(WastExecute::Wat(module), store), message)?;
            }
            WastDirective::AssertMalformed { mut module, message, .. }
            | WastDirective::AssertInvalid { mut module, message, .. } => {
                match encode(&mut module).and_then(|binary| self.validate(&binary)) {
                    Ok(()) => {
                        return Err(wrong(format!(
                            "expected {message:?}, but the module is valid"
                        )));
                    }
                    Err(Failure::NeedsGc) => return Err(Failure::NeedsGc),
                    Err(_) => {}
                }
            }
            _ => return Err(wrong("this kind of directive is not supported")),
        }
        Ok(1)
    }

    fn validate(&self, binary: &[u8]) -> Result<(), Failure> {
        let (mut function, mut buffers) = (Function::default(), BuilderBuffers::default());
        let module = Module::parse(binary, &self.options)?;
        (0..module.function_count()).try_for_each(|index| {
            let outcome = module.build_function(index, &mut function, &mut buffers);
            outcome.map_err(|error| {
                error.downcast::<ParseError>().map_or_else(wrong, |it| (*it).into())
            })
        })
    }
}

fn module_directive(binary: &[u8]) -> WastDirective<'_> {
    let (span, kind) = (Span::from_offset(0), ModuleKind::Binary(vec![binary]));
    let module = wast::core::Module { span, id: None, name: None, kind };
    WastDirective::Module(QuoteWat::Wat(Wat::Module(module)))
}

fn encode(module: &mut QuoteWat<'_>) -> Result<Rc<[u8]>, Failure> {
    let refuse = |error: wast::Error| wrong(error.message());
    let binary = match module.to_test().map_err(refuse)? {
        QuoteWatTest::Binary(binary) => binary,
        QuoteWatTest::Text(text) => {
            let text = unfold_try(str::from_utf8(&text).map_err(wrong)?);
            let buffer = ParseBuffer::new(&text).map_err(refuse)?;
            wast::parser::parse::<Wat<'_>>(&buffer)
                .and_then(|mut it| it.encode())
                .map_err(refuse)?
        }
    };
    Ok(binary.into())
}

fn invoke(call: WastInvoke<'_>, store: &mut Store<'_>) -> Result<Vec<Value>, Failure> {
    store.invoke(call.module.map(|id| id.name()), call.name, &call.args)
}

fn execute(action: WastExecute<'_>, store: &mut Store<'_>) -> Result<Vec<Value>, Failure> {
    match action {
        WastExecute::Invoke(call) => invoke(call, store),
        WastExecute::Get { module, global, .. } => store.get(module.map(|id| id.name()), global),
        WastExecute::Wat(module) => {
            store.instantiate(&encode(&mut QuoteWat::Wat(module))?).map(|_| Vec::new())
        }
    }
}

/// Either wording may have details after the words that they share.
fn expect_stop(outcome: Result<Vec<Value>, Failure>, expected: &str) -> Result<(), Failure> {
    match outcome {
        Err(Failure::Stopped(got)) if got.starts_with(expected) || expected.starts_with(&got) => {
            Ok(())
        }
        Err(Failure::Stopped(got)) => Err(wrong(format!("expected {expected:?}, got {got:?}"))),
        Err(failure) => Err(failure),
        Ok(values) => Err(wrong(format!("expected {expected:?}, got {}", values::list(&values)))),
    }
}

/// Words places in a script. They come in order, so it counts each line once.
struct Locator<'a> {
    file: &'a str,
    text: &'a str,
    offset: usize,
    line: usize,
}

impl Locator<'_> {
    fn of(&mut self, span: Span) -> String {
        let before = &self.text[..self.text.floor_char_boundary(span.offset()).max(self.offset)];
        self.line += before[self.offset..].matches('\n').count();
        self.offset = before.len();
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        format!("{}:{}:{column}", self.file, self.line)
    }
}
