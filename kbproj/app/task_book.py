"""A workspace's tasks as the log has them. Nothing here touches the workspace's files."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import count, groupby
from operator import attrgetter

from kbproj.app.calls import TaskCall
from kbproj.app.core import App
from kbproj.base import clock, paths
from kbproj.base.errors import KbError
from kbproj.base.masking import MASK, mask, one_line
from kbproj.documents.task_writer import write_task
from kbproj.events.own import Origin, OwnEvent, TaskNamed, TaskWritten, TurnsFiled, TurnsMoved
from kbproj.projections.journal import Turn, journal
from kbproj.projections.tasks import Task, TasksState, tasks

_NAME_WIDTH = 48
_number = attrgetter("turn")


def name_from(question: str) -> str:
    """A readable name: the first sentence, cut at a word to 24 Chinese or 48 Latin characters."""
    text = re.sub(r"```.*?(```|$)", " ", question.replace(MASK, ""), flags=re.DOTALL).strip() or question
    sentences = re.split(r"[。！？；\n]|[.!?;](?:\s|$)", re.sub(r"[`*#<>\[\]\"“”]", "", text))
    name = ""
    for sentence in sentences:  # A greeting alone tells two tasks apart too poorly.
        name = one_line(name + " " + re.sub(r"[\\/:|?=]", " ", sentence))
        if _width(name) >= 8:
            break
    if _width(name) > _NAME_WIDTH:
        end = max(at for at in range(_NAME_WIDTH + 1) if _width(name[:at]) <= _NAME_WIDTH)
        whole_words = re.sub(r"[A-Za-z0-9']+$", "", name[: end + 1])[:end]
        name = whole_words if len(whole_words) > end // 2 else name[:end]
    return name.strip(" ,，、：.…-") or "未命名任务"


def _width(text: str) -> int:
    return len(text) + sum(character > "\u2e7f" for character in text)


class TaskBook:
    """Whoever changes it holds the stream's lock, and syncs the stream before acknowledging or rendering."""

    def __init__(self, app: App, workspace: str) -> None:
        self.app = app
        self.workspace = workspace
        self.stream = app.store.workspace(workspace)
        self.other_files: set[str] = set()
        """Case-folded names in the folder that a new document must not take."""

    @property
    def state(self) -> TasksState:
        return self.app.projector.state(self.stream, tasks)

    def log(self, *events: OwnEvent) -> None:
        self.app.store.append(self.stream, events, durable=False)

    def find(self, name: str) -> str | None:
        """The task with this name, or else this file, or else this former name."""
        key, stem = paths.fold_case(one_line(mask(name))), paths.fold_case(paths.file_stem(mask(name)))
        known = [(id, task) for id, task in self.state.tasks.items() if task.presence != "absorbed"]
        known.sort(key=lambda pair: pair[1].presence != "present")
        tests: list[Callable[[Task], bool]] = [
            lambda task: paths.fold_case(task.name) == key,
            lambda task: paths.fold_case(task.name) == stem or key in (file := paths.fold_case(task.file), file[:-3]),
            lambda task: key in map(paths.fold_case, task.former_names),
        ]
        return next((id for matches in tests for id, task in known if matches(task)), None)

    def require(self, name: str) -> str:
        if id := self.find(name):
            return id
        raise KbError(f"there is no task {name!r} in {self.workspace}")

    def current(self, session: str) -> str | None:
        filing = self.state.sessions.get(session)
        return filing.spans[max(filing.spans)] if filing and filing.spans else None

    def free_file(self, name: str, own: str | None = None) -> str:
        others = (task for id, task in self.state.tasks.items() if id != own and task.presence != "absorbed")
        return paths.free_file_name(name, {paths.fold_case(task.file) for task in others} | self.other_files)

    def new_id(self, name: str) -> str:
        known = self.state.tasks
        return next(id for number in count(1) if (id := name if number == 1 else f"{name}#{number}") not in known)

    def name(self, id: str | None, name: str, time: int, *, auto: bool = False) -> str:
        """Create a task, or rename the task `id`."""
        name = one_line(mask(name))
        id = id or self.new_id(name)
        self.log(TaskNamed(task=id, name=name, file=self.free_file(name, id), auto=auto, time=time))
        return id

    def rename(self, id: str, name: str) -> None:
        if not name.strip():
            raise KbError("the new name is empty")
        other = self.find(name)
        if other not in (None, id) and paths.fold_case(self.state.tasks[other or id].name) == paths.fold_case(name):
            raise KbError(f"there is already a task {name!r}")
        self.name(id, name, clock.now())

    def _automatic(self, question: str, time: int) -> str:
        name = name_from(question)
        id = self.find(name)
        if id and (task := self.state.tasks[id]).presence == "present" and name not in task.former_names:
            return id
        return self.name(None, name, time, auto=True)

    def file_turns(self, session: str, *, before: int | None = None, running: bool = False) -> set[str]:
        """File the session's turns that are not filed yet, naming its task if need be. Gives the tasks concerned."""
        filing = self.state.sessions.get(session)
        with self.app.projector.holding(self.app.store.session(session), journal) as state:
            if state.subagent:
                return set()
            # The last turn filed comes again, because a tool may have filed it while it was running.
            turns = state.turns[bisect_left(state.turns, filing.last if filing else 0, key=_number) :]
        turns = [
            turn for turn in turns if (running or turn.ended is not None) and (before is None or turn.turn < before)
        ]
        if not (filing and filing.spans):
            if (asked := next((turn for turn in turns if turn.question), None)) is None:
                return set()
            id = self._automatic(asked.question, _end(asked))
            self.log(TurnsFiled(task=id, session=session, first=0, last=turns[-1].turn, time=max(map(_end, turns))))
            return {id}
        concerned, last = set(), filing.last
        for id, group in groupby(turns, key=lambda turn: filing.task_at(turn.turn)):
            run = list(group)
            time = max(map(_end, run))
            if run[-1].turn > last or time > self.state.tasks[id].updated:
                self.log(TurnsFiled(task=id, session=session, first=run[0].turn, last=run[-1].turn, time=time))
            concerned.add(id)
        return concerned

    def write(self, call: TaskCall, origin: Origin, time: int) -> tuple[str | None, set[str]]:
        """Apply a tool's write. Gives the task written, or None for a repeat, and every task concerned."""
        if origin.key in self.state.calls:
            return None, set()
        session = origin.session
        with self.app.projector.holding(self.app.store.session(session), journal) as state:
            subagent, parent = state.subagent, state.parent
            question = next((turn.question for turn in state.turns if turn.question), "")
        concerned = self.file_turns(session, before=origin.turn)
        current = self.current(parent or session) if subagent else self.current(session)
        before = self.state.tasks[current] if current else None
        moves = before is not None and before.auto and not subagent
        id = self.find(call.task) if call.task else current or self._automatic(question, time)
        if id is None and origin.imported and before and before.hand and before.hand.adopted:
            id = current  # The document lists this session under another name: someone has renamed the task.
        if id is None:
            alone = moves and before is not None and before.sources == [session] and before.presence == "present"
            id = self.name(current if alone else None, call.task or "", time)
        if moves and current and current != id:
            self.log(TurnsMoved(task=id, session=session, source=current, time=time))
        if not subagent:
            first = origin.turn if current else 0
            self.log(TurnsFiled(task=id, session=session, first=first, last=origin.turn, time=time))
        self.log(
            TaskWritten(task=id, origin=origin, sections=call.sections, status=call.status, note=call.note, time=time)
        )
        return id, concerned | {id, current or id}

    def turns(self, id: str, task: Task) -> Iterator[tuple[str, Turn]]:
        """Enough of each session's latest turns in a task to fill section 8."""
        wanted = self.app.settings.max_turns + 1 + (len(task.hand.struck) if task.hand else 0)
        filings = self.state.sessions
        for session in task.sources:
            if (filing := filings.get(session)) is None or not filing.spans:
                continue
            starts = sorted(filing.spans)
            bounds = [0, *(min(start, filing.last + 1) for start in starts[1:]), filing.last + 1]
            found: list[Turn] = []
            with self.app.projector.holding(self.app.store.session(session), journal) as state:
                for start, low, high in zip(starts, bounds, bounds[1:], strict=False):
                    if filing.spans[start] == id:
                        low, high = (bisect_left(state.turns, bound, key=_number) for bound in (low, high))
                        found += state.turns[max(low, high - wanted) : high]
                found = [turn if turn.ended is not None else turn.model_copy(deep=True) for turn in found[-wanted:]]
            self.app.store.session(session).sync()  # A file must not get ahead of the durable log.
            yield from ((session, turn) for turn in found)

    def document(self, id: str) -> str:
        task, app = self.state.tasks[id], self.app
        return write_task(
            task,
            self.turns(id, task),
            workspace=self.workspace,
            max_turns=app.settings.max_turns,
            zone=app.zone,
            purged=self.state.purged,
        )


def _end(turn: Turn) -> int:
    return turn.ended or turn.started
