"""Writes `index.md`. Only its summary line and its table are ours; other text in it stays."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from kbproj.base import clock
from kbproj.base.languages import Language
from kbproj.features.tasks.document.format import either
from kbproj.features.tasks.document.words import CHINESE, WORDS, Words
from kbproj.markdown.inline import inline
from kbproj.projections.tasks import Task

INDEX_FILE = "index.md"

_TITLE = re.compile(rf"^ {{0,3}}# +(?P<word>{either(lambda words: words.index['title'])})\s*?$", re.MULTILINE)
_HEADINGS = "|".join(words.index["columns"].replace("|", r" *\| *") for words in WORDS.values())
_TABLE = re.compile(rf"^\| *(?:{_HEADINGS}) *\|.*(?:\n\|.*)*", re.MULTILINE)
_SUMMARY = re.compile(
    r"^(?:(?:共 \d+ 个任务(?:，最近更新于 [\d :-]+)?。|Tasks: \d+(?:, last updated [\d :-]+)?\.)\n?)+", re.MULTILINE
)
_OLD_COUNT = re.compile(r"(?<=^> 共 )\d+(?= 个任务)|(?<=^共 )\d+(?= 个任务)", re.MULTILINE)


def index_language(text: str) -> Language | None:
    """The language of an index, or None if the file is foreign."""
    title = _TITLE.search(text, 0, 4096)
    if title is None:
        return None
    return "zh" if title["word"] == CHINESE.index["title"] else "en"


def in_order(tasks: Iterable[Task]) -> list[Task]:
    """The newest first, and mere talk after all real tasks."""
    return sorted(tasks, key=lambda task: (task.talk, -task.updated, task.file))


def status_word(task: Task, words: Words) -> str:
    """A task's status in a language."""
    return words.index["talk"] if task.talk else words.statuses.get(task.status, task.status)


def write_index(tasks: list[Task], zone: clock.Zone, existing: str | None = None) -> str:
    """The index of some tasks, which come oldest first. A new one is in the language of the first."""
    language = index_language(existing or "") or (tasks[0].language if tasks else "en")
    words = WORDS[language]
    rows = [_row(t.name, status_word(t, words), t.updated, len(t.sources), t.file, zone) for t in in_order(tasks)]
    table = "\n".join([f"| {words.index['columns'].replace('|', ' | ')} |", "|---|---|---|---|---|", *rows])
    summary = words.index["count"].format(count=len(tasks))
    if tasks:
        summary += words.index["latest"].format(time=clock.minute(max(task.updated for task in tasks), zone))
    summary += words.index["stop"] + "\n"
    if existing is None:
        return f"# {words.index['title']}\n\n{summary}\n{table}\n"
    old = _TABLE.search(existing)
    if old is None:
        return f"{existing.rstrip()}\n\n{table}\n"
    before, found = _SUMMARY.subn(summary, existing[: old.start()], count=1)
    if not found:
        before = _OLD_COUNT.sub(str(len(tasks)), before, count=1)
    return before + table + _without_other_tables(existing[old.end() :])


def _without_other_tables(text: str) -> str:
    """Where git has kept both sides of a merge, a second summary and table follow the first."""
    while other := _TABLE.search(text):
        if _SUMMARY.sub("", text[: other.start()]).strip():
            break
        text = text[other.end() :]
    return text


@lru_cache(16384)
def _row(name: str, status: str, updated: int, sessions: int, file: str, zone: clock.Zone) -> str:
    target = re.sub(r"[\s#%&()<>\[\]^`]", lambda odd: quote(odd[0]), file)
    label = re.sub(r"[\[\]]", r"\\\g<0>", inline(file))
    cells = inline(name), inline(status), clock.minute(updated, zone), str(sessions), f"[{label}]({target})"
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
