import re

import pytest
from markdown_it import MarkdownIt

from kbproj.markdown import disk
from tests.support.world import edit, get


def questions(world, name):
    return re.findall("问了什么：(.*)", get(world.doc(name)))


def test_a_write_replaces_only_the_sections_passed(world):
    world.write(purpose=["目的"], rules=["旧"], next=["下一步"])
    world.write(rules=["新"], next=[])
    assert world.task()["sections"] == {"purpose": ["目的"], "rules": ["新"], "next": []}


def test_section_8_merges_all_sessions_in_time_order(world):
    world.write(session="a")
    world.write(session="b")
    for question, session in [("一", "a"), ("二", "b"), ("三", "a")]:
        world.turn(question, session=session)
    assert questions(world, "部署")[2:] == ["一", "二", "三"]
    assert "来源会话：a、b\n" in get(world.doc())


@pytest.mark.parametrize("exists", [False, True])
def test_naming_an_automatic_task_moves_its_turns_and_leaves_no_stray_document(world, exists):
    if exists:
        world.write(session="other")
    world.turn("随口一问")
    assert "随口一问" in world.documents()
    world.write()
    assert world.documents() == ["部署"]
    assert "随口一问" in questions(world, "部署")
    assert "随口一问" not in get(world.folder / "index.md")


@pytest.mark.parametrize("exists", [False, True])
def test_naming_an_automatic_task_keeps_its_hand_edit(world, exists):
    if exists:
        world.write(session="other")
    world.turn("随口一问")
    edit(world.doc("随口一问"), "（待补充）", "人写的目的")
    world.write()
    assert "人写的目的" in get(world.doc("随口一问" if exists else "部署"))


def test_a_session_can_switch_tasks(world):
    world.write("甲")
    world.turn("甲的事")
    world.write("乙")
    world.turn("乙的事")
    assert (questions(world, "甲"), questions(world, "乙")) == (["请记录", "甲的事"], ["请记录", "乙的事"])


def test_a_subagent_can_write_but_its_turns_go_nowhere(world):
    world.write()
    world.log("child", origin="subagent", parentSession="s")
    world.write(None, "child", rules=["子代理写的"])
    world.turn("子代理的问题", session="child")
    assert world.documents() == ["部署"]
    assert "子代理写的" in get(world.doc())
    assert "子代理的问题" not in get(world.doc())


def test_awkward_names_are_safe(world):
    for name in ["Deploy", "deploy", "index", "CON", "a:b", "a|b", "../../up"]:
        world.write(name, note=name)
    assert world.documents() == ["CON_任务", "Deploy", "ab", "ab (2)", "index_任务", "up"]
    assert get(world.doc("Deploy")).count("模型更新") == 2


def test_users_text_stays_text(world):
    text = "# 标题\n<script>x</script> ![i](http://127.0.0.1/i) <!-- ``` | `"
    world.turn(text, text)
    world.write("a|<b>", rules=[text, "```", "> 引用", "---", "1. 编号"], note=text)
    for path in world.folder.glob("*.md"):
        html = MarkdownIt().enable("table").render(re.sub("<!-- kbproj.*?-->", "", get(path)))
        assert not re.search("<(script|img|b>|!--|hr|pre|ol)", html)
        assert (html.count("<h1"), html.count("<h2")) == (1, 0 if path.name == "index.md" else 8)


def test_pasted_terminal_output_does_not_spoil_the_file(world):
    world.turn("\x1b[31m报错\x1b[0m\0了")
    world.remember("k\0", "v\0")
    world.turn("第二轮")
    assert questions(world, "报错了") == ["报错了", "请记录", "第二轮"]
    assert "- `k` v <!--" in get(world.memory().path)


def test_auto_write_can_be_switched_off(world):
    world.configure(autoWrite=False)
    world.turn()
    assert not world.folder.exists()
    world.write()
    assert world.documents() == ["部署"]


def test_no_document_is_created_automatically_inside_the_vault(world):
    world.configure(vaultRoot=str(world.root))
    world.turn()
    world.run("rebuild")
    assert not world.folder.exists()
    world.write()
    world.turn("之后的")
    assert "之后的" in get(world.doc())


def test_finishing_a_turn_reads_no_other_tasks_file(world, monkeypatch):
    for name in "甲乙丙":
        world.write(name, name)
    world.restart()
    opened, real = set(), disk.read
    monkeypatch.setattr(disk, "read", lambda path: opened.add(path.name) or real(path))
    world.turn(session="甲")
    assert opened == {"甲.md", "index.md"}


def test_the_cli_lists_shows_and_renames(world):
    world.write(purpose=["上线"])
    world.write("别的", "t")
    world.run("task", "rename", "部署", "别的", code=1)
    world.run("task", "rename", "部署", "发布")
    assert world.documents() == ["别的", "发布"]
    assert world.run("task", "show", "发布").out.startswith("# 知识库 · 发布\n")
    assert [task["purpose"] for task in world.run("task", "list", "--json").json["tasks"]] == ["", "上线"]
    world.write("部署", next=["旧名字仍然指向它"])
    assert "旧名字仍然指向它" in get(world.doc("发布"))
    assert "no task" in world.run("task", "show", "无", code=1).err
