"""Writing files so that a kill leaves the old content or the new, and noticing that a file changed."""

import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Signature", "make_private", "replace", "replacing", "settled", "signature", "sync_folder", "write", "zstd"]

Signature = tuple[int, int]
"""Modification time in nanoseconds, and size."""

_RETRY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2)
_COARSEST_MTIME_NS = 2 * 10**9  # FAT


def signature(path: str | Path) -> Signature | None:
    """What tells whether a file has changed, without reading it. None if it is missing."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_mtime_ns, found.st_size


def settled(seen: Signature | None) -> Signature | None:
    """The signature, if a later change must alter it. Two saves within one clock tick can share one."""
    if seen is None:
        return None
    modified, _ = seen
    return seen if abs(time.time_ns() - modified) > _COARSEST_MTIME_NS else None


def make_private(folder: Path) -> None:
    """Create `folder` and its missing parents for their owner only."""
    if not folder.is_dir():
        make_private(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def sync_folder(folder: Path) -> None:
    """Make a new name durable. Windows cannot open a folder, and journals names by itself."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace(source: Path, target: Path) -> None:
    """Rename, waiting a little for a Windows program that holds either file open."""
    for pause in _RETRY_PAUSES:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(pause)
    return os.replace(source, target)


@contextmanager
def replacing(path: Path, *, private: bool = False, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete.

    Callers hold a lock, so the temporary name is fixed and the next write clears what a kill left.
    """
    temporary = path.with_name(f".{path.name}.tmp")
    temporary.unlink(missing_ok=True)
    mode = 0o600 if private else 0o666
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=mode)) as out:
            yield out
            if durable:
                out.flush()
                os.fsync(out.fileno())
        with suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode) | stat.S_IWUSR)
        replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise
    if durable:
        sync_folder(path.parent)


def write(path: Path, content: bytes, *, private: bool = False, durable: bool = True) -> None:
    """Replace a file's content in one step. Unless it is `durable`, a power cut may leave it empty."""
    with replacing(path, private=private, durable=durable) as out:
        out.write(content)
