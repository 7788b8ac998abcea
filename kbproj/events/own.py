"""kbproj's own events, as the workspace and user streams hold them."""

from typing import Any, ClassVar, Literal

from kbproj.base.languages import Language
from kbproj.base.model import Model


class OwnEvent(Model):
    """To change one, raise its `version` and add an upcaster in `codec.py`."""

    type: ClassVar[str]
    version: ClassVar[int] = 1

    seq: int = -1
    time: int


class Origin(Model):
    """The tool call that caused an event."""

    session: str
    turn: int
    call: str
    imported: bool = False
    """Derived from a logged call, not seen live. Such an event never undoes a live one."""

    @property
    def key(self) -> str:
        """The same for a call whether it was seen live or imported."""
        return f"{self.session}/{self.turn}/{self.call}"


class SettingsChanged(OwnEvent):
    type = "settings/changed"
    profile: str
    config: dict[str, Any]
    zone: str


class WorkspaceMaintained(OwnEvent):
    """From here on, `rebuild` refreshes this workspace's files."""

    type = "workspace/maintained"


class ProjectPlaced(OwnEvent):
    """From this time on, a folder belongs to a project."""

    type = "project/placed"

    project: str
    folder: str
    role: Literal["root", "linked", "part"]
    """The `root` holds the task documents. A `linked` folder was joined by hand. A `part` lies in either."""
    identity: str = ""
    """What the file system knows the folder by, whatever its name."""


class ProjectJoined(OwnEvent):
    """All that belonged to a project now belongs to another."""

    type = "project/joined"

    project: str
    into: str


class ProjectSwitched(OwnEvent):
    type = "project/switched"

    project: str
    off: bool


class GuardDenied(OwnEvent):
    type = "guard/denied"
    version = 2
    origin: Origin
    at: int
    """The session's last seq when the guard was asked."""
    tool: str
    target: str | None
    """None if it could not be worked out."""
    reason: str


class GuardFailed(OwnEvent):
    type = "guard/failed"
    origin: Origin
    at: int
    error: str


class Source(Model):
    """An event in a session's stream, or with no session one in the project's."""

    session: str | None
    seq: int


class BriefingMade(OwnEvent):
    """What each line of a briefing was made from. Its text is in the session's own log."""

    type = "briefing/made"

    session: str
    hash: str
    sources: list[list[Source]]


class SessionPurged(OwnEvent):
    type = "session/purged"
    session: str


class TaskEvent(OwnEvent):
    task: str
    """An id that outlives renames."""


class TaskNamed(TaskEvent):
    """Creates the task, or renames it."""

    type = "task/named"
    version = 2
    name: str
    file: str
    by: Literal["kbproj", "model", "person"]
    """kbproj names a task after what its session is about, for want of a better name."""
    language: Language
    """Of its document. It counts only when the task is created."""
    continues: str | None = None
    """The earlier task that this one's session took up. The two stay apart, but are briefed as one."""


class TaskLinked(TaskEvent):
    """What a session has done shows which task it continues, if any."""

    type = "task/linked"
    continues: str | None
    takes_over: bool = False
    """It has taken on all that was left, so that task is done when this one is."""


class TaskMoved(TaskEvent):
    """A person renamed the document, or moved it to another folder."""

    type = "task/moved"

    file: str
    """Relative to the task folder."""


class TaskWritten(TaskEvent):
    type = "task/written"
    version = 2
    origin: Origin
    sections: dict[str, list[str]] = {}
    status: str | None = None
    note: str | None = None
    session_began: int | None = None
    """Items that came later stay unless the session has seen them. None in version 1, which had no such rule."""


class TaskShown(TaskEvent):
    """A session read the document, with every item in it."""

    type = "task/shown"
    version = 2

    session: str
    origin: Origin | None = None


