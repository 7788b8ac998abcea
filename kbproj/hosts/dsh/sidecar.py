"""`kbproj serve`: answers the plugin over stdio. `protocol.py` has the messages.

A request about a session passes through that session's lane. What may be slow then moves on to another lane.
"""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from pydantic import ValidationError

from kbproj import __version__
from kbproj.app import blocks, diagnostics
from kbproj.app.app import App
from kbproj.app.diagnostics import Diagnostics
from kbproj.app.session import LiveSession
from kbproj.app.tool import Caller, all_tools
from kbproj.app.upkeep import upkeeps
from kbproj.base import jsontext
from kbproj.base.errors import KbError, explain
from kbproj.base.languages import Language, Message, translate
from kbproj.base.masking import mask
from kbproj.base.settings import read_settings
from kbproj.base.text import encodable
from kbproj.events import results
from kbproj.events.header import read_header
from kbproj.events.lines import loads
from kbproj.events.translate import SHELLS
from kbproj.features.care.derive import derive
from kbproj.features.vault.aim import GUARDED_TOOLS, mcp_write_tools
from kbproj.features.vault.guard import AskAgain, Deny, Guard, Question
from kbproj.hosts.dsh import protocol
from kbproj.hosts.dsh.background import Background, lane_of
from kbproj.hosts.dsh.command import run_command
from kbproj.hosts.dsh.helper import Helper
from kbproj.hosts.dsh.protocol import Request, Result
from kbproj.hosts.dsh.tap import Tap, header_line

_DRAIN_SECONDS = 10
_FIRST_STEP_PATIENCE = 1.2
_ROUTINE = ["step/start", "step/end", "assistant/message", "tool/call", "tool/result", "job/registered", "job/settled"]


@dataclass
class Later:
    """In place of a result: the work that gives it, and the lane in which to do that."""

    lane: object
    work: Callable[[], Result]
    needed: bool = False
    """The sidecar does not end before it is done."""


