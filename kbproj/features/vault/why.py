"""Why a session's guard and context stood as they did at some event."""

from collections.abc import Iterator
from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.blocks import all_blocks
from kbproj.app.project import Project, Projects
from kbproj.app.session import LiveSession
from kbproj.base.languages import translate
from kbproj.events import session as events
from kbproj.events.header import read_header
from kbproj.events.own import GuardDenied, GuardFailed
from kbproj.features.vault.contract import Standing, read_of
from kbproj.features.vault.guard import Guard
from kbproj.features.vault.verdicts import verdicts_of
from kbproj.fold.engine import Step, View, advance
from kbproj.projections.context import Block, context
from kbproj.projections.contract import Read, contract, standing


@dataclass
class Cause:
    seq: int
    what: str


@dataclass
class GuardExplained:
    code: str
    open: bool
    en: str
    zh: str
    events: list[Cause]


@dataclass
class ContextExplained:
    blocks: dict[str, str]
    events: list[Cause]


@dataclass
class Explained:
    session: str
    seq: int
    guard: GuardExplained
    context: ContextExplained


class _Observer:
    """Notes each event that changed the read of the contract or the blocks that the model sees."""

    def __init__(self, app: App, project: Project) -> None:
        self.app = app
        self.project = project
        self.reads = View.empty(contract)
        self.blocks = View.empty(context)
        self.guard_causes: list[Cause] = []
        self.context_causes: list[Cause] = []
        self.time = 0
        self._read_before: Read | None = None
        self._sent_before: dict[str, int] = {}

    @property
    def read(self) -> Read | None:
        return read_of(self.reads.state, self.app.settings) if self.app.settings.vault_root else None

    def __call__(self, step: Step) -> None:
        self.time = step.time or self.time
        if not step.events:
            return
        event, read = step.events[-1], self.read
        if read != self._read_before:
            self.guard_causes.append(Cause(step.seq, _contract_event(event)))
            self._read_before = read and read.model_copy(deep=True)
        sent = {tag: block.last_seq for tag, block in self.blocks.state.blocks.items()}
        self.context_causes += [Cause(step.seq, what) for what in self._block_events(event, sent)]
        self._sent_before = sent

    def _block_events(self, event: object, sent: dict[str, int]) -> Iterator[str]:
        for tag in self._sent_before.keys() - sent.keys():
            yield f"<{tag}> was cleared by {'compaction' if isinstance(event, events.Compacted) else '/kb refresh'}"
        for block in all_blocks():
            if isinstance(event, events.BlockInjected) and sent.get(block.tag) == event.seq:
                because = "it had changed" if block.tag in self._sent_before else "the model could see none"
                yield f"<{block.tag}> was sent, because {because}"
                yield from (f"  {line}" for line in block.explain(self.app, self.project, event.text))


def why(app: App, session: str, at: int | None) -> Explained:
    """The guard's and the context's state after the event `at`, with the events that led to it."""
    stream = app.session(session)
    header = read_header(stream.header())
    project = app.service(Projects).of_session(header.cwd or "", header.created_at)
    seen = _Observer(app, project)
    advance(stream, stream.existing(), [seen.reads, seen.blocks], until=at, observe=seen)
    seq = seen.reads.position.seq
    verdicts = [event for event in verdicts_of(app, project, session) if event.at <= seq]
    held = Guard(LiveSession(app, header)).standing()
    if at is not None and held.code not in ("off", "no-contract"):
        held = _standing_then(seen.read, seen.time, verdicts)
    causes = sorted([*seen.guard_causes, *map(_verdict, verdicts)], key=lambda cause: cause.seq)
    reasons = _block_reasons(app, header.origin == "subagent", seen.blocks.state.blocks)
    return Explained(
        session,
        seq,
        GuardExplained(held.code, held.is_open, held.reason, translate(held.reason, "zh"), causes),
        ContextExplained(dict(reasons), seen.context_causes),
    )


def _standing_then(read: Read | None, time: int, verdicts: list[GuardDenied | GuardFailed]) -> Standing:
    """A change to the file is not in the session's log, but a denial because of it is in ours."""
    held = Standing(standing(read, time))
    changed = [event.at for event in verdicts if isinstance(event, GuardDenied) and event.reason == "changed"]
    if read and held.is_open and changed and changed[-1] > max(part.seq for part in read.parts):
        return Standing("changed")
    return held


def _contract_event(event: object) -> str:
    match event:
        case events.ToolFinished(window=events.Window(first, last, total)):
            return f"read lines {first}-{last} of the contract's {total}"
        case events.ToolFinished():
            return "the session changed the contract itself"
        case events.Compacted(first=first, last=last):
            return f"a compaction summary replaced events {first}-{last}, and with them the read"
    return "/kb forget revoked the read"


def _verdict(event: GuardDenied | GuardFailed) -> Cause:
    if isinstance(event, GuardFailed):
        return Cause(event.at, f"the guard failed, and allowed the call: {event.error}")
    return Cause(
        event.at, f"denied {event.tool} of {event.target or 'an unknown place'}: {Standing(event.reason).reason}"
    )


def _block_reasons(app: App, is_subagent: bool, sent: dict[str, Block]) -> Iterator[tuple[str, str]]:
    for block in all_blocks():
        if block.tag in sent:
            yield block.tag, f"the model still sees the one of event {sent[block.tag].seq}, so only changes are sent"
        elif obstacle := block.obstacle(app.settings, is_subagent):
            yield block.tag, f"not sent: {obstacle}"
        else:
            yield block.tag, "the model sees none, so the next step sends it if there is anything to send"
