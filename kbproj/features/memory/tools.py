"""The model's tools `memory` and `memory_search`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, StringConstraints

from kbproj.app.outcome import Outcome
from kbproj.app.tool import Also, Arguments, Caller, Tool
from kbproj.base.errors import KbError
from kbproj.base.text import cut, one_line
from kbproj.events.own import Origin
from kbproj.features.memory.file import ScopeName
from kbproj.features.memory.scope import MAX_TEXT, Memory, ShownEntry, id_of
from kbproj.features.memory.scopes import scope_to_change, scopes

if TYPE_CHECKING:
    from kbproj.index.verdict import Verdict

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT)]
Key = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]

_MOST_LISTED = 20


class MemoryCall(Arguments):
    action: Literal["read", "write", "forget"]
    scope: ScopeName | None = Field(None, description="Default project (read: all). team is shared through git")
    key: Key | None = Field(None, description="Such as db.engine. Writing a key replaces it")
    text: Text | None = None
    query: Text | None = Field(None, description="To forget by words, not by key")
    pinned: bool | None = Field(None, description="Send it to every session")

    @property
    def forget_by(self) -> str | None:
        """The words by which to forget. Models also pass them as the text."""
        return self.query or (None if self.key else self.text)


class SearchCall(Arguments):
    query: str
    also: Also = None
    scope: ScopeName | None = None


@dataclass
class Entries:
    entries: list[ShownEntry]
    problems: list[str]
    verdict: "Verdict | None" = None
    wording: str | None = None


@dataclass
class Remembered:
    scope: ScopeName
    replaced: ShownEntry | None
    similar: list[ShownEntry]
    problems: list[str]


@dataclass
class Forgotten:
    entries: list[ShownEntry]
    problems: list[str]


def use_memory(caller: Caller, call: MemoryCall) -> Entries | Remembered | Forgotten:
    """Read, write or forget."""
    outcome = Outcome()
    if call.action == "read":
        found = scopes(caller.app, caller.project, call.scope, outcome)
        return Entries([entry for scope in found for entry in scope.entries(call.key)], outcome.problems)
    scope = scope_to_change(caller.session, call.scope, outcome)
    origin, time = caller.session.answering(caller.call)
    if call.action == "forget":
        with scope.editing():
            gone = scope.forget(_to_forget(scope, call), origin, time)
        return Forgotten(gone, outcome.problems)
    with scope.editing():
        replaced = write(scope, call, origin, time, caller)
    return Remembered(scope.scope, replaced, _similar(scope, call), outcome.problems)


def write(scope: Memory, call: MemoryCall, origin: Origin, time: int, caller: Caller) -> ShownEntry | None:
    """Write an entry, or with no text only change its pin."""
    if call.key and call.text is None and call.pinned is not None:
        scope.pin(call.key, call.pinned)
        return None
    return scope.set(
        call.key, call.text or "", origin, time, pinned=call.pinned, spoken=caller.session.journal.language
    )


def _similar(scope: Memory, call: MemoryCall) -> list[ShownEntry]:
    from kbproj.features.memory.search import near_duplicates

    written = id_of(call.key, call.text or "")
    others = {id: entry for id, entry in scope.current() if id != written}
    return [scope.show(id, others[id]) for id in near_duplicates(others, call.text or "")]


def _to_forget(scope: Memory, call: MemoryCall) -> list[str]:
    if not call.key and not call.forget_by:
        raise KbError("forgetting needs a key, or some words to look for")
    if call.key and (id := scope.find(call.key)):
        return [id]
    ids = scope.matching(call.forget_by or "")
    if len(ids) > 1:
        entries = [scope.show(id, scope.state.entries[id]) for id in ids[:_MOST_LISTED]]
        listed = "".join(f"\n- key {entry.key or entry.id}: {cut(one_line(entry.text), 200)}" for entry in entries)
        raise KbError(
            f"nothing was forgotten: {len(ids)} entries match. Forget each that should go by its key:{listed}"
        )
    return ids


def search_memory(caller: Caller, call: SearchCall) -> Entries:
    """Search every scope, or one."""
    from kbproj.features.memory.search import search
    from kbproj.index.wordings import Tried, merged, wordings_of

    outcome = Outcome()
    searched = scopes(caller.app, caller.project, call.scope, outcome)
    found = {wording: search(caller.app, searched, wording) for wording in wordings_of(call.query, call.also)}
    tried = [Tried(wording, one.verdict, one.entries) for wording, one in found.items()]
    best = merged(tried, lambda entry: (entry.scope, entry.id, entry.text))
    notes = found[best.wording].notes + outcome.problems
    return Entries(best.hits, notes, best.verdict, best.wording if call.also else None)


_ENTRY = """\
{% macro entry(found) -%}
[{{ found.scope }}] {{ "`%s` " % found.key if found.key else "" }}{{ found.text | indent(2) }} \
({{ found.time[:10] }}, {% if found.scope == "team" %}from the repository\
{% elif found.src == "human" %}by a person{% else %}by a model{% endif %}\
{{ ", pinned" if found.pinned else "" }}{{ ", DISPUTED: ask which value holds" if found.disputed else "" }})
{%- endmacro %}
"""
_ENTRIES = """\
{% if result.verdict %}
verdict: {{ result.verdict }}{{ ", for: " ~ result.wording if result.wording else "" }}
{% endif %}
{% for found in result.entries[-300:] %}
- {{ entry(found) }}
{% else %}
Memory has no {{ "related " if result.verdict else "" }}entries.\
{{ " Pass other wordings or a translation in `also`." if result.verdict else "" }}
{% endfor %}
{% if result.entries | length > 300 %}
{{ result.entries | length - 300 }} older entries are not listed. memory_search finds them.
{% endif %}
"""
_REMEMBERED = """\
Saved to {{ result.scope }} memory.
{% if result.replaced %}
It replaced: {{ entry(result.replaced) }}
{% endif %}
{% for found in result.similar %}
A similar entry was kept; forget one if they are duplicates: {{ entry(found) }}
{% endfor %}
"""
_FORGOTTEN = """\
{% for found in result.entries %}
Forgot: {{ entry(found) }}
{% else %}
No entry matches, so nothing was forgotten. Only one scope is searched, by default project.
{% endfor %}
"""

TOOLS = [
    Tool(
        "memory",
        "Long-term memory across sessions: lasting facts, conventions and preferences, one an entry. No secrets.",
        MemoryCall,
        use_memory,
        {Entries: _ENTRY + _ENTRIES, Remembered: _ENTRY + _REMEMBERED, Forgotten: _ENTRY + _FORGOTTEN},
        writes=True,
    ),
    Tool(
        "memory_search",
        "Search long-term memory.",
        SearchCall,
        search_memory,
        {Entries: _ENTRY + _ENTRIES},
        searches=True,
    ),
]
