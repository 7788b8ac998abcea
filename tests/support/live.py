"""The real DSH with the plugin installed, in a `World`."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import contextmanager, suppress
from unittest import SkipTest

import psutil

from kbproj.base.files import zstd
from kbproj.hosts.dsh.profile import Profile
from tests.support.scripted_dsh import OFFLINE_ENV, call, dsh_program, harness
from tests.support.world import eventually, put

CONTRACT = "# 契约\n\n正式目录的笔记必须登记到 MOC。\n"

# The SDK's prompt runs no commands and cannot cancel. This plugin does both when a file asks it to.
REMOTE = """\
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
export const inject = ['agents', 'commands']
export function apply(ctx, { folder }) {
  const timer = setInterval(async () => {
    if (!existsSync(`${folder}/request`)) return
    const { session, line } = JSON.parse(readFileSync(`${folder}/request`, 'utf8'))
    rmSync(`${folder}/request`)
    const agent = ctx.agents.list().find((agent) => agent.session.id === session)
    const { signal } = new AbortController()
    const done = line ? await ctx.commands.execute(agent, line, [], signal) : agent.cancel({ kind: 'user' })
    writeFileSync(`${folder}/draft`, JSON.stringify(done?.result ?? {}))
    renameSync(`${folder}/draft`, `${folder}/reply`)
  }, 10)
  ctx.effect(() => () => clearInterval(timer))
}
"""


def composed(home, name="sdk", option="--dump-config"):
    """The configuration as DSH puts it together. Asking for it creates the profile."""
    environment = os.environ | OFFLINE_ENV | {"DSH_HOME": str(home)}
    command = [dsh_program(), "--profile", name, option]
    return subprocess.run(command, env=environment, check=True, capture_output=True, encoding="utf-8").stdout


def make_vault(root):
    put(root / "CLAUDE.md", CONTRACT)
    put(root / "设备" / "台式机.md", "---\nupdated: 2026-10-01\n---\n")
    put(root / "知识" / "运维" / "MOC.md", "# 运维\n")
    put(root / "知识" / "运维" / "网络" / "代理.md", "---\nupdated: 2026-10-09\n---\n# 代理\n\n网关的超时是 45 秒。\n")
    put(root / "笔记" / "想法.md", "随手记\n")
    return root


def shell(command, name="pwsh" if os.name == "nt" else "bash", **more):
    return call(name, command=command, description="test", **more)


def git(root, *arguments):
    if not shutil.which("git"):
        raise SkipTest("git is not installed")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, "-C", root, *arguments], check=True, capture_output=True).stdout.decode()


def commit_all(root):
    git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "整理笔记")


def texts(value):
    """Every string in a request."""
    if isinstance(value, dict | list):
        return [text for member in (value.values() if isinstance(value, dict) else value) for text in texts(member)]
    return [value] if isinstance(value, str) else []


class Live:
    def __init__(self, world, model, profile="sdk"):
        self.world, self.model, self.profile = world, model, profile
        self.vault = world.root / "库"
        composed(world.home, profile, "--dump-default-config")

    def install(self, **config):
        self.configure(**config)
        return self.world.run("install", "--profile", self.profile)

    def configure(self, **config):
        if config:
            profile = Profile(self.world.home, self.profile)
            profile.patch.configure("kbproj", {key: json.dumps(value) for key, value in config.items()})
            profile.save()

    def with_vault(self, **config):
        self.install(vaultRoot=str(make_vault(self.vault)), **config)
        return self.vault

    @contextmanager
    def running(self, patch="", env=None):
        home = self.world.home
        put(home / "remote.mjs", REMOTE)
        remote = [{"insert": [{"id": "remote", "name": "./remote.mjs", "config": {"folder": str(home)}}]}]
        patches = put(home / "remote.yml", json.dumps(remote)), put(home / "extra.yml", patch or "[]")
        with harness(home, self.world.workspace, self.model, *patches, env=env) as self.dsh:
            yield self.dsh

    def turn(self, *replies, question="问题", session="s"):
        """Gives the text of each tool result that the model was sent."""
        start = len(self.model.requests)
        self.model.play(*replies)
        assert self.dsh.run(question, session_id=session).finish_reason == "completed"
        found = {}
        for request in self.model.requests[max(start - 1, 0) :]:
            blocks = [b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]]
            found |= {b["tool_use_id"]: b["content"] for b in blocks if b["type"] == "tool_result"}
        calls = [
            block["id"]
            for reply in replies
            for block in (reply if isinstance(reply, list) else [reply])
            if "id" in block
        ]
        return ["".join(text for text in texts(found[id]) if text != "text") for id in calls if id in found]

    def sent(self, tag):
        """The blocks of one kind in the last request."""
        return [text for text in texts(self.model.requests[-1]["messages"]) if text.startswith(f"<{tag}")]

    def command(self, line, session="s"):
        home = self.world.home
        put(home / "asking", json.dumps({"session": session, "line": line})).rename(home / "request")
        eventually((home / "reply").exists)
        reply = json.loads((home / "reply").read_bytes())
        (home / "reply").unlink()
        return reply.get("text")

    def sidecars(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.cmdline()[-2:] == ["kbproj", "serve"] and process.environ()["DSH_HOME"] == str(
                    self.world.home
                ):
                    found.append(process)
        return [process for process in found if process.parent() not in found]  # not their helpers

    def during_the_pause(self, action):
        """Runs `action` once the model's shell command has made the file `started`."""

        def wait():
            eventually((self.world.workspace / "started").exists)
            action()

        thread = threading.Thread(target=wait)
        thread.start()
        return thread

    def kill_dsh(self):
        runtime = os.path.realpath(dsh_program())
        for process in psutil.Process().children():
            with suppress(psutil.Error):
                if os.path.realpath(process.exe()) == runtime:
                    process.kill()

    def assert_no_gap(self):
        """Once the sidecar has gone, each stream is DSH's own log, byte for byte."""
        eventually(lambda: not self.sidecars())
        logs = [zstd.decompress(path.read_bytes()) for path in self.world.home.glob("sessions/*/*/*.zstd")]
        assert logs
        for log in logs:
            header, _, events = log.partition(b"\n")
            stream = self.world.app.store.session(json.loads(header)["id"])
            assert b"".join(list(stream.lines(stream.existing()))[1:]) == events
            assert json.loads(stream.header()) == json.loads(header)
        self.world.run("rebuild", "--check")
