"""People's text wins."""

import os
import re
import shutil

import pytest

from kbproj.base import clock, files
from kbproj.markdown import disk
from tests.support.world import edit, get, put, tree

PROSE = """\
先读这段话。

| 环境 | 端口 |
|---|---|
| 测试 | 8080 |

```sh
## 7. 当前状态与下一步
- not an item
```

<!-- a comment
## 1. 任务目的
-->
"""

OLD = """\
# 知识库 · 部署

> 状态:受阻 · 更新:2026-11-10 10:36 · 来源会话:s,other
> 工作区:`D:\\work\\app`
> 用法:旧插件的说明

## 1. 任务目的

* 上线

## 2. 操作规则

- （待补充）

## 7. 当前状态与下一步

- 等审批

## 8. 对话纪要(自动生成)

### {day}

- **{time} · 任务 1 · 旧标签 · 完成**
  - 问了什么:旧的问题
  - 做了什么:旧的回答

- **{day} {time} · 模型更新**:旧的说明
"""


def old_document(world):
    log = world.log().turn("旧的问题", "旧的回答")
    day, time = clock.minute(log.time - 3000, None).split()
    return put(world.doc(), OLD.format(day=day, time=time))


def shake(world):
    world.turn("再一轮")
    world.write(decisions=["别处的改动"])
    world.run("rebuild")
    world.drop_checkpoints()
    world.turn("又一轮")


def test_prose_tables_code_front_matter_and_extra_sections_keep_their_bytes_and_place(world):
    world.write(rules=["旧规则"])
    edit(world.doc(), "- 旧规则\n", f"- 旧规则\n\n{PROSE}\n## 我的附录\n\n- 附录条目\n")
    put(world.doc(), "---\ntags: [a]\n---\n" + get(world.doc()) + "\n## 结尾\n\n最后的话\n")
    shake(world)
    world.write(rules=["新规则"])
    text = get(world.doc())
    assert text.startswith("---\ntags: [a]\n---\n# 知识库 · 部署\n")
    assert f"## 2. 操作规则\n\n- 新规则\n\n{PROSE}\n## 我的附录\n\n- 附录条目\n\n## 3. 方法与流程" in text
    assert text.endswith("\n## 结尾\n\n最后的话\n")


def test_a_write_keeps_a_persons_item_until_that_session_has_seen_it(world):
    world.write(rules=["模型的"])
    edit(world.doc(), "- 模型的\n", "- 模型的\n* 人写的\n")
    assert world.write(rules=["改过的"]).kept == {"rules": ["人写的"]}
    assert "- 改过的\n* 人写的\n" in get(world.doc())
    assert world.write(session="t", rules=["另一会话的"]).kept == {"rules": ["人写的"]}
    world.call("knowledge_base", "u", action="read", task="部署")
    assert world.write(session="u", rules=["只剩这条"]).removed == {"rules": ["另一会话的", "人写的"]}
    assert "人写的" not in get(world.doc())
    assert "人写的" in world.run("task", "history", "部署").out


def test_line_ends_and_the_byte_order_mark_stay_as_saved(world):
    world.write(rules=["规则"])
    put(world.doc(), "\ufeff" + get(world.doc()).replace("\n", "\r\n").replace("- 规则\r\n", "- 规则\n"))
    shake(world)
    text = get(world.doc())
    assert text.startswith("\ufeff# ")
    assert re.findall(r".*(?<!\r)\n", text) == ["- 规则\n"]


def test_an_edited_status_and_title_are_taken_up(world):
    world.write()
    edit(world.doc(), "状态：进行中", "状态：已完成")
    edit(world.doc(), "· 部署", "· 上线")
    world.turn()
    assert "| 上线 | 已完成 |" in get(world.folder / "index.md")
    world.write("上线", next=["收尾"])
    assert world.documents() == ["部署"]


def test_what_a_person_types_in_section_8_is_never_trimmed(world):
    world.configure(maxTurns=2)
    world.turn("部署", "原来的回答")
    world.turn("第二问")
    edit(world.doc(), "原来的回答", "改过的回答")
    put(world.doc(), get(world.doc()) + "\n我的批注\n")
    for number in range(4):
        world.turn(f"后来{number}")
    text = get(world.doc())
    assert re.findall("问了什么：(.*)", text) == ["部署", "后来2", "后来3"]
    assert text.index("改过的回答") < text.index("我的批注") < text.index("后来2")


def test_a_turn_that_a_person_deleted_stays_deleted(world):
    world.turn("部署")
    world.turn("私事")
    put(world.doc(), re.sub(r"- \*\*.*私事.*\n(  .*\n)*", "", get(world.doc())))
    shake(world)
    assert "私事" not in get(world.doc())


