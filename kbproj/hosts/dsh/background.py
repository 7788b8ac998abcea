"""What the sidecar does without being asked: recovering, watching, and each feature's own upkeep."""

import os
import threading
import traceback
from collections.abc import Callable, Iterable
from functools import partial

from kbproj import __version__
from kbproj.app import watch
from kbproj.app.app import App
from kbproj.app.diagnostics import Diagnostics
from kbproj.app.project import Project
from kbproj.app.upkeep import upkeeps
from kbproj.base.errors import explain
from kbproj.base.languages import Message
from kbproj.features.vault.verdicts import unguarded_write
from kbproj.hosts.dsh.lanes import Lanes
from kbproj.hosts.dsh.protocol import PluginFault
from kbproj.hosts.dsh.recovery import recover


def lane_of(project: Project) -> object:
    """The lane in which a project's writes wait for each other."""
    return "project", project.id


class Background:
    def __init__(self, app: App) -> None:
        self.app = app
        self.lanes = Lanes()
        self.recovered = threading.Event()
        """Set once the sessions that a crash left open have been finished."""
        self._watchers: dict[str, threading.Event] = {}
        self._lock = threading.Lock()

    def failed(self, what: str, error: Exception) -> None:
        """Record a fault, with its traceback in the sidecar's log."""
        self.app.store.faults.record(
            f"sidecar {what}", Message("sidecar, {what}: {cause}", what=what, cause=explain(error))
        )
        self.app.service(Diagnostics).log("failed", what=what, error="".join(traceback.format_exception(error)))

    def take_faults(self, faults: list[PluginFault]) -> None:
        """Record what the plugin has noted, at the time when it happened."""
        for fault in faults:
            if (call := fault.unguarded) is None:
                self.app.store.faults.record(f"plugin {fault.message}", fault.message, fault.time)
                continue
            arguments = call.arguments if isinstance(call.arguments, dict) else {}
            if message := unguarded_write(self.app, call.name, arguments, call.cwd):
                self.app.store.faults.record(f"unguarded {call.call} {fault.time}", message, fault.time)

    def do(self, lane: object, what: str, work: Callable[[], object], *, needed: bool = True) -> None:
        """Run work in a lane. A failure becomes a fault, which the next success clears."""

        def job() -> None:
            try:
                work()
            except Exception as error:
                self.failed(what, error)
            else:
                self.app.store.faults.clear(f"sidecar {what}")

        self.lanes.run(lane, job, needed=needed)

    def recover(self, sessions: list[str]) -> None:
        """Finish these sessions, and any that a crash left open."""
        self.do("recovery", "recovery", partial(recover, self.app, sessions))
        self.lanes.run("recovery", self.recovered.set)

    def start(self) -> None:
        """Begin all that runs for as long as the sidecar does."""
        for upkeep in upkeeps(self.app):
            self.do(upkeep, type(upkeep).__name__, upkeep.run, needed=False)
        self.recover([])
        started = partial(self.app.service(Diagnostics).log, "started", version=__version__, pid=os.getpid())
        self.lanes.run("recovery", started)

    def follow(self, projects: Iterable[Project]) -> None:
        """Watch the documents of these projects, and of no others."""
        wanted = {project.id: project for project in projects}
        with self._lock:
            for id in self._watchers.keys() - wanted.keys():
                self._watchers.pop(id).set()
            for id in wanted.keys() - self._watchers.keys():
                stop = self._watchers[id] = threading.Event()
                folders = watch.document_folders(self.app, wanted[id])
                job = partial(watch.watch, folders, partial(self._edited, wanted[id]), stop)
                self.do(stop, "watching documents", job, needed=False)

    def _edited(self, project: Project, paths: set[str]) -> None:
        self.do(lane_of(project), "recording an edit", partial(watch.record_edits, self.app, project, paths))

    def stop(self, seconds: float) -> None:
        """End the upkeep, and wait a while for work that is needed."""
        for upkeep in upkeeps(self.app):
            upkeep.stop()
        self.lanes.drain(seconds)
