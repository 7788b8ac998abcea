"""The guard's verdict on a command, against what the command does to a scratch vault."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kbproj.base.errors import KbError
from kbproj.base.settings import Settings
from kbproj.features.vault.aim import aim
from tests.support.live import commit_all, git
from tests.support.world import link, put

CAN_RUN = sys.platform == "linux"
"""The commands are written for GNU tools. Elsewhere they are only judged."""
LAUNCH = {"bash": ["bash", "-c"], "pwsh": ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]}


def commands(shell):
    lines = Path(__file__).with_name(f"{shell}.txt").read_text("utf-8").splitlines()
    return [(shell, *line.split(maxsplit=1)) for line in lines if not line.startswith("#")]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("template")
    vault, outside = root / "vault", root / "outside"
    for name in ("CLAUDE.md", "知识/a.md", "知识/b.md", "知识/dirty.md", "笔记/d.md", "../outside/o.md"):
        put(vault / name, "old\ntext\n")
    if CAN_RUN:
        commit_all(vault)
        git(vault, "branch", "older")
        put(vault / "知识/b.md", "old\nnewer\n")
        commit_all(vault)
        for key, value in {"user.name": "test", "user.email": "test@example.invalid"}.items():
            git(vault, "config", key, value)
    else:
        (vault / ".git").mkdir()
    put(vault / "知识/dirty.md", "old\nchanged\n")
    put(vault / "知识/x.tmp", "")
    (vault / "empty").mkdir()
    put(outside / "list.txt", "知识/a.md\n")
    put(outside / "a.patch", "--- a/CLAUDE.md\n+++ b/CLAUDE.md\n@@ -1,2 +1,2 @@\n-old\n+new\n text\n")
    put(root / "packed" / "packed.md", "x")
    for kind in ("tar", "zip"):
        shutil.make_archive(outside / "a", kind, root / "packed")
    return root


def guarded_files(vault):
    found = (path for path in vault.rglob("*") if path.relative_to(vault).parts[0] not in (".git", "笔记"))
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in found}


@pytest.mark.parametrize(("shell", "verdict", "line"), commands("bash") + commands("pwsh"))
def test_a_command_is_denied_exactly_if_it_changes_the_vault(template, tmp_path, monkeypatch, shell, verdict, line):
    home = shutil.copytree(template, tmp_path.resolve() / "home")
    vault, outside = home / "vault", home / "outside"
    if "to-vault" in line:
        link(outside / "to-vault", vault)
    quiet = {
        "POWERSHELL_TELEMETRY_OPTOUT": 1,
        "POWERSHELL_UPDATECHECK": "Off",
        "XDG_CACHE_HOME": template.parent / "cache",
    }
    for name, value in {
        "HOME": home,
        "USERPROFILE": home,
        "V": vault.as_posix(),
        "O": outside.as_posix(),
        **quiet,
    }.items():
        monkeypatch.setenv(name, str(value))
    cwd, command = outside if line.startswith("out: ") else vault, line.removeprefix("out: ").replace("⏎", "\n")
    found = aim(Settings(vaultRoot=str(vault)), shell, {"command": command}, str(cwd))
    assert found.hits_vault == (verdict == "deny"), found
    if not CAN_RUN:
        return
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    before = guarded_files(vault)
    done = subprocess.run([*LAUNCH[shell], command], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    if done.returncode == 127:
        pytest.skip(done.stderr.decode())
    assert found.hits_vault == (guarded_files(vault) != before), found


WINDOWS = Settings(vaultRoot="D:\\My Notes\\库")


@pytest.mark.parametrize(
    ("denied", "tool", "text"),
    [
        (True, "write", "d:/my notes/库/A.md"),
        (True, "write", "..\\My Notes\\库\\a.md"),
        (True, "write", "\\My Notes\\库\\a.md"),
        (True, "write", "\\\\?\\D:\\My Notes\\库\\a.md"),
        (True, "write", "D:\\My Notes.\\库\\a.md"),
        (True, "write", "D:\\My Notes\\库\\笔记\\..\\a.md"),
        (False, "write", "D:\\MY NOTES\\库\\笔记\\a.md"),
        (False, "write", "E:\\My Notes\\库\\a.md"),
        (False, "write", "D:\\My Notes\\库2\\a.md"),
        (True, "pwsh", "robocopy C:\\src 'D:\\My Notes\\库\\知识' /E /XD .git"),
        (False, "pwsh", "robocopy 'D:\\My Notes\\库' E:\\backup /MIR /R:1"),
        (True, "pwsh", "robocopy 'D:\\My Notes\\库' E:\\backup /MOVE"),
        (True, "pwsh", "robocopy.exe C:\\empty 'D:\\My Notes' /MIR"),
        (False, "pwsh", "robocopy C:\\src 'D:\\My Notes\\库' /L"),
        (True, "pwsh", 'xcopy /Y a.md "D:\\My Notes\\库\\"'),
        (False, "pwsh", 'xcopy "D:\\My Notes\\库" E:\\backup /E /I'),
        (True, "pwsh", "cmd /c 'cd /d \"D:\\My Notes\\库\" && echo x>a.md'"),
        (True, "pwsh", 'cmd /c del /q "D:\\My Notes\\库\\a.md"'),
        (False, "pwsh", 'cmd /c dir "D:\\My Notes\\库" > NUL'),
        (True, "pwsh", "rd 'd:\\my notes' -r"),
        (True, "pwsh", "sl 'D:\\My Notes'; sc 库\\a.md x"),
        (True, "pwsh", "powershell -NoProfile -Command \"ni 'D:\\My Notes\\库\\a.md'\""),
        (True, "pwsh", "iwr localhost -OutFile 'D:\\My Notes\\库\\a.md'"),
        (True, "bash", "touch '/d/My Notes/库/a.md'"),
        (True, "bash", "rsync -a --delete src/ '/d/My Notes/库/'"),
        (False, "bash", "rsync -a '/d/My Notes/库/' host:backup"),
        (True, "bash", "7z x a.7z '-oD:/My Notes/库'"),
    ],
)
def test_windows_rules_hold_on_every_platform(denied, tool, text):
    arguments = {"file_path" if tool == "write" else "command": text}
    assert aim(WINDOWS, tool, arguments, "D:\\work").hits_vault == denied


def test_guard_shell_can_be_switched_off():
    settings = Settings(vaultRoot="/v", guardShell=False)
    assert not aim(settings, "bash", {"command": "rm a"}, "/v").hits_vault
    assert aim(settings, "write", {"file_path": "a"}, "/v").hits_vault


@pytest.mark.parametrize(
    ("command", "cause"),
    [("x" * 2**21, "longer than"), ("(" * 5000 + "a" + " )" * 5000, "nested"), ("true;" * 6000, "more than")],
    ids=["long", "deep", "many"],
)
def test_a_command_past_a_limit_is_refused(command, cause):
    with pytest.raises(KbError, match=cause):
        aim(Settings(vaultRoot="/v"), "bash", {"command": command}, "/v")