def test_an_older_version_swapped_in_and_out_loses_no_turn(world):
    world.turn("部署")
    older = get(world.doc())
    world.turn("第二问")
    newer = get(world.doc())
    put(world.doc(), older)
    world.turn("第三问")
    put(world.doc(), newer)
    world.turn("第四问")
    assert re.findall("问了什么：(.*)", get(world.doc())) == ["部署", "第二问", "第三问", "第四问"]


@pytest.mark.parametrize("import_first", [False, True])
def test_the_old_plugins_document_is_adopted_whole_and_nothing_is_doubled(world, import_first):
    original = get(old_document(world))
    if import_first:
        world.own(world.logs["s"])
    world.render()
    assert get(world.doc()) == original
    world.turn("新的问题")
    text = get(world.doc())
    assert world.documents() == ["部署"]
    assert [text.count(part) for part in ("旧的问题", "旧的说明", "问了什么：新的问题", "* 上线", "状态:受阻")] == [
        1
    ] * 5


def test_a_lost_store_adopts_the_markdown_again(world):
    world.write("甲", rules=["规则"], note="说明")
    world.write("乙", purpose=["目的"])
    world.write("甲")
    edit(world.doc("甲"), "- 规则\n", f"- 规则\n\n{PROSE}")
    before = tree(world.folder)
    world.restart()
    shutil.rmtree(world.home / "kbproj")
    world.render()
    assert tree(world.folder) == before
    world.own(world.logs["s"])
    world.render()
    assert tree(world.folder) == before
    world.turn("新的一轮")
    assert [get(world.doc(name)).count("问了什么") for name in "甲乙"] == [3, 1]


def test_a_renamed_document_keeps_its_task(world):
    world.write(rules=["规则"])
    world.doc().rename(world.doc("新名字"))
    world.turn("改名之后")
    assert world.documents() == ["新名字"]
    assert "改名之后" in get(world.doc("新名字"))
    assert "(新名字.md)" in get(world.folder / "index.md")


def test_a_deleted_document_stays_away_until_it_returns_or_the_tool_writes_it(world):
    world.write(rules=["规则"])
    world.write("别的", "t")
    saved = get(world.doc())
    world.doc().unlink()
    world.turn("删除之后")
    world.run("rebuild")
    world.render()
    assert world.documents() == ["别的"]
    assert "部署" not in get(world.folder / "index.md")
    put(world.doc(), saved)
    world.render()
    assert "删除之后" in get(world.doc())
    world.doc().unlink()
    world.write(next=["继续"])
    assert "- 规则" in get(world.doc())


