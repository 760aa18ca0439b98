//! Reads input files, and tells their kinds apart.

use std::fs;
use std::path::Path;

use farrier_ir::{Module, ModuleSource};
use farrier_output::{Error, Target};

use super::{Failure, Session};
use crate::text::{self, Syntax};

/// What a file holds. A module may borrow its binary, so that is kept apart.
pub(super) enum Contents {
    Ir(Box<Module>),
    #[cfg(feature = "wasm")]
    WebAssembly(Vec<u8>),
    #[cfg(feature = "llvm")]
    Bitcode(Vec<u8>),
    #[cfg(feature = "llvm")]
    LlvmText(String),
}

pub(super) fn read(path: &Path, session: &Session) -> Result<Contents, Failure> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let refusal = match extension.to_str() {
        Some("fir") => {
            let text = text::read(path, &Syntax::with_comments(";"))?;
            let module = farrier_ir::parse(&text, session.compiler.target().pointer());
            let refuse = |error| format!("{}:{error}", path.display());
            return Ok(Contents::Ir(module.map_err(refuse)?.into()));
        }
        #[cfg(feature = "wasm")]
        Some("wasm") => {
            return fs::read(path).map(Contents::WebAssembly).map_err(Failure::with(path));
        }
        #[cfg(feature = "wasm")]
        Some("wat") => return super::webassembly::assemble(path).map(Contents::WebAssembly),
        #[cfg(not(feature = "wasm"))]
        Some("wasm" | "wat") => "this farrier was built without the `wasm` feature",
        #[cfg(feature = "llvm")]
        Some("bc") => return fs::read(path).map(Contents::Bitcode).map_err(Failure::with(path)),
        #[cfg(feature = "llvm")]
        Some("ll") => return super::llvm::read_text(path).map(Contents::LlvmText),
        #[cfg(not(feature = "llvm"))]
        Some("bc" | "ll") => "this farrier was built without the `llvm` feature",
        Some("wast") => "a test script is run by `farrier wast`",
        _ => "the name must end in .wasm, .wat, .bc, .ll or .fir",
    };
    fs::metadata(path).map_err(Failure::with(path))?;
    Err(Failure::about(path, refusal))
}

/// A module from any front end.
pub(super) enum Input<'a> {
    Ir(&'a Module),
    #[cfg(feature = "wasm")]
    WebAssembly(Box<farrier_runner::Module<'a>>),
    #[cfg(feature = "llvm")]
    Llvm(Box<farrier_llvm::Module<'a>>),
}

impl<'a> Input<'a> {
    #[cfg_attr(
        not(any(feature = "wasm", feature = "llvm")),
        expect(unused_variables, reason = "they are for the front ends")
    )]
    pub(super) fn parse(
        path: &Path,
        contents: &'a Contents,
        session: &Session,
    ) -> Result<Self, Failure> {
        match contents {
            Contents::Ir(module) => Ok(Self::Ir(module)),
            #[cfg(feature = "wasm")]
            Contents::WebAssembly(binary) => super::webassembly::parse(binary, session)
                .map(|module| Self::WebAssembly(module.into()))
                .map_err(Failure::with(path)),
            #[cfg(feature = "llvm")]
            Contents::Bitcode(bytes) => Self::of_bitcode(path, bytes, session),
            #[cfg(feature = "llvm")]
            Contents::LlvmText(text) => {
                let triple = crate::llvm::default_triple(session.compiler.target());
                Self::of_llvm(path, farrier_llvm::Module::from_text(text, &triple))
            }
        }
    }

    #[cfg(feature = "llvm")]
    pub(super) fn of_bitcode(
        path: &Path,
        bytes: &'a [u8],
        session: &Session,
    ) -> Result<Self, Failure> {
        let triple = crate::llvm::default_triple(session.compiler.target());
        Self::of_llvm(path, farrier_llvm::Module::from_bitcode(bytes, &triple))
    }

    #[cfg(feature = "llvm")]
    fn of_llvm(
        path: &Path,
        read: Result<farrier_llvm::Module<'a>, farrier_llvm::Error>,
    ) -> Result<Self, Failure> {
        read.map(|module| Self::Llvm(module.into())).map_err(|it| super::llvm::failure(path, &it))
    }

    /// The target, if the module names it.
    pub(super) fn target(&self) -> farrier_output::Result<Option<Target>> {
        match self {
            #[cfg(feature = "llvm")]
            Self::Llvm(module) => crate::llvm::target(module).map(Some),
            _ => Ok(None),
        }
    }

    /// Whether it starts at `main`, and sees the process as a C program does.
    pub(super) fn is_native(&self) -> bool {
        match self {
            #[cfg(feature = "wasm")]
            Self::WebAssembly(_) => false,
            _ => true,
        }
    }

    pub(super) fn source(&self) -> &dyn ModuleSource {
        match self {
            Self::Ir(module) => *module,
            #[cfg(feature = "wasm")]
            Self::WebAssembly(module) => &**module,
            #[cfg(feature = "llvm")]
            Self::Llvm(module) => &**module,
        }
    }
}

/// For `map_err` on a compilation, which may be the first to read a body.
pub(super) fn refusal(path: &Path) -> impl Fn(Error) -> Failure {
    move |error| match &error {
        #[cfg(feature = "llvm")]
        Error::Source { cause, .. } if let Some(cause) = cause.downcast_ref() => {
            super::llvm::failure(path, cause)
        }
        _ => Failure::about(path, error),
    }
}
