"""`kbproj serve`: answers the plugin over stdio, one JSON object a line.

A request is `{"id", "op", "session", …}`; `events` is followed by `count` lines as DSH emitted them. Each request
passes through its session's lane, so it sees every event sent before it. What may be slow moves on to another lane.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

import orjson
from pydantic import ValidationError

from kbproj import __version__
from kbproj.app.core import App
from kbproj.app.tasks import finish_turn
from kbproj.base.errors import KbError, explain
from kbproj.base.masking import mask
from kbproj.dsh import tools
from kbproj.dsh.background import Background
from kbproj.dsh.declarations import PROTOCOL
from kbproj.dsh.tap import Tap, recover
from kbproj.events.lines import loads
from kbproj.events.translate import SHELLS
from kbproj.vault.guard import FILE_WRITERS, mcp_write_tools

if TYPE_CHECKING:
    from kbproj.app.searching import Library

Request = dict[str, Any]

_DRAIN_SECONDS = 10
_SEARCH_PATIENCE = 4.0
_LIBRARIES = 4
_ROUTINE = ["step/start", "step/end", "assistant/message", "tool/call", "tool/result", "job/registered", "job/settled"]
"""Events that change neither what is injected nor where a call would write, so a question need not wait for them."""


class Sidecar:
    def __init__(self, app: App, out: BinaryIO) -> None:
        self.app = app
        self.background = Background(app)
        self.taps: dict[str, Tap] = {}
        self._libraries: dict[str, Library] = {}
        self._out = out
        self._writing, self._opening = threading.Lock(), threading.Lock()

    def run(self, source: BinaryIO) -> None:
        """Until DSH closes the pipe or dies. Then finish what it has sent."""
        for line in source:
            try:
                request = loads(line)
                lines = (source.readline() for _ in range(request.get("count", 0)))
                request["lines"] = [raw for raw in lines if raw.endswith(b"\n")]  # DSH may die in mid-line.
                answer = partial(self._answer, request, partial(getattr(self, f"on_{request['op']}"), request))
            except (ValueError, KeyError, AttributeError, TypeError) as error:
                self.background.log("unreadable request", error=explain(error))
                continue
            self.background.lanes.run(request["session"], answer) if "session" in request else answer()
        self.background.lanes.drain(_DRAIN_SECONDS)
        cut_off = list(self.taps)
        for tap in list(self.taps.values()):
            self.background.do(tap.id, "close", partial(tap.close, complete=False))
        self.background.lanes.drain(_DRAIN_SECONDS)
        if cut_off:
            self.background.do("recovery", "recovery", partial(recover, self.app, cut_off))
        self.background.stop(_DRAIN_SECONDS)

    def _answer(self, request: Request, work: Callable[[], object]) -> None:
        """Work that gives `...` has handed the request on."""
        try:
            if (result := work()) is ...:
                return
            reply = orjson.dumps({"id": request.get("id"), "result": result})
        except Exception as error:
            reply = orjson.dumps(
                {"id": request.get("id"), "error": mask(explain(error).encode(errors="replace").decode())}
            )
            if request["op"] not in ("tool", "command") or not isinstance(error, KbError | ValidationError):
                self.background.failed(request["op"], error)
        with self._writing, suppress(OSError):
            self._out.write(reply + b"\n")
            self._out.flush()

    def _later(self, request: Request, lane: object, work: Callable[[], object], *, needed: bool = False) -> object:
        self.background.lanes.run(lane, partial(self._answer, request, work), needed=needed)
        return ...

    def _tap(self, request: Request) -> Tap:
        if tap := self.taps.get(request["session"]):
            return tap
        raise KbError(f"session {request['session']} is not open in the sidecar")

    def _library(self, workspace: str) -> "Library":
        from kbproj.app.searching import Library

        with self._opening:
            known = self._libraries.pop(workspace) if workspace in self._libraries else None
            self._libraries[workspace] = library = known or Library(self.app, workspace, _SEARCH_PATIENCE)
            if len(self._libraries) > _LIBRARIES:
                del self._libraries[next(iter(self._libraries))]
        return library

    def _caller(self, request: Request) -> tools.Caller:
        # The tab can show a session that this DSH does not have open. It then sends the header, and nothing is logged.
        tap = Tap(self.app, request["header"]) if request.get("header") else self._tap(request)
        library = partial(self._library, tap.workspace)
        return tools.Caller(self.app, tap, self.background.vault, library, request["health"], request.get("call", ""))

    def _note_writes(self, tap: Tap, *, ended: bool) -> None:
        """Tell the vault of the writes that the guard let through. Only between steps have they surely all `ended`."""
        if vault := self.background.vault:
            for path in tap.guard.written:
                vault.invalidate(path)
        if ended:
            tap.guard.written.clear()

    def on_ping(self, request: Request) -> object:
        return {"version": __version__, "protocol": PROTOCOL}

    def on_configure(self, request: Request) -> object:
        """The answer tells the plugin what is worth asking about."""
        if request["protocol"] != PROTOCOL:
            raise KbError(
                f"the plugin is from another version of kbproj; run `kbproj install --profile {request['profile']}`"
            )
        try:
            self.app.configure(request["profile"], request.get("config"))
        except (KbError, OSError) as error:  # The settings hold, though the CLI will not learn of them.
            self.background.failed("logging the settings", error)
        settings = self.app.settings
        self.background.start()
        return {
            "guarded": [*FILE_WRITERS, *SHELLS] if settings.vault_root else [],
            "routine": _ROUTINE,
            "injects": settings.inject_memory or bool(settings.vault_root and settings.inject_context),
            "hide": mcp_write_tools(settings.mcp_server_name) if settings.hide_mcp_write_tools else None,
            "slowMs": settings.check_timeout_ms + 30_000,
        }

    def on_recover(self, request: Request) -> None:
        self.background.do("recovery", "recovery", partial(recover, self.app, request["sessions"]))

    def on_open(self, request: Request) -> object:
        if old := self.taps.pop(request["session"], None):
            old.close(complete=False)
        tap = Tap(self.app, request["header"])
        start = tap.open()
        self.taps[tap.id] = tap
        self.background.follow({tap.workspace for tap in list(self.taps.values())})
        return start

    def on_events(self, request: Request) -> None:
        tap = self._tap(request)
        try:
            tap.take(request["lines"])
        except Exception:
            self.taps.pop(tap.id).close(complete=False)  # Later events would leave a gap. The plugin opens it again.
            raise
        if request.get("more") or tap.purged:
            return
        if not tap.caught_up:
            tap.caught_up = True
            for op in ("open", "events"):
                self.app.store.faults.clear(f"sidecar {op}")
            self.background.do(("workspace", tap.workspace), "deriving history", tap.derive_history)
        if tap.turn_ended:
            tap.turn_ended = False
            self._note_writes(tap, ended=True)
            self.background.do(("workspace", tap.workspace), "finishing a turn", partial(finish_turn, self.app, tap.id))

    def on_close(self, request: Request) -> None:
        if tap := self.taps.pop(request["session"], None):
            self.background.do(("workspace", tap.workspace), "close", partial(tap.close, complete=True))
            self.background.follow({tap.workspace for tap in list(self.taps.values())})

    def on_step(self, request: Request) -> object:
        tap = self._tap(request)
        self._note_writes(tap, ended=True)
        return [] if tap.purged else [notice._asdict() for notice in tap.injector.notices(self.background.vault)]

    def on_guard(self, request: Request) -> object:
        tap, arguments = self._tap(request), request.get("arguments")
        if tap.purged or not isinstance(arguments, dict):
            return None
        early = [orjson.dumps({"data": data}) for data in request.get("early", ())]
        denial, event = tap.guard.judge(
            request["name"],
            request["call"],
            arguments,
            persistent=request["name"] in SHELLS and not request["takesWorkdir"],
            early=early,
            ahead=request.get("ahead", False),
        )
        if event:
            append = partial(self.app.store.append, self.app.store.workspace(tap.workspace), [event])
            self.background.do(("workspace", tap.workspace), "logging a denial", append)
        return denial

    def on_tool(self, request: Request) -> object:
        caller, name = self._caller(request), request["name"]
        self._note_writes(caller.tap, ended=False)
        work = partial(tools.run_tool, caller, name, request.get("arguments") or {})
        if name in tools.WRITERS:
            return self._later(request, ("workspace", caller.tap.workspace), work, needed=True)
        return self._later(request, (name, caller.tap.id), work)

    def on_command(self, request: Request) -> object:
        return self._later(request, object(), partial(tools.run_command, self._caller(request), request["input"]))

    def on_tab(self, request: Request) -> object:
        from kbproj.dsh import tab

        caller, body = self._caller(request), request["body"]
        return self._later(
            request, ("tab", caller.tap.id, body.get("view") == "search"), partial(tab.answer, caller, body)
        )


def serve(app: App) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches DSH too, which then closes the pipe.
    sys.setswitchinterval(0.0005)  # Background work must soon let a waiting guard through.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as out:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not corrupt the protocol.
        Sidecar(app, out).run(sys.stdin.buffer)
        app.projector.close()
        os._exit(0)  # A watcher or an index build may be inside native code, and neither has anything to lose.
