"""What a session must know to go on with a task, as lines for the model.

The past is a record, not an order: every line is quoted, dated and attributed, and only the person's words are given
as theirs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from kbproj.app.blocks import quoted
from kbproj.base import clock, sentences
from kbproj.base.text import cut, cut_middle, one_line
from kbproj.events.own import Source
from kbproj.events.results import KILLED
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.handoff import Handoff, Words
from kbproj.features.tasks.threads import Thread, handoff_of
from kbproj.features.tasks.turns import TurnReader
from kbproj.projections.tasks import Task

ESSENTIAL, IMPORTANT, USEFUL, EXTRA = range(4)
"""The order in which lines get their share of the budget."""

_ENDINGS = {
    "completed": "ended normally",
    "running": "NEVER ENDED (a crash, or it is still running)",
    "interrupted": "was CUT OFF by a crash",
    "aborted": "was STOPPED by the person",
    "error": "ended in an ERROR",
    "max-tokens": "was CUT OFF at the length limit",
}
_EXITS = {KILLED: "killed", 0: "its exit code was hidden"}
_LABELS = {
    "rules": "Rule",
    "boundaries": "Boundary",
    "decisions": "Decision",
    "methods": "Method",
    "mappings": "Mapping",
}
_SAID_LENGTH = 300
_SAID_WHOLE = 400
_REST_LENGTH = 700
_MOST_FILES = 8
_MOST_COMMANDS = 3
_MOST_NOTES = 3
_MOST_EXCHANGES = 5


@dataclass
class Line:
    text: str
    rank: int
    sources: list[Source] = field(default_factory=list)


def _split(message: str) -> tuple[str, str]:
    """The start of a message, up to the end of a sentence if it can be, and the rest."""
    text = one_line(message)
    if len(text) <= _SAID_WHOLE:
        return text, ""
    head = text[:_SAID_LENGTH]
    start = re.match(r".{150,}(?:(?<!\d)[.!?;] |[。！？；]| (?=\d+\. ))|.{150,}[ ，]", head)
    end = start.end() if start else len(head)
    return text[:end].strip(), text[end:]


def _only_goes_on(message: str) -> bool:
    return sentences.asks_to_go_on(message) and not sentences.has_topic(message)


def _ranked(count: int, essential: int, important: int) -> Iterator[int]:
    for at in range(count):
        if at < essential:
            yield ESSENTIAL
        else:
            yield IMPORTANT if at < essential + important else EXTRA


class Detail:
    """The lines about one thread, in the order in which they are read."""

    def __init__(self, book: TaskBook, thread: Thread, *, running: str | None = None) -> None:
        """The turns of the `running` session count, though they are not filed yet."""
        self.book = book
        self.thread = thread
        self.task = thread.task
        self.handoff = handoff_of(book, thread)
        self.running = running
        if running:
            reader, turns = TurnReader(book.app, book.state), {filed.id: filed for filed in self.handoff.turns}
            state = reader.journal(running)
            for turn in state.turns[-1:]:
                filed = reader.filed(running, turn, state.workspace)
                turns[filed.id] = filed
            self.handoff = Handoff(list(turns.values()))

    def lines(self) -> list[Line]:
        """Everything that could be said, each line with its rank."""
        state = self._head, self._rules, self._done, self._next, self._notes, self._failing, self._files
        return [line for part in (*state, self._latest_exchanges, self._ending) for line in part()]

    def _when(self, time: int) -> str:
        return clock.minute(time, self.book.app.zone)

    def _said(self, label: str, words: Words, rank: int) -> Iterator[Line]:
        """The rest of a long message is a line of its own, which counts for less."""
        start, rest = _split(words.text)
        sources = [Source(session=words.session, seq=words.seq)]
        yield Line(f"{label} (person, {self._when(words.time)[5:]}): {quoted(start, _SAID_WHOLE)}", rank, sources)
        if rest:
            rest = quoted(cut_middle(rest, _REST_LENGTH), _REST_LENGTH)
            yield Line(f"  and on (person): {rest}", USEFUL if rank == ESSENTIAL else EXTRA, sources)

    def _writers(self, part: str) -> list[Task]:
        """The thread's tasks that have a section written. Of next steps, only the latest list holds."""
        tasks = [task for task in self.thread.members.values() if task.sections.get(part)]
        return sorted(tasks, key=lambda task: task.changed[part].time)[-1:] if part == "next" else tasks

    def _written(self, label: str, part: str, ranks: Sequence[int]) -> Iterator[Line]:
        """The items of a section. `ranks` are those of its first few, and then of all the rest."""
        writers = self._writers(part)
        additions = {item: added for task in writers for item, added in task.additions.get(part, {}).items()}
        for at, (item, added) in enumerate(additions.items()):
            author = "model" if added.session else "document"
            when = f", {self._when(added.time)[5:]}" if added.time else ""
            rank = IMPORTANT if added.typed and at >= len(ranks) - 1 else ranks[min(at, len(ranks) - 1)]
            yield Line(f"{label} ({author}{when}): {quoted(item, 200)}", rank, [Source(session=None, seq=added.seq)])

    def _head(self) -> Iterator[Line]:
        latest, handoff = self.thread.latest, self.handoff
        facts = f"{cut(self.thread.status, 20)}, last worked on {self._when(latest.updated)}"
        yield Line(f"Task {quoted(self.task.name, 80)} ({facts})", ESSENTIAL)
        yield from self._written("Objective", "purpose", [ESSENTIAL, IMPORTANT, USEFUL])
        is_stated = bool(self.task.sections.get("purpose"))
        if goal := handoff.goal:
            obstacle = f"; blocked by {quoted(goal.value.obstacle, 160)}" if goal.value.obstacle else ""
            text = f"Objective (goal, {goal.value.phase}): {quoted(goal.value.objective, 300)}{obstacle}"
            yield Line(text, ESSENTIAL, [Source(session=goal.session, seq=goal.seq)])
        if request := handoff.request:
            yield from self._said("Request", request, USEFUL if goal or is_stated else ESSENTIAL)

    def _persons_rules(self) -> list[Words]:
        """What they said mid-turn, and their sentences that forbid, demand or correct. The latest comes first."""
        request = self.handoff.request
        shown = "" if self.handoff.goal or self.task.sections.get("purpose") or not request else _split(request.text)[0]
        found: dict[str, Words] = {}
        for session, turn, *_ in self.handoff.turns:
            remarks = [_split(remark.text)[0] for remark in turn.remarks]
            rules = [rule for rule in turn.rules if not any(rule.text in text for text in (shown, *remarks))]
            for said in sorted([*turn.remarks, *rules], key=lambda said: said.seq):
                found.pop(said.text, None)
                found[said.text] = Words(said.text, session, turn.started, said.seq)
        return list(found.values())[::-1]

    def _rules(self) -> Iterator[Line]:
        rules = self._persons_rules()
        ranked = zip(rules, _ranked(len(rules), 2, 5), strict=True)
        # What comes in mid-turn may be more work, which no to-do shows yet.
        remarks = {(filed.session, said.seq) for filed in self.handoff.turns for said in filed.turn.remarks}
        for words, rank in reversed(list(ranked)):
            is_remark = (words.session, words.seq) in remarks
            yield from self._said("Added mid-turn; check that it is met" if is_remark else "Rule", words, rank)
        for part, label in _LABELS.items():
            binds = part in ("rules", "boundaries")
            yield from self._written(label, part, [IMPORTANT] * 3 + [USEFUL] if binds else [USEFUL, USEFUL, EXTRA])

    def _done(self) -> Iterator[Line]:
        handoff = self.handoff
        if plan := handoff.plan:
            text = f"Plan (model's, approved): {quoted(sentences.opening(plan.value.text, 500), 500)}"
            yield Line(text, USEFUL if handoff.todos else IMPORTANT, [Source(session=plan.session, seq=plan.seq)])
        if summary := handoff.summary:
            opening = quoted(sentences.opening(summary.value.text, 400), 400)
            text = f"Summary (model, {self._when(summary.time)[5:]}): {opening}"
            yield Line(text, EXTRA, [Source(session=summary.session, seq=summary.seq)])
        if todos := handoff.todos:
            done = [quoted(todo.text, 80) for todo in todos.value.items if todo.status == "completed"]
            if done:
                text = f"Done ({len(done)} of the model's to-dos): {', '.join(done[-4:])}"
                yield Line(text, IMPORTANT, [Source(session=todos.session, seq=todos.seq)])

    def _next(self) -> Iterator[Line]:
        handoff = self.handoff
        later = sum(handoff.work_since(task.changed["next"].time) for task in self._writers("next"))
        if later:
            yield from self._written(f"Next, as written {later} working turn(s) ago", "next", [IMPORTANT, USEFUL])
        else:
            yield from self._written("Next", "next", [ESSENTIAL, ESSENTIAL, IMPORTANT, IMPORTANT, USEFUL])
        if handoff.todos is None:
            return
        source, todos = Source(session=handoff.todos.session, seq=handoff.todos.seq), handoff.open_todos
        for todo, rank in zip(todos, _ranked(len(todos), 3, 9), strict=True):
            label = "Doing" if todo.status == "in_progress" else "To do"
            age = self._age(handoff.todos.time) if todo is todos[0] else ""
            yield Line(f"{label}{age}: {quoted(todo.text, 140)}", ESSENTIAL if label == "Doing" else rank, [source])

    def _notes(self) -> Iterator[Line]:
        notes = sorted((note for task in self.thread.members.values() for note in task.notes), key=attrgetter("time"))
        for note in notes[-_MOST_NOTES:]:
            rank = IMPORTANT if note is notes[-1] else USEFUL
            text = f"Note (model, {self._when(note.time)[5:]}): {quoted(note.text, 300)}"
            yield Line(text, rank, [Source(session=None, seq=note.seq)])

    def _failing(self) -> Iterator[Line]:
        failing = self.handoff.failing
        for cited in failing:
            command = cited.value
            ending = _EXITS.get(command.exit_code, f"exit {command.exit_code}")
            output = f", tool output {quoted(command.error, 180)}" if command.error else ""
            text = f"Still fails{self._age(cited.time)}: {quoted(command.text, 160)} ({ending}{output})"
            yield Line(
                text, ESSENTIAL if cited is failing[-1] else USEFUL, [Source(session=cited.session, seq=cited.seq)]
            )

    def _files(self) -> Iterator[Line]:
        turns = [filed for filed in self.handoff.turns if filed.changed]
        latest_first = list(dict.fromkeys(path for filed in reversed(turns) for path in reversed(filed.changed)))
        if latest_first:
            more = f" and {len(latest_first) - _MOST_FILES} more" if len(latest_first) > _MOST_FILES else ""
            listed = ", ".join(quoted(path, 80) for path in latest_first[:_MOST_FILES])
            sources = [Source(session=filed.session, seq=filed.turn.seq) for filed in turns[-_MOST_FILES:]]
            yield Line(f"Changed, latest first: {listed}{more}", IMPORTANT, sources)
        if delivering := [filed for filed in self.handoff.turns if filed.turn.delivered]:
            session, turn, *_ = delivering[-1]
            listed = ", ".join(quoted(path, 80) for path in turn.delivered[-_MOST_FILES:])
            yield Line(f"Delivered: {listed}", USEFUL, [Source(session=session, seq=turn.seq)])

    def _latest_exchanges(self) -> Iterator[Line]:
        """What each side said last. A short reply means nothing without the words that it answers."""
        turns, request = self.handoff.turns, self.handoff.request
        asked_back = {after.id for filed, after in pairwise(turns) if re.search("[?？]", filed.turn.answer_end)}
        telling = [
            filed
            for filed in turns
            if filed.did_work or filed.id in asked_back or sentences.has_topic(filed.turn.question)
        ]
        shown = [filed for filed in telling if not request or filed.turn.started >= request.time][-_MOST_EXCHANGES:]
        for filed, rank in zip(shown, reversed(list(_ranked(len(shown), 1, 2))), strict=True):
            session, turn = filed.session, filed.turn
            is_request = request is not None and request.seq == turn.seq and request.session == session
            if turn.question and not is_request and not _only_goes_on(turn.question):
                yield from self._said("Said", Words(turn.asked, session, turn.started, turn.seq), rank)
            # A long answer says at its end what is left. Its kept end starts in mid-sentence.
            start, end = sentences.with_rows(turn.answer), sentences.with_rows(turn.answer_end)
            closing = sentences.closing(end, 300) or sentences.opening(start, 300)
            sources = [Source(session=session, seq=turn.seq)]
            if closing:
                yield Line(f"Answered (model): {quoted(closing, 300)}", max(rank, IMPORTANT), sources)
            opening = sentences.joined([part for part in sentences.sentences(start) if part.rstrip("…") not in closing])
            if opening and rank <= IMPORTANT:  # It may hold the choices that a short reply picks from.
                yield Line(f"  having begun (model): {quoted(opening, 500)}", EXTRA, sources)

    def _ending(self) -> Iterator[Line]:
        if self.running or not self.handoff.turns:
            return
        session, turn, *_ = self.handoff.turns[-1]
        text = f"The last turn ({self._when(turn.started)}) {_ENDINGS.get(turn.status, quoted(turn.status, 20))}."
        if turn.unfinished and turn.status != "completed":
            text += f" It was running {quoted(turn.unfinished, 160)}, which may have partly taken effect."
        yield Line(text, ESSENTIAL, [Source(session=session, seq=turn.seq)])
        passed = [command for command in turn.commands if not command.failed][-_MOST_COMMANDS:]
        if passed and turn.status != "completed":  # No answer says what it had got done.
            text = f"Before that, it ran without error: {', '.join(quoted(command.text, 120) for command in passed)}"
            yield Line(text, USEFUL, [Source(session=session, seq=command.seq) for command in passed])
        for message in self.handoff.unheard[-3:]:
            yield from self._said("Sent, but never read", message, ESSENTIAL)

    def _age(self, time: int) -> str:
        """Nothing for what the latest work has left."""
        later = sum(filed.did_work and filed.turn.started > time for filed in self.handoff.turns)
        return f" (as of {later} working turn(s) ago)" if later else ""


def within(lines: list[Line], room: int) -> list[Line]:
    """The lines that fit, chosen by rank and kept in order. A last line says how many did not."""
    notice = "{} more lines did not fit; knowledge_base read gives the document."
    if sum(len(line.text) + 1 for line in lines) <= room:
        return lines
    room -= len(notice) + 4
    chosen = set()
    for at in sorted(range(len(lines)), key=lambda at: lines[at].rank):
        if len(lines[at].text) < room:
            chosen.add(at)
            room -= len(lines[at].text) + 1
    return [*(lines[at] for at in sorted(chosen)), Line(notice.format(len(lines) - len(chosen)), ESSENTIAL)]
