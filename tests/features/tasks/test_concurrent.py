"""Nobody undoes what they have not seen: not an old copy, a formatter, or another session."""

import re
import shutil

import pytest

from kbproj.app.tool import Caller, all_tools
from kbproj.base.errors import KbError
from tests.support.logs import dumps
from tests.support.world import edit, get, put, reformat


def edits(world, name="部署"):
    return [row for row in world.run("task", "history", name, "--json").json if row["type"] == "task/edited"]


def test_saving_a_stale_copy_adds_its_edit_and_changes_nothing_else(world):
    world.write(rules=["规则"], next=["第一步", "第二步"])
    opened = get(world.doc())
    world.write(decisions=["用 Postgres"], next=["第二步"], status="受阻")
    put(world.doc(), opened.replace("- 规则\n", "- 规则\n- 人加的\n"))
    world.render()
    assert world.task()["sections"] == {"rules": ["规则", "人加的"], "next": ["第二步"], "decisions": ["用 Postgres"]}
    assert world.task()["status"] == "blocked"
    assert (get(world.doc()).count("问了什么"), "第一步" in get(world.doc())) == (2, False)


def test_an_item_deleted_from_a_stale_copy_goes(world):
    world.write(rules=["留下", "删掉"])
    opened = get(world.doc())
    world.write(rules=["留下", "删掉", "后来的"])
    put(world.doc(), opened.replace("- 删掉\n", ""))
    world.render()
    assert world.task()["sections"]["rules"] == ["留下", "后来的"]


def test_checking_out_an_older_version_and_the_newer_again_changes_nothing(world):
    world.write(next=["第一步", "第二步"])
    older = get(world.doc())
    world.write(next=["第三步"], decisions=["决定"])
    newer = get(world.doc())
    for version in (older, newer, older):
        put(world.doc(), version)
        world.run("task", "list")
    world.render()
    assert (get(world.doc()), edits(world)) == (newer, [])


def test_a_drive_that_is_away_during_a_write_loses_nothing(world, monkeypatch):
    world.write(next=["第一步"])
    monkeypatch.chdir(world.root)  # Windows does not rename a process's own folder.
    world.workspace.rename(world.root / "away")
    world.write(next=["第二步"])
    assert not world.workspace.exists()
    (world.root / "away").rename(world.workspace)
    monkeypatch.chdir(world.workspace)
    world.turn()
    assert (world.task()["sections"], edits(world)) == ({"next": ["第二步"]}, [])
    assert "- 第二步" in get(world.doc())


def test_an_item_that_another_session_added_meanwhile_stays_and_the_writer_is_told(world):
    world.write(session="x", decisions=["旧决定"])
    world.call("knowledge_base", "y", action="read", task="部署")
    world.write(session="x", decisions=["旧决定", "X 的决定"])
    reply = world.call("knowledge_base", "y", reply=True, action="write", task="部署", decisions=["Y 的决定"])
    assert sorted(world.task()["sections"]["decisions"]) == ["X 的决定", "Y 的决定"]
    assert re.search("Kept in decisions.*X 的决定\nRemoved from decisions.*旧决定", reply)


def test_a_formatter_makes_no_edit_and_the_model_reads_back_what_it_wrote(world):
    rules = [
        "只改 *.py 和 __init__",
        "a_b_c <T> & [x]",
        "用 `a*b` 和 C:\\dir\\_x",
        "1. 不是编号",
        "见 https://example.org/a_b",
    ]
    world.write(rules=rules, methods=["一", "二", "三"], note="*注*")
    world.turn("看 *.md 和 __main__", "- 甲\n- 乙_丙_")
    reformat(world.doc())
    reformat(world.folder / "index.md")
    formatted = get(world.doc())
    world.render()
    assert (get(world.doc()), edits(world)) == (formatted, [])
    assert world.task()["sections"] == {"rules": rules, "methods": ["一", "二", "三"]}
    assert world.write(rules=rules[1:]).removed == {"rules": rules[:1]}


def test_documents_that_git_clean_took_are_named_as_missing_and_return(world):
    world.write(rules=["规则"])
    world.write("别的", "t", rules=["也在"])
    shutil.rmtree(world.folder)
    world.turn()
    missing = {task["name"]: task["missing"] for task in world.run("task", "list", "--json").json["tasks"]}
    assert missing == {"部署": False, "别的": True}
    assert "missing" in world.run("task", "list").out
    world.render()
    assert "- 也在" in get(world.doc("别的"))


@pytest.mark.parametrize("place", ["knowledge-base/archive", "archive"])
def test_a_moved_document_is_followed(world, place):
    world.write(rules=["规则"])
    moved = put(world.workspace / place / "部署.md", get(world.doc()))
    world.doc().unlink()
    world.turn("搬走之后")
    assert ("搬走之后" in get(moved), world.documents()) == (True, [])


def test_a_deleted_document_is_reported_with_the_way_back(world):
    world.write(rules=["规则"])
    world.doc().unlink()
    world.turn("删除之后")
    assert 'kbproj task restore "部署"' in world.run("status", code=1).out
    world.run("task", "restore", "部署")
    assert all(text in get(world.doc()) for text in ("- 规则", "删除之后"))
    world.run("status")


