"""Asking git, where it is installed. It is never told to change anything."""

import subprocess
import time
from pathlib import Path

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""For any child process: on Windows it would otherwise flash a console."""

_SECONDS = 5
_DAY = 86_400


def ask(folder: str | Path, *arguments: str) -> str | None:
    """What git prints, or None without git or a repository. It does not even refresh its index."""
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-C", str(folder)]
    try:
        done = subprocess.run(
            [*command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_SECONDS,
            creationflags=NO_WINDOW,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace")


def is_unmodified(path: Path) -> bool:
    """Whether a file is tracked and just as it was committed, as it is after a checkout."""
    return ask(path.parent, "status", "--porcelain", "--ignored", "--untracked-files=all", "--", path.name) == ""


def _changed_at(checkout: Path, name: str) -> float:
    try:
        return (checkout / ".git" / name).stat().st_mtime
    except OSError:
        return 0


def made_at(checkout: Path) -> float:
    """When a repository was cloned or begun, or 0 if there is none."""
    return _changed_at(checkout, "description")  # Git writes it once.


def may_pop_soon(checkout: Path) -> bool:
    """Whether something was stashed within the last day, and nothing has been committed since."""
    return _changed_at(checkout, "logs/refs/stash") > max(_changed_at(checkout, "COMMIT_EDITMSG"), time.time() - _DAY)


def is_stashed(path: Path) -> bool:
    """Whether the latest stash holds a change to a file that is unmodified now. Writing it would block the pop."""
    changed = ask(path.parent, "diff", "--name-only", "stash^1", "stash", "--", path.name)
    return bool(changed) and is_unmodified(path)
