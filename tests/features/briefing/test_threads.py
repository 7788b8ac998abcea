"""Work that runs over several sessions, whose models never call a tool of kbproj's."""

import pytest

from tests.features.briefing.test_briefing import briefing
from tests.support.world import edit, get

LEFT = ["导出按钮", "补充单元测试"]


def session(world, id, message, answer="好", **todos):
    briefing(world, message, id)
    log = world.log(id).tool("write", file_path=f"{id}.py")
    world.finish((log.todos(**todos) if todos else log).say(answer).end())


@pytest.fixture(autouse=True)
def export(world):
    session(world, "export", "给订单列表加导出功能。别动表结构", completed=["导出接口"], pending=LEFT)


def states(world):
    return {task["sources"][0]: task["state"] for task in world.run("task", "list", "--json").json["tasks"]}


@pytest.mark.parametrize("message", ["继续", "把导出的按钮和单元测试写了"])
def test_finishing_its_to_dos_closes_a_task_and_its_document(world, message):
    session(world, "second", message, completed=LEFT)
    world.finish(world.log("second").ask("提交一下").run("git commit -am x").say("已提交。").end())
    assert (briefing(world, "继续"), states(world)) == ("", {"export": "done", "second": "done"})
    assert "待办" not in get(world.doc("给订单列表加导出功能"))
    world.run("rebuild", "--check")


def test_the_person_may_turn_to_another_task_than_the_one_that_was_briefed(world):
    session(world, "deploy", "用 Docker 部署", pending=["配置 nginx"])
    session(world, "third", "继续")
    world.finish(world.log("third").ask("不是这个，先做订单导出").todos(completed=LEFT).end())
    assert states(world) == {"export": "done", "deploy": "active", "third": "done"}
    assert "配置 nginx" in briefing(world, "继续")
    world.run("rebuild", "--check")


def test_another_job_with_the_same_words_keeps_its_own_to_dos(world):
    session(world, "notes", "订单列表加一个备注字段", pending=["备注输入框"])
    text = briefing(world, "继续做导出")
    assert ("导出按钮" in text, "备注输入框" in text, "Other open task" in text) == (True, False, True)


def test_a_chore_does_not_take_the_place_of_the_work(world):
    world.finish(world.log("chore").ask("帮我提交一下代码").run("git commit -am x").say("已提交。").end())
    assert "导出按钮" in briefing(world, "继续")


def test_what_the_person_put_off_stays_open(world):
    world.finish(world.log("export").ask("先不管导出了，先修登录").todos(completed=["修登录"]).end())
    assert 'To do: "导出按钮"' in briefing(world, "继续")


def test_a_failing_check_keeps_a_ticked_list_open(world):
    world.finish(world.log("export").ask("做完它").run("pytest", "1 failed", 1).todos(completed=LEFT).end())
    assert "Still fails" in briefing(world, "继续")


def test_an_imported_session_that_said_continue_is_linked(world):
    world.own(world.log("imported").ask("继续").todos(completed=LEFT[:1], pending=LEFT[1:]).end())
    text = briefing(world, "继续")
    assert ("别动表结构" in text, 'To do: "导出按钮"' in text, "Other open" in text) == (True, False, False)


def test_the_order_of_imports_makes_no_difference_to_links(world):
    first = world.log("first").ask("迁移数据库").todos(pending=["建表", "导数据"]).end()
    second = world.log("second").ask("继续").todos(completed=["建表"], pending=["导数据"]).end()
    third = world.log("third").ask("继续").todos(completed=["导数据"]).end()
    for log in (third, second, first):
        world.own(log)
    assert states(world) == {"export": "active", "first": "done", "second": "active", "third": "done"}


def test_a_reply_to_options_in_a_table_gets_them(world):
    session(world, "login", "登录会掉线", "## 方案\n\n| 方案 | 做法 |\n|---|---|\n| B | 加 refresh |\n\n用哪个？")
    assert "B | 加 refresh" in briefing(world, "用方案 B")


@pytest.mark.parametrize("message", ["继续", "先给订单列表加导出按钮"])
def test_to_dos_that_a_session_did_not_take_on_stay_open(world, message):
    session(world, "second", message, completed=LEFT[:1])
    text = briefing(world, "继续")
    assert ('To do: "补充单元测试"' in text, 'To do: "导出按钮"' in text) == (True, False)
    assert "待办：补充单元测试" in get(world.doc("给订单列表加导出功能"))


def test_a_side_job_that_its_model_calls_done_closes_nothing_else(world):
    session(world, "aside", "订单列表导出的表头有个错别字")
    world.write(None, "aside", status="done")
    assert "导出按钮" in briefing(world, "继续")


def test_a_fork_goes_on_with_its_parents_task(world):
    session(world, "deploy", "用 Docker 部署", pending=["配置 nginx"])
    world.finish(world.log("fork", parentSession="export").ask("继续").todos(completed=["别的说法"]).end())
    assert states(world) == {"export": "done", "deploy": "active", "fork": "done"}


def test_deleting_the_later_document_or_reopening_either_opens_the_work_again(world):
    session(world, "second", "继续", completed=LEFT)
    later = world.doc("给订单列表加导出功能 (2)")
    edit(later, "状态：已完成", "状态：进行中")
    assert states(world) == {"export": "active", "second": "active"}
    edit(later, "状态：进行中", "状态：已完成")
    assert states(world) == {"export": "done", "second": "done"}
    later.unlink()
    assert 'To do: "导出按钮"' in briefing(world, "继续")


def test_importing_what_was_seen_live_changes_no_link(world):
    session(world, "second", "把导出的按钮和单元测试写了", completed=LEFT[:1], pending=LEFT[1:])
    session(world, "third", "继续", completed=LEFT[1:])
    world.own(*world.logs.values())
    assert briefing(world, "继续") == ""
