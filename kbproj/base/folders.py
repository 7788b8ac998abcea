"""What the disk says of a folder: which one it is under any name, and which git checkout it belongs to."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

_GET_GENERATION = 0x80087601  # Linux's FS_IOC_GETVERSION
_SHARED_IN_HOME = ("desktop", "documents", "downloads", "onedrive", "桌面", "文档", "下载")


def _birth(folder: Path, found: os.stat_result) -> str:
    """A file system gives a deleted folder's number to the next one. This tells the two apart."""
    if sys.platform == "win32":  # NTFS does not reuse a number, and on some shares a creation time follows each change.
        return ""
    if sys.platform != "linux":
        return str(getattr(found, "st_birthtime", ""))
    import fcntl

    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            return fcntl.ioctl(descriptor, _GET_GENERATION, bytes(8)).hex()
        finally:
            os.close(descriptor)
    return ""


def identity(folder: str | Path) -> str:
    """What stays the same when a folder is renamed or moved on its drive. It is "" if there is no such folder."""
    try:
        found = os.stat(folder)
    except (OSError, ValueError):
        return ""
    return f"{found.st_ino} {_birth(Path(folder), found)}"


def created(folder: str) -> float:
    """When a folder was made, or 0 if the file system does not say."""
    found = os.stat(folder)
    if sys.platform != "linux":
        return getattr(found, "st_birthtime", found.st_ctime)
    with suppress(OSError, ValueError):  # Python cannot ask Linux for it.
        return float(subprocess.run(["stat", "-c", "%.9W", folder], capture_output=True).stdout.replace(b",", b"."))
    return 0


def holds_everything(folder: Path) -> bool:
    """Whether unrelated work collects in a folder, as it does in a home folder, on a desktop or on a whole drive."""
    home = Path.home()
    if folder == home or folder in home.parents or folder == folder.parent or folder == Path(tempfile.gettempdir()):
        return True
    return folder.name.lower() in _SHARED_IN_HOME and home in folder.parents[:2]


def main_checkout(checkout: Path) -> Path:
    """The checkout that a git worktree was added to. Any other checkout, a submodule too, is its own."""
    try:
        pointer = (checkout / ".git").read_text("utf-8").strip().removeprefix("gitdir:").strip()
    except (OSError, ValueError):
        return checkout
    worktrees = Path(os.path.normpath(checkout / pointer)).parent
    if worktrees.name != "worktrees":
        return checkout
    repository = worktrees.parent
    return repository.parent if repository.name in (".git", ".bare") else repository
