"""The view Memory. A change applies only to the value that was shown, so a second click or tab does no harm."""

from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.tool import Caller
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.masking import MASK, mask
from kbproj.base.paths import short_hash
from kbproj.events.own import Entry
from kbproj.features.memory import history
from kbproj.features.memory.scope import Memory, ShownEntry, has_words, id_of
from kbproj.features.memory.scopes import scope_named, scope_to_change, scopes
from kbproj.features.memory.team import TeamMemory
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
    seq: int
    """What `restore` undoes it by."""
    problems: list[str]


class _TakenFromTeam(dict[int, str]):
    """The lines that were forgotten here, for an undo. Team memory has no history in the log."""

    def __init__(self, app: App) -> None:
        super().__init__()


def _version(entry: Entry) -> str:
    """The time tells apart two values that look the same when masked."""
    return short_hash(f"{entry.time} {mask(entry.text, key=entry.key)}")


def _row(caller: Caller, entry: ShownEntry, version: str = "") -> Row:
    return Row(entry, title_of(caller.app, entry.session) if entry.session else None, version)


def listed(caller: Caller, request: TabRequest) -> Listed:
    """One page of a scope, the last added first; or of what it has forgotten."""
    outcome, page = Outcome(), request.rows(caller)
    named = {scope.scope: scope for scope in scopes(caller.app, caller.project, outcome=outcome)}
    passing = {name: _passing(scope, request.query) for name, scope in named.items()}
    scope, entries = named[request.scope], passing[request.scope]
    gone, gone_count = history.forgotten(scope, request.query, page if request.state == FORGOTTEN else slice(0))
    counts = {str(name): len(found) for name, found in passing.items()} | {FORGOTTEN: gone_count}
    found = Listed([], len(entries), page.stop - page.start, counts, str(scope.path), outcome.problems)
    if request.state == FORGOTTEN:
        found.rows, found.matching = [_row(caller, change) for change in gone], gone_count
    else:
        found.rows = [_row(caller, scope.show(id, entry), _version(entry)) for id, entry in entries[::-1][page]]
    return found


def _passing(scope: Memory, words: str) -> list[tuple[str, Entry]]:
    if not words:
        return scope.current()
    return [(id, entry) for id, entry in scope.current() if has_words(entry, words)]


def values(caller: Caller, request: TabRequest) -> list[Row]:
    """Every value that an entry has had, the latest first."""
    changes = history.history(scope_named(caller.app, caller.project, request.scope), request.id)
    return [_row(caller, change) for change in reversed(changes)]


def _as_shown(scope: Memory, request: TabRequest) -> Entry | None:
    """The entry that the request is about, or None if it is gone."""
    present = [entry for id, entry in scope.current() if id == request.id]
    shown = [entry for entry in present if _version(entry) == request.version]
    if present and not shown:
        raise KbError(Message("Nothing was done, because the entry has changed since it was shown."))
    return next(iter(shown), None)


def _with_secret(text: str, key: str | None, old: Entry | None) -> str:
    """An edit is made to masked text. What one mask hides is kept, if the new wording still has it masked."""
    shown = mask(old.text, key=old.key) if old else ""
    if MASK not in text or (old and shown == old.text):
        return text
    before, _, after = shown.partition(MASK)
    if old and shown.count(MASK) == text.count(MASK) == 1:
        whole = text.replace(MASK, old.text[len(before) : len(old.text) - len(after)])
        if mask(whole, key=key) == text:
            return whole
    raise KbError(
        Message(
            "Nothing was saved: what {mask} hides would be lost or shown. Type the value, or take it out.", mask=MASK
        )
    )


def save(caller: Caller, request: TabRequest) -> Outcome:
    """Add an entry, or with an `id` change one."""
    scope, key = scope_to_change(caller.session, request.scope), request.key.strip() or None
    with scope.editing():
        old = _as_shown(scope, request)
        text = _with_secret(request.text, key, old)
        id = id_of(key, text)
        rival = scope.state.entries.get(id) if id != request.id else None
        if rival and rival.text != text.strip():
            raise KbError(Message("Nothing was saved, because another entry has this key."))
        if rival is None:
            scope.set(key, text, pinned=old.pinned if old else None, spoken=caller.session.journal.language)
        if old and id != request.id:
            scope.forget_value(request.id, old)
    return scope.outcome


def pin(caller: Caller, request: TabRequest) -> Outcome:
    """Have an entry always sent to the model, or no longer."""
    scope = scope_to_change(caller.session, request.scope)
    with scope.editing():
        scope.pin(request.id, request.pinned)
    return scope.outcome


def forget(caller: Caller, request: TabRequest) -> Forgot:
    """Forget the value that was shown."""
    scope, taken = scope_to_change(caller.session, request.scope), caller.app.service(_TakenFromTeam)
    with scope.editing():
        if shown := _as_shown(scope, request):
            scope.forget_value(request.id, shown)
    if isinstance(scope, TeamMemory):
        seq = int(short_hash(f"{scope.path} {request.id} {request.version}"), 16)
        if shown and shown.line:
            taken[seq] = shown.line
        return Forgot(seq, scope.outcome.problems)
    changes = history.history(scope, request.id)
    return Forgot(changes[-1].seq if changes else -1, scope.outcome.problems)


def restore(caller: Caller, request: TabRequest) -> Outcome:
    """Bring back the value that was shown."""
    scope, taken = scope_to_change(caller.session, request.scope), caller.app.service(_TakenFromTeam)
    if isinstance(scope, TeamMemory) and request.seq in taken:
        with scope.editing():
            scope.put_back(taken[request.seq])
    else:
        history.restore(scope, request.id, request.seq)
    return scope.outcome
