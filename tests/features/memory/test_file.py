import subprocess
import sys

import pytest

from kbproj.events.own import Entry, MemoryEdited, Piece
from kbproj.features.memory.history import history
from tests.support.world import ROOT, edit, get, put

OLD = """\
<!-- dsh-memory:project v1 -->
# 项目长期记忆：my-project

<!-- scope-note -->
旧插件的说明。

- `决定 . 存储` 被覆盖的 <!-- @2026-10-01 src=model -->
* `Build.Tool` 用 uv <!-- @2026-10-09 src=human ref=a.md:3 -->
- 手写的事实
- `决定.存储` 用 Markdown <!-- @2026-10-09 src=model -->

<!-- user-notes -->
- 这不是条目
"""


@pytest.mark.parametrize("saved", [OLD, "\ufeff" + OLD.replace("\n", "\r\n"), OLD.replace("\n- ", "\n\n+  ").rstrip()])
def test_the_old_plugins_file_is_adopted_and_left_as_it_is(world, saved):
    path = put(world.memory().path, saved)
    world.render()
    assert get(path) == saved
    assert world.entries() == {"决定.存储": "用 Markdown", "Build.Tool": "用 uv", "手写的事实": "手写的事实"}
    assert [entry.src for entry in world.memory().entries()] == ["model", "human", "human"]


def test_a_write_changes_only_its_own_line_and_the_key_keeps_its_spelling(world):
    path = put(world.memory().path, OLD)
    replaced = world.remember("build . tool", "用 pip").replaced
    world.remember("新", "条目")
    assert (replaced.text, replaced.src) == ("用 uv", "human")
    changed = [line.partition(" <!--")[0] for line in get(path).splitlines() if line not in OLD.splitlines()]
    assert changed.pop(0).startswith("<!-- kbproj:render")
    assert changed == ["- `Build.Tool` 用 pip", "- `新` 条目"]
    assert get(path).endswith("\n\n<!-- user-notes -->\n- 这不是条目\n")


def test_forgetting_removes_overridden_duplicates_too(world):
    path = put(world.memory().path, OLD)
    world.remember("决定.存储", action="forget")
    assert "存储" not in get(path)


@pytest.mark.parametrize("key", ["k", None])
@pytest.mark.parametrize(
    "text",
    [
        "{{date}}",
        "a --> b",
        "一\n- 二\n\n## 三",
        "<!-- user-notes -->",
        "x <!-- @2020-01-01 src=human -->",
        "`code` first",
        ": a<br>&lt;`",
    ],
)
def test_an_odd_entry_reads_back_as_one_entry(world, key, text):
    world.remember(key, text)
    put(world.memory("user").path, get(world.memory().path))
    assert world.entries("user") == {key or text: text}


def test_an_edit_survives_and_a_deleted_entry_is_forgotten_for_good(world):
    world.remember("a", "一")
    world.remember("b", "二")
    path = world.memory().path
    edit(path, "` 一", "` 改过")
    put(path, "".join(line for line in get(path).splitlines(keepends=True) if "`b`" not in line))
    world.remember("c", "三")
    world.drop_checkpoints()
    world.own(world.logs["s"])
    world.run("rebuild")
    assert world.entries() == {"a": "改过", "c": "三"}
    assert [(change.src, change.session, change.turn) for change in history(world.memory(), "a")] == [
        ("model", "s", 1),
        ("human", None, None),
    ]


@pytest.mark.parametrize("vanish", [lambda path: path.unlink(), lambda path: put(path, "")])
def test_a_missing_or_empty_file_forgets_nothing(world, vanish):
    world.remember("a", "一")
    vanish(world.memory().path)
    assert world.entries() == {"a": "一"}
    world.render()
    assert "`a` 一" in get(world.memory().path)


def test_a_persons_own_credential_stays_on_disk_and_is_masked_when_shown(world):
    put(world.memory().path, "- `db` password=hunter2x\n")
    world.remember("api", "token=abcdef123456")
    assert "hunter2x" in get(world.memory().path)
    assert "abcdef123456" not in get(world.memory().path)
    assert "hunter2x" not in world.run("memory", "list").out


