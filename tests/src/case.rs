//! A module with the calls that exercise it.

use std::fmt;

use farrier_ir::{Interpreter, Literal, Module, Param, Signature, Stop, TrapCode};

/// A call's results, or its trap.
pub type Outcome = Result<Vec<u128>, TrapCode>;

/// One call from outside the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// The function's name.
    pub function: String,
    /// The bits of its arguments.
    pub args: Vec<u128>,
}

/// A module, and calls to make in order. Memory lasts from one call to the next.
#[derive(Clone, Debug)]
pub struct Case {
    /// The module.
    pub module: Module,
    /// The calls.
    pub calls: Vec<Call>,
}

impl Case {
    /// The instructions that all its calls may take: far more than a generated case needs.
    pub const FUEL: u64 = 5_000_000;

    /// What the interpreter gives for each call. Any stop but a trap is an error.
    pub fn interpret(&self) -> Result<Vec<Outcome>, Stop> {
        self.run_in(&mut Interpreter::new(&self.module)?)
    }

    /// Like [`Self::interpret`], in an interpreter that the caller has set up.
    pub fn run_in(&self, interpreter: &mut Interpreter<'_>) -> Result<Vec<Outcome>, Stop> {
        interpreter.set_fuel(interpreter.fuel().min(Self::FUEL));
        crate::exceptions::bind(interpreter);
        let run = |call: &Call| match interpreter.call(&call.function, &call.args) {
            Err(Stop::Trap(code)) => Ok(Err(code)),
            other => other.map(Ok),
        };
        self.calls.iter().map(run).collect()
    }

    /// The signature of what a call calls.
    pub fn signature(&self, call: &Call) -> &Signature {
        let declarations = &self.module.declarations;
        let symbol = declarations.find(&call.function);
        symbol.and_then(|symbol| declarations.signature_of(symbol)).expect("a declared function")
    }

    /// The error describes the first outcome that is not the expected one.
    pub fn compare(&self, found: &[Outcome], expected: &[Outcome]) -> Result<(), String> {
        let Some(at) = (0..self.calls.len()).find(|&at| found[at] != expected[at]) else {
            return Ok(());
        };
        let [found, expected] =
            [found, expected].map(|all| self.describe(&self.calls[at], &all[at]));
        Err(format!("call {}\n  expected {expected}\n  but got  {found}", at + 1))
    }

    /// The `run:` lines of a file test that expects the interpreter's outcomes.
    pub(crate) fn run_lines(&self) -> String {
        let calls = self.calls.iter().zip(self.interpret().unwrap_or_default());
        calls.map(|(call, outcome)| format!("; run: {}\n", self.describe(call, &outcome))).collect()
    }

    /// A call and its outcome, as a file test's `run:` line has them.
    pub fn describe(&self, call: &Call, outcome: &Outcome) -> String {
        let signature = self.signature(call);
        let outcome = match outcome {
            Ok(results) if results.is_empty() => String::new(),
            Ok(results) => format!(" == {}", literals(&signature.results, results)),
            Err(code) => format!(" traps {code}"),
        };
        format!("{}({}){outcome}", call.function, literals(&signature.params, &call.args))
    }
}

fn literals(params: &[Param], values: &[u128]) -> String {
    let literal = |(param, &bits): (&Param, _)| Literal { ty: param.ty, bits }.to_string();
    params.iter().zip(values).map(literal).collect::<Vec<_>>().join(", ")
}

/// A file test.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.run_lines(), self.module)
    }
}
