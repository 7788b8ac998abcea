"""What users stored with a released version opens whole. Never change these fixtures; add one for each new format."""

import os
import re
import shutil

import pytest

from kbproj.base.paths import workspace_key
from tests.support.world import ROOT, get, holding, put

STORES = ROOT / "fixtures" / "stores"


@pytest.mark.parametrize("format", ["format-1", "format-2"])
def test_a_released_store_opens_whole(world, format):
    def said(folder):
        return set(re.sub(" ?<!--.*", "", get(folder / "部署.md")).splitlines())

    shutil.copytree(STORES / format / "kbproj", world.home / "kbproj")
    assert {row["id"]: row["turns"] for row in world.run("sessions", "--json").json} == {"handoff": 3, "stopped": 3}
    world.run("verify")
    world.run("replay", world.home / "kbproj", "--out", "out")
    [folder] = (world.workspace / "out").glob("*/knowledge-base")
    assert said(STORES / format) <= said(folder)
    assert world.entries("user") == {"语言": "回答用中文"}


@pytest.fixture
def old(world):
    """The store of format 1 and the files that it had rendered, as if this workspace had been the recorded one."""
    shutil.copytree(STORES / "format-1" / "kbproj", world.home / "kbproj")
    [recorded] = (world.home / "kbproj" / "workspace").iterdir()
    stream = recorded.rename(recorded.with_name(workspace_key(str(world.workspace))))
    for path in [*stream.glob("*.jsonl"), *stream.glob("rendered/*")]:
        put(path, get(path).replace("/tmp/sample/工作区", world.workspace.as_posix()))
    for path in stream.glob("rendered/*"):
        name, _, text = get(path).partition("\0")
        put(world.memory().path if "longterm" in name else world.folder / name, text)
    return stream


def test_a_stale_copy_of_an_unmarked_document_takes_nothing_away(world, old):
    opened = get(world.doc())
    world.write(decisions=["升级之后的决定"])
    put(world.doc(), opened.replace("- 验证健康检查\n", "- 验证健康检查\n- 人加的\n"))
    world.render()
    assert (
        world.task()["sections"].items()
        >= {"next": ["验证健康检查", "人加的"], "decisions": ["升级之后的决定"]}.items()
    )
    assert (get(world.doc()).count("问了什么"), get(world.doc()).count("| 测试 | 9090 |")) == (4, 1)
    assert get(world.home / "kbproj" / "format") == "2\n"


def test_a_copy_of_a_memory_file_from_before_a_forget_does_not_bring_the_entry_back(world, old):
    forgotten = "- `临时` 测试机今天重启 <!-- @2027-01-02 src=model -->\n"
    path = world.memory().path
    put(path, get(path).replace("\n<!-- user-notes", f"{forgotten}- `新` 人加的\n\n<!-- user-notes"))
    assert world.entries() == {"部署.端口": "服务固定监听 9090", "新": "人加的"}


def test_a_project_that_moved_is_followed_though_another_has_taken_its_path(world, old, monkeypatch):
    for path in old.glob("rendered/*"):
        os.utime(path, (1e9, 1e9))
    monkeypatch.chdir(world.root)
    moved = world.workspace.rename(world.root / "搬走了")
    world.workspace.mkdir()
    world.turn("无关的事")
    world.render()
    assert (world.entries(), world.documents()) == ({}, ["无关的事"])
    world.workspace = moved
    assert list(world.entries()) == ["部署.端口"]


def test_a_credential_that_older_rules_let_into_a_name_is_taken_out(world, old):
    name = "root 密码 Zq7!made4up"
    for path in [*old.glob("*.jsonl"), *old.glob("rendered/*")]:
        put(path, re.sub('(?<!"task":")跑一遍测试', name, get(path)))
    put(world.doc(name), get(world.doc("跑一遍测试")).replace("跑一遍测试", name))
    world.doc("跑一遍测试").unlink()
    world.turn()
    assert ("root 密码" in world.documents(), holding("made4up", world.folder)) == (True, [])
