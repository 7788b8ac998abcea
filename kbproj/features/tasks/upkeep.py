"""The tasks' part in importing, rendering, watching and erasing."""

import os
from collections.abc import Iterable
from pathlib import Path

from kbproj.app.outcome import Compared, Outcome
from kbproj.app.project import Project
from kbproj.app.upkeep import LoggedCall, Upkeep, leaving_alone
from kbproj.base import clock, paths
from kbproj.events.own import TaskWritten
from kbproj.features.tasks import operations
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.calls import TaskCall
from kbproj.features.tasks.filing import Filer
from kbproj.features.tasks.folder import GIT_FILES, task_folder
from kbproj.features.tasks.index_file import INDEX_FILE, write_index
from kbproj.features.tasks.names import free_file
from kbproj.features.tasks.synced import TaskDocument
from kbproj.fold.engine import events_of
from kbproj.markdown import disk
from kbproj.markdown.marks import with_mark
from kbproj.projections.journal import journal


class TaskUpkeep(Upkeep):
    def turn_ended(self, project: Project, session: str, *, cut_short: bool = False) -> None:
        operations.finish_turn(self.app, project, session, cut_short=cut_short)

    def files_changed(self, project: Project, session: str, turn: int, files: list[str]) -> None:
        book = TaskBook(self.app, project)
        with book.stream.locked():
            Filer(book, session).note_changes(turn, files, clock.now())
        self.turn_ended(project, session)

    def session_opened(self, project: Project, session: str) -> None:
        """Write what has been waiting for a session that may write."""
        may_write = self.app.projector.state(self.app.store.session(session), journal).may_write
        if may_write and project.is_here and (TaskBook(self.app, project).stream.folder / "waiting").exists():
            with task_folder(self.app, project) as folder:
                folder.render([])

    def apply(self, project: Project, call: LoggedCall) -> None:
        if call.tool != "knowledge_base":
            return
        given = TaskCall.model_validate({k: v for k, v in call.arguments.items() if k in TaskCall.model_fields})
        book, origin = TaskBook(self.app, project), call.origin
        with book.stream.locked():
            filer, filing = Filer(book, origin.session), book.state.sessions.get(origin.session)
            if origin.key in book.state.calls:
                return
            if given.action == "write":
                id, _ = filer.prepare(given.as_write(), origin, call.time)
                filer.write(id, given.as_write(), origin, call.time)
                return
            if filing and origin.turn < filing.last:
                return  # It was seen live, and the task has changed since.
            filer.file_turns(before=origin.turn)
            read = book.find(given.task) if given.task else filer.own_task()
            if read and given.action == "read":
                filer.show(read, origin, call.time)
            elif resumed := given.action == "resume" and (
                book.find(given.task or "") or book.briefed_to(origin.session)
            ):
                filer.resume(resumed, origin, call.time)

    def file_session(self, project: Project, session: str) -> None:
        book = TaskBook(self.app, project)
        with book.stream.locked():
            Filer(book, session).file_turns(running=True)

    def folders(self, project: Project) -> list[Path]:
        return [TaskBook(self.app, project).folder] if project.is_here else []

    def record_edits(self, project: Project, changed: set[str] | None, outcome: Outcome) -> None:
        if not project.is_here or not TaskBook(self.app, project).folder.is_dir():
            return
        with task_folder(self.app, project, outcome) as folder:
            if changed is None:
                folder.survey.take_changed()
                return
            names, state = set(map(os.path.basename, changed)), folder.book.state
            ids = {state.files.get(paths.fold_case(name)) for name in names} | folder.survey.renaming.keys()
            folder.survey.take(filter(None, ids))

    def render(self, project: Project, outcome: Outcome) -> None:
        """Deleting a document dismisses it. One that went with its whole folder comes back."""
        if os.path.isabs(project.root):
            Path(project.root).mkdir(parents=True, exist_ok=True)
        with task_folder(self.app, project, outcome) as folder:
            tasks, starts_afresh = folder.book.state.tasks, not folder.book.folder.exists()
            folder.maintain()
            folder.restore([id for id, task in tasks.items() if starts_afresh or task.presence == "lost"])
            folder.render(asked=tasks)

    def _is_maintained(self, project: Project | None) -> bool:
        return project is not None and project.is_here and TaskBook(self.app, project).state.maintained

    def refresh(self, project: Project | None, outcome: Outcome) -> None:
        if project and self._is_maintained(project):
            with task_folder(self.app, project, outcome) as folder:
                folder.render()

    def compare(self, project: Project | None, result: Compared) -> None:
        """Every document that was rendered and is still there."""
        if not project or not self._is_maintained(project):
            return
        book = TaskBook(self.app, project)
        with book.stream.locked():
            for id, task in book.state.tasks.items():
                file = TaskDocument(book, id).file
                seen = file.last_seen() if task.presence == "present" else None
                if seen is None or not seen.file:
                    continue
                path = book.folder / seen.file
                with leaving_alone(self.app, path, result):
                    saved = disk.read(path)
                    if saved and file.is_behind(saved):
                        result.differs(path, edited=file.is_edited(saved))

    def export(self, project: Project | None) -> Iterable[tuple[str, str]]:
        if project is None:
            return
        book, folder = TaskBook(self.app, project), self.app.settings.dir
        present = {id: task for id, task in book.state.tasks.items() if task.presence == "present"}
        taken: set[str] = set()
        for id, task in present.items():
            # A replayed store may be anyone's, so the file name that it gives is made safe once more.
            name = free_file(task.file.removesuffix(".md"), task.language, taken.__contains__)
            taken.add(paths.fold_case(name))
            yield f"{folder}/{name}", with_mark(book.document(id))
        if present:
            yield f"{folder}/{INDEX_FILE}", write_index(list(present.values()), self.app.zone)
            yield from ((f"{folder}/{name}", text) for name, text in GIT_FILES.items())

    def join(self, project: Project, into: Project) -> None:
        """Each task is taken in like a colleague's document. Only a chosen name or a shared session joins two."""
        source, target = TaskBook(self.app, project), TaskBook(self.app, into)
        self.record_edits(project, None, Outcome())
        with target.stream.locked():
            if into.root == project.root:  # The project has come to this folder, which never had its documents.
                for id in target.state.tasks:
                    TaskDocument(target, id).file.versions.drop("seen")
            for id, task in source.state.tasks.items():
                if task.presence not in ("present", "lost"):
                    continue
                same = target.find(task.name)
                if same and (task.named_by != "kbproj" or set(task.sources) & set(target.state.tasks[same].sources)):
                    TaskDocument(target, same).file.merge_in(source.document(id))
                    continue
                new_id = target.new_id(f"linked-{paths.short_hash(project.id + id, 12)}")
                target.name(new_id, target.free_name(task.name, new_id), "person", task.language, task.updated)
                renamed = task.model_copy(update={"name": target.state.tasks[new_id].name})
                text = source.write_up(renamed, source.handoff(id), self.app.settings.max_turns)
                TaskDocument(target, new_id).adopt(text)

    def _render_existing(self, project: Project, ids: set[str], outcome: Outcome) -> None:
        if project.is_here and TaskBook(self.app, project).folder.is_dir():
            with task_folder(self.app, project, outcome) as folder:
                folder.render(ids)

    def erase_session(self, project: Project, session: str, outcome: Outcome) -> Iterable[str]:
        from kbproj.features.tasks.erasing import Eraser

        book = TaskBook(self.app, project)
        self.record_edits(project, None, outcome)
        with book.stream.locked():
            eraser = Eraser(book, session)
            eraser.rename()
            eraser.leave()
            self._render_existing(project, eraser.involved, outcome)
            left = eraser.forget_unreachable_files()
            eraser.erase()
            # Lines that came with an adopted document have gone only now.
            self._render_existing(project, {eraser.new_ids.get(id, id) for id in eraser.involved}, outcome)
        yield from (f"a document whose folder cannot be reached now: {path}" for path in left)
        writes = [event for event in events_of(book.stream, [TaskWritten]) if event.origin.session == session]
        for id in dict.fromkeys(event.task for event in writes):
            yield f"the name and the lists that it wrote in a task: {book.path_of(book.state.tasks[id])}"


UPKEEP = TaskUpkeep
