"""The versions that a synced file has had, against which its edits are measured.

Only hashes are kept, so there is nothing here to erase. Nor need they survive a power cut: a file whose version is
unknown can add items, but remove none.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from kbproj.base import files
from kbproj.base.model import Model
from kbproj.base.paths import short_hash

FOLDER = "rendered"

_MOST_BYTES = 4 * 2**20
"""Past this, the older half of a file's versions is dropped."""


def version_id(text: str) -> str:
    """What a file's text is known by."""
    return short_hash(text, 16)


class Version(Model):
    """A text that kbproj rendered or found saved."""

    id: str
    """The hash of the text."""
    marks: list[str] = []
    """The renders that it says it descends from."""
    parent: str = ""
    """For an edit, the version that it was made from."""
    items: str = ""
    """`key=value` for each item."""
    undone: bool = False
    """The person took this edit back, so if it comes again it is an edit again."""

    def base(self) -> dict[str, str]:
        """The value of each item by its key."""
        return dict(pair.split("=") for pair in self.items.split())


class OnDisk(Model):
    """What kbproj last saw of the file."""

    file: str
    id: str
    is_latest: bool = True
    """False if it was an older version that had come back."""
    merged: list[str] = []
    """The latest renders from other stores that the log has taken in."""


class Versions:
    """Its user holds the lock of the stream in whose `folder` it is kept."""

    def __init__(self, folder: Path, name: str) -> None:
        self._stem = folder / FOLDER / short_hash(name, 16)

    def _path(self, suffix: str) -> Path:
        return Path(f"{self._stem}.{suffix}")

    def exist(self) -> bool:
        """Whether kbproj has ever written or read the file."""
        return self._path("versions").exists()

    def all(self) -> list[Version]:
        """Every version that still counts, oldest first."""
        found: dict[str, Version] = {}
        with suppress(FileNotFoundError):
            for line in self._path("versions").read_bytes().splitlines():
                with suppress(ValueError):  # torn by a kill
                    version = Version.model_validate_json(line)
                    found.pop(version.id, None)
                    found[version.id] = version
        return [version for version in found.values() if not version.undone]

    def add(self, version: Version) -> None:
        """Note a version as the newest."""
        path = self._path("versions")
        files.make_private(path.parent)
        with open(path, "ab", opener=partial(os.open, mode=0o600)) as out:
            out.write(b"\n" + version.model_dump_json(exclude_defaults=True).encode())
            size = out.tell()
        if size > _MOST_BYTES:
            lines = path.read_bytes().splitlines()
            files.write(path, b"\n".join(lines[len(lines) // 2 :]), private=True)

    def on_disk(self) -> OnDisk | None:
        """What was last seen, if that is known."""
        with suppress(FileNotFoundError, ValueError):
            return OnDisk.model_validate_json(self._path("seen").read_bytes())
        return None

    def saw(self, on_disk: OnDisk) -> None:
        """Note what the file is now."""
        files.make_private(self._stem.parent)
        files.write(self._path("seen"), on_disk.model_dump_json().encode(), private=True, durable=False)

    def whole_renders(self) -> list[tuple[str, str]]:
        """The file's name and text, as store format 1 kept them: any render that a kill cut short, then the last."""
        found = []
        for suffix in ("next", "last"):
            with suppress(FileNotFoundError, UnicodeDecodeError):
                file, _, text = self._path(suffix).read_bytes().decode().partition("\0")
                found.append((file, text))
        return found

    def drop(self, *suffixes: str) -> None:
        """Forget some of what is kept of the file, or all."""
        for suffix in suffixes or ("seen", "versions", "next", "last"):
            self._path(suffix).unlink(missing_ok=True)

    def copy_to(self, other: "Versions") -> None:
        """Keep all under another name too."""
        for suffix in ("versions", "seen"):
            with suppress(FileNotFoundError):
                files.write(other._path(suffix), self._path(suffix).read_bytes(), private=True)


def forget_all(folder: Path) -> None:
    """After a stream has lost events: its files are then merged back in, and can remove nothing."""
    for path in (folder / FOLDER).glob("*.versions"):
        path.write_bytes(b"")
    for path in (folder / FOLDER).glob("*.seen"):
        with suppress(ValueError):
            seen = OnDisk.model_validate_json(path.read_bytes())
            files.write(path, OnDisk(file=seen.file, id="").model_dump_json().encode(), private=True)


def last_seen_in(folder: Path) -> Iterator[tuple[str, str]]:
    """The name and the hash of each file that a stream has rendered, as it was last seen."""
    for path in (folder / FOLDER).glob("*.seen"):
        with suppress(OSError, ValueError):
            seen = OnDisk.model_validate_json(path.read_bytes())
            yield seen.file, seen.id
    for path in (folder / FOLDER).glob("*.last"):
        with suppress(OSError, ValueError):
            file, _, text = path.read_bytes().decode().partition("\0")
            yield file, version_id(text)


def were_seen(folder: Path, names: Iterable[str]) -> set[str]:
    """Which of many files are known to have been on disk, at the cost of one listing."""
    try:
        stems = {name.partition(".")[0] for name in os.listdir(folder / FOLDER) if not name.endswith(".versions")}
    except FileNotFoundError:
        return set()
    return {name for name in names if short_hash(name, 16) in stems}


def last_use(folder: Path) -> float | None:
    """When a file of a stream was last read or written, if one ever was."""
    return max((path.stat().st_mtime for path in (folder / FOLDER).glob("[!.]*")), default=None)
