"""The lines that kbproj writes into sections 1 and 7, so that a document is of use though nobody has filled it in."""

from collections.abc import Iterator

from kbproj.base import clock, sentences
from kbproj.base.text import cut, one_line
from kbproj.events.results import KILLED
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.words import WORDS, Words
from kbproj.features.tasks.handoff import Handoff
from kbproj.markdown.inline import code, inline
from kbproj.projections.journal import Command
from kbproj.projections.tasks import Task

_MOST_TODOS = 15
_COMMAND_LENGTH = 160


def failure(command: Command, words: Words) -> str:
    """A failed command, how it ended, and the line that says why."""
    how = "killed" if command.exit_code == KILLED else "exit"
    ending = words.automatic[how].format(code=command.exit_code) if command.exit_code else ""
    cause = f"{words.colon}{code(command.error)}" if command.error else ""
    return code(cut(one_line(command.text), _COMMAND_LENGTH)) + ending + cause


def _purpose(task: Task, handoff: Handoff) -> Iterator[str]:
    if handoff.objective and not task.sections.get("purpose"):
        yield inline(sentences.opening(handoff.objective.text, 1200))


def _state(task: Task, handoff: Handoff, zone: clock.Zone) -> Iterator[str]:
    words = WORDS[task.language]
    say, last = words.automatic, handoff.turns[-1].turn
    if task.continued:
        yield say["continued"].format(time=clock.minute(task.continued, zone))
        if task.status == "done":
            return
    if task.sections.get("next"):
        written = task.changed["next"].time
        later = handoff.work_since(written)
        if not later:
            return
        yield say["outdated"].format(time=clock.minute(written, zone), turns=later)
    if handoff.goal and handoff.goal.value.phase in ("paused", "blocked", "complete"):
        goal = handoff.goal.value
        yield say["goal"].format(phase=say[goal.phase], text=inline(one_line(goal.obstacle or goal.objective)))
    if handoff.plan and not handoff.todos:
        yield say["plan"].format(text=inline(sentences.opening(handoff.plan.value.text, 500)))
    todos = handoff.open_todos
    for todo in todos[:_MOST_TODOS]:
        yield say["in_progress" if todo.status == "in_progress" else "pending"].format(text=inline(one_line(todo.text)))
    if len(todos) > _MOST_TODOS:
        yield say["more"].format(count=len(todos) - _MOST_TODOS)
    for command in handoff.failing:
        yield say["failing"].format(text=failure(command.value, words))
    for message in handoff.unheard:
        yield say["unheard"].format(text=inline(one_line(message.text)))
    ending = say["unfinished"] if last.ended is None else words.endings.get(last.status, inline(last.status))
    yield say["ending"].format(time=clock.minute(last.started, zone), ending=ending)


def automatic_lines(part: str, task: Task, handoff: Handoff, zone: clock.Zone) -> list[str]:
    """The marked list items for a section."""
    if part not in ("purpose", "next") or not handoff.turns:
        return []
    texts = _purpose(task, handoff) if part == "purpose" else _state(task, handoff, zone)
    mark = WORDS[task.language].automatic["mark"]
    return [form.marked(form.AUTOMATIC, f"- {mark}{text}\n") for text in texts]
