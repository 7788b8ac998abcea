"""A credential reaches nothing that kbproj shows or writes, apart from the session's own log."""

import pytest

from tests.support.world import get, holding

SECRET = "Zq7!made4up"


def everything_shown(world):
    commands = [
        *(("dump", "--session", "s"), ("log", "--session", "s"), ("why", "--session", "s"), ("sessions",)),
        *(("brief",), ("task", "list"), ("memory", "history"), ("search", "staging")),
        ("replay", world.home / "sessions", "--trace", "--html", "report.html", "--out", "out"),
    ]
    return "".join(world.run(*command).out for command in commands)


@pytest.mark.parametrize(
    "label",
    [
        lambda log: log.ask(f"staging 的 root 密码 {SECRET}"),
        lambda log: log.ask("staging").run(f'DB_PASSWORD="{SECRET}" make'),
        lambda log: log.ask("staging").tool("write", file_path=".env", content=f"HOST=a\nAPI_KEY={SECRET}\n"),
        lambda log: log.ask("staging").run("cat .env", f"HOST=a\nDB_PASSWORD={SECRET}\n"),
    ],
    ids=["said", "command", "after a line break", "output"],
)
def test_a_value_that_was_labelled_once_is_masked_wherever_it_recurs(world, label):
    log = label(world.log()).say(f"试了 {SECRET} 可以").todos(pending=[f"换掉 {SECRET}"])
    world.finish(log.run(f"login {SECRET}", f"Error: {SECRET} refused", 1).end())
    world.turn(f"再用 {SECRET} 试试")
    world.remember("k", f"旧值 {SECRET}")
    world.remember("k", f"新值 {SECRET}")
    world.write(f"轮换 {SECRET}", rules=[f"别用 {SECRET}"])
    world.own(log)
    assert "made4up" not in everything_shown(world)
    assert holding("made4up", world.workspace, world.home / "memory", world.home / "kbproj" / "workspace") == []
    assert "别用 [REDACTED]" in get(world.doc(world.documents()[0]))


@pytest.mark.parametrize(
    "output",
    [
        "这是一段普通的说明文字。\n" * 70 + "密码：\nZq7x9Kp2Lm4\n",
        "\x1b[01;31m\x1b[Kpass\x1b[m\x1b[K=Zq7x9Kp2Lm4",
        "progress\rpass=Zq7x9Kp2Lm4",
        "mysql57 -u root -pZq7x9Kp2Lm4",
        "C:\\new\\\n" * 3000 + "dbPass=Zq7x9Kp2Lm4\n" + "more\n" * 3000,
    ],
    ids=["next line", "coloured", "after a return", "numbered program", "in a long output"],
)
def test_a_credential_in_output_is_masked_where_it_recurs(world, output):
    world.finish(world.log().ask("Connect").run("cat notes", output).say("Connected with Zq7x9Kp2Lm4 fine.").end())
    assert "Connected with" in get(world.doc("Connect"))
    assert holding("Zq7x9Kp2Lm4", world.folder) == []


def test_a_subagent_is_told_a_value_without_its_label(world):
    world.turn(f"数据库密码是 {SECRET}")
    child = world.log("child", parentSession="s", origin="subagent")
    world.finish(child.turn(f"Try {SECRET} on db2", f"db2 accepted {SECRET}"))
    world.remember("db2", f"accepts {SECRET}", session="child")
    shown = [world.run(*command).out for command in (["recall", "db2"], ["sessions"], ["memory", "list"])]
    assert ["db2" in text and "made4up" not in text for text in shown] == [True] * 3


def test_a_value_in_a_list_of_options_and_in_a_former_name_is_masked(world):
    world.turn("try Hn4tRw82kQzp on the router")
    log = (
        world.log()
        .ask("The password is Hn4tRw82kQzp")
        .tool("run", args=["--password", "Rr55ttYu8iop"], db={"password": "swordfish", "user": "me"})
    )
    world.finish(log.end())
    turn = world.run("recall", "--session", "s", "--turn", 2).out
    assert ("Rr55" in turn, "swordfish" in turn, 'user: "me"' in turn) == (False, False, True)
    assert "Hn4t" not in world.run("task", "history", world.documents()[0]).out
