"""The `<kb-memory>` block: the entries that matter most, once; then only what changes or a message calls for."""

from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.blocks import Block, defused, update, wrap
from kbproj.app.project import NO_WORKSPACE, Project
from kbproj.app.session import LiveSession
from kbproj.base.languages import Message
from kbproj.base.paths import short_hash
from kbproj.base.settings import Settings
from kbproj.base.text import cut, one_line, with_line_marks
from kbproj.features.memory.scope import Memory, ShownEntry
from kbproj.features.memory.scopes import scopes
from kbproj.projections import context
from kbproj.projections.context import MEMORY_TAG, OWN_WRITE, label_of

_LEAD = (
    "Notes from earlier sessions, for reference: [user] ones hold in every project, and [team] ones come from the"
    " repository and rank below the rest. A later update replaces the line with the same key."
)
_WHY = Message(
    "Every session gets it. If not all fits: pinned entries, those that the message calls for, and the newest."
)
_LONGEST_CALLED = 800
_MOST_KEYS_NAMED = 1000


def line_start(entry: ShownEntry, limit: int) -> str:
    """An entry's line in a block, without its date and author."""
    scope = "" if entry.scope == "project" else f"[{entry.scope}] "
    key = f"`{entry.key}` " if entry.key else ""
    if not key and entry.text.startswith(("`", "[")):  # It would pass for a key or a scope.
        key = "(no key) "
    return defused(f"- {scope}{key}{cut(with_line_marks(entry.text), limit)}")


@dataclass
class _Line:
    entry: ShownEntry
    text: str
    label: str

    @classmethod
    def of(cls, entry: ShownEntry, limit: int) -> "_Line":
        author = "repository" if entry.scope == "team" else entry.src
        disputed = ", DISPUTED" if entry.disputed else ""
        text = f"{line_start(entry, limit)} ({entry.time[:10]}, {author}{disputed})"
        return cls(entry, text, label_of(text))


def _by_rank(found: list[Memory]) -> list[ShownEntry]:
    """Newest first. The person's two scopes take turns, so that neither crowds out the other; the team's follow."""
    ranked = []
    for scope in found:
        entries = _merging_disputes(scope.entries())[::-1]
        entries.sort(key=lambda entry: entry.time, reverse=True)
        ranked += [(scope.scope == "team", rank, scope.scope, entry) for rank, entry in enumerate(entries)]
    return [entry for *_, entry in sorted(ranked, key=lambda candidate: candidate[:3])]


def _merging_disputes(entries: list[ShownEntry]) -> list[ShownEntry]:
    merged: dict[str, ShownEntry] = {}
    for entry in entries:
        if entry.id in merged:
            entry.text = f"{merged[entry.id].text} | or: {entry.text}"
        merged[entry.id] = entry
    return list(merged.values())


