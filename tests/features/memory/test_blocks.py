"""What the model is sent of memory."""

import pytest

from tests.support.world import edit


@pytest.mark.parametrize("budget", [{"maxInjectedEntries": 6}, {"maxInjectedChars": 400}])
def test_injected_memory_keeps_to_its_budget_and_names_what_did_not_fit(world, budget):
    for number in range(8):
        world.remember(f"项目{number}", "事实" * 15)
        world.remember(f"用户{number}", "偏好" * 15, scope="user")
    world.configure(**budget)
    [text] = world.step()
    body = "\n".join(text.splitlines()[2:-1])
    assert len(body) <= world.app.settings.max_injected_chars
    assert 2 <= body.count("\n- ") <= world.app.settings.max_injected_entries
    assert all(f"{scope}{number}" in body for scope in ("项目", "用户") for number in range(8))
    assert ("`项目7` 事实" in body, "`用户7` 偏好" in body, "`项目0`" in body) == (True, True, False)


def crowd(world):
    world.configure(maxInjectedEntries=40)
    with (memory := world.memory()).editing():
        for number in range(45):
            memory.set(f"note{number}", f"Fact {number} about buttons.")


def test_an_old_entry_is_sent_when_a_message_calls_for_it(world):
    world.remember("db.rule", "never run migrations against production", session="old")
    crowd(world)
    assert "against production" in "".join(world.step("run the migration on production", "a"))
    assert "against production" not in "".join(world.step("change the font", "b"))
    [update] = world.step("now run the migration on production", "b")
    assert (update.count("\n- "), "against production" in update) == (1, True)


@pytest.mark.parametrize("how", ["tool", "cli", "file"])
def test_a_pinned_entry_is_always_sent(world, how):
    world.remember("rule", "answer in haiku", session="old", pinned=how == "tool" or None)
    if how == "cli":
        world.run("memory", "pin", "rule")
    if how == "file":
        edit(world.memory().path, "haiku", "haiku <!-- pinned -->")
    crowd(world)
    assert "answer in haiku" in "".join(world.step("change the font", "new"))


def test_ten_small_changes_cost_at_most_half_a_block_more(world):
    crowd(world)
    world.configure(maxInjectedEntries=60)
    [whole] = world.step("hello")
    updates = []
    for number in range(10):
        world.run("memory", "set", f"note{44 - number}", f"It changed, time {number}.")
        updates += world.step()
    assert [f"time {number}." in text for number, text in enumerate(updates)] == [True] * 10
    assert len("".join(updates)) <= len(whole) / 2
    assert world.step() == []


def test_a_forgotten_entry_is_withdrawn(world):
    world.run("memory", "set", "k", "v")
    world.step("hello")
    world.run("memory", "forget", "k")
    assert world.step() == ["<kb-memory update>\nGone: `k`\n</kb-memory>"]


def test_entries_without_keys_are_told_apart_and_lines_stay_lines(world):
    for text in ("`make` builds it", "`make` needs version 4", "cd app # first\nmake test"):
        world.remember(None, text)
    [block] = [text for text in world.step("hi", "next") if text.startswith("<kb-memory")]
    assert all(part in block for part in ("builds it", "needs version 4", "# first ↵ make test"))
