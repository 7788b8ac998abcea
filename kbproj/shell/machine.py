"""A shell's state while its script is walked: the directory, the variables, and the writes so far."""

import glob
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from kbproj.base import paths
from kbproj.base.errors import KbError
from kbproj.shell.places import Reach, Search, Write, locate, on_this_disk

UNKNOWN = "\ue000"
"""Stands in a word for text that only running the script would give."""
SOME_NAME = "\ue001"
"""The same, where the text is known to be part of one file name."""

Output = list[str]
"""The lines or items that a command prints."""

MAX_STEPS = 5000
MAX_MATCHES = 200
_NO_FILE = re.compile(r"/dev/.*|nul:?|\$null|-|", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")


@dataclass
class Machine:
    cwd: str
    shells: dict[str, Callable[["Machine", str], Output]]
    variables: dict[str, Output] = field(default_factory=dict)
    writes: list[Write] = field(default_factory=list)
    blind: list[str] = field(default_factory=list)
    """The directory of each write whose target could not be worked out."""
    words: list[tuple[str, str]] = field(default_factory=list)
    """Every argument, with the directory in which it was given."""
    searches: dict[str, Search] = field(default_factory=dict)
    scripts: dict[str | None, str] = field(default_factory=dict)
    """The text of files that the command itself writes, in case it goes on to run them."""
    stack: list[str] = field(default_factory=list)
    steps: int = 0

    def __post_init__(self) -> None:
        self.start = self.previous = self.cwd
        self.windows = paths.is_windows(self.cwd)

    def step(self, words: Iterable[str] = ()) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise KbError(f"the script runs more than {MAX_STEPS:,} commands")
        self.words += [(self.cwd, word) for word in words]

    @property
    def home(self) -> str:
        return os.path.expanduser("~")

    def environment(self, name: str) -> str:
        value = os.environ.get(name) or {"HOME": self.home, "TEMP": tempfile.gettempdir()}.get(name, UNKNOWN)
        self.words.append((self.cwd, value))
        return value

    def resolve(self, word: str, cwd: str | None = None) -> str | None:
        """The absolute path, or None if it is not known. An unknown part later in the word counts as a name."""
        cwd = cwd or self.cwd
        if self.windows:
            word = re.sub(r"^(?:/mnt|/cygdrive)?/([A-Za-z])(?:/|$)", r"\1:/", word)
        if word.startswith(UNKNOWN) or (cwd == UNKNOWN and not paths.is_absolute(word)):
            return None
        return locate(self.start if cwd == UNKNOWN else cwd, re.sub(f"[{UNKNOWN}{SOME_NAME}\0]", "…", word))

    def write(self, word: str, reach: Reach = "file") -> None:
        if _NO_FILE.fullmatch(word):
            return
        path = self.resolve(word)
        if path is None:
            self.write_somewhere()
        else:
            self.writes.append(Write(path, reach))

    def write_somewhere(self) -> None:
        """Note a write whose target cannot be worked out."""
        self.blind.append(self.start if self.cwd == UNKNOWN else self.cwd)

    def is_folder(self, word: str) -> bool:
        path = self.resolve(word)
        return path is not None and on_this_disk(path) and os.path.isdir(path)

    def make_folder(self, word: str) -> None:
        if not self.is_folder(word):
            self.write(word)

    def copy(self, sources: Iterable[str], destination: str, *, into: bool = True, move: bool = False) -> None:
        into = into and (destination.endswith(("/", "\\")) or self.is_folder(destination))
        for source in sources:
            self.write(f"{destination}/{base_name(source)}" if into else destination)
            if move:
                self.write(source, "entry")

    def change_directory(self, word: str) -> None:
        path = self.previous if word == "-" else self.resolve(word)
        self.previous, self.cwd = self.cwd, paths.join(path, ".") if path and path != UNKNOWN else UNKNOWN

    def push(self, word: str) -> None:
        self.stack.append(self.cwd)
        self.change_directory(word)

    def pop(self) -> None:
        self.cwd = self.stack.pop() if self.stack else self.cwd

    @contextmanager
    def subshell(self, directory: str | None = None) -> Iterator[None]:
        saved = self.cwd, self.previous, dict(self.variables), list(self.stack)
        if directory:
            self.change_directory(directory)
        yield
        self.cwd, self.previous, self.variables, self.stack = saved

    def script(self, shell: str, text: str) -> Output:
        """Run a script that a command was given."""
        if text.startswith(UNKNOWN):
            return [UNKNOWN]
        return self.shells[shell](self, text)

    def expand(self, pattern: str) -> Output:
        """The files that a wildcard matches, or else the pattern itself."""
        if _WILDCARD.search(pattern) and "**" not in pattern and on_this_disk(self.cwd) and self.cwd != UNKNOWN:
            found = glob.iglob(pattern.replace("\0", ""), root_dir=self.cwd)
            return [name.replace(os.sep, "/") for name in islice(found, MAX_MATCHES)] or [pattern]
        return [pattern]

    def below(self, folder: str, patterns: list[str], *, deep: bool = True) -> Output:
        """Stands for what a search of `folder` finds. The disk is searched only if a verdict turns on that."""
        root = self.resolve(folder)
        if root and on_this_disk(root) and os.path.isfile(root):
            return [folder]
        word = f"{folder}/{SOME_NAME}{len(self.searches)}{SOME_NAME}"
        if root and (path := self.resolve(word)):
            self.searches[path] = Search(root, patterns, deep)
        return [word]


Handler = Callable[[Machine, list[str], Output | None], Output | None]
"""Notes a program's writes, given its arguments and its input. It may give what the program prints."""


def base_name(word: str) -> str:
    return re.split(r"[/\\]", word.rstrip("/\\"))[-1].replace(UNKNOWN, SOME_NAME)


def parent_name(word: str) -> str:
    if word.startswith(UNKNOWN):
        return UNKNOWN
    word = word.rstrip("/\\")
    return word[: len(word) - len(base_name(word))].rstrip("/\\") or ("/" if word.startswith("/") else ".")
