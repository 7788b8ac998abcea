"""A new session goes on where the last one stopped, in the real DSH."""

import json
import re
from contextlib import suppress

import pytest

from tests.support.live import commit_all, git, shell, texts
from tests.support.scripted_dsh import call, say
from tests.support.world import eventually, get, put, tree

STORIES = {
    "en": ("Add retries to the payment webhook", "Do not touch the billing schema", "Add backoff", "continue"),
    "zh": ("给支付回调加上重试", "不要动计费表结构", "加上退避", "继续"),
}
# It sends the person's message in the middle of a turn, which the SDK cannot.
STEERING = """\
import { createUserMessage } from '@deepseek-ai/dsh-llm'
export function apply(ctx, { text }) {
  ctx.on('tools/result', (exec) => {
    if (exec.name === 'todo_write')
      exec.agent.steer(createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } }))
  })
}
"""


def killed_halfway(live, request, correction, todo):
    plugin = put(live.world.home / "profiles" / "sdk" / "steering.mjs", STEERING)
    patch = json.dumps([{"insert": [{"id": "steering", "name": plugin.as_uri(), "config": {"text": correction}}]}])
    with suppress(Exception), live.running(patch):
        live.during_the_pause(live.kill_dsh)
        live.turn(
            call("todo_write", todos=[{"content": todo, "status": "in_progress"}]),
            shell("echo 'AssertionError: 3 != 5'; exit 7"),
            shell("echo x > started; sleep 5"),
            question=request,
        )
    eventually(lambda: not live.sidecars())


@pytest.mark.parametrize(("language", "imported"), [("en", False), ("zh", False), ("zh", True)])
def test_after_a_kill_the_next_first_request_holds_what_is_needed_to_go_on(live, world, language, imported):
    request, correction, todo, go_on = STORIES[language]
    if not imported:
        live.install()
    killed_halfway(live, request, correction, todo)
    if imported:
        live.install()
        world.run("import")
    start = len(live.model.requests)
    with live.running():
        live.turn(say("ok"), question=go_on, session="next")
        live.turn(say("ok"), question=go_on, session="next")
    [briefing] = [text for text in texts(live.model.requests[start]) if text.startswith("<kb-briefing")]
    needed = (request, correction, todo, "exit 7", "AssertionError: 3 != 5", "NEVER ENDED")
    assert [part for part in needed if part not in briefing] == []
    assert live.sent("kb-briefing") == [briefing]
    assert imported or correction in get(world.doc(request))


def test_an_english_session_has_no_chinese_in_its_requests_or_files(live, world):
    vault = put(world.root / "vault" / "CLAUDE.md", "# Contract\n").parent
    workspace = world.workspace = world.root / "project"
    workspace.mkdir()
    live.install(vaultRoot=str(vault))
    calls = [
        call("knowledge_base", action="write", task="Deploy", next=["Ship"], status="blocked", note="Waiting"),
        *(call("knowledge_base", action=action) for action in ("list", "read", "resume", "dance")),
        *(
            call("memory", action="write", key="port", text="9090", scope=scope)
            for scope in ("project", "user", "team")
        ),
        *(call(tool, query="port") for tool in ("memory_search", "kb_search")),
        *(call(tool) for tool in ("kb_status", "kb_stats", "kb_index")),
        call("write", file_path=str(vault / "a.md"), content="x"),
    ]
    with live.running():
        live.turn(*calls, say("Done"), question="Please deploy the service")
        live.turn(say("Going on"), question="continue", session="t")
        said = live.command("/kb status")
    live.assert_no_gap()
    files = [f"{name} {content.decode()}" for name, content in (tree(workspace) | tree(world.home / "memory")).items()]
    everything = [*texts(live.model.requests), *files, said]
    assert len(live.sent("kb-briefing")) == 1
    assert [found for text in everything for found in re.findall(".{0,30}[\u3000-\u9fff\uff00-\uffef]+", text)] == []


def test_in_read_only_mode_nothing_is_written_until_a_session_may(live, world):
    live.install()
    with live.running(env={"DSH_PERMISSION_MODE": "read-only"}):
        [reply] = live.turn(call("knowledge_base", action="write", task="部署", rules=["规则"]))
    live.assert_no_gap()
    assert ("waits in the log" in reply, tree(world.workspace)) == (True, {})
    with live.running():
        live.turn(session="t")
        eventually(lambda: "- 规则" in get(world.doc()))


def test_a_session_in_a_worktrees_subfolder_is_briefed_and_remembers(live, world):
    main = world.workspace
    put(main / "src" / "a.py", "")
    commit_all(main)
    git(main, "worktree", "add", "-q", world.root / "tree")
    live.install()
    with live.running():
        live.turn(
            call("knowledge_base", action="write", task="部署", next=["改端口"]),
            call("memory", action="write", key="k", text="记得"),
        )
    world.workspace = world.root / "tree" / "src"
    with live.running():
        live.turn(question="继续", session="t")
    live.assert_no_gap()
    assert ("改端口" in live.sent("kb-briefing")[0], "记得" in live.sent("kb-memory")[0]) == (True, True)
    assert (list(world.root.rglob("knowledge-base")), git(main, "status", "-s")) == ([main / "knowledge-base"], "")


def test_a_project_that_is_off_is_not_logged_or_told_anything_but_is_guarded(live, world):
    vault = live.with_vault()
    world.run("memory", "set", "k", "v", "--scope", "user")
    world.run("project", "off")
    with live.running():
        denial, refusal = live.turn(
            call("write", file_path=str(vault / "a.md"), content="x"), call("knowledge_base", action="write", task="t")
        )
    eventually(lambda: not live.sidecars())
    assert ("[kbproj guard]" in denial, "switched off" in refusal, live.sent("kb-")) == (True, True, [])
    assert (world.run("sessions", "--json").json, tree(world.workspace)) == ([], {})


def test_a_session_that_was_open_while_its_project_was_off_says_that_it_is_not_logged(live, world):
    live.install()
    world.run("project", "off")
    with live.running():
        live.turn(question="不该记下")
        live.command("/kb status")  # It is answered after the turn's events.
        world.run("project", "on")
        live.turn(question="之后的话")
        assert "所以不再记录" in live.command("/kb status")


def test_a_command_in_the_background_counts_by_how_it_ends(live, world):
    put(world.workspace / "check.sh", "touch ended; test -f fixed")
    command, briefed = "sh check.sh", []
    live.install()
    with live.running():
        live.turn(shell(command), question="Mend the check")
        for session in ("broken", "mended"):
            (world.workspace / "ended").unlink()
            waiting = shell("until test -f ended; do sleep 0.1; done; sleep 2")
            live.turn(shell(command, run_in_background=True), waiting, question="Run it in the background")
            live.turn(question="continue", session=session)
            briefed += live.sent("kb-briefing")
            put(world.workspace / "fixed", "")
    assert ["Still fails" in text for text in briefed] == [True, False]
