"""The view Tasks."""

import os
import posixpath
from dataclasses import dataclass

from kbproj.app.outcome import Outcome
from kbproj.app.tool import Caller
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.base.paths import fold_case
from kbproj.base.text import passes
from kbproj.features.tasks import operations
from kbproj.features.tasks.book import TaskBook, public_id
from kbproj.features.tasks.document.reading import latest_first
from kbproj.features.tasks.folder import TaskFolder, task_folder
from kbproj.features.tasks.listing import Selection, TaskRow, list_tasks, row_of
from kbproj.hosts.dsh.tab.request import TabRequest
from kbproj.markdown import disk
from kbproj.markdown.html import pages, to_html

FOREIGN = "foreign"
"""The state of a Markdown file in the folder that is no task document."""


@dataclass
class Row:
    id: str
    name: str
    file: str
    path: str
    state: str = FOREIGN
    purpose: str = ""
    updated: str = ""
    mine: bool = False
    missing: bool = False


@dataclass
class Listed:
    rows: list[Row]
    matching: int
    size: int
    counts: dict[str, int]
    problems: list[str]


@dataclass
class Page:
    html: str
    pages: int
    is_reordered: bool


def _foreign_id(name: str) -> str:
    return public_id(f"/{name}")


def _task_row(book: TaskBook, task: TaskRow, *, mine: bool = False) -> Row:
    path = os.path.normpath(os.path.join(book.folder, task.file))
    return Row(
        public_id(task.id), task.name, task.file, path, task.state, task.purpose, task.updated, mine, task.missing
    )


def _foreign_row(book: TaskBook, name: str) -> Row:
    return Row(_foreign_id(name), name, name, str(book.folder / name))


def listed(caller: Caller, request: TabRequest) -> Listed:
    """One page of the tasks, this session's first. The foreign files come after them."""
    book, page = TaskBook(caller.app, caller.project), request.rows(caller)
    mine = book.current(caller.session.id)
    found = list_tasks(caller.app, caller.project, Selection(request.query, request.state, mine, page))
    foreign = found.foreign if request.state in ("", FOREIGN) else []
    if request.query:
        foreign = [name for name in foreign if passes(fold_case(name), request.query)]
    on_page = foreign[max(page.start - found.matching, 0) : max(page.stop - found.matching, 0)]
    rows = [_task_row(book, task, mine=task.id == mine) for task in found.tasks]
    rows += [_foreign_row(book, name) for name in on_page]
    counts = found.counts | ({FOREIGN: len(found.foreign)} if found.foreign else {})
    return Listed(rows, found.matching + len(foreign), page.stop - page.start, counts, found.problems)


def _foreign_name(folder: TaskFolder, wanted: str) -> str:
    for name in folder.survey.foreign:
        if _foreign_id(name) == wanted:
            return name
    raise KbError(Message("there is no such document"))


def one(caller: Caller, request: TabRequest) -> Row:
    """The chosen document, which need not be on the page."""
    with task_folder(caller.app, caller.project) as folder:
        id = folder.book.with_public_id(request.id)
        if id is None or folder.book.state.tasks[id].presence == "absorbed":
            return _foreign_row(folder.book, _foreign_name(folder, request.id))
        folder.survey.take_changed([id])
        return _task_row(folder.book, row_of(folder, id, folder.book.state.tasks[id]))


def source(caller: Caller, request: TabRequest) -> str:
    """A whole document as Markdown."""
    if id := TaskBook(caller.app, caller.project).with_public_id(request.id):
        return operations.as_file(caller.app, caller.project, id)
    with task_folder(caller.app, caller.project) as folder:
        path = folder.survey.path(_foreign_name(folder, request.id))
    saved = None if path.is_symlink() or path.is_dir() else disk.read(path)  # A link could lead to any file.
    return mask(saved.text) if saved else ""


def document(caller: Caller, request: TabRequest) -> Page:
    """One page of a document. One of several pages opens on its latest state."""
    book, size = TaskBook(caller.app, caller.project), caller.app.settings.max_doc_chars
    text, id = source(caller, request), book.with_public_id(request.id)
    is_reordered = id is not None and len(pages(text, size).texts) > 1
    paged = pages(latest_first(text) if is_reordered else text, size)
    here = posixpath.dirname(book.state.tasks[id].file) if id else ""

    def resolve(target: str) -> str | None:
        name = target.partition("#")[0].strip()
        file = posixpath.normpath(posixpath.join(here, name if name.lower().endswith(".md") else f"{name}.md"))
        if task := name and (book.find(file) or book.find(name)):
            return public_id(task)
        is_foreign = "/" not in file and "\\" not in file and os.path.isfile(book.folder / file)
        return _foreign_id(file) if is_foreign and file.lower() != "index.md" else None

    return Page(to_html(paged, request.page, resolve), len(paged.texts), is_reordered)


def set_status(caller: Caller, request: TabRequest) -> Outcome:
    """Set a task's status."""
    id = TaskBook(caller.app, caller.project).with_public_id(request.id)
    if id is None:
        raise KbError(Message("there is no such document"))
    return operations.set_status(caller.session, id, request.status)
