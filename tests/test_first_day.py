"""The walk through a first day, and the exchange that opens each README, run in the real DSH."""

import os
import re
import shlex
import sysconfig

import pytest

from tests.support.live import shell
from tests.support.scripted_dsh import call, say
from tests.support.world import ROOT, eventually, get, put

CHECK = """\
if "RETRIES = 1" in open("webhook.py").read():
    raise TimeoutError("the provider did not answer")
"""


def todos(*statuses):
    texts = ("Read the handler", "Add retries", "Update the docs")
    return call("todo_write", todos=[{"content": t, "status": s} for t, s in zip(texts, statuses, strict=True)])


def steps_for(message):
    """What the scripted model does before it gives the page's answer."""
    if message == "continue":
        return [
            call("knowledge_base", action="resume"),
            call("read", file_path="webhook.py"),
            [
                say("One try is too few for a slow provider."),
                call("edit", file_path="webhook.py", old_string="RETRIES = 1", new_string="RETRIES = 5"),
            ],
            shell("python check.py"),
            todos("completed", "completed", "pending"),
        ]
    return [
        call("read", file_path="webhook.py"),
        call("memory", action="write", key="provider.timeout", text="The provider waits 30 seconds."),
        todos("completed", "in_progress", "pending"),
        shell("python check.py"),
    ]


def plain(text):
    """Without times, ids and runs of spaces."""
    return re.sub(r"(\d{4}-)?\d\d-\d\d( \d\d:\d\d)?|session-\w+| ", "", text)


@pytest.mark.parametrize("page", ["docs/first-day.md", "README.md", "README.zh.md"])
def test_the_page_shows_what_happens(live, world, monkeypatch, page):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    put(world.workspace / "webhook.py", "RETRIES = 1\n")
    put(world.workspace / "check.py", CHECK)
    world.run("install")
    text, checked = get(ROOT / page), 0
    exchanges = re.findall(r"^> \*\*\w+[:：]\*\* (.*)\n>\n> \*\*\w+[:：]\*\* (.*)", text, re.MULTILINE)
    for number, (message, answer) in enumerate(exchanges, 1):
        with live.running():
            live.turn(*steps_for(message), say(answer), question=message, session=f"session-{number}")
        eventually(lambda: not live.sidecars())
    [briefing] = re.findall(r"```text\n(.*?)```", text, re.DOTALL)
    assert plain(briefing).splitlines() == plain(live.sent("kb-briefing")[0]).splitlines()[2:-1]
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for command, expected in re.findall(r"\$ kbproj (.*)\n([^$]*)", block):
            output = world.run(*shlex.split(command)).out
            assert all(plain(line) in plain(output) for line in expected.splitlines()), output
            checked += 1
    assert len(exchanges) == 2 and checked
