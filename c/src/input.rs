//! Reads a module from any front end.

use std::borrow::Cow;
use std::sync::Arc;

use farrier::ir::{self, ModuleSource};
use farrier::{Compiler, llvm, wasm};

use crate::compiler::farrier_compiler;
use crate::enums::Input;
use crate::error::{Result, invalid};

/// The second is that of the wrapper which bitcode for Apple's systems has.
const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];

/// A front end's module, with the bytes that it reads its bodies from.
pub(crate) struct Borrowing<T> {
    /// First, so that it is dropped first.
    module: T,
    _bytes: Arc<[u8]>,
}

impl<T: ModuleSource> Borrowing<T> {
    /// # Safety
    /// `read` must keep its argument nowhere but in its result.
    unsafe fn new(
        bytes: &[u8],
        read: impl FnOnce(&'static [u8]) -> Result<T>,
    ) -> Result<Box<Self>> {
        let bytes = Arc::<[u8]>::from(bytes);
        // SAFETY: the bytes neither move nor change, and outlive the module. That is only lent as a
        // `ModuleSource`, whose results borrow from it.
        let module = read(unsafe { &*Arc::as_ptr(&bytes) })?;
        Ok(Box::new(Self { module, _bytes: bytes }))
    }
}

pub(crate) enum Source {
    Ir(Box<ir::Module>),
    /// With a compiler for its own features, unless those are the same.
    Llvm(Box<Borrowing<llvm::Module<'static>>>, Option<Box<Compiler>>),
    Wasm(Box<Borrowing<wasm::Module<'static>>>),
}

impl Source {
    pub(crate) fn read(compiler: &farrier_compiler, input: Input, bytes: &[u8]) -> Result<Self> {
        match input {
            Input::Ir => {
                let pointer = compiler.compiler.target().pointer();
                Ok(Self::Ir(ir::parse(text(bytes)?, pointer).map_err(invalid)?.into()))
            }
            Input::Llvm => Self::read_llvm(compiler, bytes),
            Input::Wasm => {
                let binary = match bytes {
                    [0, ..] => Cow::Borrowed(bytes),
                    _ => wat::parse_str(wasm::unfold_try(text(bytes)?)).map_err(invalid)?.into(),
                };
                let read = |binary| wasm::Module::parse(binary, &compiler.wasm).map_err(invalid);
                // SAFETY: only the module keeps the binary.
                unsafe { Borrowing::new(&binary, read) }.map(Self::Wasm)
            }
        }
    }

    fn read_llvm(compiler: &farrier_compiler, bytes: &[u8]) -> Result<Self> {
        let own = compiler.compiler.target();
        let triple = llvm::default_triple(own);
        let read = if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
            // SAFETY: only the module keeps the bitcode.
            unsafe { Borrowing::new(bytes, |it| Ok(llvm::Module::from_bitcode(it, &triple)?)) }?
        } else {
            let module = llvm::Module::from_text(text(bytes)?, &triple)?;
            Box::new(Borrowing { module, _bytes: Arc::default() })
        };
        let named = llvm::target(&read.module)?;
        if named.triple() != own.triple() {
            let (named, own) = (named.triple(), own.triple());
            return Err(invalid(format_args!("the module is for {named}, not for {own}")));
        }
        let target = named.with_features(&compiler.features)?;
        let differs = target != *own;
        Ok(Self::Llvm(read, differs.then(|| compiler.compiler.for_target(target).into())))
    }

    pub(crate) fn get(&self) -> &dyn ModuleSource {
        match self {
            Self::Ir(module) => &**module,
            Self::Llvm(read, _) => &read.module,
            Self::Wasm(read) => &read.module,
        }
    }

    /// The compiler that suits it, given the one that it was read with.
    pub(crate) fn compiler<'a>(&'a self, usual: &'a farrier_compiler) -> &'a Compiler {
        if let Self::Llvm(_, Some(own)) = self { own } else { &usual.compiler }
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| invalid(format_args!("the text is not UTF-8: {cause}")))
}
