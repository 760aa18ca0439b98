//! The list of targets, and choosing one with its features.

use std::fmt;
use std::sync::{Arc, OnceLock};

use farrier_ir::Type;
use farrier_machine::{self as machine, Backend, Features, Platform, System};

use crate::error::{Error, Result, unknown};
use crate::triple;

/// One entry for each ISA crate.
const TARGETS: &[&[machine::Target]] = &[
    #[cfg(feature = "x86")]
    farrier_isa_x86::TARGETS,
    #[cfg(feature = "arm")]
    farrier_isa_arm::TARGETS,
    #[cfg(feature = "riscv")]
    farrier_isa_riscv::TARGETS,
];

/// This machine's name among the targets.
const HOST: &str = match std::env::consts::ARCH.as_bytes() {
    b"x86" => "i686",
    b"arm" => "armv7",
    _ => std::env::consts::ARCH,
};

const HOST_SYSTEM: System = cfg_select! {
    windows => System::Windows,
    target_vendor = "apple" => System::Apple,
    _ => System::Linux,
};

/// A CPU, the optional features that code for it may use, and an operating system. Cloning is cheap.
#[derive(Clone)]
pub struct Target {
    cpu: &'static machine::Target,
    system: System,
    features: Features,
    /// Made on first use: many targets are only a step toward one with other features.
    backend: Arc<OnceLock<Box<dyn Backend>>>,
}

impl Target {
    /// A Linux target from an ISA crate, also one that this crate does not know.
    pub fn new(cpu: &'static machine::Target, features: Features) -> Self {
        Self { cpu, system: System::Linux, features, backend: Arc::default() }
    }

    /// The same CPU under another operating system.
    pub fn with_system(&self, system: System) -> Result<Self> {
        if !self.cpu.systems.contains(&system) {
            let (name, system) = (self.name(), triple::name_of(system));
            return Err(Error::Unknown(format!("there is no target for {name} with {system}")));
        }
        Ok(Self { system, ..Self::new(self.cpu, self.features) })
    }

    /// Every CPU that is built in, for Linux and at its baseline.
    pub fn all() -> impl Iterator<Item = Self> {
        cpus().map(|cpu| Self::new(cpu, Features::default()))
    }

    /// This machine's target, at its baseline.
    pub fn host() -> Result<Self> {
        Self::parse(HOST)?.with_system(HOST_SYSTEM)
    }

    /// This machine's target, with every feature that it has.
    pub fn native() -> Result<Self> {
        Self::host()?.with_features("native")
    }

