"""Runs the vault's own check script and reads its report."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from kbproj.base.errors import explain
from kbproj.base.masking import mask, printable
from kbproj.base.settings import Settings
from kbproj.vault.scan import NO_WINDOW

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


def run_check(settings: Settings, strict: bool) -> CheckResult:
    script = Path(settings.vault_root, settings.check_script)
    if not script.is_file():
        return CheckResult("missing", f"there is no check script at {script}; see the checkScript setting")
    mark = f"{os.getpid()}-{os.urandom(4).hex()}"
    environment = {"PYTHONUTF8": "1", "PYTHONIOENCODING": "utf-8", "PYTHONDONTWRITEBYTECODE": "1", _MARK: mark}
    # A file, not a pipe: a process that the script leaves behind would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                [settings.python_path, str(script), *(["--strict"] if strict else [])],
                cwd=settings.vault_root,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                creationflags=NO_WINDOW,
            )
        except OSError as error:
            return CheckResult(
                "crashed", f"the interpreter did not start ({explain(error)}); see the pythonPath setting"
            )
        try:
            code = process.wait(settings.check_timeout_ms / 1000)
        except subprocess.TimeoutExpired:
            return CheckResult(
                "timeout", f"the check was stopped after {settings.check_timeout_ms} ms (checkTimeoutMs)"
            )
        finally:
            stop_checks(mark)
            process.kill()
            process.wait()
        output.seek(0)
        return read_report(output.read(_MAX_OUTPUT).decode(errors="replace"), code, strict)


def stop_checks(mark: str = "") -> None:
    """Kill one check, or all of this process's, with whatever it started. Orphans are known by their environment."""
    me = psutil.Process()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() >= me.create_time() and process.environ().get(_MARK, "").startswith(
                mark or f"{me.pid}-"
            ):
                for doomed in [*process.children(recursive=True), process]:
                    with suppress(psutil.Error):
                        doomed.kill()


def read_report(output: str, code: int, strict: bool) -> CheckResult:
    output = mask(printable(output))
    result = CheckResult("failed", scanned=int(found[1]) if (found := _SCANNED.search(output)) else None)
    details: list[str] | None = None
    for line in output.splitlines():
        if block := _BLOCK.match(line):
            result.counts[KINDS[block[1]]] += int(block[2])
            details = result.details.setdefault(KINDS[block[1]], [])
        elif line.strip() and line[0].isspace() and details is not None:
            details.append(line.strip())
        elif line.strip():
            details = None
    reported = result.scanned is not None or result.details
    if code and (not reported or "Traceback (most recent call last)" in output):
        tail = "\n".join(output.strip().splitlines()[-12:])[-2000:]
        result.verdict, result.message = "crashed", f"the script exited with code {code} before it finished:\n{tail}"
    elif code == 0 and not result.counts["failures"] and not (strict and result.counts["warnings"]):
        result.verdict = "passed"
    return result
