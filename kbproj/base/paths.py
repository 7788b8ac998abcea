"""Paths as text. A log written on Windows is read by Windows rules on every platform."""

import hashlib
import ntpath
import os
import posixpath
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

_WINDOWS = re.compile(r"[A-Za-z]:|\\\\|//[^/]")
_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(?=\.|$)", re.IGNORECASE)
_NAME_LENGTH = 48


def dsh_home() -> Path:
    """Where DSH keeps its profiles and sessions, and kbproj its store."""
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("DSH_HOME", "").strip() or "~/.dsh")))


def is_windows(path: str) -> bool:
    """Whether a path starts with a drive or a network share."""
    return _WINDOWS.match(path) is not None


def is_absolute(path: str) -> bool:
    """Whether a path is absolute on the system that it comes from."""
    return path.startswith("/") or is_windows(path)


@lru_cache(4096)
def join(base: str, path: str) -> str:
    """`path` resolved against `base` without asking the disk, with forward slashes."""
    if is_windows(base) or is_windows(path):
        return ntpath.normpath(ntpath.join(base, path.removeprefix("\\\\?\\"))).replace("\\", "/")
    return posixpath.normpath(posixpath.join(base, path))


@lru_cache(4096)
def below(folder: str, path: str) -> str | None:
    """`path` relative to `folder` ("" for the folder itself), or None if it lies outside."""
    folder, path = join(folder, ".").rstrip("/") + "/", join(path, ".").rstrip("/") + "/"
    start = path[: len(folder)]
    if start == folder or (is_windows(folder) and start.lower() == folder.lower()):
        return path[len(folder) : -1]
    return None


def short_hash(text: str, length: int = 8) -> str:
    """The first hex digits of a text's SHA-256."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def _is_plain(character: str) -> bool:
    """A pattern with this range would take every command some milliseconds to compile."""
    return "a" <= character <= "z" or "0" <= character <= "9" or "\u4e00" <= character <= "\u9fff"


@lru_cache(1024)
def workspace_key(workspace: str) -> str:
    """The name of a workspace's stream and memory file. It is the key that dsh-memory-beta used."""
    path = join(workspace, ".").rstrip("/")
    if is_windows(path):
        path = path[0].lower() + path[1:]
    inside_home = below(str(Path.home()), path)
    tail = "/".join(path.split("/")[-2:]) if inside_home is None else inside_home
    slug = "-".join("".join([c if _is_plain(c) else " " for c in tail.lower()]).split())[:40]
    return f"{slug}--{short_hash(path)}" if slug else short_hash(path)


def folder_name(name: str) -> str:
    """A distinct folder name for any text, safe on every file system. A plain name stays as it is."""
    is_plain = 0 < len(name) <= 64 and _is_plain(name[0]) and all(_is_plain(c) or c in "_-" for c in name)
    if is_plain and not _RESERVED.match(name):
        return name
    return f"{re.sub('[^a-z0-9]+', '-', name.lower())[:32]}~{short_hash(name, 16)}"


@lru_cache(2**15)
def fold_case(name: str) -> str:
    """Equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def file_stem(name: str, suffix: str) -> str:
    """A name that every file system takes. One that Windows or `index.md` has reserved gains the `suffix`."""
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f\x7f-\x9f]', "", name).strip(". ")
    if len(stem) > _NAME_LENGTH:
        stem = re.sub(r"\(\d*$", "", stem[:_NAME_LENGTH]).strip(". ")
    if reserved := _RESERVED.match(stem):
        return f"{reserved[0]}{suffix}{stem[reserved.end() :]}"[:_NAME_LENGTH]
    if stem.lower() in ("index", ""):
        return stem + suffix
    return stem


def free_file_name(stem: str, is_taken: Callable[[str], bool]) -> str:
    """`stem.md`, with a number if need be. `is_taken` is asked about names that have passed through `fold_case`."""
    file, number = f"{stem}.md", 1
    while is_taken(fold_case(file)):
        number += 1
        suffix = f" ({number})"
        file = f"{stem[: _NAME_LENGTH - len(suffix)]}{suffix}.md"
    return file
