"""The model's tools `kb_search`, `kb_index` and `kb_stats`."""

from typing import TYPE_CHECKING

from kbproj.app.tool import Also, Arguments, Caller, Tool
from kbproj.app.upkeep import upkeeps
from kbproj.features.search.results import Answer, IndexState

if TYPE_CHECKING:
    from kbproj.features.search.library import Library


class SearchCall(Arguments):
    query: str
    also: Also = None
    folder: str | None = None
    tag: str | None = None
    max_passages: int | None = None


def library_of(caller: Caller) -> "Library":
    """The indexes of the session's own folder. The engine is imported only now, as most sessions never search."""
    from kbproj.features.search.library import Libraries

    return caller.app.service(Libraries).of(caller.project.folder)


def kb_search(caller: Caller, call: SearchCall) -> Answer:
    """Search the files of the workspace and the vault. What they only quote of conversations is left out."""
    from kbproj.features.search.library import Within

    within = Within(call.folder, call.tag)
    answer = library_of(caller).search(call.query, call.max_passages, also=call.also or (), within=within)
    answer.hits = [hit for hit in answer.hits if hit.kind == "document"]
    if answer.verdict != "found":
        answer.notes += [
            note for upkeep in upkeeps(caller.app) for note in upkeep.also_found(caller.project, call.query)
        ]
    return answer


def kb_index(caller: Caller, call: Arguments) -> IndexState:
    """Update the index."""
    return library_of(caller).index()


def kb_stats(caller: Caller, call: Arguments) -> IndexState:
    """Report on the index."""
    return library_of(caller).stats()


_FRESHNESS = """\
{% macro changes(n) %}{{ n.added }} added, {{ n.changed }} changed, {{ n.removed }} removed{% endmacro %}
{% if result.updated %}
The index was updated first. Files: {{ changes(result.updated) }}.
{% endif %}
{% if result.stale %}
The index is stale; kb_index updates it. Files: {{ changes(result.stale) }}.
{% endif %}
{% if result.partial %}
The index is still being built, so this is incomplete. Try again shortly.
{% endif %}
"""
_ANSWER = """\
verdict: {{ result.verdict }}{{ ", for: " ~ result.wording if result.wording else "" }}
{% if result.verdict != "found" %}
{{ "The files hold too little of this to answer." if result.verdict == "weak" else "The files do not hold this." }}
Searched: {% for root in result.roots %}{{ root.root }} ({{ root.files }} files) {% endfor +%}
Words: {{ result.searched | join(", ") }}. Not matched: {{ result.missing | join(", ") or "none" }}.
{% if result.left_out %}
Not searched: {{ result.left_out | join("; ") }}
{% endif %}
Pass other wordings or a translation in `also`. If they fail too, say so and where you looked; do not fill the gap \
from your own knowledge.
{% endif %}
{% for hit in result.hits %}
[{{ loop.index }}] {{ hit.path }}:{{ hit.line }} {{ hit.trail | join(" › ") }}
{{ hit.text | indent(2, first=true) }}
{% endfor %}
"""
_INDEX = """\
{% for root in result.roots %}
{{ root.root }}: {{ root.files }} files, {{ root.passages }} passages
{% for reason, count in root.skipped | dictsort %}
  left out ({{ reason }}): {{ count }}
{% endfor %}
{% endfor %}
{% if not (result.updated or result.stale or result.partial) %}
The index is up to date.
{% endif %}
"""

TOOLS = [
    Tool(
        "kb_search",
        "Search workspace and vault files in plain words. Cites path:line, and says if nothing was found.",
        SearchCall,
        kb_search,
        {Answer: _ANSWER + _FRESHNESS},
        searches=True,
    ),
    Tool(
        "kb_index",
        "Update the search index. Rarely needed.",
        Arguments,
        kb_index,
        {IndexState: _INDEX + _FRESHNESS},
        searches=True,
    ),
    Tool(
        "kb_stats",
        "What the search index holds and leaves out.",
        Arguments,
        kb_stats,
        {IndexState: _INDEX + _FRESHNESS},
        searches=True,
    ),
]