@pytest.mark.parametrize("questions", [("继续", "继续"), ("x" * 48 + " one", "x" * 48 + " two")])
def test_an_automatic_name_never_joins_two_sessions(world, questions):
    for session, question in zip("ab", questions, strict=True):
        world.turn(question, session=session)
        world.write(None, session, next=[session])
    assert sorted(task["sections"]["next"] for task in world.dump("tasks")["tasks"].values()) == [["a"], ["b"]]
    assert len(world.documents()) == 2


def test_different_names_never_share_a_task(world):
    world.write("Fix issue 12", "a", next=["a"])
    world.write("Fix issue 1/2", "b", next=["b"])
    assert [world.task(name)["sections"]["next"] for name in ("Fix issue 12", "Fix issue 1/2")] == [["a"], ["b"]]


def test_an_automatic_document_that_was_renamed_and_then_named_stays_one(world):
    world.turn("随口一问")
    world.doc("随口一问").rename(world.doc("我起的名字"))
    world.write(next=["下一步"])
    [name] = world.documents()
    assert all(text in get(world.doc(name)) for text in ("问了什么：随口一问", "- 下一步"))


def test_an_unknown_argument_is_an_error_that_names_it(world):
    with pytest.raises(KbError, match="no argument 'decision'; did you mean decisions"):
        world.write(decision=["用 Postgres"])
    assert world.documents() == []


def test_two_calls_with_one_id_are_both_stored_and_an_import_doubles_neither(world):
    log = world.log().ask("记两条")
    for note in ("第一条", "第二条"):
        arguments = {"action": "write", "task": "部署", "note": note}
        world.deliver(
            log.add("tool/call", {"turn": 1, "callId": "same", "name": "knowledge_base", "arguments": dumps(arguments)})
        )
        all_tools()["knowledge_base"].result(Caller(world.session(), "same"), arguments)
        log.result("same")
    world.own(log.end())
    assert [note["text"] for note in world.task()["notes"]] == ["第一条", "第二条"]


@pytest.mark.parametrize(
    ("event", "on", "off"),
    [
        ("sandbox/mode", {"mode": "read-only"}, {"mode": "workspace-write"}),
        ("plan/mode", {"active": True}, {"active": False}),
    ],
)
def test_in_a_mode_that_may_not_write_the_write_waits_and_the_reply_says_so(world, event, on, off):
    world.log().add(event, on)
    assert "waits in the log" in world.call("knowledge_base", reply=True, action="write", task="部署", rules=["规则"])
    world.turn()
    assert list(world.workspace.iterdir()) == []
    world.log().add(event, off)
    world.turn()
    assert "- 规则" in get(world.doc())


def test_conflict_markers_are_told_to_every_reader_and_the_index_is_made_anew(world):
    world.write(next=["下一步"])
    index = get(world.folder / "index.md")
    for path in (world.doc(), world.folder / "index.md"):
        put(path, get(path) + "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
    told = [
        world.call("knowledge_base", "t", reply=True, action="read", task="部署"),
        world.call("knowledge_base", "t", reply=True, action="list"),
        world.run("task", "show", "部署").err,
        world.run("brief").out,
        world.render(code=1).err,
    ]
    assert ["merge-conflict" in text for text in told] == [True] * 5
    assert get(world.folder / "index.md") == index


def test_a_person_can_take_back_their_own_edit(world):
    world.write(rules=["规则"])
    before = get(world.doc())
    edit(world.doc(), "- 规则\n", "- 规则\n- 写错了\n")
    world.run("task", "list")
    put(world.doc(), before)
    world.render()
    assert world.task()["sections"]["rules"] == ["规则"]


def test_each_save_goes_on_from_the_one_before(world):
    world.write(rules=["规则"])
    for old, new in [
        ("- 规则\n", "- 规则\n- 甲\n"),
        ("- 甲\n", "- 完全不同的话\n"),
        ("- 规则\n- 完全不同的话\n", "- 最后\n"),
    ]:
        edit(world.doc(), old, new)
        world.run("task", "list")
    assert world.task()["sections"]["rules"] == ["最后"]


@pytest.mark.parametrize("question", ["请记录", "Please note this"])
@pytest.mark.parametrize("width", [40, 80, "no"])
def test_wrapping_the_lines_is_no_edit(world, question, width):
    world.call("knowledge_base", question=question, action="write", task="部署", rules=["a long rule " * 9 + "ends"])
    world.turn()
    reformat(world.doc(), wrap=width)
    world.turn()
    assert edits(world) == []


@pytest.mark.parametrize(("theirs", "stays"), [("Rotate the TLS certs", True), ("Write a script instead", False)])
def test_a_stale_rewording_overrules_only_another_wording_of_that_item(world, theirs, stays):
    world.write(next=["Write the migration"])
    opened = get(world.doc())
    world.write(next=[theirs])
    put(world.doc(), opened.replace("the migration", "the migration (ask first)"))
    world.render()
    assert world.task()["sections"]["next"] == ["Write the migration (ask first)", *[theirs] * stays]
