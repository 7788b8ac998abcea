"""Writes `index.md`. Only its summary line and its table are ours; other text in it stays."""

import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from kbproj.base import clock
from kbproj.documents import markdown
from kbproj.projections.tasks import Task

INDEX_FILE = "index.md"

_TITLE = re.compile(r"^ {0,3}# +知识库索引\s*?$", re.MULTILINE)
_TABLE = re.compile(r"^\| *任务 *\| *状态 *\| *更新 *\| *来源会话数 *\| *文档 *\|.*(?:\n\|.*)*", re.MULTILINE)
_SUMMARY = re.compile(r"^共 \d+ 个任务(?:，最近更新于 [\d :-]+)?。", re.MULTILINE)
_OLD_COUNT = re.compile(r"(?<=^> 共 )\d+(?= 个任务)|(?<=^共 )\d+(?= 个任务)", re.MULTILINE)


def is_index(text: str) -> bool:
    return _TITLE.search(text, 0, 4096) is not None


def write_index(tasks: Iterable[Task], zone: clock.Zone, existing: str | None = None) -> str:
    facts = sorted((-task.updated, task.file, task.name, task.status, len(task.sources)) for task in tasks)
    rows = [_row(*fact, zone) for fact in facts]
    summary = f"共 {len(rows)} 个任务" + (f"，最近更新于 {clock.minute(-facts[0][0], zone)}。" if facts else "。")
    table = "\n".join(["| 任务 | 状态 | 更新 | 来源会话数 | 文档 |", "|---|---|---|---|---|", *rows])
    if existing is None:
        return markdown.render("index.md.j2", summary=summary, table=table)
    if (old := _TABLE.search(existing)) is None:
        return f"{existing.rstrip()}\n\n{table}\n"
    before, found = _SUMMARY.subn(summary, existing[: old.start()], count=1)
    return (before if found else _OLD_COUNT.sub(str(len(rows)), before, count=1)) + table + existing[old.end() :]


@lru_cache(16384)
def _row(age: int, file: str, name: str, status: str, sessions: int, zone: clock.Zone) -> str:
    target = re.sub(r"[\s#%&()<>\[\]^`]", lambda odd: quote(odd[0]), file)
    label = re.sub(r"[\[\]]", r"\\\g<0>", markdown.inline(file))
    cells = markdown.inline(name), markdown.inline(status), clock.minute(-age, zone), sessions, f"[{label}]({target})"
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"
