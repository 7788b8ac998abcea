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


@pytest.mark.parametrize(
    ("key", "text", "edit"),
    [
        ("db.password", "Zq7x9Kp2Lm4", {"key": "db.prod", "text": "[REDACTED]"}),
        ("db", "password=Zq7x9Kp2Lm4 port 1", {"key": "db", "text": "use [REDACTED] on port 1"}),
        ("db", "old password=Zq7x9Kp2Lm4 new password=Hn3v8Rt5Wc1", {"key": "db", "text": "new password=[REDACTED]"}),
    ],
)
def test_an_edit_that_would_show_or_lose_a_credential_is_refused(world, key, text, edit):
    world.turn()
    ask(world, "save", key=key, text=text)
    refused = answer(Caller(world.session()), {"view": "save", **edit, **first_entry(world)}, "en")
    assert "Nothing was saved" in refused.error
    assert [entry.text for _, entry in world.memory().current()] == [text]


def test_in_team_memory_only_the_chosen_value_changes_and_an_undo_gives_its_line_back(world):
    world.turn()
    lines = "- `port` 8080\n- `port` 9090\n- `port` password=Zq7x9Kp2Lm4 <!-- pinned -->\n"
    path = put(world.memory("team").path, lines)
    seq = ask(world, "forget", **first_entry(world, scope="team"))["seq"]
    assert get(path) == "- `port` 8080\n- `port` 9090\n"
    for _ in range(2):
        ask(world, "restore", scope="team", id="port", seq=seq)
    assert get(path) == lines
    put(path, "- `port` 8080\n- `port` 9090\n")
    ask(world, "save", key="port.dev", text="9090", **first_entry(world, scope="team"))
    assert world.entries("team") == {"port": "8080", "port.dev": "9090"}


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


def test_a_disputed_value_is_marked_also_if_the_filter_hides_its_rival(world):
    world.turn()
    put(world.workspace / ".dsh-memory" / "project.md", "- `port` nine thousand\n- `port` eight thousand\n")
    rows = ask(world, "memory", scope="team", query="nine")["rows"]
    assert [row["entry"]["disputed"] for row in rows] == [True]


def test_a_bare_address_ends_at_chinese_punctuation():
    html = to_html(pages("见 https://example.org/a，然后重启。", 1000), 0, lambda target: None)
    assert ">https://example.org/a</a>，然后重启。" in html
