//! The CPU and the system that a module is for. Its front end has already followed their C ABI.

use farrier_ir::Type;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arch {
    X86_64,
    X86,
    Aarch64,
    Arm,
    Riscv64,
    Riscv32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    /// Linux, or none.
    Elf,
    Windows,
    Apple,
}

impl System {
    pub(crate) fn of(triple: &str) -> Self {
        let has = |starts: &[&str]| {
            triple.split('-').any(|part| starts.iter().any(|start| part.starts_with(start)))
        };
        match () {
            () if has(&["windows", "mingw"]) => Self::Windows,
            () if has(&["darwin", "macos"]) => Self::Apple,
            () => Self::Elf,
        }
    }
}

impl Arch {
    pub(crate) fn of(triple: &str) -> Result<Self> {
        Ok(match triple.split('-').next().unwrap_or_default() {
            "x86_64" => Self::X86_64,
            "i386" | "i486" | "i586" | "i686" => Self::X86,
            "aarch64" | "arm64" => Self::Aarch64,
            "arm" | "armv7" | "armv7a" | "thumbv7" | "thumbv7a" | "armv8" | "armv8a" => Self::Arm,
            "riscv64" | "riscv64gc" => Self::Riscv64,
            "riscv32" | "riscv32gc" => Self::Riscv32,
            "" => return Err(Error::malformed("the module names no `target triple`")),
            _ => return Err(Error::unsupported(format_args!("the target `{triple}`"))),
        })
    }

    /// The name by which farrier knows it in a triple.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::X86 => "i686",
            Self::Aarch64 => "aarch64",
            Self::Arm => "armv7",
            Self::Riscv64 => "riscv64",
            Self::Riscv32 => "riscv32",
        }
    }

    #[inline]
    pub(crate) fn pointer(self) -> Type {
        match self {
            Self::X86_64 | Self::Aarch64 | Self::Riscv64 => Type::I64,
            Self::X86 | Self::Arm | Self::Riscv32 => Type::I32,
        }
    }

    pub(crate) fn is_x86(self) -> bool {
        matches!(self, Self::X86_64 | Self::X86)
    }

    /// For a module that states none, as one that was written by hand.
    pub(crate) fn data_layout(self) -> &'static str {
        match self {
            Self::X86_64 => "i64:64-i128:128-f80:128",
            Self::X86 => "i128:128-f64:32:64-f80:32",
            Self::Aarch64 | Self::Riscv64 => "i64:64-i128:128",
            Self::Arm => "i64:64-v128:64:128",
            Self::Riscv32 => "i64:64",
        }
    }

    pub(crate) fn va_list_bytes(self, system: System) -> u32 {
        match (self, system) {
            (Self::X86_64, System::Elf | System::Apple) => 24,
            (Self::Aarch64, System::Elf) => 32,
            _ => self.pointer().bytes(),
        }
    }

    /// What our code needs, and a module only turns off when it was told to.
    pub(crate) fn baseline(self) -> &'static [&'static str] {
        match self {
            Self::X86_64 => &["x87", "sse", "sse2", "sse3", "ssse3", "sse4.1"],
            Self::X86 => &["x87", "cmov", "sse", "sse2", "sse3", "ssse3", "sse4.1"],
            Self::Aarch64 => &["fp-armv8", "neon"],
            Self::Arm => &["vfp2", "fp64"],
            Self::Riscv64 | Self::Riscv32 => &["m", "a", "f", "d", "c"],
        }
    }
}