    /// The target of a triple, at its baseline. A CPU's name alone, such as `aarch64`, means Linux.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, system) = match text {
            "amd64" => ("x86_64", System::Linux),
            "arm64" => ("aarch64", System::Linux),
            _ if text.contains('-') => triple::parse(text)?,
            _ => (text, System::Linux),
        };
        let cpu = cpus().find(|cpu| cpu.name == name);
        let cpu = cpu.ok_or_else(|| Error::Unknown(unknown("target", name, Self::names())))?;
        Self::new(cpu, Features::default()).with_system(system)
    }

    /// The names of the targets that are built in.
    pub fn names() -> impl Iterator<Item = &'static str> {
        cpus().map(|cpu| cpu.name)
    }

    /// Changes the features by a list such as `+avx2,+bmi2` or `native,-avx`.
    pub fn with_features(&self, list: &str) -> Result<Self> {
        let mut features = self.features;
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            match item.strip_prefix('-') {
                Some(name) => features.0 &= !self.feature(name)?,
                None if item == "native" => features.0 |= self.host_features()?.0,
                None => features.0 |= self.feature(item.strip_prefix('+').unwrap_or(item))?,
            }
        }
        Ok(Self { system: self.system, ..Self::new(self.cpu, features) })
    }

    fn feature(&self, name: &str) -> Result<u32> {
        let known = self.cpu.features;
        let position = known.iter().position(|&feature| feature == name).ok_or_else(|| {
            let what = format!("{} feature", self.name());
            Error::Unknown(unknown(&what, name, known.iter().copied()))
        })?;
        Ok(1 << position)
    }

    fn host_features(&self) -> Result<Features> {
        if !self.shares_host_cpu() {
            let name = self.name();
            return Err(Error::Unknown(format!("`native` is for {HOST}, not for {name}")));
        }
        Ok((self.cpu.host_features)())
    }

    /// The CPU's name, such as `x86_64`.
    pub fn name(&self) -> &'static str {
        self.cpu.name
    }

    /// The operating system.
    pub fn system(&self) -> System {
        self.system
    }

    /// A triple that names it, without its features.
    pub fn triple(&self) -> String {
        triple::spell(self.name(), self.system)
    }

    /// The type of addresses.
    pub fn pointer(&self) -> Type {
        self.backend().pointer()
    }

    /// The features that [`Self::with_features`] knows.
    pub fn optional_features(&self) -> &'static [&'static str] {
        self.cpu.features
    }

    /// The features that are on.
    pub fn features(&self) -> impl Iterator<Item = &'static str> {
        self.names_of(self.features)
    }

    fn names_of(&self, features: Features) -> impl Iterator<Item = &'static str> {
        let positions = self.cpu.features.iter().zip(0..);
        positions.filter(move |&(_, position)| features.has(position)).map(|(&name, _)| name)
    }

    /// Whether no feature is on.
    pub fn is_baseline(&self) -> bool {
        self.features == Features::default()
    }

    /// Whether a feature is on.
    pub fn has_feature(&self, name: &str) -> bool {
        self.features().any(|feature| feature == name)
    }

    /// Whether its code can run in this process.
    pub fn is_host(&self) -> bool {
        self.has_host_name() && self.runs_here()
    }

    /// Says why its code cannot run in this process, if it cannot.
    pub fn check_host(&self) -> Result<()> {
        if !self.has_host_name() {
            return Err(Error::Foreign(self.to_string()));
        }
        match self.missing_features() {
            features if features.is_empty() => Ok(()),
            features => Err(Error::MissingFeatures { target: self.to_string(), features }),
        }
    }

    /// Whether its executables run on this machine with no emulator.
    pub fn runs_here(&self) -> bool {
        self.system == HOST_SYSTEM && self.shares_host_cpu() && self.missing_features().is_empty()
    }

    /// What this machine lacks of the baseline and the features. It must be that kind of CPU.
    fn missing_features(&self) -> Vec<&'static str> {
        let found = if self.is_baseline() { self.features } else { (self.cpu.host_features)() };
        let lacking = Features(self.features.0 & !found.0);
        missing_baseline(self.name()).chain(self.names_of(lacking)).collect()
    }

    /// Whether the machine's own C compiler and binutils serve it.
    pub fn has_host_name(&self) -> bool {
        (self.name(), self.system) == (HOST, HOST_SYSTEM)
    }

    fn shares_host_cpu(&self) -> bool {
        self.name() == HOST || (self.name(), HOST) == ("i686", "x86_64")
    }

    /// The back end, which also answers what passes ask of a target.
    pub fn backend(&self) -> &dyn Backend {
        &**self.backend.get_or_init(|| (self.cpu.backend)(self.system, self.features))
    }

    pub(crate) fn platform(&self) -> &Platform {
        self.backend().platform()
    }

    pub(crate) fn pointer_bytes(&self) -> usize {
        self.pointer().bytes() as usize
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        (self.name(), self.system, self.features) == (other.name(), other.system, other.features)
    }
}

impl Eq for Target {}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.system {
            System::Linux => f.write_str(self.name())?,
            _ => f.write_str(&self.triple())?,
        }
        self.features().try_for_each(|feature| write!(f, "+{feature}"))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn cpus() -> impl Iterator<Item = &'static machine::Target> {
    TARGETS.iter().copied().flatten()
}

/// What this machine lacks of a target's baseline. On AArch64 and RISC-V, farrier itself needs it all.
fn missing_baseline(target: &str) -> impl Iterator<Item = &'static str> {
    cfg_select! {
        any(target_arch = "x86", target_arch = "x86_64") => {
            macro_rules! ask {
                ($($name:tt),*) => { [$(($name, std::arch::is_x86_feature_detected!($name))),*] };
            }
            let both = ask!("sse2", "sse3", "ssse3", "sse4.1");
            let wide = ask!("sse4.2", "popcnt", "cmpxchg16b").into_iter();
            let is_wide = target == "x86_64";
            let needed = both.into_iter().chain(wide.filter(move |_| is_wide));
        }
        target_arch = "arm" => {
            const HWCAP_NEON: libc::c_ulong = 1 << 12;
            // SAFETY: it only reads a constant of the process.
            let has_neon = unsafe { libc::getauxval(libc::AT_HWCAP) } & HWCAP_NEON != 0;
            let needed = (target == "armv7").then_some(("neon", has_neon)).into_iter();
        }
        _ => {
            _ = target;
            let needed = std::iter::empty::<(&'static str, bool)>();
        }
    }
    needed.filter_map(|(name, is_there)| (!is_there).then_some(name))
}
