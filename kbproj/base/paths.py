"""Paths as text. A log written on Windows is read by Windows rules on every platform."""

import hashlib
import ntpath
import os
import posixpath
import re
import unicodedata
from collections.abc import Container
from functools import lru_cache
from itertools import count
from pathlib import Path

_WINDOWS = re.compile(r"[A-Za-z]:|\\\\|//[^/]")
_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(?=\.|$)", re.IGNORECASE)
_NAME_LENGTH = 48


def dsh_home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("DSH_HOME", "").strip() or "~/.dsh")))


def is_windows(path: str) -> bool:
    return _WINDOWS.match(path) is not None


def is_absolute(path: str) -> bool:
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
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


@lru_cache(1024)
def workspace_key(workspace: str) -> str:
    """The name of a workspace's stream and memory file. It is the key that dsh-memory-beta used."""
    path = join(workspace, ".").rstrip("/")
    if is_windows(path):
        path = path[0].lower() + path[1:]
    inside_home = below(str(Path.home()), path)
    tail = "/".join(path.split("/")[-2:]) if inside_home is None else inside_home
    slug = re.sub(r"[^a-z0-9\u4e00-\u9fff]+", "-", tail.lower()).strip("-")[:40]
    return f"{slug}--{short_hash(path)}" if slug else short_hash(path)


def folder_name(name: str) -> str:
    """A distinct folder name for any text, safe on every file system. A plain name stays as it is."""
    if re.fullmatch(r"[a-z0-9\u4e00-\u9fff][a-z0-9\u4e00-\u9fff_-]{0,63}", name) and not _RESERVED.match(name):
        return name
    return f"{re.sub('[^a-z0-9]+', '-', name.lower())[:32]}~{short_hash(name, 16)}"


@lru_cache(2**15)
def fold_case(name: str) -> str:
    """Equal for names that some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def file_stem(name: str) -> str:
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f\x7f-\x9f]', "", name).strip(". ")[:_NAME_LENGTH].strip(". ")
    if reserved := _RESERVED.match(stem):
        return f"{reserved[0]}_任务{stem[reserved.end() :]}"[:_NAME_LENGTH]
    return f"{stem}_任务" if stem.lower() == "index" else stem or "未命名任务"


def free_file_name(name: str, taken: Container[str]) -> str:
    """The document name for a task. `taken` holds names passed through `fold_case`."""
    stem = file_stem(name)
    suffixes = (f" ({number})" if number > 1 else "" for number in count(1))
    candidates = (f"{stem[: _NAME_LENGTH - len(suffix)]}{suffix}.md" for suffix in suffixes)
    return next(file for file in candidates if fold_case(file) not in taken)
