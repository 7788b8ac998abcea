"""Logs that the real DSH wrote."""

import pytest

from tests.support.world import FORMATS, SESSIONS, get, tree

EVERY_FORMAT = pytest.mark.parametrize("logs", [FORMATS / "format-0", FORMATS / "format-3", SESSIONS], ids="034")


def turns(world, session):
    return world.dump("journal", session)["turns"]


def facts(turn, *keys):
    return [turn[key] for key in keys]


@EVERY_FORMAT
def test_basic_gives_the_same_digest_in_every_format(world, logs):
    world.run("import", logs)
    first, second, third = turns(world, "basic")[:3]
    assert facts(first, "question", "answer", "status") == [
        "帮我整理一下部署说明",
        "部署说明已写好，端口是 9090。",
        "completed",
    ]
    assert facts(first, "read", "changed", "failures") == [["CLAUDE.md"], ["知识/部署.md"], 0]
    assert first["tools"] == {"read": 1, "write": 1, "edit": 1}
    assert facts(second, "tools", "failures", "read") == [{"bash": 1, "read": 2}, 2, ["emoji.txt"]]
    assert third["tools"] == {"subagent_fork": 1}


@EVERY_FORMAT
def test_a_subagent_has_only_its_own_turn_and_the_contract_read_but_no_document(world, logs):
    world.run("import", logs)
    [child] = [row["id"] for row in world.run("sessions", "--json").json if row["subagent"]]
    assert [turn["question"] for turn in turns(world, child)] == ["复核部署说明"]
    assert world.dump("contract", child)["files"]["/tmp/sample-vault/CLAUDE.md"]["parts"]
    world.run("replay", logs, "--out", "out")
    assert not any(child.encode() in content for content in tree(world.workspace / "out").values())


def test_a_turn_may_have_no_question_and_paths_follow_a_change_of_directory(world):
    world.run("import", SESSIONS)
    fourth, fifth = turns(world, "basic")[3:]
    assert fourth["question"] == ""
    assert fifth["changed"] == ["笔记/草稿.md"]


def test_nested_calls_count(world):
    world.run("import", SESSIONS)
    [turn] = turns(world, "programmatic")
    assert facts(turn, "read", "changed") == [["CLAUDE.md"], ["知识/脚本.md"]]
    assert world.dump("contract", "programmatic")["files"]["/tmp/sample-vault/CLAUDE.md"]["parts"]


def test_pruning_is_no_second_call(world):
    world.run("import", SESSIONS)
    assert [turn["tools"] for turn in turns(world, "compacted")] == [{"read": 1}] * 4


@pytest.mark.parametrize("order", [["upgraded"], ["format-0", "upgraded"], ["upgraded", "format-0"]])
def test_an_upgraded_session_is_one_session(world, order):
    for name in order:
        world.run("import", FORMATS / name)
    assert [turn["turn"] for turn in turns(world, "basic")] == [1, 2, 3, 4]
    assert [row["id"] for row in world.run("sessions", "--json").json].count("basic") == 1


def test_a_question_stays_one_line_of_text(world):
    world.run("replay", SESSIONS, "--out", "out")
    [document] = (world.workspace / "out").glob("*/knowledge-base/帮我整理一下部署说明.md")
    assert "  - 问了什么：再检查一遍 | 用 `check` ## 不是标题\n" in get(document)
    assert "\n## 不是标题" not in get(document)


def test_aborted_and_interrupted_turns_are_told_apart(world):
    world.run("import", SESSIONS)
    assert [turn["status"] for turn in turns(world, "stopped")] == ["aborted", "interrupted", "completed"]


def test_replay_derives_tasks_and_memory_from_recorded_calls(world):
    world.run("replay", SESSIONS / "handoff", "--out", "out")
    files = {name.rpartition("/")[2]: content.decode() for name, content in tree(world.workspace / "out").items()}
    assert "## 2. 操作规则\n\n- 先备份配置\n" in files["部署.md"]
    assert "`部署.端口` 服务监听 9090" in files["project.longterm.md"]
    assert "重启" not in files["project.longterm.md"]
    assert "回答用中文" in files["user.longterm.md"]
