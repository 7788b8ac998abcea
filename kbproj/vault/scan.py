"""Counts and dates of the vault's notes. Only front matter is read, and only of files that changed."""

import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

from kbproj.base.files import Signature, settled

_HEAD_BYTES = 8192
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)(?:^(?:---|\.\.\.)\s*$|\Z)", re.DOTALL | re.MULTILINE)
_UPDATED = re.compile(r"^updated\s*[:：]\s*[\"'\[]*(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)", re.IGNORECASE | re.MULTILINE)
_GIT_SECONDS = 5
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def note_date(path: str) -> str:
    with suppress(OSError), open(path, "rb", 0) as file:
        matter = _FRONT_MATTER.match(file.read(_HEAD_BYTES).decode("utf-8-sig", "replace").replace("\r", "\n"))
        if matter and (date := _UPDATED.search(matter[1])):
            return f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}"
    return ""


def _is_note(name: str) -> bool:
    return name.lower().endswith(".md") and name.lower() != "moc.md" and name[0] not in "_."


@dataclass
class Folder:
    path: str
    notes: dict[str, tuple[Signature | None, str]] = field(default_factory=dict)
    """Each note's name, with how the file was when its date was read."""
    folders: dict[str, "Folder"] = field(default_factory=dict)
    has_moc: bool = False
    count: int = 0
    latest: str = ""

    def scan(self, *, deep: bool = True) -> None:
        """List the folder again. Unless `deep`, only subfolders that are new are entered."""
        notes, folders, self.has_moc = {}, {}, False
        with suppress(OSError), os.scandir(self.path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if not entry.name.startswith((".", "_")) and entry.name != "node_modules":
                        folders[entry.name] = known = self.folders.get(entry.name) or Folder(entry.path)
                        if deep or entry.name not in self.folders:
                            known.scan()
                elif _is_note(entry.name):
                    with suppress(OSError):
                        notes[entry.name] = self._note(entry.name, entry.stat())
                elif entry.name.lower() == "moc.md":
                    self.has_moc = True
        self.notes, self.folders = notes, folders
        self._total()

    def _note(self, name: str, found: os.stat_result) -> tuple[Signature | None, str]:
        seen, known = (found.st_mtime_ns, found.st_size), self.notes.get(name)
        if known and known[0] == seen:
            return known
        return settled(seen), note_date(os.path.join(self.path, name))

    def rescan(self, parts: list[str]) -> None:
        """Take in a change at the path `parts` below this folder."""
        name, *rest = parts
        if name in self.folders and os.path.isdir(self.folders[name].path):
            self.folders[name].rescan(rest) if rest else self.folders[name].scan()
        elif name in self.notes and not rest and os.path.isfile(path := os.path.join(self.path, name)):
            self.notes[name] = None, note_date(path)
        else:
            return self.scan(deep=False)
        return self._total()

    def _total(self) -> None:
        self.count = len(self.notes) + sum(folder.count for folder in self.folders.values())
        dates = [date for _, date in self.notes.values()] + [folder.latest for folder in self.folders.values()]
        self.latest = max(dates, default="")


@dataclass(frozen=True)
class GitInfo:
    commit: str
    uncommitted: int


def git_info(root: str) -> GitInfo | None:
    """None without git or a repository. Optional locks are off, so git does not even refresh its index."""

    def git(*arguments: str) -> bytes:
        command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", root, *arguments]
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
            timeout=_GIT_SECONDS,
            creationflags=NO_WINDOW,
        ).stdout

    try:
        commit = git("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--date=short", "--format=%h %ad %s")
        changes = git("status", "--porcelain", "--untracked-files=all", "--", ".")
    except (OSError, subprocess.SubprocessError):
        return None
    return GitInfo(commit.decode(errors="replace").strip(), len(changes.splitlines()))
