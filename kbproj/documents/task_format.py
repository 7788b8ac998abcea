"""The fixed markers of a task document, shared by its reader and its writer."""

import re
from urllib.parse import quote, unquote

from kbproj.base.paths import short_hash

SECTIONS = {
    "purpose": "任务目的",
    "rules": "操作规则",
    "methods": "方法与流程",
    "boundaries": "权限边界",
    "mappings": "映射",
    "decisions": "关键决策与结论",
    "next": "当前状态与下一步",
}
LOG = "log"
TITLES = SECTIONS | {LOG: "对话纪要（自动生成）"}
HEAD, TAIL = "head", "tail"
"""The text before the first section, and any headings of a person's own that follow section 8."""

EMPTY = "（待补充）"
STATUSES = ("进行中", "已完成", "受阻")
TURN_STATUSES = {
    "completed": "完成",
    "running": "进行中",
    "aborted": "已中止",
    "blocked": "受阻",
    "error": "出错",
    "max-tokens": "长度超限",
    "interrupted": "已中断",
    "forked": "已分叉",
}

TITLE = re.compile(r"^( {0,3}#[ \t\u3000]+知识库\s?[·•・‧][ \t\u3000]*)(.*)", re.MULTILINE)
_STATUS_LINE = r"^( {0,3}>\s?状态\s?[：:]"
_GAP = r"(?:[ \t](?![·•・]))?"
STATUS = re.compile(rf"{_STATUS_LINE}{_GAP})([^·•・\n]*?)(?= ?[·•・]|$)", re.MULTILINE)
UPDATED = re.compile(rf"{_STATUS_LINE}.*?[·•・]\s?更新\s?[：:]{_GAP})([\d-]*(?: \d\d[:：]\d\d)?)", re.MULTILINE)
SOURCES = re.compile(rf"{_STATUS_LINE}.*?来源会话\s?[：:]{_GAP})([\w.%-]*(?:[、,，] ?[\w.%-]+)*)", re.MULTILINE)
SEAL = re.compile(r"^<!-- kbproj:8 (\w+) -->[ \t]*\n", re.MULTILINE)
"""Names the turns that a version of the file was rendered with. It tells a deleted turn from an older version."""
MARK = re.compile(r" ?<!-- kbproj (?:session=(\S+) turn=(\d+)|note=(\w+)) sum=(\w+) -->")


def turn_id(session: str, turn: int) -> str:
    return f"turn:{turn}:{session}"


def turn_of(id: str) -> tuple[str, int] | None:
    kind, _, rest = id.partition(":")
    turn, _, session = rest.partition(":")
    return (session, int(turn)) if kind == "turn" and turn.isdigit() else None


def session_text(session: str) -> str:
    """A session id with nothing in it that could end a comment or a list of ids."""
    return re.sub(r"[^\w.-]|(?<=-)-", lambda odd: "%2D" if odd[0] == "-" else quote(odd[0], safe=""), session)


def checksum(text: str) -> str:
    """Lets a file say by itself whether a person changed a generated entry. Indents and bullets do not count."""
    return short_hash("".join([line.lstrip(" \t-*+").rstrip() for line in text.split("\n")]), 4)


def marked(id: str, text: str) -> str:
    turn = turn_of(id)
    name = f"session={session_text(turn[0])} turn={turn[1]}" if turn else id.replace(":", "=")
    first, rest = text.split("\n", 1)
    return f"{first} <!-- kbproj {name} sum={checksum(text)} -->\n{rest}"


def marked_id(mark: re.Match[str]) -> str:
    return f"note:{mark[3]}" if mark[3] else turn_id(unquote(mark[1]), int(mark[2][:15]))
