"""Reading and replacing a Markdown file that a person may be editing too."""

import os
import re
from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

from kbproj.base import files
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.markdown.blocks import refuse_conflict

MAX_SIZE = 16 * 2**20


class Saved(NamedTuple):
    """A file as it is on disk."""

    raw: str
    text: str
    """With LF line ends and no byte-order mark."""


def read(path: Path) -> Saved | None:
    """A file's content, or None if it is missing. One that must be left alone raises."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_SIZE:
                raise KbError(Message("it is larger than {size} MB", size=MAX_SIZE >> 20))
            raw = file.read().decode()
    except FileNotFoundError:
        if path.is_symlink():
            raise KbError(Message("it is a link to nothing")) from None
        return None
    except UnicodeDecodeError as error:
        raise KbError(Message("it is not UTF-8 (byte {at}); save it as UTF-8", at=error.start)) from None
    if "\0" in raw:
        raise KbError(Message("it is not UTF-8 (byte {at}); save it as UTF-8", at=raw.index("\0")))
    text = raw.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    refuse_conflict(text)
    return Saved(raw, text)


def write(path: Path, text: str, saved: Saved | None, *, private: bool = False) -> None:
    """Replace the file that was read as `saved`, keeping its byte-order mark and each line's end."""
    with files.replacing(Path(os.path.realpath(path)), private=private) as out:
        out.write(_styled(text, saved.raw if saved else "").encode())
        out.flush()
        os.fsync(out.fileno())
        if read(path) != saved:  # As late as can be: only the rename follows.
            raise KbError(Message("it was saved by someone else just now"))


def _usual_line_end(text: str) -> str:
    if "\n" not in text:
        return "\r"
    return "\r\n" if 2 * text.count("\r\n") >= text.count("\n") else "\n"


def _styled(text: str, old: str) -> str:
    """The text with the old file's byte-order mark. A line that stays keeps its end, and a new one gets the usual."""
    mark = "\ufeff" if old.startswith("\ufeff") else ""
    if "\r" not in old:
        return mark + text
    endings: dict[str, deque[str]] = defaultdict(deque)
    for line, ending in re.findall(r"([^\r\n]*)(\r\n|\r|\n)", old.removeprefix(mark)):
        endings[line].append(ending)
    usual = _usual_line_end(old)
    pieces = [mark]
    for line in text.removesuffix("\n").split("\n"):
        pieces += [line, endings[line].popleft() if endings[line] else usual]
    return "".join(pieces)
