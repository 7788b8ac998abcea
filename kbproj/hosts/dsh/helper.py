"""A second sidecar that does the searching, and ends when it has been idle for a while.

Searching takes more memory than all else together, and only the end of a process gives all of that back.
"""

import os
import subprocess
import sys
import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import count

from kbproj.app.app import App
from kbproj.app.session import LiveSession
from kbproj.base.errors import KbError
from kbproj.base.git import NO_WINDOW
from kbproj.base.languages import Language, Message
from kbproj.hosts.dsh import protocol

IDLE_SECONDS = 30
PING_SECONDS = 5.0


class _Process:
    """One run of the helper."""

    def __init__(self, app: App) -> None:
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", "kbproj", "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"DSH_HOME": str(app.home)},
            creationflags=NO_WINDOW,
        )
        self.waiting: dict[object, Future[protocol.Reply]] = {}
        self.has_ended = False
        self._ids = count(1)
        threading.Thread(target=self._listen, daemon=True).start()
        self.send(protocol.Assist(op="assist", config=app.settings.model_dump(exclude_unset=True)))

    def send(self, request: protocol.Frame) -> Future[protocol.Reply]:
        assert self.child.stdin
        id, reply = next(self._ids), Future[protocol.Reply]()
        self.waiting[id] = reply
        with suppress(OSError, ValueError):
            self.child.stdin.write(request.model_copy(update={"id": id}).model_dump_json().encode() + b"\n")
            self.child.stdin.flush()
        if self.has_ended:
            self._fail_all()
        return reply

    def wait_for(self, reply: Future[protocol.Reply]) -> protocol.Reply:
        """A search may take long, but a helper that does not even answer a ping is frozen, and is ended."""
        while not wait([reply], PING_SECONDS).done:
            if not wait([reply, self.send(protocol.Ping(op="ping"))], 3 * PING_SECONDS, FIRST_COMPLETED).done:
                self.child.kill()
        return reply.result()

    def _listen(self) -> None:
        assert self.child.stdout
        with self.child.stdout as lines:
            for line in lines:
                with suppress(ValueError, KeyError):
                    reply = protocol.Reply.model_validate_json(line)
                    self.waiting.pop(reply.id).set_result(reply)
        self.has_ended = True
        self._fail_all()
        self.child.wait()

    def _fail_all(self) -> None:
        with suppress(KeyError):
            while True:
                _, reply = self.waiting.popitem()
                reply.set_exception(KbError(Message("the search stopped unexpectedly; try again")))

    def close(self) -> None:
        """It ends once it has finished any index that it is building."""
        assert self.child.stdin
        with suppress(OSError):
            self.child.stdin.close()


class Helper:
    """Any thread may ask it."""

    def __init__(self, app: App) -> None:
        self.app = app
        self._process: _Process | None = None
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def ask(self, request: protocol.FromPerson, session: LiveSession, language: Language) -> protocol.Result:
        """The answer to a request that changes nothing. The helper only looks at the session."""
        header = {"version": 0, "id": session.id, "cwd": session.workspace}
        with self._lock:
            if self._process is None or self._process.has_ended:
                self._process = _Process(self.app)
            process = self._process
            pending = process.send(request.model_copy(update={"header": header, "locale": language}))
        try:
            reply = process.wait_for(pending)
        finally:
            self._end_later()
        if reply.error is not None:
            raise KbError(reply.error)
        return reply.result

    def _end_later(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(IDLE_SECONDS, self._end_if_idle)
            self._timer.daemon = True
            self._timer.start()

    def _end_if_idle(self) -> None:
        with self._lock:
            if self._process and not self._process.waiting:
                self._process.close()
                self._process = None

    def stop(self) -> None:
        """End it now. An index that it was building is taken up later."""
        with self._lock:
            if self._process:
                self._process.child.kill()
