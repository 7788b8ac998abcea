"""Shapes that the recorded logs do not have."""

import pytest

from tests.support.logs import Log, text_blocks


def last_turn(world, log):
    world.own(log)
    return world.dump("journal", log.session)["turns"][-1]


def test_the_earliest_format_is_read(world):
    log = (
        Log(version=0)
        .ask("问题")
        .add("steering/message", {"turn": 1, "content": text_blocks("补充"), "source": {"kind": "user"}})
    )
    log.add("tool/call", {"callId": "c", "name": "read", "arguments": '{"file_path": "a.md"}'})
    text = "<content>\n1: x\n\n(End of file - total 1 lines)\n</content>"
    log.add("tool/result", {"callId": "c", "content": text_blocks(text), "isError": False})
    log.add(
        "tool/code-dispatch", {"subCallId": "d", "name": "write", "arguments": {"file_path": "b.md"}, "isError": False}
    )
    log.add("assistant/message", {"content": text_blocks("回答")}).end("disposed")
    log.message("summary", "plugin", {"op": "replace", "start": 1, "end": 4})
    turn = last_turn(world, log)
    assert [turn[key] for key in ("question", "answer", "read", "changed", "status")] == [
        "问题",
        "回答",
        ["a.md"],
        ["b.md"],
        "aborted",
    ]
    assert world.dump("contract", "s", "--at", 4)["files"]["/work/a.md"]["parts"][0]["last"] == 1
    assert world.dump("contract", "s")["files"]["/work/a.md"]["revoked"] == "compacted"


@pytest.mark.parametrize(
    ("output", "failures"),
    [
        ("输出\n[exit code: 2]", 1),
        ("[killed by signal: SIGKILL]", 1),
        ("x\n[Command finished with exit code 127]", 1),
        ("x\n[exit code: 1]\n", 1),
        ("x\n[Command finished with exit code 0]", 0),
        ("the docs mention [exit code: 1] in passing", 0),
    ],
)
def test_a_shell_fails_by_its_last_line(world, output, failures):
    assert last_turn(world, Log().ask("q").tool("pwsh", output).end())["failures"] == failures


def test_a_windows_log_gives_relative_paths_anywhere(world):
    log = Log(cwd="D:\\Work\\app").ask("q").tool("write", file_path="d:\\work\\APP\\知识\\a.md")
    log.tool("str_replace_editor", command="view", path="..\\b.md").end()
    turn = last_turn(world, log)
    assert (turn["changed"], turn["read"]) == (["知识/a.md"], ["D:/Work/b.md"])


def test_bad_arguments_from_the_model_are_no_fault_of_the_log(world):
    log = Log().ask("q").add("tool/call", {"callId": "call_3", "name": "write", "arguments": '{"file_path": '})
    assert last_turn(world, log.tool("write", error=True, file_path=7).end())["failures"] == 1


def test_half_an_emoji_in_a_question_is_ordinary_text(world):
    assert last_turn(world, Log().turn("半个\ud83d", "\\ud83d"))["question"] == "半个\ufffd"


def test_a_fork_of_a_resumed_fork_counts_only_its_own_turns(world):
    log = Log(parentSession="p", isSeeded=True).turn("祖").add("session/end-seed", {"inherited": True}).turn("父")
    log.add("session/end-seed", {}).call_turn("memory", action="write", key="k", text="inherited")
    log.add("session/end-seed", {"inherited": True}).turn("己").add("session/end-seed", {}).turn("续")
    world.own(log)
    assert [turn["question"] for turn in world.dump("journal", "s")["turns"]] == ["己", "续"]
    assert world.dump("memory", "s")["entries"] == {}
