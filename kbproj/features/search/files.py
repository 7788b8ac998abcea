"""Which files of a root are searched, and whether any has changed."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import rignore

from kbproj.base.files import Signature, settled, signature
from kbproj.base.text import decoded, encodable

MAX_NOTE = 16 * 2**20
MAX_FILE = 512 * 1024
"""Any other file that is larger is data, or was generated."""
MAX_FILES = 200_000

_NOTES = (".md", ".markdown", ".mdx", ".txt", ".rst")
_BUILD_FOLDERS = {"build", "dist", "out", "target", "coverage"}
"""These are also what people call folders of notes, so the notes in them are searched."""
_EXAMPLES = 3

# Reasons for leaving something out, by its name.
_FOLDERS = {
    "tool folder": ".git .hg .svn .dsh .dsh-memory .obsidian .smart-env .trash .idea node_modules .venv venv"
    " site-packages",
    "build folder": "__pycache__ .next .nuxt .gradle .tox .cache .turbo .mypy_cache .pytest_cache .ruff_cache"
    " .hypothesis",
    "credential file": ".ssh .aws .gnupg .kube",
}
_FOLDER_REASONS = {name: reason for reason, names in _FOLDERS.items() for name in names.split()}
_FILE_REASONS = {
    "credential file": r"\.env(rc|[.-].*)?|.*\.(env|pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfvars|tfstate)"
    r"|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|[._](netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)|\.?(credentials?|secrets?)(\.(json|ya?ml|toml|ini|txt))?",
    "lock file": r".*\.lockb?|.*-lock\.(json|ya?ml)|npm-shrinkwrap\.json|go\.sum",
    "tool folder": r"\.git",
    "temporary file": r"\..*\.(tmp|swp)",
}
_FILE_PATTERNS = {reason: re.compile(names) for reason, names in _FILE_REASONS.items()}


@dataclass
class Listing:
    """The files of a root, by their relative paths. A folder that is left out counts once."""

    root: str
    files: dict[str, Signature] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)
    """For each reason, a few of the paths that it left out."""
    truncated: bool = False
    _witnesses: dict[str, Signature | None] = field(default_factory=dict)
    """Folders and ignore files. While none of them changes, the same files exist."""
    _may_have_missed: bool = False

    def recheck(self) -> bool:
        """Update the files' signatures. False if the files may be others now, which needs a new listing."""
        if self._may_have_missed or any(signature(path) != seen for path, seen in self._witnesses.items()):
            return False
        stat, prefix, files = os.stat, self.root + os.sep, {}
        try:
            for name in self.files:
                found = stat(prefix + name)
                files[name] = found.st_mtime_ns, found.st_size
        except OSError:
            return False
        self.files = files
        return True

    def leave_out(self, name: str, reason: str) -> None:
        """Count a file or a folder."""
        self.skipped[reason] += 1
        if self.skipped[reason] <= _EXAMPLES:
            self.examples.setdefault(reason, []).append(encodable(name))

    def witness(self, path: str) -> None:
        """Note how a folder or an ignore file is. One that has only just changed will count as changed again."""
        seen = signature(path)
        self._witnesses[path] = seen
        if seen and not settled(seen):
            self._may_have_missed = True


