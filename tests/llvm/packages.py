"""The Rust packages that `farrier cargo` is tried on."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import CACHE

VERSIONS = {"regex": "1.13.2", "serde_json": "1.0.158", "rayon": "1.12.0"}


def vendored(folder: Path, specifications: list[str]) -> Path:
    """Fills a folder with the sources of some packages from crates.io, unless it exists."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            steps = [["init", "--vcs=none", "--name=sources"], ["add", *specifications], ["vendor"]]
            for step in steps:
                subprocess.run(
                    ["cargo", "--quiet", *step], cwd=name, capture_output=True, check=True
                )
            Path(name, "vendor").rename(folder)
    return folder


def unpack(name: str, folder: Path) -> Path:
    """A copy of one package, as a project of its own."""
    if not folder.exists():
        specification = f"{name}@={VERSIONS[name]}"
        shutil.copytree(
            vendored(CACHE / "packages" / specification, [specification]) / name, folder
        )
    return folder
