"""The document writes itself, in the person's language."""

import re

from tests.support.world import edit, get, put


def section(world, number):
    [name] = world.documents()
    return re.search(rf"(?s)## {number}\..*?\n(.*?)(\n## |$)", get(world.doc(name)))[1]


def test_sections_1_and_7_come_from_the_log_and_stay_current(world):
    log = (
        world.log().ask("hi").end().goal("Ship the CSV export").ask("Start").todos(pending=["Add tests", "Document it"])
    )
    world.finish(log.run("make test", "ok\nerror: no rule for export.o\nbye", 2).end())
    assert "(automatic) Ship the CSV export" in section(world, 1)
    assert all(part in section(world, 7) for part in ("Add tests", "`make test` (exit code 2): `error: no rule"))
    world.finish(
        world.log().ask("Go on").todos(completed=["Add tests"], pending=["Document it"]).run("make test").end()
    )
    assert [part in section(world, 7) for part in ("Add tests", "make test", "Document it")] == [False, False, True]
    assert world.documents() == ["Ship the CSV export"]


def test_what_was_written_is_never_displaced_and_shows_its_age(world):
    world.write(purpose=["模型写的目的"], next=["模型的下一步"])
    assert "自动" not in section(world, 1) + section(world, 7)
    world.finish(world.log().ask("接着做").tool("write", file_path="a.py").todos(pending=["新的待办"]).end())
    assert re.search("(?s)- 模型的下一步\n.*之后又进行了 1 轮.*新的待办", section(world, 7))


def test_an_automatic_line_that_a_person_changed_is_theirs(world):
    world.finish(world.log().ask("整理部署").todos(pending=["改端口"]).end())
    edit(world.doc("整理部署"), "待办：改端口", "待办：改端口，用 9090")
    world.finish(world.log().ask("再来").todos(completed=["改端口"]).end())
    assert "用 9090" in section(world, 7)


def test_the_status_follows_the_goal_unless_someone_set_it(world):
    def status_after(phase):
        world.finish(world.log().ask("Go").goal("Ship it", phase).end())
        return world.task("Ship it")["status"]

    assert [status_after(phase) for phase in ("active", "blocked", "complete")] == ["active", "blocked", "done"]
    edit(world.doc("Ship it"), "Status: Done", "Status: Blocked")
    assert status_after("active") == "blocked"


def test_a_title_from_a_model_names_the_task_and_dshs_fallback_does_not(world):
    def titled(title, kind):
        world.finish(
            world.log()
            .ask("Can you look at why the")
            .add("session/title", {"title": title, "source": {"kind": kind}})
            .end()
        )
        return world.documents()

    assert titled("Can you look", "fallback") == ["Can you look at why the"]
    assert titled("Flaky login test", "provider") == ["Flaky login test"]


def test_a_turn_shows_remarks_whole_sentences_and_files_changed_through_the_shell(world):
    answer = (
        "## Result\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n- First point.\n- Second point.\n\n"
        + "A long sentence here. " * 60
    )
    world.finish(
        world.log()
        .ask("Tidy up")
        .message("Leave vendor alone")
        .run("sed -i s/a/b/ src/a.py > /dev/null")
        .say(answer)
        .end()
    )
    text = section(world, 8)
    assert all(part in text for part in ("Added mid-turn: Leave vendor alone", "Changed: `src/a.py`", "Session: `s`"))
    assert re.search(r"Answered: Result; First point\. Second point\.( A long sentence here\.)+\n", text)


def test_a_subagents_changes_stand_under_the_turn_that_started_it(world):
    parent = world.log().ask("Refactor the parser").add("subagent/catalog", {"childId": "child"})
    world.finish(
        world.log("child", origin="subagent", parentSession="s").ask("Do it").tool("write", file_path="p.py").end()
    )
    world.finish(parent.end())
    assert "Changed: `p.py`" in section(world, 8)


def test_reading_a_long_task_gives_the_newest_turns_and_says_where_the_rest_is(world):
    world.write(rules=["规则"])
    for number in range(64):
        world.turn(f"第 {number} 问" + "很长" * 60, "回答。" * 100)
    reply = world.call("knowledge_base", reply=True, action="read")
    assert len(reply) < 6500
    assert ["- 规则" in reply, "第 63 问" in reply, "第 30 问" in reply, "For the rest" in reply] == [
        True,
        True,
        False,
        True,
    ]


def test_both_languages_are_read_in_one_folder_and_status_takes_either(world):
    world.write(status="done")
    world.call("knowledge_base", "t", question="Please note this", action="write", task="Deploy", status="受阻")
    assert get(world.doc("Deploy")).startswith("# Knowledge base · Deploy\n")
    assert ("Status: Blocked" in get(world.doc("Deploy")), "状态：已完成" in get(world.doc())) == (True, True)
    put(world.doc("Copied in"), "# Knowledge Base · Copied in\n\n> Status: done\n\n## 2. Rules\n\n* Mine\n")
    assert [row["state"] for row in world.run("task", "list", "--json").json["tasks"]] == ["done", "blocked", "done"]
    assert world.task("Copied in")["sections"] == {"rules": ["Mine"]}


def test_the_language_setting_overrides_the_persons(world):
    world.configure(language="en")
    world.write()
    assert "## 1. Purpose" in get(world.doc())


def test_the_old_name_of_a_renamed_automatic_task_still_leads_to_it(world):
    world.turn("Speed up the importer")
    world.run("task", "rename", "Speed up the importer", "Importer")
    assert "· Importer" in world.run("task", "show", "Speed up the importer").out
