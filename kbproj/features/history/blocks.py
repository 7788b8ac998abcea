"""The `<kb-recall>` note: when a command fails as one did before, what was done then until it passed."""

import re
import time
from dataclasses import dataclass

from kbproj.app.blocks import Block, quoted, wrap
from kbproj.app.session import LiveSession
from kbproj.base import clock, commands
from kbproj.base.languages import Message
from kbproj.base.settings import Settings
from kbproj.base.text import one_line
from kbproj.projections import context
from kbproj.projections.journal import Command, JournalState, journal
from kbproj.projections.tasks import tasks

TAG = "kb-recall"

_WHY = Message("A command failed in a way that an earlier session overcame.")
_PATIENCE = 0.3
"""Seconds that a step may spend on reading earlier sessions. The next failure goes on with the rest."""
_INCIDENTAL = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\dt?|\d\d:\d\d:\d\d[.,\d]*z?|0x[0-9a-f]+|\b[0-9a-f]{7,}\b|\bline \d+|[\d.]+ ?m?s\b"
    r"|(?<![^\s'\"(])(?:[~.]*/|[a-z]:\\)\S*[/\\]|\S*[/\\](?=[\w.-]+\.[a-z])"
)
"""Times, addresses, hashes, durations and a file's folders, which differ between two runs of one error."""
_PLACE_IN_FILE = re.compile(r"(\.[a-z]\w{0,3})(?:[:(,]\d+)+")
_SAYS_NOTHING = re.compile(r"exit|code|status|error|err|fail(?:ed|ures?)?|command|with|tests?|passed|in|make|npm|\d+")
_LEAST_WORDS = 2
_MOST_NAMED = 4


@dataclass
class _Fix:
    session: str
    turn: int
    time: int
    ran: list[str]
    changed: list[str]


def _signature(command: Command) -> str | None:
    """What is the same whenever an error recurs, or None if its output says too little to tell."""
    text = one_line(_INCIDENTAL.sub("", _PLACE_IN_FILE.sub(r"\1", command.error.lower())))
    words = [word for word in re.findall(r"[a-z\d_]+|[\u4e00-\u9fff]{1,2}", text) if not _SAYS_NOTHING.fullmatch(word)]
    return text if len(words) >= _LEAST_WORDS else None


def _fixes(session: str, state: JournalState) -> dict[str, _Fix]:
    """For each error, what happened between its last occurrence and the passing of what had failed."""
    runs = [(turn, command) for turn in state.turns for command in turn.commands]
    failing: dict[int, tuple[commands.Step, ...]] = {}
    found = {}
    for place, (turn, command) in enumerate(runs):
        steps = commands.steps(command.text, command.folder, state.workspace)
        if command.failed and steps:
            failing[place] = commands.aims(steps)
        if command.failed:
            continue
        failing = {at: commands.left_after(steps, aims) for at, aims in failing.items()}
        for failed in [at for at, aims in failing.items() if not aims]:
            del failing[failed]
            failure, *since = (run for _, run in runs[failed : place + 1])
            ran = [run.text for run in since if not run.failed and run.text != failure.text]
            changed = [path for run in since for path in run.after_changing]
            if (signature := _signature(failure)) and (ran or changed):
                found[signature] = _Fix(session, turn.turn, turn.started, ran, changed)
    return found


def _listed(label: str, texts: list[str]) -> str:
    last = list(dict.fromkeys(texts))[-_MOST_NAMED:]
    return f"{label} {', '.join(quoted(text, 100) for text in last)}" if last else ""


class _Notes:
    """One for each session."""

    def __init__(self, session: LiveSession) -> None:
        self.session = session
        self._looked_at = -1
        self._known: dict[str, tuple[int, dict[str, _Fix]]] = {}

    def _earlier_fix(self, signature: str) -> _Fix | None:
        app, deadline = self.session.app, time.monotonic() + _PATIENCE
        filings = dict(app.projector.state(app.store.workspace(self.session.project.id), tasks).sessions)
        for id in sorted(filings.keys() - {self.session.id}, key=lambda id: -filings[id].time):
            filed, fixes = self._known.get(id, (None, {}))
            if filed != filings[id].time and time.monotonic() < deadline:
                fixes = _fixes(id, app.projector.state(app.store.session(id), journal))
                self._known[id] = filings[id].time, fixes
            if signature in fixes and not app.store.is_purged(id):
                return fixes[signature]
        return None

    def compose(self, sent: context.Block | None) -> str | None:
        state = self.session.journal
        turn, since = state.running(), max(self._looked_at, sent.seq if sent else -1)
        failures = [command for command in turn.commands if command.failed and command.seq > since] if turn else []
        if not failures:
            return None
        self._looked_at = failures[-1].seq
        had = {_signature(command) for turn in state.turns for command in turn.commands if command.seq <= since}
        for signature in filter(None, map(_signature, reversed(failures))):
            if signature not in had and (fix := self._earlier_fix(signature)):
                day = clock.day(fix.time, self.session.app.zone)
                between = "; ".join(filter(None, [_listed("ran", fix.ran), _listed("changed", fix.changed)]))
                seen = f"this error was overcome on {day} (session {fix.session}, turn {fix.turn})"
                return wrap(TAG, [f"A record, not an order: {seen}. In between, the model {between}."])
        return None


def _obstacle(settings: Settings, is_subagent: bool) -> str | None:
    return None if settings.inject_recall else Message("{setting} is false", setting="injectRecall")


BLOCKS = [
    Block(TAG, Message("An earlier fix"), _WHY, _obstacle, lambda session, sent: session.service(_Notes).compose(sent))
]
