//! Reads input files, and tells their kinds apart.

use std::fs;
use std::path::Path;

use farrier_ir::{Module, ModuleSource};

use super::{Failure, Session};
use crate::text::{self, Syntax};

/// What a file holds. A WebAssembly module borrows its binary, so that is kept apart.
pub(super) enum Contents {
    Ir(Box<Module>),
    #[cfg(feature = "wasm")]
    WebAssembly(Vec<u8>),
}

/// The text of a WebAssembly module or script.
#[cfg(feature = "wasm")]
pub(super) fn read_text(path: &Path) -> Result<String, Failure> {
    let syntax = Syntax { block_comment: Some(["(;", ";)"]), ..Syntax::with_comments(";;") };
    Ok(text::read(path, &syntax)?)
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
        Some("wat") => {
            return super::webassembly::assemble(path, &read_text(path)?)
                .map(Contents::WebAssembly);
        }
        #[cfg(not(feature = "wasm"))]
        Some("wasm" | "wat") => "this farrier was built without the `wasm` feature",
        Some("wast") => "a test script is run by `farrier wast`",
        _ => "the name must end in .wasm, .wat or .fir",
    };
    fs::metadata(path).map_err(Failure::with(path))?;
    Err(Failure::about(path, refusal))
}

/// A module from any front end.
pub(super) enum Input<'a> {
    Ir(&'a Module),
    #[cfg(feature = "wasm")]
    WebAssembly(Box<farrier_runner::Module<'a>>),
}

impl<'a> Input<'a> {
    #[cfg_attr(
        not(feature = "wasm"),
        expect(unused_variables, reason = "they are for WebAssembly")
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
        }
    }

    pub(super) fn source(&self) -> &dyn ModuleSource {
        match self {
            Self::Ir(module) => *module,
            #[cfg(feature = "wasm")]
            Self::WebAssembly(module) => &**module,
        }
    }
}
