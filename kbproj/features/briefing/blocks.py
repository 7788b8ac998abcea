"""The `<kb-briefing>` block: with a session's first request, and again after compaction."""

from contextlib import suppress

from kbproj.app.app import App
from kbproj.app.blocks import Block
from kbproj.app.project import NO_WORKSPACE, Project
from kbproj.app.session import LiveSession
from kbproj.base import clock
from kbproj.base.languages import Message
from kbproj.base.paths import short_hash
from kbproj.base.settings import Settings
from kbproj.events.own import BriefingMade, Source
from kbproj.features.briefing.compose import TAG, Briefing, for_new_session, for_own_task
from kbproj.fold.engine import events_of
from kbproj.log.stream import Busy
from kbproj.projections import context

_PATIENCE = 0.2
_WHY = Message("The project has open work. It is sent with the first message, and again after compaction.")


def _obstacle(settings: Settings, is_subagent: bool) -> str | None:
    if not settings.inject_briefing:
        return Message("{setting} is false", setting="injectBriefing")
    return Message("this is a subagent") if is_subagent else None


def _due(session: LiveSession) -> Briefing:
    state = session.journal
    if state.compacted:
        return for_own_task(session.app, session.project, session.id)
    first = state.turns[0] if state.turns else None
    has_begun = len(state.turns) > 1 or (first is not None and bool(first.answer or first.tools))
    message = first.asked if first and first.question else " ".join(sent.text for sent in state.queued)
    if has_begun or state.parent:  # A fork has its parent's conversation.
        return Briefing()
    goal = first.goal if first else state.early_goal
    return for_new_session(session.app, session.project, message or (goal.objective if goal else ""), but=session.id)


def _compose(session: LiveSession, sent: context.Block | None) -> str | None:
    if sent is not None or session.project.id == NO_WORKSPACE:
        return None
    briefing = _due(session)
    if any(briefing.sources):
        stream = session.app.store.workspace(session.project.id)
        made = BriefingMade(
            session=session.id, hash=short_hash(briefing.text), sources=briefing.sources, time=clock.now()
        )
        with suppress(Busy, OSError), stream.locked(_PATIENCE):  # The step matters more than its explanation.
            session.app.store.append(stream, [made], durable=False)
    return briefing.text or None


def cite(sources: list[Source]) -> str:
    """Events as `kbproj log` and `kbproj task history` number them."""
    return ", ".join(f"session {s.session} #{s.seq}" if s.session else f"task history #{s.seq}" for s in sources)


def _explain(app: App, project: Project, text: str) -> list[str]:
    for made in events_of(app.store.workspace(project.id), [BriefingMade]):
        if made.hash == short_hash(text):
            lines = zip(text.split("\n"), made.sources, strict=False)
            return [f"{line}  <- {cite(sources)}" for line, sources in lines if sources]
    return []


BLOCKS = [Block(TAG, Message("Briefing"), _WHY, _obstacle, _compose, _explain)]
