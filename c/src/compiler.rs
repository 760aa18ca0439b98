//! A target with a pipeline.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use farrier::rayon::ThreadPoolBuilder;
use farrier::{Compiler, Pipeline, Registry, Target, wasm};

use crate::arguments::{CBool, CText};
use crate::enums::ErrorKind;
use crate::error::{Failure, Result, create, farrier_error};
use crate::objects::Object;

/// How to compile.
#[repr(C)]
pub(crate) struct farrier_options {
    /// A name such as "aarch64", or a triple. The default is this machine's.
    target: CText,
    /// Optional CPU features, as in "+avx2,+bmi2" or "native". The default is none.
    features: CText,
    /// "O0", "O2", "O3", or the RON text of a pipeline. The default is "O2".
    pipeline: CText,
    /// The one symbol of a WebAssembly module. The default is "farrier_module".
    descriptor: CText,
    /// How many threads share a module's functions. Below 2, the caller's does the work.
    threads: u16,
    /// Runs the verifier after each pass, and the allocation checker.
    verify: CBool,
    /// Objects go only into executables, and so find symbols in cheaper ways.
    for_executable: CBool,
    /// Each function gets a section of its own.
    function_sections: CBool,
    /// Each data object gets a section of its own.
    data_sections: CBool,
    /// WebAssembly's accesses are checked in code, not by guard pages.
    bounds_checks: CBool,
}

/// A target and a pipeline. Keep it for the next module: it holds on to its working memory.
pub(crate) struct farrier_compiler {
    pub(crate) compiler: Compiler,
    /// As they were asked for, since an LLVM module has features of its own to change.
    pub(crate) features: String,
    pub(crate) wasm: wasm::Options,
    pub(crate) function_sections: bool,
    pub(crate) data_sections: bool,
}

impl Object for farrier_compiler {
    const NAME: &str = "compiler";
}

fn pipeline(text: Option<&str>) -> farrier::Result<Pipeline> {
    match text {
        None => Ok(Pipeline::default()),
        Some(text) if text.contains('(') => Pipeline::parse(text, "pipeline", &Registry::default()),
        Some(name) => Pipeline::preset(name),
    }
}

impl farrier_compiler {
    fn new(options: &farrier_options) -> Result<Self> {
        let features = options.features.optional("list of features")?.unwrap_or_default();
        let target = options.target.optional("target")?.map_or_else(Target::host, Target::parse)?;
        let target = target.with_features(features)?;
        let mut wasm = wasm::options(&target);
        wasm.bounds_checks = options.bounds_checks.get();
        if let Some(name) = options.descriptor.optional("descriptor")? {
            wasm.descriptor = name.into();
        }
        let mut compiler = Compiler::new(target, pipeline(options.pipeline.optional("pipeline")?)?)
            .with_verification(options.verify.get())
            .for_executable(options.for_executable.get());
        if options.threads > 1 {
            let pool = ThreadPoolBuilder::new().num_threads(options.threads.into()).build();
            let pool = pool.map_err(|cause| Failure::new(ErrorKind::System, cause))?;
            compiler = compiler.with_pool(pool.into());
        }
        Ok(Self {
            compiler,
            features: features.into(),
            wasm,
            function_sections: options.function_sections.get(),
            data_sections: options.data_sections.get(),
        })
    }
}

/// The library's version, to compare with `FARRIER_VERSION`.
#[unsafe(no_mangle)]
extern "C" fn farrier_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes a compiler. `options` may be null.
#[unsafe(no_mangle)]
extern "C" fn farrier_compiler_new(
    options: Option<&farrier_options>,
    compiler: Option<&mut MaybeUninit<*mut farrier_compiler>>,
) -> *mut farrier_error {
    // SAFETY: each field is a number or a pointer that may be null.
    let defaults = unsafe { std::mem::zeroed() };
    create(compiler, || farrier_compiler::new(options.unwrap_or(&defaults)))
}
