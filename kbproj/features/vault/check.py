"""Runs the vault's own check script and reads its report."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kbproj.base.errors import explain
from kbproj.base.git import NO_WINDOW
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.base.settings import Settings
from kbproj.base.text import decoded, printable

KINDS = {"失败": "failures", "警告": "warnings", "提示": "hints", "跳过": "skipped"}
_MAX_OUTPUT = 4 * 2**20
_MARK = "KBPROJ_CHECK"
_BLOCK = re.compile(r"[\Wℹ]*(失败|警告|提示|跳过)\s*[(（]\s*(\d+)\s*[)）]\s*[:：]?\s*$")
_SCANNED = re.compile(r"扫描文件\s*[:：]\s*(\d+)")


@dataclass
class CheckResult:
    verdict: Literal["passed", "failed", "missing", "crashed", "timeout"]
    message: str = ""
    """Why there is no report."""
    scanned: int | None = None
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(KINDS.values(), 0))
    details: dict[str, list[str]] = field(default_factory=dict)


def interpreter(settings: Settings) -> str:
    """The one that is set; else `python` or `python3`; else kbproj's own."""
    if "python_path" in settings.model_fields_set:
        return settings.python_path
    for found in filter(None, map(shutil.which, ("python", "python3"))):
        # Windows and macOS keep a program of that name which only offers to install Python.
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                [found, "-S", "-c", ""],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=10,
                creationflags=NO_WINDOW,
            )
            return found
    return sys.executable


def run_check(settings: Settings, strict: bool) -> CheckResult:
    """Run the script in the vault, and end whatever it started."""
    script = Path(settings.vault_root, settings.check_script)
    if not script.is_file():
        return CheckResult(
            "missing", Message("there is no check script at {path}; see the checkScript setting", path=script)
        )
    mark = f"{os.getpid()}-{os.urandom(4).hex()}"
    environment = {"PYTHONUTF8": "1", "PYTHONIOENCODING": "utf-8", "PYTHONDONTWRITEBYTECODE": "1", _MARK: mark}
    # A file, not a pipe: a process that the script leaves behind would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [interpreter(settings), str(script), *(["--strict"] if strict else [])],
                cwd=settings.vault_root,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                creationflags=NO_WINDOW,
            )
        except OSError as error:
            return CheckResult(
                "crashed",
                Message("the interpreter did not start ({cause}); see the pythonPath setting", cause=explain(error)),
            )
        try:
            code = process.wait(settings.check_timeout_ms / 1000)
        except subprocess.TimeoutExpired:
            return CheckResult(
                "timeout", Message("the check was stopped after {ms} ms (checkTimeoutMs)", ms=settings.check_timeout_ms)
            )
        finally:
            _stop_marked(mark)
            process.kill()
            process.wait()
        output.seek(0)
        return read_report(decoded(output.read(_MAX_OUTPUT)), code, strict)


def stop_checks() -> None:
    """Kill every check that this process is running."""
    _stop_marked(f"{os.getpid()}-")


def _stop_marked(mark: str) -> None:
    """Kill the processes whose environment has a mark, and their children. That finds orphans too."""
    import psutil

    me = psutil.Process()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            started_after_us = process.create_time() >= me.create_time()
            if started_after_us and process.environ().get(_MARK, "").startswith(mark):
                for doomed in [*process.children(recursive=True), process]:
                    with suppress(psutil.Error):
                        doomed.kill()


def read_report(output: str, code: int, strict: bool) -> CheckResult:
    """What a script's output and exit code say."""
    output = mask(printable(output))
    result = CheckResult("failed")
    if scanned := _SCANNED.search(output):
        result.scanned = int(scanned[1])
    current_kind: str | None = None
    for line in output.splitlines():
        if block := _BLOCK.match(line):
            word, count = block.groups()
            current_kind = KINDS[word]
            result.counts[current_kind] += int(count)
            result.details.setdefault(current_kind, [])
        elif line.strip() and line[0].isspace() and current_kind:
            result.details[current_kind].append(line.strip())
        elif line.strip():
            current_kind = None
    has_report = result.scanned is not None or bool(result.details)
    broke_off = not has_report or "Traceback (most recent call last)" in output
    has_findings = result.counts["failures"] or (strict and result.counts["warnings"])
    if code and broke_off:
        tail = "\n".join(output.strip().splitlines()[-12:])[-2000:]
        result.verdict = "crashed"
        result.message = Message("the script exited with code {code} before it finished:\n{tail}", code=code, tail=tail)
    elif code == 0 and not has_findings:
        result.verdict = "passed"
    return result