def test_the_cli_sets_forgets_and_restores(world):
    world.run("memory", "set", "k", "第一版", "--scope", "user")
    assert "第一版" in world.run("memory", "set", "K", "第二版", "--scope", "user").out
    world.run("memory", "forget", "k", "--scope", "user")
    world.run("memory", "forget", "k", "--scope", "user", code=1)
    world.run("memory", "restore", "k", "--scope", "user")
    assert world.entries("user") == {"k": "第二版"}
    first = world.run("memory", "history", "k", "--json").json[0]
    world.run("memory", "restore", "k", "--scope", "user", "--seq", first["seq"])
    assert "第一版" in get(world.memory("user").path)


WRITER = """
import os, sys
from kbproj.app.app import App
from kbproj.app.session import LiveSession
from kbproj.app.tool import Caller, all_tools
from kbproj.base.paths import dsh_home
from kbproj.cli.main import main
from kbproj.events.header import read_header
from tests.support.logs import Log
for number in range(8):
    name = f"{sys.argv[1]}-{number}"
    assert main(["memory", "set", name, "x"]) == 0
    with App(dsh_home()) as app:
        session = LiveSession(app, read_header(Log(sys.argv[1], os.getcwd()).header_line))
        all_tools()["knowledge_base"].result(Caller(session, name), {"action": "write", "task": "shared", "note": name})
"""


def test_eight_processes_writing_at_once_lose_nothing(world, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, f"p{n}"], stdout=subprocess.DEVNULL) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert get(world.memory().path).count("src=human") == 64
    assert len(world.dump("tasks")["tasks"]["shared"]["notes"]) == 64
    assert world.documents() == ["shared"]


def test_a_new_entry_comes_after_the_code_under_the_last(world):
    mine = "- `部署` 用这条命令：\n  ```\n  make\n  ```\n"
    put(world.memory().path, mine)
    world.remember("port", "9090")
    assert get(world.memory().path).startswith(f"{mine}- `port` 9090")


def test_a_key_can_say_that_its_text_is_a_credential(world):
    world.remember("db.password", "hunter22xyz")
    shown = get(world.memory().path) + world.run("dump", "--session", "s").out + world.run("memory", "history").out
    assert "hunter22" not in shown + world.run("log", "--session", "s").out


def test_pinning_in_a_stale_copy_does_not_bring_the_old_value_back(world):
    world.remember("db", "MySQL")
    opened = get(world.memory().path)
    world.remember("db", "PostgreSQL")
    put(world.memory().path, opened.replace("MySQL", "MySQL <!-- pinned -->"))
    assert [(entry.text, entry.pinned) for entry in world.memory().entries()] == [("PostgreSQL", True)]


@pytest.mark.parametrize("scope", ["project", "team"])
def test_code_and_paragraphs_under_an_entry_are_part_of_it(world, scope):
    code = "- `release` steps:\n  ```sh\n  if ok; then\n    make dist\n  ```\n"
    put(world.memory(scope).path, f"{code}- `two` first\n\n  second\n- `list` of\n  - one\n")
    expected = {
        "release": "steps:\n```sh\nif ok; then\n  make dist\n```",
        "two": "first\n\nsecond",
        "list": "of\n- one",
    }
    assert world.entries(scope) == expected
    world.run("memory", "forget", "two", "--scope", scope)
    text = get(world.memory(scope).path)
    assert (code in text, "second" in text) == (True, False)


def test_code_that_an_older_store_kept_beside_its_entry_is_neither_lost_nor_doubled(world):
    code, scope = "  ```\n  make dist\n  ```\n", world.memory()
    entry = Entry(key="release", text="steps:", src="human", time=0, line="- `release` steps:\n")
    with scope.editing():
        scope.log(MemoryEdited(entries={"release": entry}, layout=[Piece(id="release"), Piece(text=code)], time=0))
    put(scope.path, get(scope.path) + "- `new` entry\n")
    world.remember("k", "v")
    assert (get(scope.path).count(code), "make dist" in world.entries()["release"]) == (1, True)


@pytest.mark.parametrize("scope", ["project", "team"])
def test_replacing_an_entry_with_code_and_a_list_leaves_its_neighbour_alone(world, scope):
    release = "- `release` run:\n  ```\n  a &amp; b\n  ```\n  - then upload\n"
    put(world.memory(scope).path, f"- `db` PostgreSQL\n\n  <!-- private -->\n{release}")
    assert world.entries(scope) == {"db": "PostgreSQL", "release": "run:\n```\na &amp; b\n```\n- then upload"}
    world.remember("release", "use CI", scope=scope)
    assert (world.entries(scope), "upload" in get(world.memory(scope).path)) == (
        {"db": "PostgreSQL", "release": "use CI"},
        False,
    )