class TurnsFiled(TaskEvent):
    """The session's turns from `first` on belong to the task, and those up to `last` are ready to be shown."""

    type = "task/turns-filed"
    version = 2
    session: str
    first: int
    last: int
    progress: Literal["talk", "active", "done", "blocked"] = "active"
    """What the task's turns say of it. `talk` has changed nothing."""


class FilesChanged(OwnEvent):
    """Files that a turn changed through the shell, which DSH's log does not hold."""

    type = "turn/files-changed"

    session: str
    turn: int
    paths: list[str]


class TurnsMoved(TaskEvent):
    """The session's turns leave the automatically named task `source`."""

    type = "task/turns-moved"
    session: str
    source: str


class TaskDeleted(TaskEvent):
    """The task's document has gone."""

    type = "task/deleted"
    version = 2

    with_folder: bool = False
    """Everything went at once, as with `git clean`, so nobody meant to dismiss this task."""


class TaskRestored(TaskEvent):
    """A document that had gone is back, or is wanted back."""

    type = "task/restored"


class Chunk(Model):
    """A piece of section 8 as a file holds it: a turn, a note, or text that a person typed."""

    id: str
    """Starts with `turn:` or `note:` (generated by kbproj), `old:` (by dsh-knowledge-base) or `text:`."""
    stamp: str = ""
    """`YYYY-MM-DD HH:MM`, or the day alone for a person's text."""
    text: str = ""
    pinned: bool = False
    """A person typed or changed it, so it is never regenerated or trimmed."""


def is_typed(chunk_id: str) -> bool:
    """Whether a chunk is a person's own text, and no turn or note."""
    return chunk_id.startswith("text:")


class TaskEdited(TaskEvent):
    """The parts of a file that a person changed, merged into the task. Of an `adopted` file, every part."""

    type = "task/edited"
    version = 2
    adopted: bool = False
    status: str | None = None
    updated: int | None = None
    sources: list[str] = []
    claims: dict[str, list[int]] = {}
    """For each session, the turns at which the file's runs of its turns start."""
    sections: dict[str, list[str]] = {}
    verbatim: dict[str, str] = {}
    """The whole text of each part that changed, with its prose, tables and code."""
    order: list[str] | None = None
    chunks: list[Chunk] = []
    chunk_order: list[str] | None = None
    deleted: list[str] = []
    """Ids of generated chunks that the person deleted."""


class Entry(Model):
    """One remembered fact."""

    key: str | None = None
    text: str
    src: Literal["human", "model"]
    time: int
    origin: Origin | None = None
    pinned: bool = False
    """It is always sent to the model."""
    line: str | None = None
    """As the file spells it, if it came from there."""


class Piece(Model):
    """A place in a memory file: the entry `id`, other `text`, or with both an overridden duplicate of the entry."""

    id: str | None = None
    text: str | None = None


class MemorySet(OwnEvent):
    type = "memory/set"
    version = 2
    id: str
    key: str | None = None
    text: str
    src: Literal["human", "model"]
    origin: Origin | None = None
    pinned: bool | None = None
    """None leaves it as it was."""
    language: Language = "en"
    """Of the memory file, if this is its first entry."""


class MemoryPinned(OwnEvent):
    type = "memory/pinned"

    id: str
    pinned: bool


class MemoryRestored(OwnEvent):
    """An earlier value is back, with the author, origin and time that it had."""

    type = "memory/restored"

    id: str
    entry: Entry


class Phrase(Model):
    """Some words in a row. They are kept as a hash, because people forget things by naming what is private."""

    hash: str
    words: int


class MemoryForgotten(OwnEvent):
    type = "memory/forgotten"
    version = 2
    ids: list[str]
    origin: Origin | None = None
    phrase: Phrase | None = None
    """What an imported call forgot by. It also forgets older entries that are imported later."""


class MemoryEdited(OwnEvent):
    type = "memory/edited"
    version = 2
    adopted: bool = False
    entries: dict[str, Entry] = {}
    removed: list[str] = []
    layout: list[Piece] | None = None
