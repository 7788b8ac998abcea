"""Reading and replacing a Markdown file that a person may be editing too."""

import os
import re
from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

from kbproj.base import files
from kbproj.base.errors import KbError
from kbproj.documents.markdown import refuse_conflict

MAX_SIZE = 16 * 2**20


class Saved(NamedTuple):
    """A file as it is on disk."""

    raw: str
    text: str
    """With LF line ends and no byte-order mark."""


def read(path: Path) -> Saved | None:
    """None if the file is missing. A file that must be left alone raises."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_SIZE:
                raise KbError(f"it is larger than {MAX_SIZE >> 20} MB")
            raw = file.read().decode()
    except FileNotFoundError:
        if path.is_symlink():
            raise KbError("it is a link to nothing") from None
        return None
    except UnicodeDecodeError as error:
        raise KbError(f"it is not UTF-8 (byte {error.start}); save it as UTF-8") from None
    if "\0" in raw:
        raise KbError("it is not UTF-8 text (it holds a zero byte); save it as UTF-8")
    text = raw.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    refuse_conflict(text)
    return Saved(raw, text)


def says_the_same(saved: Saved | None, text: str) -> bool:
    """Blank lines alone are no reason to touch a file."""
    if saved is None or saved.text == text:
        return saved is not None
    return list(filter(str.strip, saved.text.split("\n"))) == list(filter(str.strip, text.split("\n")))


def write(path: Path, text: str, saved: Saved | None, *, private: bool = False) -> None:
    """Replace the file that was read as `saved`, keeping its byte-order mark and each line's end."""
    with files.replacing(Path(os.path.realpath(path)), private=private) as out:
        out.write(_styled(text, saved.raw if saved else "").encode())
        out.flush()
        os.fsync(out.fileno())
        if read(path) != saved:  # As late as can be: only the rename follows.
            raise KbError("it was saved by someone else just now")


def _styled(text: str, old: str) -> str:
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    if "\r" not in old:
        return mark + text
    endings: dict[str, deque[str]] = defaultdict(deque)
    for line, ending in re.findall(r"([^\r\n]*)(\r\n|\r|\n|\Z)", old[len(mark) :]):
        endings[line].extend([ending] if ending else [])
    usual = "\r\n" if 2 * old.count("\r\n") >= old.count("\n") > 0 else "\n" if "\n" in old else "\r"
    return mark + "".join(
        line + (endings[line].popleft() if endings[line] else usual) for line in text.split("\n")[:-1]
    )
