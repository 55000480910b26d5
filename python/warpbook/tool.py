"""Running the `warpbook` command, which does all the work."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig

from IPython.core.error import UsageError

# The status for a wrong call or a broken set-up. A mistake in a kernel is 1.
REFUSED = 2


def program() -> str:
    """The command that came with this package. A notebook's PATH may lack pip's folders."""
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "posix_user")]
    found = shutil.which("warpbook", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if found is None:
        raise UsageError("the `warpbook` command is missing; install Warpbook's wheel again")
    return found


def answer(*arguments: str) -> str:
    """What a command prints. If it refuses, its reason ends the cell."""
    done = subprocess.run(
        [program(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        # A notebook's kernel asks every program for colour.
        env={**os.environ, "NO_COLOR": "1"},
    )
    if done.returncode not in (0, 1):
        reason = done.stderr.strip().removeprefix("error: ")
        raise UsageError(reason or f"warpbook ended with status {done.returncode}")
    return done.stdout


def relay(*arguments: str) -> bool:
    """Shows a command's output in the cell as it comes. Says whether it accepted the call."""
    with subprocess.Popen(
        [program(), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, "CLICOLOR_FORCE": "1"},
    ) as process:
        try:
            sys.stdout.writelines(process.stdout or [])
        except KeyboardInterrupt:
            # Warpbook then ends all that it has started.
            process.terminate()
            raise
    return process.returncode != REFUSED
