"""Refolds projections from the log, streams in parallel, and refreshes the files that kbproj maintains."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from kbproj.app.core import App, Compared, Progress, no_progress
from kbproj.base.errors import KbError, explain
from kbproj.fold.checkpoints import Checkpoint
from kbproj.fold.projector import record_problems
from kbproj.fold.rebuild import Refold, refold
from kbproj.projections import reducers_of

A = TypeVar("A")
R = TypeVar("R")

_WORTH_A_PROCESS = 32 * 2**20


@dataclass
class Rebuilt(Compared):
    streams: int = 0
    bytes: int = 0
    refolded: dict[str, Counter[str]] = field(default_factory=dict)
    """For each projection, how many streams were refolded for each reason."""


def rebuild(
    app: App, names: list[str], *, check: bool = False, jobs: int | None = None, progress: Progress = no_progress
) -> Rebuilt:
    """With `check`, only compare the refold with the checkpoints and the files."""
    result = Rebuilt()
    reducers_of("session", names)
    everything = app.store.streams()
    result.problems += [fault.message for fault in app.store.faults.recent.values()]
    sizes = {s.name: s.existing().size for s in everything if reducers_of(s.kind, names)}
    streams = sorted(sizes, key=sizes.__getitem__, reverse=True)
    result.streams, total = len(streams), sum(sizes.values())
    jobs = jobs or min(os.cpu_count() or 1, 1 + total // _WORTH_A_PROCESS, 16)
    faulty = {fault.subject.rpartition(" fold ")[0] for fault in app.store.faults.all()}
    pending: list[Checkpoint] = []
    for done in _each(app, partial(_refold, names=names), streams, jobs):
        result.bytes += done.size
        progress("refolding", result.bytes, total)
        for name, reason in done.reasons.items():
            result.refolded.setdefault(name, Counter())[reason] += 1
        result.problems += done.problems
        if check:
            result.problems += [
                f"{done.stream}: the {name} checkpoint differs from a refold; run `kbproj rebuild`"
                for name in done.differing
            ]
            continue
        if done.stream in faulty and not names:
            app.store.faults.clear_under(f"{done.stream} fold ")
        record_problems(app.store, app.store.stream(done.stream), done.problems, 0)
        pending += done.checkpoints
        if len(pending) >= 96:
            app.projector.checkpoints.save(pending)
            pending.clear()
    app.projector.checkpoints.save(pending)

    scopes = [None, *app.store.workspaces()] if everything else []
    for count, outcome in enumerate(_each(app, partial(_refresh, check=check), scopes, jobs), 1):
        progress("rendering", count, len(scopes))
        result.written += outcome.written
        result.notes += outcome.notes
        result.problems += outcome.problems
        result.behind += outcome.behind
    return result


def _refold(app: App, name: str, names: list[str]) -> Refold:
    stream = app.store.stream(name)
    app.projector.release(stream, save=False)
    try:
        return refold(stream, reducers_of(stream.kind, names), app.projector.checkpoints)
    except (KbError, OSError) as error:
        return Refold(name, 0, [], {}, [], [explain(error)])


def _refresh(app: App, workspace: str | None, check: bool) -> Compared:
    from kbproj.app.render import refresh  # The workers that only refold need none of what it imports.

    try:
        return refresh(app, workspace, check=check)
    except (KbError, OSError) as error:
        return Compared(problems=[explain(error)])


def _each(app: App, work: Callable[[App, A], R], items: Sequence[A], jobs: int) -> Iterator[R]:
    if jobs == 1 or len(items) < 2:
        yield from (work(app, item) for item in items)
        return
    from concurrent.futures import ProcessPoolExecutor

    app.projector.close()  # A SQLite connection must not cross a fork.
    with ProcessPoolExecutor(min(jobs, len(items)), initializer=_end_with_parent) as pool:
        yield from pool.map(partial(_in_worker, app.home, work), items, chunksize=1 + len(items) // (32 * jobs))


def _end_with_parent() -> None:
    """A pool's workers would otherwise wait for ever after the command was killed."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


_worker_app = cache(App)


def _in_worker(home: Path, work: Callable[[App, A], R], item: A) -> R:
    return work(_worker_app(home), item)
