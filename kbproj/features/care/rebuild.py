"""Refolds projections from the log, streams in parallel, and refreshes the files that kbproj maintains."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from kbproj.app.app import App
from kbproj.app.outcome import Compared, Progress, no_progress
from kbproj.app.project import Projects
from kbproj.app.workers import Workers
from kbproj.base.errors import KbError, explain
from kbproj.features.care.render import refresh
from kbproj.fold.checkpoints import Checkpoint
from kbproj.fold.projector import record_problems
from kbproj.fold.rebuild import Refold, refold
from kbproj.projections import reducers_of

_SAVED_AT_ONCE = 96


@dataclass
class Rebuilt(Compared):
    streams: int = 0
    bytes: int = 0
    refolded: dict[str, Counter[str]] = field(default_factory=dict)
    """For each projection, how many streams were refolded for each reason."""


def rebuild(
    app: App, names: list[str], *, check: bool = False, jobs: int | None = None, progress: Progress = no_progress
) -> Rebuilt:
    """Refold the named projections, or all. With `check`, only compare that with the checkpoints and the files."""
    result = Rebuilt()
    reducers_of("session", names)  # It refuses a name that is unknown.
    everything = app.store.streams()
    result.problems += [fault.message for fault in app.store.faults.recent.values()]
    sizes = {s.name: s.existing().size for s in everything if reducers_of(s.kind, names)}
    streams = sorted(sizes, key=sizes.__getitem__, reverse=True)
    result.streams, total = len(streams), sum(sizes.values())
    with Workers(app, sizes.values(), jobs) as workers:
        refolds = workers.map(partial(_refold, names=names), streams)
        if not check:
            refolds = _saving(app, refolds, whole=not names)
        for done in refolds:
            result.bytes += done.size
            progress("refolding", result.bytes, total)
            for name, reason in done.reasons.items():
                result.refolded.setdefault(name, Counter())[reason] += 1
            result.problems += done.problems
            if check:
                fix = "checkpoint differs from a refold; run `kbproj rebuild`"
                result.problems += [f"{done.stream}: the {name} {fix}" for name in done.differing]
        scopes = [None, *(project.id for project in app.service(Projects).all())] if everything else []
        for count, outcome in enumerate(workers.map(partial(_refresh, check=check), scopes), 1):
            progress("rendering", count, len(scopes))
            result.add(outcome)
    return result


def _saving(app: App, refolds: Iterator[Refold], *, whole: bool) -> Iterator[Refold]:
    """Store each one's checkpoints and faults on the way. A `whole` refold supersedes a stream's earlier faults."""
    faulty = {fault.subject.rpartition(" fold ")[0] for fault in app.store.faults.all()}
    pending: list[Checkpoint] = []
    for done in refolds:
        if whole and done.stream in faulty:
            app.store.faults.clear_under(f"{done.stream} fold ")
        record_problems(app.store, app.store.stream(done.stream), done.problems, 0)
        pending += done.checkpoints
        if len(pending) >= _SAVED_AT_ONCE:
            app.projector.checkpoints.save(pending)
            pending.clear()
        yield done
    app.projector.checkpoints.save(pending)


def _refold(app: App, name: str, names: list[str]) -> Refold:
    stream = app.store.stream(name)
    app.projector.release(stream, save=False)
    try:
        return refold(stream, reducers_of(stream.kind, names), app.projector.checkpoints)
    except (KbError, OSError) as error:
        return Refold(name, 0, [], {}, [], [explain(error)])


def _refresh(app: App, project: str | None, check: bool) -> Compared:
    try:
        return refresh(app, None if project is None else app.service(Projects).by_id(project), check=check)
    except (KbError, OSError) as error:
        return Compared(problems=[explain(error)])
