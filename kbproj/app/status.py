"""How things stand: the vault, the store's faults, and one session. And why they stood so at a past event."""

from collections.abc import Iterator
from typing import Any

from kbproj.app.core import App
from kbproj.app.guarding import Guard, Standing, contract_path, read_of
from kbproj.base import clock
from kbproj.base.masking import mask_all
from kbproj.events import session as events
from kbproj.events.own import GuardDenied, GuardFailed
from kbproj.fold.engine import Step, View, advance, events_of
from kbproj.projections.context import context
from kbproj.projections.contract import contract, standing
from kbproj.projections.journal import journal
from kbproj.vault.block import describe
from kbproj.vault.live import LiveIndex


def vault_index(app: App) -> LiveIndex | None:
    def report(problem: str | None) -> None:
        app.store.faults.record("vault", problem) if problem else app.store.faults.clear("vault")

    return LiveIndex(app.settings, report) if app.settings.vault_root else None


def status(app: App, index: LiveIndex | None) -> dict[str, Any]:
    vault = None
    if index and index.block(None):
        git = index.git and vars(index.git)
        text = describe(index.settings, index.root, index.git)
        vault = {"root": index.settings.vault_root, "notes": index.root.count, "git": git, "index": text}
    faults = [fault._asdict() | {"time": clock.minute(fault.time, app.zone)} for fault in app.store.faults.all()]
    return {"store": str(app.store.root), "vault": mask_all(vault), "faults": faults}


def session_status(app: App, guard: Guard) -> dict[str, Any]:
    found, settings = guard.standing(), app.settings
    view = app.projector.view(app.store.session(guard.session), context)
    return {
        "contract": found.describe()
        | {"path": settings.vault_root and contract_path(settings), "drafts": settings.draft_dir},
        "blocks": [
            {"tag": tag, "seq": block.seq, "time": clock.minute(block.time, app.zone)}
            for tag, block in view.state.blocks.items()
        ],
        "events": view.position.seq + 1,
    }


def why(app: App, session: str, at: int | None) -> dict[str, Any]:
    """The guard's and the context's state after the event `at`, with the events that led to it."""
    stream, settings = app.session(session), app.settings
    reads, blocks = View.empty(contract), View.empty(context)
    guard_events: list[dict[str, Any]] = []
    context_events: list[dict[str, Any]] = []
    before: tuple[object, dict[str, Any]] = None, {}
    moment = 0

    def observe(step: Step) -> None:
        nonlocal before, moment
        moment = step.time or moment
        for event in step.events:
            read = read_of(reads.state, settings) if settings.vault_root else None
            now = read and read.model_dump(), dict(blocks.state.blocks)
            if now[0] != before[0]:
                guard_events.append({"seq": step.seq, "what": _contract_event(event)})
            context_events.extend({"seq": step.seq, "what": what} for what in _block_events(event, before[1], now[1]))
            before = now

    advance(stream, stream.existing(), [reads, blocks], until=at, observe=observe)
    seq = reads.position.seq
    state = app.projector.state(stream, journal)
    verdicts: list[GuardDenied | GuardFailed] = events_of(
        app.store.workspace(state.workspace), [GuardDenied, GuardFailed]
    )
    verdicts = [event for event in verdicts if event.origin.session == session and event.at <= seq]
    guard_events += [{"seq": event.at, "what": _verdict(event)} for event in verdicts]

    found = Guard(app, session).standing()
    if at is not None and found.code not in ("off", "no-contract"):
        read = read_of(reads.state, settings)
        found = Standing(standing(read, moment))
        # A change to the file is not in the session's log, but a denial because of it is in ours.
        changed = [event.at for event in verdicts if isinstance(event, GuardDenied) and event.reason == "changed"]
        if read and found.open and changed and changed[-1] > max(part.seq for part in read.parts):
            found = Standing("changed")
    return {
        "session": session,
        "seq": seq,
        "guard": found.describe() | {"events": mask_all(sorted(guard_events, key=lambda event: event["seq"]))},
        "context": {"blocks": dict(_block_reasons(app, state.subagent, blocks.state.blocks)), "events": context_events},
    }


def _contract_event(event: object) -> str:
    match event:
        case events.ToolFinished(window=events.Window(first, last, total)):
            return f"read lines {first}-{last} of the contract's {total}"
        case events.ToolFinished():
            return "the session changed the contract itself"
        case events.Compacted(first=first, last=last):
            return f"a compaction summary replaced events {first}-{last}, and with them the read"
    return "/kb forget revoked the read"


def _block_events(event: object, before: dict[str, Any], after: dict[str, Any]) -> Iterator[str]:
    for tag in before | after:
        if tag not in after:
            yield f"<{tag}> was cleared by {'compaction' if isinstance(event, events.Compacted) else '/kb refresh'}"
        elif before.get(tag) != after[tag]:
            yield f"<{tag}> was sent, because {'it had changed' if tag in before else 'the model could see none'}"


def _verdict(event: GuardDenied | GuardFailed) -> str:
    if isinstance(event, GuardFailed):
        return f"the guard failed, and allowed the call: {event.error}"
    return f"denied {event.tool} of {event.target}: {Standing(event.reason).describe()['en']}"


def _block_reasons(app: App, subagent: bool, blocks: dict[str, Any]) -> Iterator[tuple[str, str]]:
    settings = app.settings
    obstacles = {
        "kb-context": {
            "no vaultRoot is set": not settings.vault_root,
            "injectContext is false": not settings.inject_context,
            "this is a subagent, and includeSubagents is false": subagent and not settings.include_subagents,
        },
        "kb-memory": {"injectMemory is false": not settings.inject_memory},
    }
    for tag, reasons in obstacles.items():
        if block := blocks.get(tag):
            yield tag, f"the model still sees the one of event {block.seq}, so it is sent again only if it changes"
        elif reason := next((reason for reason, holds in reasons.items() if holds), None):
            yield tag, f"not sent: {reason}"
        else:
            yield tag, "the model sees none, so the next step sends it if there is anything to send"
