//! A compiler whose code goes into this process.

use farrier_ir::ModuleSource;
use farrier_output::{Compiled, JitOptions, Loader, Result, Target, Unit};

use crate::compiler::Compiler;
use crate::pipeline::Pipeline;

/// A just-in-time compiler. Any thread may add modules to it.
///
/// An import is looked for among the symbols of the [`Unit`]s that are alive and those of
/// [`Self::bind`], then in the process. Code is never writable and executable at once.
#[derive(Debug)]
pub struct Jit {
    compiler: Compiler,
    loader: Loader,
}

impl Jit {
    /// Compiles for this machine, with all its features, by the default pipeline.
    pub fn native() -> Result<Self> {
        let target = Target::native()?;
        target.check_host()?;
        Ok(Self::new(Compiler::new(target, Pipeline::default())))
    }

    /// Uses a compiler, whose target must be this machine's.
    pub fn new(compiler: Compiler) -> Self {
        Self { compiler, loader: Loader::default() }
    }

    /// Sets the options for the modules that follow.
    pub fn with_options(self, options: JitOptions) -> Self {
        Self { loader: self.loader.with_options(options), ..self }
    }

    /// Lets modules have constructors and destructors: see [`Loader::with_constructors`].
    ///
    /// # Safety
    /// Those of every module that is added must be `c` functions that are safe to call.
    pub unsafe fn with_constructors(self) -> Self {
        // SAFETY: as the caller has promised.
        Self { loader: unsafe { self.loader.with_constructors() }, ..self }
    }

    /// The target. New modules take their pointer type from it.
    pub fn target(&self) -> &Target {
        self.compiler.target()
    }

    /// Gives later modules a function or data of the host, at any distance, under a name.
    pub fn bind(&self, name: &str, address: *const u8) {
        self.loader.bind(name, address);
    }

    /// Compiles and loads a module. Later ones can import all of its symbols that are not local.
    pub fn add(&self, module: &dyn ModuleSource) -> Result<Unit> {
        self.load(&self.compiler.compile(module)?)
    }

    /// Loads a module that is compiled already.
    pub fn load(&self, compiled: &Compiled<'_>) -> Result<Unit> {
        self.loader.load(compiled)
    }
}
