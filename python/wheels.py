"""Builds Warpbook's wheels, which install on Linux with no Rust.

Zig links each against an old glibc, so the machine that builds them may be of any age, and have
either processor.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
PROCESSORS = ["x86_64", "aarch64"]
# glibc 2.17, as on CentOS 7. It is the oldest that Rust supports.
COMPATIBILITY = "manylinux2014"
# Each release of Zig may change options that maturin passes, so the two move together.
TOOLS = ["maturin==1.17.2", "ziglang==0.17.1"]


def run(*command: str | Path) -> None:
    """Runs a command in the repository, and ends this script if it fails."""
    if subprocess.run(command, cwd=REPOSITORY).returncode != 0:
        sys.exit(f"error: `{shlex.join(map(str, command))}` failed")


def require_standard_library(target: str) -> None:
    """Has rustup add Rust's standard library for `target`, unless it is there."""
    question = ["rustc", "--print", "target-libdir", "--target", target]
    if Path(subprocess.check_output(question, cwd=REPOSITORY, text=True).strip()).is_dir():
        return
    if not shutil.which("rustup"):
        sys.exit(f"error: Rust lacks its library for {target}, and there is no rustup to add it")
    run("rustup", "target", "add", target)


def install_tools() -> None:
    """Puts maturin and Zig on the PATH, from an environment of their own."""
    folder = REPOSITORY / "target" / "wheel-tools"
    if not (folder / "bin" / "pip").exists():
        run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "pip", "install", "--quiet", "--no-compile", *TOOLS)
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PROCESSORS, help="build for this processor alone")
    parser.add_argument(
        "--out",
        type=Path,
        default=REPOSITORY / "dist",
        metavar="DIR",
        help="the folder for the wheels (default: dist)",
    )
    arguments = parser.parse_args()
    if not shutil.which("rustc"):
        sys.exit("error: building the wheels needs Rust; see https://rustup.rs")

    processors = [arguments.only] if arguments.only else PROCESSORS
    targets = [f"{processor}-unknown-linux-gnu" for processor in processors]
    for target in targets:
        require_standard_library(target)
    install_tools()
    options = ["--release", "--zig", "--compatibility", COMPATIBILITY]
    for target in targets:
        run("maturin", "build", *options, "--target", target, "--out", arguments.out.resolve())


if __name__ == "__main__":
    main()
