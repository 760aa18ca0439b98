//! Links executables, with the target's C compiler.

use std::fs;
use std::path::Path;

use farrier_output::{Compiled, Error, PRODUCER, Result, System};

use crate::process::Scratch;
use crate::toolchain::Toolchain;

impl Toolchain {
    /// Makes [`Self::link`] add C++'s library, if the module imports what only that has.
    pub fn with_libraries_for(mut self, compiled: &Compiled<'_>) -> Self {
        let declarations = compiled.declarations();
        let is_from_cxx = |name: &str| {
            ["_Z", "__gxx_", "__cxa_"].iter().any(|prefix| name.starts_with(prefix))
                && !matches!(name, "__cxa_atexit" | "__cxa_finalize" | "__cxa_thread_atexit_impl")
        };
        let mut imports =
            declarations.symbols().filter(|&it| !declarations.declaration(it).linkage.is_final());
        self.links_cxx = imports.any(|symbol| is_from_cxx(declarations.name(symbol)));
        self
    }

    /// Links objects and C or C++ sources, each a file name and its text, into an executable. Headers
    /// may be among the sources.
    pub fn link(&self, objects: &[&[u8]], sources: &[(&str, &str)], output: &Path) -> Result<()> {
        let is_cxx = |name: &str| name.ends_with(".cpp");
        let links_cxx = self.links_cxx || sources.iter().any(|source| is_cxx(source.0));
        if links_cxx {
            self.check_cxx()?;
        }
        let mut command = self.c_compiler()?;
        let folder = Scratch::new()?;
        // Paths relative to the folder keep its random name out of the executable.
        command.current_dir(folder.path()).arg("-O2");
        for (number, object) in objects.iter().enumerate() {
            command.arg(folder.write(&format!("module{number}.o"), object)?);
        }
        for (name, text) in sources {
            if name.ends_with(".c") || is_cxx(name) {
                let text = format!("{text}\n{}\n", self.mark_in_c());
                command.arg(folder.write(name, text.as_bytes())?);
            } else {
                folder.write(name, text.as_bytes())?;
            }
        }
        let output = std::path::absolute(output).map_err(Error::at(output))?;
        command.args(links_cxx.then_some("-lstdc++")).args(["-lm", "-pthread"]);
        if self.target.system() != System::Windows {
            return Self::make(command, &output);
        }
        // GCC would add this ending to a name that has none.
        let program = folder.path().join("program.exe");
        Self::make(command, &program)?;
        fs::copy(program, &output).map(drop).map_err(Error::at(&output))
    }

    /// A text in what [`Self::link`] makes of any source, where the format has no `.comment`.
    pub fn mark() -> String {
        // In two parts, so that farrier's own executable lacks it.
        [PRODUCER, "linked this"].join(" ")
    }

    /// A line of C by which farrier later knows the executable for its own.
    fn mark_in_c(&self) -> String {
        match self.target.system() {
            System::Linux => format!("__asm__(\".ident \\\"{PRODUCER}\\\"\");"),
            _ => format!("__attribute__((used)) static char farrier_mark[] = {:?};", Self::mark()),
        }
    }
}
