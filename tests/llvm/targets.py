"""How clang builds for each target, and how the result is linked and run."""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness import CACHE, Command

SCRIPTS = Path(__file__).resolve().parents[1] / "systems"
LEVELS = ["O0", "O2", "O3"]

# The kinds of IR: unoptimised, what LLVM's optimiser takes at -O2, and what it gives.
FRONT_ENDS = {"O0": ["-O0"], "raw": ["-O2", "-Xclang", "-disable-llvm-passes"], "O2": ["-O2"]}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: tuple[str, ...] = ()
    emulator: tuple[str, ...] = ()

    @property
    def has_gcc(self) -> bool:
        return "musl" not in self.triple and "apple" not in self.triple

    @property
    def is_linux(self) -> bool:
        return "linux" in self.triple

    def clang(self, version: int = 22) -> Command:
        """Without GCC's C library, the headers are those that zig brings."""
        folders = [self.triple, "generic-musl", "riscv-linux-any", "any-linux-any"]
        folders = folders if self.is_linux else ["any-macos-any"]
        headers = [] if self.has_gcc else [f"-isystem{zig_headers() / it}" for it in folders]
        alone = [] if self.has_gcc else ["-nostdlibinc"]
        return [f"clang-{version}", "-w", f"--target={self.triple}", *self.cpu, *alone, *headers]

    def linker(self, driver: str = "gcc") -> Command:
        if not self.is_linux:
            return [SCRIPTS / "cc", self.triple]
        if not self.has_gcc:
            return [CACHE / "venv/bin/python", "-m", "ziglang", "cc", "-target", self.triple]
        return [
            f"{self.triple}-{driver}",
            *([] if self.triple.startswith("x86_64") else ["-static"]),
        ]


TARGETS = {
    "x86_64": Target("x86_64-linux-gnu"),
    "i686": Target("i686-linux-gnu", ("-msse4.1", "-mfpmath=sse")),
    "aarch64": Target("aarch64-linux-gnu", (), ("qemu-aarch64",)),
    "armv7": Target("arm-linux-gnueabihf", ("-march=armv7-a", "-mfpu=neon"), ("qemu-arm",)),
    "riscv64": Target("riscv64-linux-gnu", (), ("qemu-riscv64",)),
    "riscv32": Target("riscv32-linux-musl", (), ("qemu-riscv32",)),
}

WITH_GCC = [name for name, target in TARGETS.items() if target.has_gcc]

# The targets for other systems, which only some scripts take, and only when asked.
SYSTEMS = {
    name: Target(triple, flags, (str(SCRIPTS / "run"), triple))
    for name, triple, flags in [
        ("windows", "x86_64-w64-mingw32", ()),
        ("macos-x86_64", "x86_64-apple-macos11", ("-D_FORTIFY_SOURCE=0",)),
        ("macos-aarch64", "aarch64-apple-macos11", ("-D_FORTIFY_SOURCE=0",)),
    ]
}
ALL = TARGETS | SYSTEMS


def link(target: str, code: Path, program: Path) -> Command:
    """For an object from C, C++ or Rust. Only this machine has Rust's library."""
    rust: Command = [*rust_libraries().glob("libstd-*.so"), f"-Wl,-rpath,{rust_libraries()}"]
    more: Command = ["-Wl,--as-needed", *rust] if target == "x86_64" else []
    return [*ALL[target].linker("g++"), code, *more, "-lm", "-o", program]


@cache
def rust_libraries() -> Path:
    return Path(subprocess.check_output(["rustc", "--print=target-libdir"], text=True).strip())


@cache
def zig_headers() -> Path:
    return next(CACHE.glob("venv/lib/*/site-packages/ziglang/lib/libc/include"))


def zig_cxx() -> list[str]:
    """The flags for zig's copy of libc++'s headers, which must come before those of C."""
    settings = ["ABI_VERSION=1", "ABI_NAMESPACE=__1", "HAS_THREADS", "HAS_MONOTONIC_CLOCK"]
    settings += ["HAS_LOCALIZATION", "HAS_UNICODE", "HAS_WIDE_CHARACTERS", "HAS_FILESYSTEM"]
    settings += ["PSTL_BACKEND_SERIAL", "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE"]
    headers = zig_headers().parents[1] / "libcxx/include"
    return [f"-I{headers}", *(f"-D_LIBCPP_{it}" for it in settings)]