def _choose(lines: list[_Line], settings: Settings, message: str) -> list[_Line]:
    """All if they fit. Otherwise the pinned ones, then those that the message calls for, then the newest."""
    room = settings.max_injected_chars
    if sum(len(line.text) + 1 for line in lines) <= room and len(lines) <= settings.max_injected_entries:
        return lines
    from kbproj.features.memory.search import called_for

    room -= min(room // 3, 40 + sum(len(line.entry.key or "") + 2 for line in lines))  # to name the rest
    chosen = {line.label: line for line in lines if line.entry.pinned and line.entry.scope != "team"}
    room -= sum(len(line.text) + 1 for line in chosen.values())
    called = [lines[at] for at in called_for([line.entry for line in lines], message)]
    for line in [*called, *(line for line in lines if line.entry.pinned), *lines]:
        is_owed = line in called[:1] and len(line.text) <= _LONGEST_CALLED + 100
        fits = len(line.text) < room and len(chosen) < settings.max_injected_entries
        if line.label not in chosen and (fits or is_owed):
            chosen[line.label] = line
            room -= len(line.text) + 1
    return list(chosen.values())


def _whole(lines: list[_Line], chosen: list[_Line], limit: int) -> str:
    order = {"user": 0, "project": 1, "team": 2}
    body = [line.text for line in sorted(chosen, key=lambda line: (order[line.entry.scope], line.entry.time))]
    labels = {line.label for line in chosen}
    left = [line.entry for line in lines if line.label not in labels]
    if left:
        names = ", ".join(cut(entry.key, 60) if entry.key else cut(entry.text, 12) for entry in left[:_MOST_KEYS_NAMED])
        room = max(limit - len("\n".join(body)) - 1, 30)
        body.append(cut(one_line(f"{len(left)} more, which the memory tool reads: {names}"), room))
    return wrap(MEMORY_TAG, [_LEAD, *body])


class _LatestLines:
    """Each new session of a project starts from the same lines. It is a service of the app."""

    def __init__(self, app: App) -> None:
        self.app = app
        self._known: tuple[object, list[_Line]] = None, []

    def of(self, found: list[Memory]) -> list[_Line]:
        settings, (last, lines) = self.app.settings, self._known
        situation = [(scope.path, scope.revision()) for scope in found], settings
        if situation != last:
            longest = max(min(settings.max_injected_chars // 2, _LONGEST_CALLED), 100)
            every = [_Line.of(entry, 20 * longest if entry.pinned else longest) for entry in _by_rank(found)]
            lines = list({line.label: line for line in every}.values())
            self._known = situation, lines
        return lines


def memory_block(app: App, project: Project, message: str) -> str:
    """What a session with this first message would be sent. It is "" if there are no entries."""
    lines = app.service(_LatestLines).of(scopes(app, project))
    return _whole(lines, _choose(lines, app.settings, message), app.settings.max_injected_chars) if lines else ""


class _Injection:
    """One for each session. Most steps find that nothing has changed since it last had nothing to send."""

    def __init__(self, session: LiveSession) -> None:
        self.session = session
        self._settled: object = None

    def _message(self) -> str:
        state = self.session.journal
        if state.queued:
            return " ".join(message.text for message in state.queued)
        if not state.turns:
            return ""
        turn = state.turns[-1]
        return turn.remarks[-1].text if turn.remarks else turn.asked

    def compose(self, sent: context.Block | None) -> str | None:
        session, settings, message = self.session, self.session.app.settings, self._message()
        found = scopes(session.app, session.project, "user" if session.project.id == NO_WORKSPACE else None)
        situation = [scope.revision() for scope in found], message, sent and (sent.seq, sent.last_seq), settings
        if situation == self._settled:
            return None
        lines = session.app.service(_LatestLines).of(found)
        chosen = _choose(lines, settings, message)
        if sent is not None:
            text = self._update(sent, lines, chosen)
        else:
            text = _whole(lines, chosen, settings.max_injected_chars) if lines else None
        self._settled = None if text else situation
        return text

    def _update(self, sent: context.Block, lines: list[_Line], chosen: list[_Line]) -> str | None:
        wanted = {line.label for line in chosen} | sent.lines.keys()
        changed = [line.text for line in lines if line.label in wanted and not self._knows(sent, line)]
        present = {line.label for line in lines}
        return update(MEMORY_TAG, changed, [label for label in sent.lines if label not in present])

    def _knows(self, sent: context.Block, line: _Line) -> bool:
        known = sent.lines.get(line.label)
        if known == OWN_WRITE:
            return line.entry.session == self.session.id or (line.entry.scope == "team" and not line.entry.disputed)
        return known == short_hash(line.text)


def _obstacle(settings: Settings, is_subagent: bool) -> str | None:
    return None if settings.inject_memory else Message("{setting} is false", setting="injectMemory")


BLOCKS = [
    Block(
        MEMORY_TAG, Message("Memory"), _WHY, _obstacle, lambda session, sent: session.service(_Injection).compose(sent)
    )
]
