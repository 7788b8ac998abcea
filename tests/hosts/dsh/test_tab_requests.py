"""What the tab's requests do, without a browser."""

import pytest

from kbproj.app.tool import Caller
from kbproj.hosts.dsh.tab.views import answer
from kbproj.markdown.html import pages, to_html
from tests.support.world import get, holding, put


def ask(world, view, **fields):
    found = answer(Caller(world.session()), {"view": view, **fields}, "en")
    assert found.error is None
    return found.data


def first_entry(world, **fields):
    row = ask(world, "memory", **fields)["rows"][0]
    return {"id": row["entry"]["id"], "version": row["version"], **fields}


def test_a_masked_value_can_be_restored_and_is_erased_with_the_rest(world):
    for secret in ("Zq7x9Kp2Lm4", "Hn3v8Rt5Wc1"):
        with world.memory().editing():
            world.memory().set("db.password", secret)
    world.turn()
    latest, earlier = (row["entry"] for row in ask(world, "values", id="db.password"))
    assert (latest["text"], latest["is_current"], earlier["is_current"]) == (earlier["text"], True, False)
    ask(world, "restore", id="db.password", seq=earlier["seq"])
    assert world.memory().state.entries["db.password"].text == "Zq7x9Kp2Lm4"
    world.run("memory", "forget", "db.password", "--erase")
    assert holding("Zq7x9Kp2Lm4", world.home) == []


def test_an_edit_keeps_the_pin_and_what_a_mask_hides(world):
    world.turn()
    ask(world, "save", key="db", text="port 5432, password=Zq7x9Kp2Lm4 for now")
    ask(world, "pin", id="db", pinned=True)
    ask(world, "save", key="database", text="port 6543, password=[REDACTED] for good", **first_entry(world))
    [(id, entry)] = world.memory().current()
    assert (id, entry.text, entry.pinned) == ("database", "port 6543, password=Zq7x9Kp2Lm4 for good", True)


def test_adding_never_replaces_an_entry_that_was_not_shown(world):
    world.remember("port", "9090")
    refused = answer(Caller(world.session()), {"view": "save", "key": "Port", "text": "1"}, "en")
    assert ("another entry has this key" in refused.error, world.entries()) == (True, {"port": "9090"})


def test_forgetting_one_side_of_a_dispute_leaves_the_other(world):
    world.turn()
    put(world.memory("team").path, "- `port` 8080\n- `port` 9090\n")
    ask(world, "forget", **first_entry(world, scope="team"))
    assert [(entry.text, entry.disputed) for entry in world.memory("team").entries()] == [("8080", False)]


def test_a_status_that_was_set_outlasts_the_next_turn(world):
    world.write(purpose=["上线"])
    ask(world, "set-status", id=ask(world, "tasks")["rows"][0]["id"], status="blocked")
    world.turn()
    assert "受阻" in get(world.doc())


def test_a_long_document_opens_on_its_newest_turns_and_lacks_none(world):
    world.configure(maxDocChars=1500)
    world.write(next=["先跑测试"], rules=["别动数据库"])
    for number in range(30):
        world.turn(f"问题{number}号")
    id = ask(world, "tasks")["rows"][0]["id"]
    html = [ask(world, "document", id=id, page=page)["html"] for page in range(ask(world, "document", id=id)["pages"])]
    assert html[0].index("先跑测试") < html[0].index("问题29号") < html[0].index("问题28号")
    assert all(text in "".join(html) for text in ["别动数据库", *(f"问题{number}号" for number in range(30))])


@pytest.mark.parametrize("block", ["```\n" + "line\n\n" * 99 + "```\n", "> quote\n>\n" * 99, "1. step\n\n" * 99])
def test_no_page_ends_inside_a_block_and_a_link_finds_its_definition(block):
    paged = pages(f"[site][1]\n\n{block}\nend\n\n[1]: https://example.invalid\n", 50)
    assert block in paged.texts[0]
    assert 'href="https://example.invalid"' in to_html(paged, 0, lambda target: None)
