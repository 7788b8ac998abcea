"""The messages between the plugin and the sidecar: one JSON object a line, each way.

An `events` request is followed by `count` lines, as DSH emitted them. Every request gets one `Reply` with its `id`.
"""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from kbproj.app.tool import Health
from kbproj.base.languages import Language
from kbproj.base.model import Model

VERSION = 2
"""Raise it when a message changes."""


class Wire(Model):
    """JavaScript spells the fields in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Frame(Wire):
    """What every request has, so that even one that is not understood can be answered."""

    id: int | str | None = None
    op: str = ""
    count: int = Field(default=0, ge=0)


class Ping(Frame):
    op: Literal["ping"]


class Configure(Frame):
    op: Literal["configure"]
    protocol: int
    profile: str
    config: Any = None


class Assist(Frame):
    """In place of `configure`, from a sidecar to its helper: take these settings, and do nothing unasked."""

    op: Literal["assist"]
    config: dict[str, Any]


class Recover(Frame):
    """Finish these sessions from DSH's own files."""

    op: Literal["recover"]
    sessions: list[str]


class UnguardedCall(Wire):
    name: str
    call: str
    arguments: Any = None
    cwd: str = ""


class PluginFault(Wire):
    time: int
    message: str
    unguarded: UnguardedCall | None = None
    """A call that ran because the guard gave no answer."""


class ReportFaults(Frame):
    """What went wrong on the plugin's side. It joins the store's faults."""

    op: Literal["faults"]
    faults: list[PluginFault]


class AboutSession(Frame):
    """It passes through its session's lane, so it sees every event that was sent before it."""

    session: str


class Open(AboutSession):
    op: Literal["open"]
    header: dict[str, Any]


class Events(AboutSession):
    op: Literal["events"]
    more: bool = False
    """The plugin is catching up, and has more to send."""


class FilesChanged(AboutSession):
    """What DSH knows, only in memory, of the files that a turn changed."""

    op: Literal["changes"]
    turn: int
    files: list[str]


class Close(AboutSession):
    op: Literal["close"]


class Step(AboutSession):
    """What should be added to the conversation before this step?"""

    op: Literal["step"]
    ahead: bool = False


class Guard(AboutSession):
    """May this call run?"""

    op: Literal["guard"]
    name: str
    call: str
    arguments: Any = None
    takes_workdir: bool = True
    early: list[dict[str, Any]] = []
    ahead: bool = False


class FromPerson(AboutSession):
    health: Health = Field(default_factory=Health)
    locale: str | None = None
    """DSH's, if it is known."""
    header: dict[str, Any] | None = None
    """Of a session that is not open in this process. It is only looked at, and nothing of it is logged."""


class CallTool(FromPerson):
    op: Literal["tool"]
    name: str
    call: str = ""
    arguments: dict[str, Any] | None = None


class RunCommand(FromPerson):
    op: Literal["command"]
    input: str


class AskTab(FromPerson):
    op: Literal["tab"]
    body: dict[str, Any]


Request = (
    Ping
    | Configure
    | Assist
    | Recover
    | ReportFaults
    | Open
    | Events
    | FilesChanged
    | Close
    | Step
    | Guard
    | CallTool
    | RunCommand
    | AskTab
)


class Pong(Wire):
    version: str
    protocol: int


class Policy(Wire):
    """The answer to `configure`: what is worth asking about."""

    guarded: list[str]
    routine: list[str]
    """Events that change neither what is injected nor where a call would write, so no question waits for them."""
    failure: str
    """A pattern for how a failed command's result ends. Such a result is not routine."""
    injects: bool
    hide: str | None
    slow_ms: int


class Stored(Wire):
    """The answer to `open`: the stored event from which the plugin may start, if DSH has it too."""

    seq: int
    type: str
    time: int


class Notice(Wire):
    text: str
    summary: str


class Verdict(Wire):
    verdict: Literal["allow", "deny", "ask-again"]
    reason: str | None = None


class TabAnswer(Wire):
    """With neither `data` nor `error`, what the tab shows is still current."""

    tag: str | None = None
    data: Any = None
    error: str | None = None


Result = Pong | Policy | Stored | list[Notice] | Verdict | TabAnswer | str | None


class Reply(Wire):
    id: int | str | None
    result: Result = None
    error: str | None = None


@cache
def _requests() -> TypeAdapter[Request]:
    return TypeAdapter(Annotated[Request, Field(discriminator="op")])


def read_request(fields: object) -> Request:
    """A request, or a `ValidationError` that names what is unknown or missing."""
    return _requests().validate_python(fields)


def language_of_locale(locale: str | None) -> Language | None:
    """DSH has Chinese and English."""
    if not locale:
        return None
    return "zh" if locale.lower().startswith("zh") else "en"


def schemas() -> dict[str, Any]:
    """The JSON Schemas of both directions, by file name."""
    return {
        f"sidecar/request.v{VERSION}": _requests().json_schema(),
        f"sidecar/reply.v{VERSION}": Reply.model_json_schema(),
    }
