"""What the scripts share: the option that names farrier, and ways to run programs."""

import argparse
import os
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "target/release/farrier"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "farrier"
CORES = len(os.sched_getaffinity(0))

Command = list[str | Path]
Case = TypeVar("Case")
Result = TypeVar("Result")


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """It has `--farrier`, which gives an absolute path."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--farrier",
        type=lambda name: Path(name).resolve(),
        default=RELEASE,
        help="default: the release build",
    )
    return parser


def in_parallel(work: Callable[[Case], Result], cases: Iterable[Case]) -> list[Result]:
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, cases))


def share_by_farrier(objects: list[Path]) -> float:
    """Prints how many of a build's objects farrier has compiled, too."""
    count = sum(b"\0farrier " in code.read_bytes() for code in objects)
    print(f"farrier compiled {count} of {len(objects)} objects", flush=True)
    return count / len(objects)


@dataclass(frozen=True)
class Outcome:
    status: int
    output: bytes
    complaint: str


def attempt(*command: str | Path, seconds: float = 60, folder: Path | None = None) -> Outcome:
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            timeout=seconds,
            stdin=subprocess.DEVNULL,
            cwd=folder,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Outcome(-1, b"", f"no answer in {seconds} s")
    first_lines = done.stderr.decode(errors="replace").strip().splitlines()[:2]
    is_windows = "x86_64-w64-mingw32" in command
    output = done.stdout.replace(b"\r\n", b"\n") if is_windows else done.stdout
    return Outcome(done.returncode, output, " ".join(first_lines)[:400])
