//! Target triples, as clang, GCC and rustc spell them.

use farrier_machine::System;
use target_lexicon::{
    Aarch64Architecture, Architecture, ArmArchitecture, Environment, OperatingSystem,
    Riscv32Architecture, Riscv64Architecture, Triple, X86_32Architecture,
};

use crate::error::{Error, Result};

/// The CPU's name and the system. Refuses a triple whose ABI or least CPU is not ours: its code would
/// link, and then go wrong.
pub(crate) fn parse(text: &str) -> Result<(&'static str, System)> {
    use {Architecture as Cpu, ArmArchitecture as Arm, Environment as Abi, OperatingSystem as Os};
    let refuse = |cause: &str| Error::Unknown(format!("unsupported target `{text}`: {cause}"));
    let respelled = text.replace("-w64-mingw32", "-pc-windows-gnu").replace("-w64-", "-pc-");
    let respelled = respelled.replace("-macosx", "-macos").replace("-macos", "-macosx");
    let triple = respelled.parse::<Triple>().map_err(|cause| refuse(&cause.to_string()))?;
    let is_bare = text.ends_with("-elf") || text.ends_with("-eabihf");
    let system = match triple.operating_system {
        Os::Linux => System::Linux,
        Os::Windows => System::Windows,
        Os::Darwin(_) | Os::MacOSX(_) => System::Apple,
        Os::None_ => System::Bare,
        Os::Unknown if is_bare => System::Bare,
        _ => return Err(refuse("the system must be Linux, Windows, macOS or none")),
    };
    let name = match triple.architecture {
        Cpu::X86_64 => "x86_64",
        Cpu::X86_32(X86_32Architecture::I686) => "i686",
        Cpu::Aarch64(Aarch64Architecture::Aarch64) => "aarch64",
        Cpu::Arm(Arm::Arm | Arm::Armv7 | Arm::Armv7a) => "armv7",
        Cpu::Riscv64(Riscv64Architecture::Riscv64 | Riscv64Architecture::Riscv64gc) => "riscv64",
        Cpu::Riscv32(Riscv32Architecture::Riscv32 | Riscv32Architecture::Riscv32gc) => "riscv32",
        _ => return Err(refuse("there is no back end for that CPU")),
    };
    match (name, system, triple.environment) {
        ("armv7", _, Abi::Gnueabihf | Abi::Musleabihf | Abi::Eabihf)
        | (_, System::Windows, Abi::Gnu | Abi::GnuLlvm) => Ok((name, system)),
        ("armv7", ..) => Err(refuse("only the hard-float ABI is supported")),
        (_, System::Windows, _) => Err(refuse("only the gnu ABI of Windows is supported")),
        (_, _, Abi::Gnu | Abi::Musl | Abi::Unknown) => Ok((name, system)),
        _ => Err(refuse("only the gnu and musl ABIs are supported")),
    }
}

pub(crate) fn spell(name: &str, system: System) -> String {
    let rest = match (system, name) {
        (System::Windows, _) => "pc-windows-gnu",
        (System::Apple, _) => "apple-darwin",
        (System::Bare, "armv7") => "unknown-none-eabihf",
        (System::Bare, _) => "unknown-none-elf",
        (_, "armv7") => "unknown-linux-gnueabihf",
        _ => "unknown-linux-gnu",
    };
    format!("{name}-{rest}")
}

/// How messages name a system.
pub(crate) fn name_of(system: System) -> &'static str {
    match system {
        System::Windows => "Windows",
        System::Apple => "macOS",
        System::Bare => "no system",
        _ => "Linux",
    }
}

#[cfg(test)]
mod tests {
    use super::System::{Apple, Bare, Linux, Windows};
    use super::{parse, spell};

    #[test]
    fn triples_name_their_targets() {
        for (triple, name, system) in [
            ("x86_64-unknown-linux-gnu", "x86_64", Linux),
            ("i686-linux-gnu", "i686", Linux),
            ("aarch64-unknown-linux-musl", "aarch64", Linux),
            ("arm-linux-gnueabihf", "armv7", Linux),
            ("riscv64gc-unknown-linux-gnu", "riscv64", Linux),
            ("riscv32-linux-musl", "riscv32", Linux),
            ("x86_64-w64-mingw32", "x86_64", Windows),
            ("x86_64-w64-windows-gnu", "x86_64", Windows),
            ("arm64-apple-macosx11.0.0", "aarch64", Apple),
            ("aarch64-apple-macos11", "aarch64", Apple),
            ("aarch64-apple-macos", "aarch64", Apple),
            ("x86_64-apple-darwin", "x86_64", Apple),
            ("riscv32-none-elf", "riscv32", Bare),
            ("riscv64-unknown-unknown-elf", "riscv64", Bare),
            ("armv7a-none-eabihf", "armv7", Bare),
        ] {
            assert_eq!(parse(triple).unwrap(), (name, system));
            assert_eq!(parse(&spell(name, system)).unwrap(), (name, system));
        }
    }

    #[test]
    fn triples_of_other_abis_are_refused() {
        for (triple, cause) in [
            ("x86_64-pc-windows-msvc", "gnu ABI of Windows"),
            ("aarch64-apple-ios", "must be Linux"),
            ("arm64e-apple-darwin", "unsupported target"),
            ("x86_64-unknown-linux-gnux32", "gnu and musl"),
            ("armv7-unknown-linux-gnueabi", "hard-float"),
            ("armv7a-none-eabi", "hard-float"),
            ("aarch64_be-unknown-linux-gnu", "no back end"),
            ("riscv32imac-unknown-linux-gnu", "no back end"),
        ] {
            assert!(parse(triple).unwrap_err().to_string().contains(cause), "{triple}");
        }
    }
}
