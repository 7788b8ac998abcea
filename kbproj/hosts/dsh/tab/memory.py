"""The view Memory. A change applies only to the value that was shown, so a second click or tab does no harm."""

import re
from collections import Counter
from dataclasses import dataclass

from kbproj.app.outcome import Outcome
from kbproj.app.tool import Caller
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.masking import MASK, mask
from kbproj.base.paths import short_hash
from kbproj.events.own import Entry
from kbproj.features.memory import history
from kbproj.features.memory.scope import Memory, ShownEntry, has_words, id_of
from kbproj.features.memory.scopes import scope_named, scopes
from kbproj.hosts.dsh.tab.request import TabRequest
from kbproj.hosts.dsh.tab.titles import title_of

FORGOTTEN = "forgotten"


@dataclass
class Row:
    entry: ShownEntry
    title: str | None
    """Of the session that it comes from."""
    version: str = ""


@dataclass
class Listed:
    rows: list[Row]
    matching: int
    size: int
    counts: dict[str, int]
    """How many entries of each scope pass the filter, and how many forgotten ones of this scope."""
    path: str
    problems: list[str]


@dataclass
class Forgot:
    seq: int | None
    """What undoes it. Team memory has no history."""
    problems: list[str]


def _version(entry: Entry) -> str:
    """The time tells apart two values that look the same when masked."""
    return short_hash(f"{entry.time} {mask(entry.text, key=entry.key)}")


def _row(caller: Caller, entry: ShownEntry, version: str = "") -> Row:
    return Row(entry, title_of(caller.app, entry.session) if entry.session else None, version)


def listed(caller: Caller, request: TabRequest) -> Listed:
    """One page of a scope, the last added first; or of what it has forgotten."""
    outcome, page, passing = Outcome(), request.rows(caller), {}
    for each in scopes(caller.app, caller.project, outcome=outcome):
        entries = each.current()
        passing[each.scope] = (
            [pair for pair in entries if has_words(pair[1], request.query)] if request.query else entries
        )
    scope, entries = scope_named(caller.app, caller.project, request.scope), passing[request.scope]
    gone, gone_count = history.forgotten(scope, request.query, page if request.state == FORGOTTEN else slice(0))
    counts = {str(name): len(found) for name, found in passing.items()} | {FORGOTTEN: gone_count}
    found = Listed([], len(entries), page.stop - page.start, counts, str(scope.path), outcome.problems)
    if request.state == FORGOTTEN:
        found.rows, found.matching = [_row(caller, change) for change in gone], gone_count
        return found
    values = Counter(id for id, _ in entries) if request.scope == "team" else Counter()
    for id, entry in entries[::-1][page]:
        found.rows.append(_row(caller, scope.show(id, entry), _version(entry)))
        found.rows[-1].entry.disputed = values[id] > 1
    return found


def values(caller: Caller, request: TabRequest) -> list[Row]:
    """Every value that an entry has had, the latest first."""
    changes = history.history(scope_named(caller.app, caller.project, request.scope), request.id)
    return [_row(caller, change) for change in reversed(changes)]


def _writable(caller: Caller, request: TabRequest) -> Memory:
    if request.scope == "team" and not caller.session.journal.may_write:
        raise KbError(Message("team memory is a file in the workspace, which this session's mode may not write"))
    return scope_named(caller.app, caller.project, request.scope)


def _as_shown(scope: Memory, request: TabRequest) -> Entry | None:
    """The entry that the request is about, or None if it is gone."""
    present = [entry for id, entry in scope.current() if id == request.id]
    shown = [entry for entry in present if _version(entry) == request.version]
    if present and not shown:
        raise KbError(Message("Nothing was done, because the entry has changed since it was shown."))
    return next(iter(shown), None)


def _with_secrets(text: str, old: Entry) -> str:
    """An edit is made to masked text. As long as it keeps every mask, what they hide is kept too."""
    around = mask(old.text, key=old.key).split(MASK)
    hidden = re.fullmatch("(.+?)".join(map(re.escape, around)), old.text, re.DOTALL)
    if hidden is None or text.count(MASK) != len(hidden.groups()):
        return text
    secrets = iter(hidden.groups())
    return re.sub(re.escape(MASK), lambda _: next(secrets), text)


def save(caller: Caller, request: TabRequest) -> Outcome:
    """Add an entry, or with an `id` change one."""
    scope, key = _writable(caller, request), request.key.strip() or None
    with scope.editing():
        old = _as_shown(scope, request)
        text = _with_secrets(request.text, old) if old else request.text
        id = id_of(key, text)
        rival = scope.state.entries.get(id) if id != request.id else None
        if rival and rival.text != text.strip():
            raise KbError(Message("Nothing was saved, because another entry has this key."))
        if rival is None:
            scope.set(key, text, pinned=old.pinned if old else None, spoken=caller.session.journal.language)
        if old and id != request.id:
            scope.forget([request.id])
    return scope.outcome


def pin(caller: Caller, request: TabRequest) -> Outcome:
    """Have an entry always sent to the model, or no longer."""
    scope = _writable(caller, request)
    with scope.editing():
        scope.pin(request.id, request.pinned)
    return scope.outcome


def forget(caller: Caller, request: TabRequest) -> Forgot:
    """Forget the value that was shown. Of a disputed key, the other value stays."""
    scope = _writable(caller, request)
    with scope.editing():
        shown = _as_shown(scope, request)
        others = [entry for id, entry in scope.current() if id == request.id and entry != shown]
        if others:
            scope.set(others[-1].key, others[-1].text)
        elif shown:
            scope.forget([request.id])
    changes = [] if request.scope == "team" else history.history(scope, request.id)
    return Forgot(changes[-1].seq if changes else None, scope.outcome.problems)


def restore(caller: Caller, request: TabRequest) -> Outcome:
    """Bring back the value that was shown."""
    scope = _writable(caller, request)
    history.restore(scope, request.id, request.seq)
    return scope.outcome
