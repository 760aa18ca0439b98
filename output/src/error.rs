//! Everything that can go wrong between a module and its running code. The crates above this one
//! share the type, so that their errors need no conversion.

use std::io;
use std::path::{Path, PathBuf};

use farrier_ir::SourceError;

/// A result of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module could not be compiled, linked or loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are named by their roles")]
pub enum Error {
    /// A target, feature or pass that does not exist, or does not apply.
    #[error("{0}")]
    Unknown(String),
    /// A pipeline that does not load.
    #[error("{file}:{line}:{column}: {cause}")]
    Pipeline { file: String, line: usize, column: usize, cause: String },
    /// A front end could not give a function's body.
    #[error("in function {function:?}: {cause}")]
    Source { function: String, cause: SourceError },
    /// Text that does not decode, or IR that the verifier refuses or that is not for this target.
    #[error("{0}")]
    Invalid(String),
    /// Something past a stated limit.
    #[error("{0}")]
    Limit(String),
    /// A bug in the compiler, or in a pass that was added to it.
    #[error("internal error in {stage}, compiling {} for {target}: {cause}", subject(function.as_deref()))]
    Internal { function: Option<String>, stage: &'static str, target: String, cause: String },
    /// A symbol that is used, and that nothing defines.
    #[error("undefined symbol {0:?}")]
    Undefined(String),
    /// A symbol that two modules in memory define.
    #[error("symbol {0:?} is already defined")]
    Redefined(String),
    /// Thread-local data in code that is linked in memory.
    #[error("thread-local symbol {0:?} needs a linker: compile to an object or an executable")]
    ThreadLocal(String),
    /// Code for another CPU than the one that is asked to run it.
    #[error("code for {0} cannot run in this process")]
    Foreign(String),
    /// Code for this kind of CPU, which may use what this one does not have.
    #[error("this CPU lacks {}, which code for {target} needs", features.join(", "))]
    MissingFeatures { target: String, features: Vec<&'static str> },
    /// A program that is not installed.
    #[error("cannot find `{tool}`: {advice}")]
    MissingTool { tool: String, advice: String },
    /// A program that ran and failed.
    #[error("`{tool}` failed: {output}")]
    Tool { tool: String, output: String },
    /// A runner of foreign code that crashed, hung or could not start.
    #[error("the runner failed: {0}")]
    Runner(String),
    /// The system gave no memory for code.
    #[error("cannot map memory for code: {0}")]
    Memory(io::Error),
    /// A file that cannot be read or written.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    /// For `map_err`: names the file that an error is about.
    pub fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

/// How messages name a function or, with none, its module.
pub fn subject(function: Option<&str>) -> String {
    function.map_or("the module".into(), |name| format!("{name:?}"))
}

/// Says that `name` is no known `what`, and gives the nearest that is.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed = name.chars().take(64).collect::<String>().to_lowercase();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        strsim::jaro_winkler(&typed, &other) + strsim::normalized_levenshtein(&typed, &other)
    };
    match known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("unknown {what} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {what} `{name}`; there are none here"),
    }
}
