import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbproj.app.app import App
from kbproj.base.files import zstd
from kbproj.events.lines import check
from kbproj.events.session import TurnStarted
from kbproj.log.sessions import SessionWriter
from kbproj.projections import reducers_of
from kbproj.projections.contract import contract
from kbproj.projections.journal import journal
from tests.support.logs import Log
from tests.support.world import FORMATS, SESSIONS, World, put, tree

RECORDED = [
    zstd.decompress(path.read_bytes()).splitlines(keepends=True)
    for path in sorted([*SESSIONS.rglob("*.zstd"), *FORMATS.rglob("*.zstd")])
]
steps = st.lists(st.tuples(st.integers(1, 25), st.integers(0, 10), st.booleans(), st.integers(0, 2)), max_size=12)


def states(app, stream):
    return [view.state.model_dump() for view in app.projector.views(stream, reducers_of("session"))]


@given(st.sampled_from(RECORDED), steps)
def test_any_batches_with_restarts_and_redeliveries_equal_one_fold(recorded, steps):
    header, *lines = recorded
    with tempfile.TemporaryDirectory() as folder, App(Path(folder, "once")) as once, App(Path(folder, "live")) as app:
        at = 0
        for size, again, restart, reducer in [*steps, (len(lines), 0, False, 0)]:
            writer = SessionWriter(app.store, header)
            writer.put(map(check, lines[max(at - again, 0) : at + size]))
            at += size
            app.projector.views(writer.stream, reducers_of("session")[reducer:])
            if restart:
                app.projector.close()
        (whole := SessionWriter(once.store, header)).put(map(check, lines))
        assert states(app, writer.stream) == states(once, whole.stream)


actions = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from(["turn", "甲", "乙", "remember", "restart"])), max_size=10
)


@given(actions)
def test_markdown_is_byte_identical_live_rebuilt_and_replayed(actions):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        for number, (session, action) in enumerate([("a", "turn"), *actions]):
            if action == "restart":
                world.restart()
            elif action == "turn":
                world.turn(f"问题{number}", session=session)
            elif action == "remember":
                world.remember(f"k{number % 2}", f"v{number}", session=session)
                world.turn(f"问题{number}", session=session)
            else:
                world.write(action, session, rules=[f"规则{number}"], note=f"注{number}")
        live = tree(world.folder)
        world.drop_checkpoints()
        assert world.run("rebuild", "--json").json["written"] == []
        logs = [log.save(world.root / "logs") for log in world.logs.values()]
        for name, sources in {"store": [world.home / "kbproj"], "calls": logs}.items():
            world.run("replay", *sources, "--out", world.root / name)
            [replayed] = (world.root / name).glob("*/knowledge-base")
            assert tree(replayed) == live


def counting(reducer, seen, **changes):
    return replace(
        reducer, rules=reducer.rules | {TurnStarted: lambda state, event: seen.append(event.turn)}, **changes
    )


def test_only_the_reducer_whose_version_changed_is_refolded(world):
    log = Log().turn("一").turn("二")
    world.own(log)
    world.deliver(log.turn("三"))
    unchanged, bumped = [], []
    world.app.projector.views(
        world.app.store.session("s"), [counting(journal, unchanged), counting(contract, bumped, version=2)]
    )
    assert (unchanged, bumped) == ([3], [1, 2, 3])


def test_the_last_of_10000_turns_costs_what_the_first_did(world, monkeypatch):
    log = Log(cwd=world.workspace)
    for number in range(10_000):
        log.turn(f"问题 {number}")
    world.logs["s"] = log
    world.own(log)
    world.turn("热身")
    rules, saves = [], []
    monkeypatch.setitem(
        journal.rules, TurnStarted, lambda *args, rule=journal.rules[TurnStarted]: rules.append(rule(*args))
    )
    monkeypatch.setattr(world.app.projector.checkpoints, "save", saves.append)
    world.turn("最后")
    assert (len(rules), saves) == (1, [])
    assert world.doc("问题 0").read_text("utf-8").count("问了什么") == 60


@pytest.mark.parametrize("damage", ["garbage", "deleted", "altered"])
def test_an_unreadable_checkpoint_is_refolded(world, damage):
    world.own(Log().turn("一"))
    expected, database = world.dump("journal", "s"), world.home / "kbproj" / "checkpoints.sqlite"
    if damage == "garbage":
        put(database, b"no database" * 999)
    elif damage == "deleted":
        database.unlink()
    else:
        with closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("UPDATE checkpoints SET state = CAST(replace(state, '一', '二') AS BLOB)")
    assert world.dump("journal", "s") == expected
    assert "(on request)" in world.run("rebuild", "journal").out


def test_a_reducer_that_throws_is_reported_and_the_fold_goes_on(world):
    world.deliver(Log().turn("一").turn("二"))
    broken = replace(contract, rules={TurnStarted: lambda state, event: 1 / 0})
    _, view = world.app.projector.views(world.app.store.session("s"), [broken, journal])
    assert len(view.state.turns) == 2
    assert "line 2: seq 0: the contract reducer failed: ZeroDivisionError" in world.app.store.faults.all()[0].message


def test_a_stream_that_nobody_asked_about_is_not_opened(world):
    world.own(Log("a").turn("一"), Log("b").turn("二"))
    put(world.app.store.session("b").existing().path, b"\xff")
    assert world.run("dump", "journal", "--session", "a").err == ""


def test_rebuild_check_finds_a_rule_that_changed_without_a_new_version(world, monkeypatch):
    world.own(Log().turn("一"))
    world.run("rebuild", "--check")
    monkeypatch.setitem(journal.rules, TurnStarted, lambda state, event: None)
    assert "journal checkpoint differs" in world.run("rebuild", "--check", code=1).err
    world.run("rebuild")
    world.run("rebuild", "--check")


def test_a_checkpoint_database_whose_schema_is_not_text_is_made_anew(world):
    world.turn()
    world.restart()
    path = world.home / "kbproj" / "checkpoints.sqlite"
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE checkpoints", b"CREATE \xa5\xa5BLE checkpoints"))
    assert len(world.dump("journal", "s")["turns"]) == 1