def test_render_starts_afresh_when_the_whole_folder_is_gone(world):
    world.write(rules=["规则"])
    before = tree(world.folder)
    shutil.rmtree(world.folder)
    world.run("rebuild")
    assert not world.folder.exists()
    world.render()
    assert tree(world.folder) == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: f"{text}<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n".encode(), "merge-conflict"),
        (lambda text: text.encode("gbk"), "not UTF-8"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: b"", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone_while_writes_wait(world, spoil, cause):
    world.write(rules=["旧"], next=["旧步骤"])
    good = get(world.doc())
    put(world.doc(), spoil(good))
    assert cause in world.write(rules=["等着的"], next=["模型的步骤"]).problems[0]
    assert world.doc().read_bytes() == spoil(good)
    put(world.doc(), good.replace("旧步骤", "人的步骤"))
    world.render()
    assert "- 等着的" in get(world.doc())
    assert "## 7. 当前状态与下一步\n\n- 人的步骤\n\n" in get(world.doc())
    assert "模型的步骤" in world.run("task", "history", "部署").out
    assert world.app.store.faults.all() == []


def test_foreign_files_are_never_written(world):
    foreign = {put(world.doc(), "# 我自己的笔记\n"), put(world.folder / "index.md", "# 我的目录\n")}
    before = {path: get(path) for path in foreign}
    world.write(rules=["规则"])
    assert {path: get(path) for path in foreign} == before
    assert "- 规则" in get(world.doc("部署 (2)"))
    assert not (world.folder / ".gitignore").exists()


def test_text_around_the_index_table_is_kept(world):
    world.write()
    put(world.folder / "index.md", get(world.folder / "index.md") + "\n我的话\n")
    world.write("第二个", "t")
    assert "共 2 个任务" in get(world.folder / "index.md")
    assert get(world.folder / "index.md").endswith("|\n\n我的话\n")


def test_an_unchanged_file_keeps_its_mtime(world):
    world.write(rules=["规则"])
    edit(world.doc(), "- 规则", "+ 规则，改过")
    os.utime(world.doc(), (1, 1))
    world.render()
    world.run("rebuild")
    assert world.doc().stat().st_mtime == 1


def test_a_refused_rename_is_retried_then_reported_and_the_next_render_succeeds(world, monkeypatch):
    world.write(rules=["一"])
    refusals, real = [2], os.replace

    def refuse(source, target):
        if target == world.doc() and refusals[0]:
            refusals[0] -= 1
            raise PermissionError(13, "in use", str(target))
        real(source, target)

    monkeypatch.setattr(files.os, "replace", refuse)
    assert world.write(rules=["二"]).problems == []
    refusals[0] = 99
    assert "in use" in world.write(rules=["三"]).problems[0]
    assert "- 二" in get(world.doc())
    assert world.app.store.faults.all()
    refusals[0] = 0
    world.render()
    assert "- 三" in get(world.doc())
    assert sorted(tree(world.folder)) == [".gitattributes", ".gitignore", "index.md", "部署.md"]


@pytest.mark.parametrize("replaced", [False, True])
def test_a_crash_around_the_rename_is_not_mistaken_for_an_edit(world, monkeypatch, replaced):
    world.write(rules=["旧"])
    real = disk.write

    def crash(*args, **named):
        if replaced:
            real(*args, **named)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(disk, "write", crash)
        world.write(rules=["新"])
    world.restart()
    edit(world.doc(), "流程\n\n- （待补充）", "流程\n\n- 人的方法")
    world.render()
    [change] = [row for row in world.run("task", "history", "部署", "--json").json if row["type"] == "task/edited"]
    assert change["sections"] == {"methods": ["人的方法"]}
    assert "- 新\n" in get(world.doc())


def test_a_save_during_a_render_is_not_overwritten(world, monkeypatch):
    world.write(rules=["旧"])
    real = disk.write
    with monkeypatch.context() as patch:
        patch.setattr(
            disk,
            "write",
            lambda path, *args, **named: (put(path, get(path) + "\n刚保存的\n"), real(path, *args, **named)),
        )
        world.turn("一轮")
    world.render()
    assert "刚保存的" in get(world.doc())
    assert "一轮" in get(world.doc())


def test_a_write_leaves_items_under_their_own_prose_and_with_their_own_code(world):
    world.write()
    groups = "可以改：\n- src/\n\n绝不能改：\n- prod.db\n"
    edit(world.doc(), "权限边界\n\n- （待补充）\n", f"权限边界\n\n{groups}")
    edit(world.doc(), "流程\n\n- （待补充）\n", "流程\n\n1. 备份\n   ```\n   cp\n   ```\n2. 删除\n\n   rm\n")
    world.write(boundaries=["tests/"], methods=["准备", "删除", "备份"])
    assert groups.replace("- src", "- tests/\n- src") in get(world.doc())
    assert "1. 准备\n2. 删除\n\n   rm\n3. 备份\n   ```\n   cp\n   ```\n" in get(world.doc())


def test_remarks_in_the_head_and_the_index_and_a_mended_space_are_kept(world):
    world.write()
    world.turn("git push--force")
    edit(world.doc(), "> 状态", "> 最近更新：确认了端口\n> 状态")
    edit(world.doc(), " · 来源会话：s", "（已核对） · 来源会话：s · 负责：运维")
    edit(world.doc(), "问了什么：git push--force", "问了什么：git push --force")
    mine = "本周有 2 个任务要先做。\n\n| 任务 | 状态 | 负责 |\n|---|---|---|\n\n"
    edit(world.folder / "index.md", "共 1", f"{mine}共 1")
    world.write(session="t")
    assert all(
        part in get(world.doc())
        for part in ("更新：确认了端口\n", "（已核对） · 来源会话：s、t · 负责：运维\n", "h --force")
    )
    assert mine in get(world.folder / "index.md")


def test_a_masked_item_written_back_neither_destroys_nor_doubles(world):
    world.write(rules=["用 token: abc123 登录"])
    edit(world.doc(), "登录\n", "登录\n- password: hunter22\n")
    world.write(rules=["用 token: abc123 登录", "password: [REDACTED]", "新的"])
    assert "- 用 token: [REDACTED] 登录\n- password: hunter22\n- 新的\n\n" in get(world.doc())


def test_a_copy_with_a_new_title_takes_nothing_from_the_original(world):
    world.turn("整理部署说明")
    put(world.doc("新任务"), get(world.doc("整理部署说明")).replace("· 整理部署说明\n", "· 新任务\n"))
    world.turn("第二轮")
    assert ["第二轮" in get(world.doc(name)) for name in ("整理部署说明", "新任务")] == [True, False]


def test_a_renamed_task_is_not_doubled_when_the_store_is_lost(world):
    world.write(purpose=["目的"])
    world.run("task", "rename", "部署", "上线")
    world.restart()
    shutil.rmtree(world.home / "kbproj")
    world.own(world.logs["s"])
    world.render()
    assert world.documents() == ["上线"]
