import pytest

from kbproj.events.session import AssistantSaid, TurnEnded, TurnStarted, UserSaid
from kbproj.features.tasks.names import name_from
from kbproj.projections.journal import journal
from tests.support.logs import Log
from tests.support.world import tree


def test_a_turn_keeps_its_first_question_and_last_answer_cut_to_length():
    said = [
        UserSaid(1, 0, "问" * 400),
        UserSaid(2, 0, "补充"),
        AssistantSaid(3, 0, "先"),
        AssistantSaid(4, 0, "答" * 600),
    ]
    [turn] = journal.fold(TurnStarted(0, 0, 1), *said, TurnEnded(5, 9, "aborted")).turns
    assert (turn.question, turn.answer, turn.status) == ("问" * 299 + "…", "答" * 499 + "…", "aborted")


def test_a_turn_that_never_ended_is_running_until_the_next_starts():
    state = journal.fold(TurnStarted(0, 0, 1), AssistantSaid(1, 0, "半句"), TurnStarted(2, 0, 2))
    assert [(turn.status, turn.answer) for turn in state.turns] == [("interrupted", "半句"), ("running", "")]


def test_only_the_persons_words_are_the_question(world):
    world.own(Log().ask("").message("Current runtime context", "runtime-context").message("人话").end())
    assert world.dump("journal", "s")["turns"][0]["question"] == "人话"


@pytest.mark.parametrize(
    "prompt",
    ["export API_KEY={} 然后部署", "Authorization: Bearer {}", "-----BEGIN PRIVATE KEY-----\n{}\n" + "A" * 900],
)
def test_a_credential_reaches_no_document_name_index_or_dump(world, prompt):
    text = prompt.format("Zq7x9Kp2Lm4Vb8Nc1")
    log = Log().turn(text, text).call_turn("memory", action="write", key="k", text=text)
    path = log.call_turn("knowledge_base", action="write", rules=[text], note=text).save(world.home / "sessions")
    shown = world.run("replay", path, "--out", "out", "--trace").out + world.run("import").out
    shown += world.run("dump", "--session", "s").out + world.run("log", "--session", "s").out
    assert "Zq7" not in shown + repr(tree(world.workspace / "out"))


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("帮我整理一下部署说明。越快越好", "帮我整理一下部署说明"),
        ("你好！请修复登录页的报错", "你好 请修复登录页的报错"),
        (
            "Please refactor the authentication middleware so that it is stateless",
            "Please refactor the authentication middleware so",
        ),
        ("Fix `src/app.py`:\n```py\nx = 1\n```", "Fix src app.py"),
        ("长" * 40, "长" * 24),
        ("???", "未命名任务"),
    ],
)
def test_a_task_is_named_readably_from_its_first_question(question, name):
    assert name_from(question, "zh") == name
