"""A DSH home and a workspace, with short ways to act on them."""

import io
import json
import os
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import SkipTest
from unittest.mock import patch

import mdformat

from kbproj.app.app import App
from kbproj.app.blocks import notices
from kbproj.app.project import Projects
from kbproj.app.session import LiveSession
from kbproj.app.tool import Caller, all_tools
from kbproj.base.files import zstd
from kbproj.cli.main import main
from kbproj.events.header import read_header
from kbproj.events.lines import check
from kbproj.features.memory.scopes import scope_named
from kbproj.features.tasks.operations import finish_turn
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


def link(path, target):
    """Windows makes a symbolic link only with a privilege."""
    with suppress(OSError):
        path.symlink_to(target, target_is_directory=Path(target).is_dir())
    if not path.is_symlink():
        raise SkipTest("links cannot be made here")


def get(path):
    return path.read_bytes().decode() if path.exists() else ""


def reformat(path, **options):
    """As mdformat does by default, which respells bullets, numbers, escapes and emphasis."""
    put(path, mdformat.text(get(path), options=options, extensions={"gfm"}))


def holding(text, *folders):
    """The files whose name or bytes hold a text, compressed or not."""
    found = {f"{folder.name}/{name}": content for folder in folders for name, content in tree(folder).items()}
    found |= {name: zstd.decompress(content) for name, content in found.items() if name.endswith(".zstd")}
    return [name for name, content in found.items() if text.encode() in content or text in name]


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
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.logs = {}
        self._app, self._open = None, {}
        self._time = START

    @property
    def folder(self):
        return self.workspace / "knowledge-base"

    @property
    def app(self):
        """One long-lived process, as the sidecar is."""
        self._app = self._app or App(self.home)
        return self._app

    def restart(self):
        if self._app:
            self._app.projector.close()
        self._app, self._open = None, {}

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

    @property
    def project(self):
        return self.app.service(Projects).of_folder(str(self.workspace))

    def log(self, session="s", cwd=None, **header):
        """A session's log, a minute later. A new one begins now."""
        self._time = max(self._time, *(other.time for other in self.logs.values()), START) + 60_000
        log = self.logs[session] = self.logs.get(session) or Log(session, cwd or self.workspace, self._time, **header)
        log.time = self._time
        return log

    def session(self, id="s"):
        """A session as the sidecar holds it while DSH has it open."""
        if id not in self._open:
            header = read_header(self.logs[id].header_line)
            self._open[id] = LiveSession(self.app, header)
            self.app.service(Projects).settle(self._open[id].project, header.created_at)
        return self._open[id]

    def own(self, *logs):
        """Import logs as this home's own."""
        for log in logs:
            log.save(self.home / "sessions")
        return self.run("import")

    def deliver(self, log):
        SessionWriter(self.app.store, log.header_line).put(map(check, log.lines))

    def finish(self, log):
        """Deliver a turn that has ended, and let its document be written."""
        self.deliver(log)
        finish_turn(self.app, self.session(log.session).project, log.session)

    def turn(self, question="问题", answer="好", session="s"):
        self.finish(self.log(session).turn(question, answer))

    def call(self, tool, session="s", *, reply=False, question="请记录", **arguments):
        """A live turn that calls a tool. Gives its result, or with `reply` what the model is told."""
        arguments = {name: value for name, value in arguments.items() if value is not None}
        log = self.log(session).ask(question)
        call, failed = log.call(tool, **arguments), True
        self.deliver(log)
        try:
            found = all_tools()[tool]
            result = (found.reply if reply else found.result)(Caller(self.session(session), call), arguments)
            failed = False
        finally:
            self.deliver(log.result(call, error=failed).end())
        return result

    def write(self, task="部署", session="s", **arguments):
        written = self.call("knowledge_base", session, action="write", task=task, **arguments)
        self.finish(self.logs[session])
        return written

    def step(self, question=None, session="s"):
        """The blocks that the next step is sent, which then stand in the session's log. A question starts a turn."""
        log = self.log(session)
        self.deliver(log.ask(None).queue(question) if question else log)
        sent = [notice.text for notice in notices(self.session(session))]
        for text in [question] if question else []:
            log.message(text)
        for text in sent:
            log.message(text, "plugin:dsh-kbproj")
        self.deliver(log)
        return sent

    def memory(self, scope="project"):
        return scope_named(self.app, self.project, scope)

    def remember(self, key=None, text=None, action="write", scope="project", session="s", **more):
        return self.call("memory", session, action=action, key=key, text=text, scope=scope, **more)

    def entries(self, scope="project"):
        return {entry.key or entry.text: entry.text for entry in self.memory(scope).entries()}

    def doc(self, name="部署"):
        return self.folder / f"{name}.md"

    def documents(self):
        return sorted(path.stem for path in self.folder.glob("*.md") if path.name != "index.md")

    def render(self, code=0):
        return self.run("render", "--workspace", self.workspace, code=code)
