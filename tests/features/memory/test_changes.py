"""Stale copies, forgetting and erasing."""

import pytest

from kbproj.base import clock
from kbproj.base.errors import KbError
from tests.support.world import edit, get, holding, put, reformat


def test_saving_a_stale_copy_adds_its_edit_and_changes_nothing_else(world):
    world.remember("a", "一")
    world.remember("b", "二")
    opened = get(world.memory().path)
    world.remember("c", "三")
    world.remember("b", action="forget")
    put(world.memory().path, opened.replace("` 一", "` 改过"))
    assert world.entries() == {"a": "改过", "c": "三"}
    world.render()
    assert ["`b`" in get(world.memory().path), "`c`" in get(world.memory().path)] == [False, True]


def test_a_formatter_changes_no_entry(world):
    texts = {"glob": "只改 *.py 和 __init__", None: "a_b <T> & [x] C:\\dir\\_x"}
    for key, text in texts.items():
        world.remember(key, text)
    reformat(world.memory().path)
    assert [(entry.text, entry.src) for entry in world.memory().entries()] == [(t, "model") for t in texts.values()]


def test_a_keyless_entry_that_is_edited_and_a_line_at_the_very_end_are_a_persons(world):
    world.remember(None, "端口是 8080")
    edit(world.memory().path, "8080", "9090")
    put(world.memory().path, get(world.memory().path) + "- 最后一行\n")
    today = clock.day(clock.now(), None)
    found = [(entry.text, entry.src, entry.time[:10]) for entry in world.memory().entries()]
    assert found == [("端口是 9090", "human", today), ("最后一行", "human", today)]


def test_forgetting_matches_whole_words_and_lists_several(world):
    for key, text in {
        "a": "Email support first",
        "b": "The weekly report",
        "redis": "port 6379",
        "c": "Redis is slow",
    }.items():
        world.remember(key, text)
    with pytest.raises(KbError, match=r"(?s)2 entries match.*key redis.*key c"):
        world.remember(action="forget", query="redis")
    assert [entry.key for entry in world.remember(action="forget", query="port").entries] == ["redis"]
    world.remember("redis", "6379")
    world.run("memory", "forget", "--query", "redis")
    assert list(world.entries()) == ["a", "b"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("how", [{"key": "k"}, {"query": "Postgres"}])
def test_a_forget_and_the_write_that_it_undid_can_be_imported_in_any_order(world, order, how):
    logs = [
        world.log("a").call_turn("memory", action="write", key="k", text="用 Postgres"),
        world.log("b").call_turn("memory", action="forget", **how),
    ]
    for at in order:
        world.own(logs[at])
    assert world.entries() == {}


def test_a_masked_write_says_so_and_a_word_under_a_telling_key_stays(world):
    assert "was masked" in world.call("memory", reply=True, action="write", key="db", text="root 密码 Zq7!made4up")
    assert "was masked" not in world.call("memory", reply=True, action="write", key="auth.token", text="JWT")
    assert world.entries() == {"db": "root 密码 [REDACTED]", "auth.token": "JWT"}


def test_erasing_takes_every_value_and_names_the_sessions_that_hold_one(world):
    world.run("memory", "set", "k", "xyzzy the first")
    edit(world.memory().path, "the first", "by hand")
    world.remember("k", "plugh from a model")
    world.remember("other", "stays")
    assert world.run("memory", "forget", "k", "--erase", "--json").json["sessions"] == ["s"]
    world.own(world.logs["s"])
    world.restart()
    assert holding("xyzzy", world.home, world.workspace) == []
    assert {name.split("/")[1] for name in holding("plugh", world.home / "kbproj", world.home / "memory")} == {
        "session"
    }
    assert world.entries() == {"other": "stays"}
    world.run("verify")
