//! What each target's tools are called, and what they must be told.

use farrier_output::{Error, Result, Target};

/// What Debian calls one target's tools, and how they are told our baseline.
pub(crate) struct Tools {
    target: &'static str,
    /// The prefix of GCC's and binutils' names.
    pub(crate) prefix: &'static str,
    /// The part that names the C library's package; none where zig stands in for GCC.
    pub(crate) libc: Option<&'static str>,
    pub(crate) c_flags: &'static [&'static str],
    pub(crate) qemu: &'static str,
    /// qemu's default CPUs accept instructions beyond our baselines.
    cpu: &'static str,
}

const TOOLS: &[Tools] = &[
    Tools {
        target: "x86_64",
        prefix: "x86_64-linux-gnu",
        libc: Some("amd64"),
        c_flags: &[],
        qemu: "qemu-x86_64",
        cpu: "Nehalem",
    },
    Tools {
        target: "i686",
        prefix: "i686-linux-gnu",
        libc: Some("i386"),
        c_flags: &["-msse4.1", "-mfpmath=sse"],
        qemu: "qemu-i386",
        cpu: "Penryn,-lm,-syscall",
    },
    Tools {
        target: "aarch64",
        prefix: "aarch64-linux-gnu",
        libc: Some("arm64"),
        c_flags: &[],
        qemu: "qemu-aarch64",
        cpu: "cortex-a53",
    },
    Tools {
        target: "armv7",
        prefix: "arm-linux-gnueabihf",
        libc: Some("armhf"),
        c_flags: &["-mfpu=neon"],
        qemu: "qemu-arm",
        cpu: "cortex-a9",
    },
    Tools {
        target: "riscv64",
        prefix: "riscv64-linux-gnu",
        libc: Some("riscv64"),
        c_flags: &[],
        qemu: "qemu-riscv64",
        cpu: "rv64",
    },
    Tools {
        target: "riscv32",
        prefix: "riscv64-linux-gnu",
        libc: None,
        c_flags: &["-target", "riscv32-linux-musl", "-lunwind"],
        qemu: "qemu-riscv32",
        cpu: "rv32",
    },
];

impl Tools {
    pub(crate) fn of(target: &Target) -> Result<&'static Self> {
        let name = target.name();
        let tools = TOOLS.iter().find(|tools| tools.target == name);
        tools.ok_or_else(|| Error::Unknown(format!("no tools are known for {name}")))
    }

    /// The argument of qemu's `-cpu` for a target's features.
    pub(crate) fn emulated_cpu(&self, target: &Target) -> String {
        let mut cpu = self.cpu.to_owned();
        if self.qemu.contains("riscv") {
            for extension in ["zba", "zbb", "zbc", "zbs"] {
                cpu += &format!(",{extension}={}", target.has_feature(extension));
            }
            if target.has_feature("v") {
                // Code must suit any length of register, and lanes that are left open may be spoilt.
                let bits = if self.cpu == "rv32" { 256 } else { 128 };
                cpu += &format!(",v=true,vlen={bits},vext_spec=v1.0");
                cpu += ",rvv_ta_all_1s=true,rvv_ma_all_1s=true";
            }
        } else if !target.is_baseline() {
            cpu = "max".into();
        }
        cpu
    }
}

/// Every target that has tools, whether or not its back end is built in.
pub fn target_names() -> impl Iterator<Item = &'static str> {
    TOOLS.iter().map(|tools| tools.target)
}
