//! The outside programs for each target: a C compiler that links, `objdump`, and an emulator.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use farrier_output::{Error, Result, System, Target};

use crate::process::find_program;
use crate::tools::Tools;

/// Finds and runs the tools of one target. A missing one is an error that names its package.
#[derive(Clone, Debug)]
pub struct Toolchain {
    pub(crate) target: Target,
    compiler: Option<PathBuf>,
    pub(crate) links_cxx: bool,
}

impl Toolchain {
    /// The usual tools of a target.
    pub fn new(target: &Target) -> Self {
        Self { target: target.clone(), compiler: None, links_cxx: false }
    }

    /// Uses this C compiler, which must itself know the target.
    pub fn with_compiler(self, program: impl Into<PathBuf>) -> Self {
        Self { compiler: Some(program.into()), ..self }
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The C compiler with the target's flags. It links statically for a foreign target, if that can.
    pub fn c_compiler(&self) -> Result<Command> {
        let mut command = self.dynamic_c_compiler()?;
        if !self.target.has_host_name() && self.target.system() != System::Apple {
            command.arg("-static");
        }
        Ok(command)
    }

    /// The C compiler with the target's flags, and none that says how to link.
    pub fn dynamic_c_compiler(&self) -> Result<Command> {
        if let Some(program) = &self.compiler {
            return find(program, "name a C compiler that exists");
        }
        let Tools { libc, c_flags, .. } = Tools::of(&self.target)?;
        let mut command = match (self.target.system(), libc) {
            (System::Bare, _) => return Err(self.lacks("executables: link its objects yourself")),
            (System::Windows, _) => self.cross_tool("gcc", "gcc-*")?,
            (_, Some(_)) if self.target.has_host_name() => find("cc", &install("gcc libc6-dev"))?,
            (System::Apple, _) => {
                let mut zig = zig_cc()?;
                zig.args(["-target", &format!("{}-macos", self.target.name())]);
                zig
            }
            (_, Some(libc)) => self.cross_tool("gcc", &format!("gcc-* libc6-dev-{libc}-cross"))?,
            (_, None) => zig_cc()?,
        };
        command.args(*c_flags);
        Ok(command)
    }

    /// The `objdump` that reads the target's objects. It prints the same in any locale.
    pub fn objdump(&self) -> Result<Command> {
        let mut command = if self.target.has_host_name() {
            find("objdump", &install("binutils"))?
        } else if self.target.system() == System::Apple {
            let missing = find("llvm-objdump", &install("llvm"));
            let mut versions =
                (15..=22).rev().map(|version| find(format!("llvm-objdump-{version}"), ""));
            missing.or_else(|missing| versions.find(Result::is_ok).unwrap_or(Err(missing)))?
        } else {
            self.cross_tool("objdump", "binutils-*")?
        };
        command.env("LC_ALL", "C");
        Ok(command)
    }

    /// Runs an executable of the target: directly if this machine can, else by [`Self::emulator`].
    pub fn runner(&self, executable: &Path) -> Result<Command> {
        if self.target.runs_here() {
            return Ok(Command::new(Path::new(".").join(executable)));
        }
        self.emulator(executable)
    }

    /// Runs an executable under qemu, on a CPU with the target's features, or on `$QEMU_CPU`. One for
    /// Windows runs under Wine.
    pub fn emulator(&self, executable: &Path) -> Result<Command> {
        let tools = Tools::of(&self.target)?;
        let mut command = match self.target.system() {
            System::Linux => find(tools.qemu, &install("qemu-user"))?,
            System::Windows => find("wine", &install("wine"))?,
            _ => return Err(self.lacks("emulators")),
        };
        if self.target.system() == System::Linux && env::var_os("QEMU_CPU").is_none() {
            command.args(["-cpu", &tools.emulated_cpu(&self.target)]);
        }
        command.arg(Path::new(".").join(executable));
        Ok(command)
    }

    /// GCC's C driver takes C++, and finds its library, only where `g++` is installed too.
    pub(crate) fn check_cxx(&self) -> Result<()> {
        let (system, libc) = (self.target.system(), Tools::of(&self.target)?.libc);
        if self.compiler.is_some() || system == System::Apple || libc.is_none() {
            Ok(())
        } else if self.target.has_host_name() && system != System::Windows {
            find("c++", &install("g++")).map(drop)
        } else {
            self.cross_tool("g++", "g++-*").map(drop)
        }
    }

    /// One of GCC's or binutils' programs, by the target's prefix. In `packages`, a star stands for
    /// Debian's name of the target.
    fn cross_tool(&self, name: &str, packages: &str) -> Result<Command> {
        let prefix = Tools::of(&self.target)?.prefix;
        let (prefix, debian_name) = match self.target.system() {
            System::Windows => ("x86_64-w64-mingw32", "mingw-w64-x86-64".into()),
            _ => (prefix, prefix.replace('_', "-")),
        };
        find(format!("{prefix}-{name}"), &install(&packages.replace('*', &debian_name)))
    }

    fn lacks(&self, what: &str) -> Error {
        Error::Unknown(format!("for {} there are no {what}", self.target.triple()))
    }
}

fn install(packages: &str) -> String {
    match cfg!(target_os = "linux") {
        true => format!("install it with `apt-get install {packages}`"),
        false => "install it, and add its folder to PATH".into(),
    }
}

/// Looks a program up before it runs, so that its absence is told apart from its failure.
fn find(program: impl AsRef<Path>, advice: &str) -> Result<Command> {
    let program = program.as_ref();
    find_program(program).map(Command::new).ok_or_else(|| Error::MissingTool {
        tool: program.display().to_string(),
        advice: advice.to_owned(),
    })
}

fn zig_cc() -> Result<Command> {
    let advice = "install it with `python3 -m pip install ziglang==0.15.2`";
    let mut zig = find("zig", advice).or_else(|missing| zig_from_pip().ok_or(missing))?;
    zig.arg("cc");
    Ok(zig)
}

/// The program that `python3 -m ziglang` runs. Python is slow to start, so it is asked once.
fn zig_from_pip() -> Option<Command> {
    static PACKAGE: LazyLock<Option<String>> = LazyLock::new(|| {
        let mut python = Command::new("python3");
        // Python imports from its working folder first, which must not be the user's.
        python.current_dir("/").args(["-c", "import ziglang; print(ziglang.__path__[0], end='')"]);
        String::from_utf8(Toolchain::output(python).ok()?).ok()
    });
    find(Path::new(PACKAGE.as_ref()?).join("zig"), "").ok()
}
