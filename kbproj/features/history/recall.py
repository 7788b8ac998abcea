"""Questions about past turns: searching them, listing them, and opening one."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime

import tantivy

from kbproj.app.app import App
from kbproj.app.membership import Membership
from kbproj.app.outcome import Progress, no_progress
from kbproj.app.project import Project, Projects
from kbproj.app.secrets import known_secrets
from kbproj.base import clock, paths, sentences
from kbproj.base.errors import KbError
from kbproj.base.masking import mask
from kbproj.base.text import cut, one_line
from kbproj.events.results import telling_line
from kbproj.features.history import dates
from kbproj.features.history.ranking import TurnRanker, between, tagged
from kbproj.features.history.transcript import FullTurn, Piece, transcript
from kbproj.features.history.turn_index import TURNS_A_SESSION, StoredTurn, TurnIndex, file_tags, goals_of, masked
from kbproj.fold.engine import Position
from kbproj.index.query import read_query
from kbproj.index.terms import telling_terms
from kbproj.index.verdict import Verdict
from kbproj.projections.journal import journal
from kbproj.projections.tasks import tasks

MOST_HITS = 200

_HIT_LENGTH = 240
_FOREVER = 2**62
_HOW_IT_WAS_MENDED = r"(?i)\bhow did (?:we|i|you) (?:fix|solve|resolve)\b|(?:怎么|如何)(?:解决|修复|修好|修)的"
_ASKING_WHAT_WAS_DONE = (
    "happen work done change anything talk discuss summarize summarise summary recap show list tell ask say said made"
    " file 发生 改动 事情 哪些 干嘛 都改 改了 东西 讨论 总结 回顾 聊过 做过 列出 文件 代码"
)


@dataclass
class Question:
    """`since` and `until` are dates as people write them."""

    query: str = ""
    since: str | None = None
    until: str | None = None
    file: str | None = None
    failed: bool = False
    limit: int = 6
    offset: int = 0
    """How many of the latest turns a listing leaves out."""


@dataclass
class Cited:
    """Which turn something comes from."""

    session: str
    turn: int
    time: str
    task: str | None


@dataclass
class Hit(Cited):
    kind: str
    text: str
    project: str
    score: float = 0


@dataclass
class Recalled:
    verdict: Verdict
    hits: list[Hit]
    missing: list[str] = field(default_factory=list)
    """The words of the query that the best turn lacks."""
    notes: list[str] = field(default_factory=list)
    is_listing: bool = False
    """The hits are the latest turns, not the best."""


@dataclass
class WholeTurn(Cited):
    pieces: list[dict[str, str]]


class History:
    """One project's past, as the log has it when this is made."""

    def __init__(self, app: App, project: Project, progress: Progress = no_progress) -> None:
        self.app = app
        self.project = project
        is_off = app.service(Projects).is_off(project)
        self.sessions = [] if is_off else app.service(Membership).by_project().get(project.id, [])
        self.tasks = app.projector.state(app.store.workspace(project.id), tasks)
        self._index = TurnIndex(app, project)
        self._searcher = self._index.searcher(self.sessions, progress)

    def cite(self, session: str, turn: int, time: int) -> Cited:
        """A turn with its date and its task."""
        filing = self.tasks.sessions.get(session)
        task = mask(self.tasks.tasks[filing.task_at(turn)].name) if filing and filing.spans else None
        moment = datetime.fromtimestamp(time // 1000).astimezone(self.app.zone)
        return Cited(session, turn, moment.isoformat(), task)

    def shell_changes(self, file: str) -> list[tuple[str, int]]:
        """The session and number of each turn that changed a file through the shell."""
        wanted = next(file_tags(file))
        return [
            (session, turn)
            for session, filing in self.tasks.sessions.items()
            for turn, changed in filing.shell_changes.items()
            if any(wanted in file_tags(path) for path in changed)
        ]

    def relative(self, path: str) -> str:
        """A path that a person or the model gave, as the history knows it."""
        inside = (paths.below(top, path) for top in (self.project.checkout, self.project.root) if top)
        return next(filter(None, inside), paths.join(".", path.replace("\\", "/")))

    def _touching(self, file: str) -> tantivy.Query:
        file, followed = self.relative(file), self._index.followed
        by_shell = [
            (followed[session].number, turn) for session, turn in self.shell_changes(file) if session in followed
        ]
        return tagged(next(file_tags(file)), *(f"turn {number * TURNS_A_SESSION + turn}" for number, turn in by_shell))

    def touching(self, file: str) -> list[StoredTurn]:
        """The turns that read or changed a file, newest first."""
        return TurnRanker(self._searcher, [self._touching(file)]).latest(10_000) if self._searcher else []

    def _filters(self, question: Question, today: date) -> list[tantivy.Query]:
        filters, zone = [], self.app.zone
        if question.since or question.until:
            start = dates.bound(question.since, today, zone, is_end=False) if question.since else 0
            end = dates.bound(question.until, today, zone, is_end=True) if question.until else _FOREVER
            filters.append(between(start, end))
        if question.file:
            filters.append(self._touching(question.file))
        if question.failed:
            filters.append(tagged("failed"))
        return filters

    def _hit(self, turn: StoredTurn, piece: Piece, score: float = 0) -> Hit:
        text = cut(one_line(piece.text[: 4 * _HIT_LENGTH]), _HIT_LENGTH)
        cited = self.cite(turn.session, turn.turn, turn.time)
        return Hit(**vars(cited), kind=piece.kind, text=text, project=self.project.root, score=round(score, 3))

    def _latest(self, ranker: TurnRanker, question: Question) -> list[Hit]:
        turns = ranker.latest(min(question.limit, MOST_HITS), question.offset)
        return [self._hit(turn, _gist(turn, question.failed)) for turn in turns if turn.pieces]

    def recall(self, question: Question) -> Recalled:
        """The turns that answer a question. If it names only a time, a file or failures, the latest such turns."""
        today = date.fromisoformat(clock.day(clock.now(), self.app.zone))
        filters, limit = self._filters(question, today), min(question.limit, MOST_HITS)
        period, rest = dates.take_period(question.query[:1000], today)
        if self._searcher is None:
            return Recalled("none", [])
        times = period.times(self.app.zone) if period else None
        has_topic = telling_terms(sentences.topic_of(rest)) - telling_terms(_ASKING_WHAT_WAS_DONE)
        in_period = TurnRanker(self._searcher, [*filters, between(*times)] if times else filters)
        if not rest.strip() or (times and not has_topic):
            hits = self._latest(in_period, question)
            return Recalled("found" if hits else "none", hits, is_listing=True)
        query, notes = read_query(_without_frame(rest), self.app.home)
        ranked = TurnRanker(self._searcher, filters).best(query, times, limit) if query.concepts else []
        if not ranked:
            hits = self._latest(in_period, question) if times else []  # What was done then may still be the answer.
            missing = [concept.word for concept in query.concepts]
            return Recalled("weak" if hits else "none", hits, missing, notes, is_listing=bool(hits))
        # Words that were found are always shown, so a turn with any of them is at least a weak hit.
        verdict: Verdict = "found" if ranked[0].verdict == "found" else "weak"
        return Recalled(
            verdict, [self._hit(hit.turn, hit.piece, hit.score) for hit in ranked], ranked[0].missing, notes
        )


def _without_frame(question: str) -> str:
    """A turn that mended something need not say "fix", and one that says so may be about anything."""
    rest = re.sub(_HOW_IT_WAS_MENDED, " ", question)
    return rest if telling_terms(rest) else question


def _gist(turn: StoredTurn, of_failure: bool) -> Piece:
    """What was asked and how it ended; or what failed."""
    errors = [at for at, piece in enumerate(turn.pieces) if piece.kind == "error"]
    if of_failure and errors:
        command, error = turn.pieces[errors[-1] - 1], turn.pieces[errors[-1]]
        return Piece("error", f"{cut(command.text, 80)} → {telling_line(error.text)}")
    asked = next((piece.text for piece in turn.pieces if piece.kind == "question"), "")
    answers = [piece.text for piece in turn.pieces if piece.kind == "answer"]
    return Piece("question", " → ".join(filter(None, [cut(asked, 120), *answers[-1:]]))) if asked else turn.pieces[0]


def full_turns(app: App, session: str) -> list[FullTurn]:
    """Every turn of a session, unmasked."""
    stream = app.session(session)
    found: list[FullTurn] = transcript.read(stream, stream.existing(), Position())[0].turns
    return found


def open_turn(history: History, session: str, number: int) -> WholeTurn:
    """One turn of the project in full. The start of a session's id is enough."""
    named = [id for id in history.sessions if id.startswith((session, f"session-{session}"))]
    if session in named:
        named = [session]
    if len(named) != 1:
        raise KbError(f"this project has {'several sessions' if named else 'no session'} {session}")
    [session], app = named, history.app
    turn = next((turn for turn in full_turns(app, session) if turn.turn == number), None)
    if turn is None:
        raise KbError(f"session {session} has no turn {number}")
    state = app.projector.state(app.store.session(session), journal)
    pieces = masked(turn, known_secrets(app, state), goals_of(state).get(number))
    return WholeTurn(**vars(history.cite(session, number, turn.time)), pieces=[piece._asdict() for piece in pieces])


def every_history(app: App, progress: Progress) -> list[History]:
    """Those of all projects. Only a person may ask for them."""
    projects = app.service(Projects)
    return [History(app, projects.by_id(id), progress) for id in app.service(Membership).by_project()]


def recall_in(histories: list[History], question: Question) -> Recalled:
    """One answer from several projects: those with the better verdict first, and among those by score or time."""
    answers = [history.recall(question) for history in histories]
    if len(answers) == 1:
        return answers[0]
    found = [(answer, hit) for answer in answers for hit in answer.hits]
    found.sort(key=lambda pair: (pair[0].verdict == "found", pair[1].score, pair[1].time), reverse=True)
    if not found:
        return Recalled("none", [])
    best, _ = found[0]
    return Recalled(best.verdict, [hit for _, hit in found[: question.limit]], best.missing, best.notes)
