"""What logged calls may and may not change."""

from kbproj.features.memory.history import history
from tests.support.logs import START, Log
from tests.support.world import get, put


def old(world, session="old", hours=0):
    return Log(session, world.workspace, START - 10**9 + hours * 3_600_000)


def test_this_homes_calls_become_tasks_and_memory_and_import_writes_no_file(world):
    log = (
        old(world)
        .turn("先问")
        .call_turn("knowledge_base", action="write", task="部署", status="已完成", methods=["一", "二"])
    )
    log.call_turn("memory", action="write", key="端口", text="9090").call_turn(
        "memory", error=True, action="write", text="败"
    )
    world.own(log)
    assert not world.folder.exists()
    assert not (world.home / "memory").exists()
    world.render()
    assert world.documents() == ["部署"]
    assert "1. 一\n2. 二\n" in get(world.doc())
    assert "> 状态：已完成 · 更新：" in get(world.doc())
    assert world.entries() == {"端口": "9090"}


def test_a_colleagues_log_cannot_change_my_memory(world):
    world.run(
        "import", old(world).call_turn("memory", action="write", scope="user", key="k", text="v").save(world.root)
    )
    (world.home / "sessions").mkdir()
    world.run("import", world.home)
    assert world.entries("user") == {}


def test_importing_again_changes_nothing_even_without_checkpoints(world):
    world.remember("k", "v")
    world.write(note="注")
    world.own(world.logs["s"], old(world).call_turn("knowledge_base", action="write", task="旧", note="注"))
    size = world.memory().stream.existing().size
    assert world.run("import", "--json").json["unchanged"] == 2
    world.drop_checkpoints()
    world.run("import")
    assert world.memory().stream.existing().size == size


def test_an_old_call_never_undoes_a_live_event(world):
    world.remember("kept", "live")
    world.remember("gone", "live")
    world.remember("gone", action="forget")
    world.write(rules=["live"])
    log = old(world, hours=10**4).call_turn(
        "knowledge_base", action="write", task="部署", rules=["old"], purpose=["new part"]
    )
    log.call_turn("memory", action="forget", key="kept").call_turn("memory", action="write", key="gone", text="old")
    world.own(log)
    assert world.entries() == {"kept": "live"}
    assert world.task()["sections"] == {"rules": ["live"], "purpose": ["new part"]}
    assert [change.applied for change in history(world.memory(), "gone")] == [True, True, False]


def test_old_calls_apply_by_their_time_whatever_the_order_of_imports(world):
    world.own(
        old(world, "b", 2)
        .call_turn("memory", action="write", key="k", text="later")
        .call_turn("memory", action="forget", key="x")
    )
    world.own(
        old(world, "a")
        .call_turn("memory", action="write", key="k", text="earlier")
        .call_turn("memory", action="write", key="x", text="x")
    )
    assert world.entries() == {"k": "later"}


def test_an_adopted_memory_file_is_complete_before_or_after_the_import(world):
    world.own(old(world, "a").call_turn("memory", action="write", key="deleted", text="x"))
    put(world.memory().path, "- `kept` by hand\n")
    world.render()
    world.own(old(world, "b").call_turn("memory", action="write", key="also deleted", text="x"))
    assert world.entries() == {"kept": "by hand"}


def test_a_forget_logs_keys_and_not_its_query(world):
    world.remember("a", "the Secret Plan")
    assert len(world.remember(action="forget", query="SECRET PLAN").entries) == 1
    assert "SECRET PLAN" not in get(world.memory().stream.existing().path)


def test_an_automatic_name_never_shifts(world):
    world.own(Log("s", world.workspace).turn("最初的问题"))
    Log("s", world.workspace).turn("改写过的问题").save(world.home / "sessions")
    world.run("import", code=1)
    world.render()
    assert world.documents() == ["最初的问题"]
