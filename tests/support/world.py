"""A DSH home and a workspace, with short ways to act on them."""

import io
import json
import os
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from kbproj.app import tasks
from kbproj.app.calls import MemoryCall, TaskCall
from kbproj.app.core import App
from kbproj.app.memory import Memory
from kbproj.cli.main import main
from kbproj.events.lines import check
from kbproj.events.own import Origin
from kbproj.log.sessions import SessionWriter
from tests.support.logs import START, Log

ROOT = Path(__file__).parents[2]
SESSIONS = ROOT / "fixtures" / "sessions"
FORMATS = ROOT / "fixtures" / "formats"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def tree(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in sorted(folder.rglob("*")) if p.is_file()}


def put(path, text):
    """Save as an editor would, without translating line ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def get(path):
    return path.read_bytes().decode() if path.exists() else ""


def edit(path, old, new):
    assert old in get(path)
    put(path, get(path).replace(old, new, 1))


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


class World:
    def __init__(self, root):
        self.root = root.resolve()
        self.home, self.workspace = self.root / "home", self.root / "工作区"
        self.workspace.mkdir(exist_ok=True)
        self.folder = self.workspace / "knowledge-base"
        self.logs = {}
        self._app = None
        self._time = START

    @property
    def app(self):
        """One long-lived process, as the sidecar is."""
        self._app = self._app or App(self.home)
        return self._app

    def restart(self):
        if self._app:
            self._app.projector.close()
        self._app = None

    def drop_checkpoints(self):
        self.restart()
        for path in self.home.glob("kbproj/checkpoints.sqlite*"):
            path.unlink()

    def run(self, *arguments, code=0):
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="\n"), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), patch.dict(os.environ, DSH_HOME=str(self.home)):
            found = main([str(argument) for argument in arguments])
        out.flush()
        result = Result(found, out.buffer.getvalue().decode(), err.getvalue())
        assert code is None or found == code, result
        return result

    def dump(self, projection, session=None, *more):
        where = ("--session", session) if session else ("--workspace", self.workspace)
        return self.run("dump", projection, *where, *more).json["state"]

    def task(self, name="部署"):
        return next(task for task in self.dump("tasks")["tasks"].values() if task["name"] == name)

    def configure(self, **config):
        assert self.app.configure("test", config) == []

    def log(self, session="s", **header):
        log = self.logs[session] = self.logs.get(session) or Log(session, self.workspace, **header)
        log.time = self._time = max(log.time, self._time) + 60_000
        return log

    def own(self, *logs):
        """Import logs as this home's own."""
        for log in logs:
            log.save(self.home / "sessions")
        return self.run("import")

    def deliver(self, log):
        SessionWriter(self.app.store, log.header_line).put(map(check, log.lines))

    def turn(self, question="问题", answer="好", session="s"):
        self.deliver(self.log(session).turn(question, answer))
        tasks.finish_turn(self.app, session)

    def _calling(self, session, work, tool, arguments):
        log = self.log(session).ask("请记录")
        self.deliver(log)
        result = work(Origin(session=session, turn=log.turns, call=f"call_{len(log.lines)}"), log.time + 1000)
        self.deliver(log.tool(tool, **arguments).end())
        return result

    def write(self, task="部署", session="s", **arguments):
        """A live turn that calls `knowledge_base`."""
        arguments |= {"action": "write", "task": task}
        call, workspace = TaskCall(**arguments), str(self.workspace)
        work = lambda origin, time: tasks.write_task(self.app, workspace, call, origin, time)  # noqa: E731
        written = self._calling(session, work, "knowledge_base", arguments)
        tasks.finish_turn(self.app, session)
        return written

    def memory(self, scope="project"):
        return Memory(self.app, None if scope == "user" else str(self.workspace))

    def remember(self, key=None, text=None, action="write", scope="project", session="s", **more):
        """A live turn that calls `memory`."""
        arguments = {"action": action, "key": key, "text": text, "scope": scope, **more}

        def work(origin, time):
            with (memory := self.memory(scope)).editing():
                return memory.apply(MemoryCall(**arguments), origin, time)

        return self._calling(session, work, "memory", arguments)

    def entries(self, scope="project"):
        return {entry["key"] or entry["text"]: entry["text"] for entry in self.memory(scope).entries()}

    def doc(self, name="部署"):
        return self.folder / f"{name}.md"

    def documents(self):
        return sorted(path.stem for path in self.folder.glob("*.md") if path.name != "index.md")

    def render(self, code=0):
        return self.run("render", "--workspace", self.workspace, code=code)
