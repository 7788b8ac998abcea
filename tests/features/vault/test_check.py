import sys

import psutil
import pytest

from tests.support.world import eventually, get, put

REPORT = """
import sys
print("扫描文件: 12")
print("\\x1b[31m❌ 失败 (2):\\x1b[0m\\n  链接失效 😀\\n  缺少日期")
print("⚠️ 警告 (1):\\n    " + " ".join(sys.argv[1:] or ["宽松"]))
print("📋 提示 (0):\\nℹ️ 跳过 (3):\\n  三个")
sys.exit(1)
"""


def check(world, script, *options, **config):
    world.configure(**{"vaultRoot": str(world.workspace), "pythonPath": sys.executable} | config)
    if script is not None:
        put(world.workspace / "知识库规则" / "check.py", script)
    result = world.run("check", "--json", *options, code=None)
    assert result.code == (result.json["verdict"] != "passed")
    return result.json


def test_chinese_and_emoji_are_read_rightly_under_a_gbk_console(world, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "gbk")
    found = check(world, REPORT, "--strict")
    assert (found["verdict"], found["scanned"]) == ("failed", 12)
    assert found["counts"] == {"failures": 2, "warnings": 1, "hints": 0, "skipped": 3}
    assert found["details"]["failures"] == ["链接失效 😀", "缺少日期"]
    assert found["details"]["warnings"] == ["--strict"]


@pytest.mark.parametrize(
    ("script", "options", "verdict"),
    [
        ("print('⚠️ 警告 (1):')", [], "passed"),
        ("print('⚠️ 警告 (1):')", ["--strict"], "failed"),
        ("print('❌ 失败 (1):')", [], "failed"),
        ("print('扫描文件: 1'); 1 / 0", [], "crashed"),
        ("def", [], "crashed"),
        (None, [], "missing"),
    ],
)
def test_a_missing_script_or_a_crash_is_no_failed_check(world, script, options, verdict):
    assert check(world, script, *options)["verdict"] == verdict


def test_a_missing_interpreter_names_the_setting(world):
    assert "pythonPath" in check(world, "", pythonPath="no-such-python")["message"]


@pytest.mark.parametrize(("then", "verdict"), [("time.sleep(60)", "timeout"), ("pass", "passed")])
def test_the_check_leaves_no_process_behind(world, then, verdict):
    child = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'], start_new_session=True)"
    script = f"import subprocess, sys, time\nprint({child}.pid, file=open('pid', 'w'), flush=True)\n{then}"
    assert check(world, script, checkTimeoutMs=2000)["verdict"] == verdict
    pid = int(get(world.workspace / "pid"))
    assert eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_the_check_runs_where_the_path_has_no_python_or_only_a_stub(world, monkeypatch):
    put(world.root / "bin" / "python", "#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(world.root / "bin"))
    assert check(world, "print('扫描文件: 1')", pythonPath=None)["verdict"] == "passed"
