"""Where a path really leads, and whether that is in the guarded part of the vault."""

import fnmatch
import os
import re
import sys
from typing import Literal, NamedTuple

from kbproj.base import paths

_MAX_WALK = 50_000

Reach = Literal["file", "entry", "tree", "repository"]
"""What a write touches:

file        the file, through any link; or something unknown inside the folder
entry       the name itself and all below it, as `rm -r` and `mv` do
tree        anything below the folder
repository  anything that git tracks below the folder
"""


class Write(NamedTuple):
    path: str
    reach: Reach = "file"


class Search(NamedTuple):
    """The files in a folder, or anywhere below it, whose names match one of some patterns, or all of them."""

    folder: str
    patterns: list[str]
    deep: bool

    def finds_in(self, folder: str, without: str = "") -> bool:
        """In doubt, yes."""
        if not (self.patterns and on_this_disk(folder)):
            return True
        matches = re.compile("|".join(map(fnmatch.translate, self.patterns)), re.IGNORECASE).match
        looked = 0
        for parent, folders, files in os.walk(folder):
            folders[:] = [name for name in folders if name != ".git" and paths.join(parent, name) != without]
            if any(map(matches, folders + files)) or (looked := looked + len(files)) > _MAX_WALK:
                return True
        return False


def on_this_disk(path: str) -> bool:
    return paths.is_windows(path) == (os.name == "nt")


def real(path: str, *, follow_last: bool = True) -> str:
    """`path` with its links resolved, and without the spellings that Windows ignores."""
    if paths.is_windows(path):
        path = "/".join(part.rstrip(". ") or part for part in paths.join(path, ".").split("/"))
    if on_this_disk(path):
        folder, name = os.path.split(path)
        keep_last = not follow_last and name not in ("", ".", "..")
        path = os.path.join(os.path.realpath(folder), name) if keep_last else os.path.realpath(path)
    return paths.join(path, ".")


def locate(cwd: str, path: str) -> str:
    """As DSH's file tools do: Windows drops `..` by spelling, other systems only after following links."""
    return paths.join(cwd, path) if paths.is_windows(cwd) else os.path.join(cwd, path).replace(os.sep, "/")


def _inside(folder: str, path: str) -> bool:
    if sys.platform == "darwin":
        folder, path = paths.fold_case(folder), paths.fold_case(path)
    return paths.below(folder, path) is not None


class Vault:
    def __init__(self, root: str, draft_dir: str) -> None:
        self.root = real(root)
        self._spelled = paths.join(root, ".")
        self._drafts = real(f"{self.root}/{draft_dir}")

    def holds(self, path: str) -> bool:
        return _inside(self.root, real(path))

    def guards(self, write: Write) -> bool:
        path = real(write.path, follow_last=write.reach != "entry")
        if _inside(self.root, path):
            return not _inside(self._drafts, path)
        if write.reach == "file" or (write.reach == "repository" and os.path.exists(f"{self.root}/.git")):
            return False
        return _inside(path, self.root)

    def guards_found(self, search: Search, reach: Reach) -> bool:
        """For a write to each thing that a search finds."""
        folder = real(search.folder)
        if not _inside(self.root, folder):
            itself = reach == "entry" and not search.patterns
            return _inside(folder, self.root) and (itself or (search.deep and search.finds_in(self.root)))
        if _inside(self._drafts, folder):
            return False
        if not (search.deep and search.patterns and _inside(folder, self._drafts)) or not search.finds_in(self._drafts):
            return True
        return search.finds_in(folder, without=self._drafts)

    def is_named_in(self, command: str) -> bool:
        text = command.replace("\\", "/").lower()
        return any(re.search(rf"{re.escape(root.lower())}(?![\w.-])", text) for root in (self.root, self._spelled))