class Sidecar:
    def __init__(self, app: App, out: BinaryIO) -> None:
        self.app = app
        self.background = Background(app)
        self.taps: dict[str, Tap] = {}
        self._helper: Helper | None = Helper(app)
        """None in the helper itself."""
        self._out = out
        self._writing = threading.Lock()

    def run(self, source: BinaryIO) -> None:
        """Answer until DSH closes the pipe or dies. Then finish what it has sent."""
        for line in source:
            self._receive(line, source)
        if self._helper is None:
            self._finish_indexing()
            return
        self._helper.stop()
        self.background.lanes.drain(_DRAIN_SECONDS)
        cut_off = [id for id, tap in self.taps.items() if tap.is_logged]
        for id, tap in list(self.taps.items()):
            self.background.do(id, "close", partial(tap.close, complete=False))
        self.background.lanes.drain(_DRAIN_SECONDS)
        if cut_off:
            self.background.recover(cut_off)
        self.background.stop(_DRAIN_SECONDS)

    def _finish_indexing(self) -> None:
        from kbproj.features.search.library import Libraries

        self.app.service(Libraries).finish()

    def _receive(self, line: bytes, source: BinaryIO) -> None:
        frame = protocol.Frame()
        try:
            fields = loads(line)
            frame = protocol.Frame.model_validate(fields)
            lines = [source.readline() for _ in range(frame.count)]
            request = protocol.read_request(fields)
        except ValueError as error:
            self._reply(protocol.Reply(id=frame.id, error=mask(f"the request was not understood: {explain(error)}")))
            return
        whole_lines = [raw for raw in lines if raw.endswith(b"\n")]  # DSH may die in mid-line.
        answer = partial(self._answer, request, partial(self._handle, request, whole_lines))
        if isinstance(request, protocol.AboutSession):
            self.background.lanes.run(request.session, answer)
        else:
            answer()

    def _reply(self, reply: protocol.Reply) -> None:
        with self._writing, suppress(OSError):
            self._out.write(reply.model_dump_json(exclude_unset=True).encode() + b"\n")
            self._out.flush()

    def _context(self, request: Request) -> dict[str, object]:
        """What the sidecar's log says of a request."""
        session = getattr(request, "session", None)
        tap, turn = self.taps.get(session or ""), None
        with suppress(KbError, OSError):
            turn = tap.session.origin("").turn if tap else None
        return {"op": request.op, "session": session, "turn": turn, "call": getattr(request, "call", None)}

    def _answer(self, request: Request, work: Callable[[], Result | Later]) -> None:
        # Binding costs a step more than its answer does, so it is done up front only if every request is logged.
        is_verbose, started = diagnostics.is_verbose(), time.perf_counter()
        with diagnostics.bound(**self._context(request)) if is_verbose else nullcontext():
            try:
                result = work()
                if isinstance(result, Later):
                    self.background.lanes.run(
                        result.lane, partial(self._answer, request, result.work), needed=result.needed
                    )
                    return
                self._reply(protocol.Reply(id=request.id, result=result))
            except Exception as error:
                self._fail(request, error)
            if is_verbose:
                self.app.service(Diagnostics).log("answered", ms=round((time.perf_counter() - started) * 1000, 1))

    def _fail(self, request: Request, error: Exception) -> None:
        is_callers_fault = isinstance(request, protocol.FromPerson) and isinstance(error, KbError | ValidationError)
        if not is_callers_fault:
            with diagnostics.bound(**self._context(request)):
                self.background.failed(request.op, error)
        language = self._language(request) if isinstance(request, protocol.RunCommand | protocol.AskTab) else "en"
        self._reply(protocol.Reply(id=request.id, error=mask(encodable(translate(explain(error), language)))))

    def _handle(self, request: Request, lines: list[bytes]) -> Result | Later:
        match request:
            case protocol.Ping():
                return protocol.Pong(version=__version__, protocol=protocol.VERSION)
            case protocol.Configure():
                return self._configure(request)
            case protocol.Assist():
                self._helper = None
                self.app.settings, _ = read_settings(request.config)
            case protocol.Recover():
                self.background.recover(request.sessions)
            case protocol.ReportFaults():
                self.background.take_faults(request.faults)
            case protocol.Open():
                return self._open(request)
            case protocol.Events():
                self._events(request, lines)
            case protocol.FilesChanged():
                self._files_changed(request)
            case protocol.Close():
                self._close(request)
            case protocol.Step():
                return self._step(request)
            case protocol.Guard():
                return self._guard(request)
            case protocol.CallTool():
                return self._tool(request)
            case protocol.RunCommand():
                return Later(
                    object(), partial(run_command, self._caller(request), request.input, self._language(request))
                )
            case protocol.AskTab():
                return self._tab(request)
        return None

    def _tap(self, request: protocol.AboutSession) -> Tap:
        if tap := self.taps.get(request.session):
            return tap
        raise KbError(Message("session {id} is not open in the sidecar", id=request.session))

    def _caller(self, request: protocol.FromPerson, call: str = "") -> Caller:
        if request.header:
            return Caller(LiveSession(self.app, read_header(header_line(request.header))), call, request.health)
        return Caller(self._tap(request).session, call, request.health)

    def _language(self, request: protocol.FromPerson) -> Language:
        """DSH's. Where no browser has said what that is, the one that the person speaks."""
        tap = self.taps.get(request.session)
        return protocol.language_of_locale(request.locale) or (tap.session.language if tap else "en")

    def _configure(self, request: protocol.Configure) -> protocol.Policy:
        if request.protocol != protocol.VERSION:
            fix = f"run `kbproj install --profile {request.profile}`"
            raise KbError(f"the plugin is from another version of kbproj; {fix}")
        try:
            self.app.configure(request.profile, request.config)
        except (KbError, OSError) as error:  # The settings hold, though the CLI will not learn of them.
            self.background.failed("logging the settings", error)
        self.background.start()
        settings = self.app.settings
        return protocol.Policy(
            guarded=list(GUARDED_TOOLS) if settings.vault_root else [],
            routine=_ROUTINE,
            failure=results.ENDING,
            injects=any(block.obstacle(settings, False) is None for block in blocks.all_blocks()),
            hide=mcp_write_tools(settings.mcp_server_name) if settings.hide_mcp_write_tools else None,
            slow_ms=settings.check_timeout_ms + 30_000,
        )

    def _follow_projects(self) -> None:
        self.background.follow(tap.session.project for tap in list(self.taps.values()) if tap.is_logged)

    def _open(self, request: protocol.Open) -> protocol.Stored | None:
        if old := self.taps.pop(request.session, None):
            old.close(complete=False)
        tap = Tap(self.app, request.header)
        start = tap.open()
        self.taps[request.session] = tap
        self._follow_projects()
        return protocol.Stored(**start._asdict()) if start else None

    def _events(self, request: protocol.Events, lines: list[bytes]) -> None:
        tap = self._tap(request)
        try:
            tap.take(lines)
        except Exception:
            self.taps.pop(request.session).close(
                complete=False
            )  # Later events would leave a gap. The plugin reopens it.
            raise
        if request.more or not tap.is_logged:
            return
        session, lane = tap.session, lane_of(tap.session.project)
        if not tap.caught_up:
            tap.caught_up = True
            for op in ("open", "events", "step", "guard"):
                self.app.store.faults.clear(f"sidecar {op}")
            self.background.do(lane, "taking up a session", partial(self._take_up, session))
        if tap.turn_ended:
            tap.turn_ended = False
            session.service(Guard).report_writes(have_ended=True)
            self.background.do(lane, "finishing a turn", partial(self._finish_turn, session))

    def _take_up(self, session: LiveSession) -> None:
        derive(self.app, [session.id], [session.id], file_turns=False)  # the calls made before kbproj saw it
        for upkeep in upkeeps(self.app):
            upkeep.session_opened(session.project, session.id)

    def _finish_turn(self, session: LiveSession) -> None:
        for upkeep in upkeeps(self.app):
            upkeep.turn_ended(session.project, session.id)

    def _files_changed(self, request: protocol.FilesChanged) -> None:
        tap = self._tap(request)

        def note() -> None:
            for upkeep in upkeeps(self.app):
                upkeep.files_changed(tap.session.project, request.session, request.turn, request.files)

        if tap.is_logged:
            self.background.do(lane_of(tap.session.project), "noting changed files", note)

    def _close(self, request: protocol.Close) -> None:
        if tap := self.taps.pop(request.session, None):
            self.background.do(lane_of(tap.session.project), "close", partial(tap.close, complete=True))
            self._follow_projects()

    def _step(self, request: protocol.Step) -> list[protocol.Notice] | protocol.Verdict:
        tap = self._tap(request)
        if not tap.is_logged:
            return []
        if request.ahead and tap.has_written:  # Only the call's result says that the model knows what it wrote.
            return protocol.Verdict(verdict="ask-again")
        tap.has_written = False
        if not tap.has_stepped:  # The briefing should know how the last session ended, also if that was a crash.
            tap.has_stepped, deadline = True, time.monotonic() + _FIRST_STEP_PATIENCE
            self.background.recovered.wait(_FIRST_STEP_PATIENCE)
            self.background.lanes.wait_for(lane_of(tap.session.project), deadline - time.monotonic())
        return [protocol.Notice(text=notice.text, summary=notice.summary) for notice in blocks.notices(tap.session)]

    def _guard(self, request: protocol.Guard) -> protocol.Verdict:
        tap = self._tap(request)
        question = Question(
            request.name,
            request.call,
            request.arguments if isinstance(request.arguments, dict) else {},
            keeps_directory=request.name in SHELLS and not request.takes_workdir,
            early_reads=[jsontext.dumps({"data": data}) for data in request.early],
            is_ahead=request.ahead,
        )
        verdict = tap.session.service(Guard).judge(question)
        if isinstance(verdict, AskAgain):
            return protocol.Verdict(verdict="ask-again")
        if verdict.event and tap.is_logged:
            project = tap.session.project
            append = partial(self.app.store.append, self.app.store.workspace(project.id), [verdict.event])
            self.background.do(lane_of(project), "logging a denial", append)
        if isinstance(verdict, Deny):
            return protocol.Verdict(verdict="deny", reason=verdict.reason)
        return protocol.Verdict(verdict="allow")

    def _tool(self, request: protocol.CallTool) -> Later:
        caller, tool = self._caller(request, request.call), all_tools().get(request.name)
        if tool is None:
            raise KbError(f"kbproj has no tool {request.name}; run `kbproj install` again")
        work = partial(tool.reply, caller, request.arguments or {})
        if tool.writes:
            self._tap(request).has_written = True
            return Later(lane_of(caller.session.project), work, needed=True)
        if tool.searches and self._helper:
            return Later((tool.name, request.session), partial(self._helper.ask, request, caller.session, "en"))
        return Later((tool.name, request.session), work)

    def _tab(self, request: protocol.AskTab) -> Later:
        from kbproj.hosts.dsh.tab.views import SEARCHING, answer

        caller, language = self._caller(request), self._language(request)
        if self._helper and request.body.get("view") in SEARCHING:
            return Later(object(), partial(self._helper.ask, request, caller.session, language))
        return Later(("tab", request.session), partial(answer, caller, request.body, language))


def serve(app: App) -> None:
    """Run the sidecar on this process's stdio, and end the process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C reaches DSH too, which then closes the pipe.
    sys.setswitchinterval(0.0005)  # Background work must soon let a waiting guard through.
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as out:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not corrupt the protocol.
        Sidecar(app, out).run(sys.stdin.buffer)
        app.projector.close()
        os._exit(0)  # A watcher or an index build may be inside native code, and neither has anything to lose.
