"""What to add to the conversation before a step. Text that was sent is never changed, only followed by newer text."""

from collections.abc import Iterator
from typing import NamedTuple

from kbproj.app.core import App
from kbproj.app.memory import Memory, scopes
from kbproj.base.masking import cut, excerpt, mask, mask_entry, one_line
from kbproj.projections.context import Block, block_hash, context
from kbproj.projections.journal import journal
from kbproj.projections.memory import MemoryState, memory
from kbproj.vault.block import TAG as VAULT_TAG
from kbproj.vault.live import LiveIndex

MEMORY_TAG = "kb-memory"
_SCAN_PATIENCE = 1.0
_HEADINGS = {"user": "用户记忆（适用于所有项目）：", "project": "项目记忆："}


class Notice(NamedTuple):
    text: str
    summary: str


def memory_body(app: App, found: list[Memory]) -> str:
    """Both scopes within the budgets. They take turns, newest entries first, so that neither crowds out the other."""
    ranked = []
    for scope in found:
        with app.projector.holding(scope.stream, memory) as state:
            newest = sorted(enumerate(state.entries.values()), key=lambda pair: (-pair[1].time, -pair[0]))
        ranked += [(rank, scope.scope, place, entry) for rank, (place, entry) in enumerate(newest)]
    ranked.sort(key=lambda candidate: candidate[:2])
    limit = app.settings.max_injected_chars
    texts = [
        f"- {f'`{mask(e.key)}` ' if e.key else ''}{one_line(mask_entry(e.key, e.text))}" for *_, e in ranked[:1000]
    ]
    room = limit - sum(len(heading) + 1 for heading in _HEADINGS.values())
    if sum(len(text) + 1 for text in texts) > room or len(ranked) > app.settings.max_injected_entries:
        room -= min(limit // 3, 40 + sum(len(entry.key or "") + 1 for *_, entry in ranked))
    shown: dict[int, str] = {}
    for at, text in enumerate(texts):
        if len(shown) < app.settings.max_injected_entries and len(text) < room:
            shown[at], room = text, room - len(text) - 1
    lines = []
    for name, heading in _HEADINGS.items():
        own = sorted((ranked[at][2], text) for at, text in shown.items() if ranked[at][1] == name)
        lines += [heading, *(text for _, text in own)] if own else []
    if left := [entry for at, (*_, entry) in enumerate(ranked) if at not in shown]:
        keys = "、".join(excerpt(entry.key or entry.text, 60 if entry.key else 12) for entry in left[:1000])
        lines.append(
            cut(f"另有 {len(left)} 条未展开，可用 memory 读取：{keys}", max(limit - len("\n".join(lines)) - 1, 20))
        )
    return "\n".join(lines).replace("</kb-", "<\\/kb-")


def _knows(session: str, sent: Block, states: list[MemoryState]) -> bool:
    """Whether every change since the block is this session's own, which it has seen in its tool calls."""
    try:
        then = [int(number) for number in sent.rev.split(",")]
    except ValueError:
        return False
    changed = [(state, rev) for state, rev in zip(states, then, strict=False) if state.revision != rev]
    return bool(changed) and all(state.writer == session and state.others_revision <= rev for state, rev in changed)


class Injector:
    """One for each session."""

    def __init__(self, app: App, session: str) -> None:
        self.app = app
        self.session = session
        self.stream = app.store.session(session)
        state = app.projector.state(self.stream, journal)
        self._subagent = state.subagent
        self._scopes = scopes(app, state.workspace, None if state.workspace else "user")
        self._body: tuple[object, str] = None, ""

    def notices(self, index: LiveIndex | None) -> Iterator[Notice]:
        settings = self.app.settings
        seen = self.app.projector.state(self.stream, context).blocks
        if index and settings.inject_context and (settings.include_subagents or not self._subagent):
            block = index.block(_SCAN_PATIENCE)
            if block and not (VAULT_TAG in seen and seen[VAULT_TAG].hash == block_hash(block)):
                yield Notice(block, "知识库索引")
        if settings.inject_memory and (block := self._memory(seen.get(MEMORY_TAG))):
            yield Notice(block, "长期记忆")

    def _memory(self, sent: Block | None) -> str | None:
        for scope in self._scopes:
            scope.refresh(patience=0.2)
        states = [scope.state for scope in self._scopes]
        rev = ",".join(str(state.revision) for state in states)
        if self._body[0] != (key := (rev, self.app.settings)):
            self._body = key, memory_body(self.app, self._scopes)
        if sent is None and not self._body[1]:
            return None
        lead = "以下是长期记忆的现状，供参考；它取代之前出现过的记忆。"
        block = f'<{MEMORY_TAG} rev="{rev}">\n{lead}\n{self._body[1] or "现在没有任何条目。"}\n</{MEMORY_TAG}>'
        return None if sent and (sent.hash == block_hash(block) or _knows(self.session, sent, states)) else block