def list_files(root: str, documents: str, private: str, is_vault: bool = False) -> Listing:
    """Task documents in the folder `documents` are listed even though git ignores them. The folder `private` is not.

    In a vault, links are the person's own and are followed, and hidden folders are its plugins'.
    """
    listing, is_vault = Listing(root), is_vault or os.path.isdir(os.path.join(root, ".obsidian"))
    reached = [root, private]
    repository = next((folder for folder in (Path(root), *Path(root).parents) if (folder / ".git").exists()), None)
    if repository:
        for parent in Path(root).parents:
            listing.witness(str(parent / ".gitignore"))
        listing.witness(str(repository / ".git" / "info" / "exclude"))
    tasks = os.path.join(root, *documents.split("/"))
    listing.witness(os.path.dirname(tasks))
    pending = [root]
    if os.path.isdir(tasks) and os.path.realpath(tasks) == tasks:
        pending.append(tasks)
    while pending and not listing.truncated:
        folder = pending.pop()
        listing.witness(folder)
        with suppress(OSError), os.scandir(folder) as found:
            entries = list(found)
            # One level at a time, so that what git ignores can be counted and is never entered.
            walk = rignore.walk(
                Path(folder),
                ignore_hidden=False,
                read_ignore_files=False,
                read_parents_ignores=True,
                require_git=repository is not None,
                max_depth=1,
            )
            tracked = set(_names(iter(walk)))
            for entry in entries:
                if entry.name == ".gitignore":
                    listing.witness(entry.path)
                wanted = entry.name in tracked or (folder == tasks and entry.name.lower().endswith(".md"))
                if (entry.path == tasks and not entry.is_symlink()) or (folder == tasks and entry.name[0] == "."):
                    continue
                name = entry.path[len(root) :].lstrip(os.sep).replace(os.sep, "/")
                is_hidden = entry.path == private or (is_vault and entry.name.startswith(".") and entry.is_dir())
                reason = "tool folder" if is_hidden else _reason(entry, name, wanted)
                if not reason and _is_link(entry) and not (is_vault and _leads_somewhere_new(entry.path, reached)):
                    reason = "link"
                if reason:
                    listing.leave_out(name, reason)
                elif entry.is_dir():
                    pending.append(entry.path)
                elif seen := signature(entry.path):
                    listing.files[name] = seen
        listing.truncated = len(listing.files) > MAX_FILES
    return listing


def _names(walk: Iterator[Path]) -> Iterator[str]:
    while True:
        try:
            yield next(walk).name
        except StopIteration:
            return
        except (ValueError, OSError):  # One name is not UTF-8, or one line of an ignore file is no pattern.
            continue


def _is_link(entry: os.DirEntry[str]) -> bool:
    is_junction = (
        os.name == "nt" and entry.is_dir() and Path(entry.path).resolve().parent != Path(entry.path).parent.resolve()
    )
    return entry.is_symlink() or is_junction


def _leads_somewhere_new(link: str, reached: list[str]) -> bool:
    """Whether a link's target neither lies in nor holds what is listed already. If so, it is now among those."""
    target = Path(link).resolve()
    if any(target.is_relative_to(other) or Path(other).is_relative_to(target) for other in reached):
        return False
    if any(part.lower() in _FOLDER_REASONS for part in target.parts[-2:]):
        return False
    reached.append(str(target))
    return True


def _reason(entry: os.DirEntry[str], path: str, wanted: bool) -> str | None:
    name = entry.name.lower()
    if entry.is_dir():
        reason = _FOLDER_REASONS.get(name)
    elif not entry.is_file():
        reason = "link" if entry.is_symlink() else "binary"
    elif not name.endswith(_NOTES) and not _BUILD_FOLDERS.isdisjoint(path.lower().split("/")[:-1]):
        reason = "build folder"
    else:
        reason = next((reason for reason, pattern in _FILE_PATTERNS.items() if pattern.fullmatch(name)), None)
    if re.search("[\ud800-\udfff]", name):
        return "not UTF-8"
    if reason is None and not wanted:
        return "ignored by git"
    return reason


def read_text(path: str) -> tuple[str, str | None]:
    """The text with LF line ends, or why the file is left out."""
    limit = MAX_NOTE if path.lower().endswith(_NOTES) else MAX_FILE
    try:
        with open(path, "rb") as file:
            raw = file.read(limit + 1)
    except OSError:
        return "", "unreadable"
    if b"\0" in raw and not raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "", "binary"
    if len(raw) > limit:
        return "", "over 16 MB" if limit == MAX_NOTE else "over 512 KB"
    return decoded(raw).replace("\r\n", "\n").replace("\r", "\n"), None
