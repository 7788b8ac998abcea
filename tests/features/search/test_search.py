import io
import json
import os
import subprocess
import sys
import threading

import pytest

from kbproj.features.search import root_index
from kbproj.features.search.library import Library
from kbproj.index.passages import cut_file
from tests.support.live import commit_all
from tests.support.world import eventually, link, put, tree


def search(world, query, *options):
    return world.run("search", "--json", *options, "--", query).json


def places(answer):
    return [f"{hit['path']}:{hit['line']}" for hit in answer["hits"]]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("今天讨论了部署方案", "部署"),
        ("家里有只小猫", "猫"),
        ("The servers were restarted.", "restarting a server"),
        ("call getUserName() first", "user name"),
        ("def get_user_name():", "getUserName"),
        ("see src/app/main.py", "app/main.py"),
        ("Error: ENOENT: no such file (errno -2)", "ENOENT errno"),
        ("用 C++ 和 C# 写的", "c++"),
        ("用Ｒｅｄｉｓ做缓存", "redis 缓存"),
        ("a title AND a body", 'title:"body" AND (NOT* ^ ~'),
    ],
)
def test_a_query_finds_its_text(world, text, query):
    put(world.workspace / "a.md", text)
    put(world.workspace / "b.md", "毫不相干 unrelated")
    answer = search(world, query)
    assert (answer["verdict"], places(answer)) == ("found", ["a.md:1"])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_hit_cites_its_best_sentence_as_an_editor_numbers_lines(world, end):
    lines = [
        "\ufeff---",
        "a: 1",
        "---",
        "# 运维",
        "",
        "```",
        "# 不是标题",
        "```",
        "网络",
        "---",
        "",
        "设置",
        "----",
        "一\u2028二\x0c。",
        "",
        "端口是 9090。",
    ]
    put(world.workspace / "a.md", end.join(lines))
    [hit] = search(world, "端口")["hits"]
    assert (hit["line"], hit["trail"]) == (16, ["运维", "设置"])


@pytest.mark.parametrize("name", ["a.md", "a.py"])
def test_passages_cover_every_line_and_stay_small(name):
    text = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(300)) + "长句。" * 3000 + "\n" + "x = 1\n" * 2000
    passages, lines = cut_file(name, text), text.split("\n")
    assert all(
        len(found.text.encode()) <= 3600 and found.text.split("\n")[0] in lines[found.line - 1] for found in passages
    )
    assert "".join("".join(found.text for found in passages).split()) == "".join(text.split())


def test_an_unanswerable_question_stays_unanswered_after_it_reaches_section_8(world):
    put(world.workspace / "a.md", "部署用端口 9090")
    question = "火星基地的氧气储量是多少"
    assert search(world, question)["verdict"] == "none"
    world.turn(question, "资料里没有火星基地的氧气储量")
    answer = search(world, question)
    assert (answer["verdict"], answer["missing"]) == ("none", ["火星", "基地", "氧气", "储量"])
    assert [hit["kind"] for hit in answer["hits"]] == ["conversation"]
    assert search(world, "待补充 任务目的")["hits"] == []


def test_task_documents_are_searched_though_git_ignores_them(world):
    commit_all(put(world.workspace / ".gitignore", "knowledge-base/\n").parent)
    world.write(decisions=["数据库选用 PostgreSQL"])
    answer = search(world, "postgresql")
    assert (answer["verdict"], answer["hits"][0]["trail"]) == ("found", ["部署", "6. 关键决策与结论"])


def test_each_search_sees_changes_that_no_watcher_reported(world):
    library, path = Library(world.app, str(world.workspace)), put(world.workspace / "深" / "a.md", "苹果")
    assert library.search("苹果").updated == {"added": 1, "changed": 0, "removed": 0}
    same_time = path.stat().st_mtime_ns
    os.utime(put(path, "香蕉"), ns=(same_time, same_time))
    assert library.search("香蕉").verdict == "found"
    for old in (path, path.parent, world.workspace):
        os.utime(old, (1, 1))
    assert library.search("苹果").updated is None
    path.rename(path.with_name("b.md"))
    assert [hit.path for hit in library.search("香蕉").hits] == ["深/b.md"]
    put(world.workspace / ".gitignore", "b.md")
    assert library.search("香蕉").hits == []


def test_with_auto_reindex_off_a_search_only_warns_and_stats_change_nothing(world):
    world.configure(autoReindex=False)
    put(world.workspace / "a.md", "苹果")
    assert search(world, "苹果")["verdict"] == "found"
    put(world.workspace / "a.md", "香蕉片")
    before = tree(world.home / "kbproj" / "search")
    answer = search(world, "香蕉")
    assert (answer["verdict"], answer["stale"]["changed"]) == ("none", 1)
    assert world.run("index", "--stats", "--json").json["stale"] == answer["stale"]
    assert tree(world.home / "kbproj" / "search") == before
    world.run("index")
    assert search(world, "香蕉")["verdict"] == "found"


def test_what_is_left_out_is_counted_by_reason_and_credentials_are_masked(world):
    names = ["node_modules/a.js", "dist/a.js", ".dsh-memory/a.md", "uv.lock", ".env.local", "k.pem", "sub/ignored.log"]
    for name in names:
        put(world.workspace / name, "needle")
    odd = {
        "bin": b"needle\0",
        "big.json": "needle " * 80_000,
        ".gitignore": "*.log",
    }
    for name, content in odd.items():
        put(world.workspace / name, content)
    link(world.workspace / "link.md", put(world.root / "outside.md", "needle"))
    put(world.workspace / "a.md", "needle API_KEY=Zq7x9Kp2Lm4Vb8")
    assert [hit["text"] for hit in search(world, "needle")["hits"]] == ["needle API_KEY=[REDACTED]"]
    assert search(world, "Zq7x9Kp2Lm4Vb8")["hits"] == []
    assert world.run("index", "--stats", "--json").json["roots"][0]["skipped"] == {
        "tool folder": 2,
        "credential file": 2,
        "build folder": 1,
        "lock file": 1,
        "ignored by git": 1,
        "binary": 1,
        "over 512 KB": 1,
        "link": 1,
    }


def test_the_vault_is_searched_too_and_once_if_it_lies_in_the_workspace(world):
    put(world.root / "库" / "a.md", "苹果")
    put(world.workspace / "内" / "b.md", "苹果")
    assert len(places(search(world, "苹果", "--vault", world.root / "库"))) == 2
    assert places(search(world, "苹果", "--vault", world.workspace / "内")) == ["内/b.md:1"]


def test_max_passages_bounds_the_hits(world):
    for number in range(9):
        put(world.workspace / f"{number}.md", "苹果")
    assert (len(search(world, "苹果")["hits"]), len(search(world, "苹果", "--limit", 8)["hits"])) == (6, 8)


def test_synonyms_apply_at_once_and_a_broken_table_is_named(world):
    put(world.workspace / "a.md", "本文的研究方法如下")
    assert search(world, "实验设计")["verdict"] == "none"
    table = put(world.home / "memory" / "synonyms.json", '\ufeff{"groups": [["实验设计", "研究方法"]]}')
    assert search(world, "实验设计")["verdict"] == "found"
    put(table, '{"groups": [[')
    answer = search(world, "研究方法")
    assert answer["verdict"] == "found"
    assert "synonyms.json" in answer["notes"][0]


def test_each_line_of_stdin_gets_one_answer(world, monkeypatch):
    put(world.workspace / "a.md", "苹果")
    monkeypatch.setattr(sys, "stdin", io.StringIO("苹果\r\n\n香蕉"))
    lines = world.run("search", "--json", "-").out.splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["found", "none", "none"]


@pytest.mark.parametrize("pattern", ["meta.json", "*.store", "*.idx", "files.msgpack"])
def test_a_damaged_index_is_built_again(world, pattern):
    os.utime(put(world.workspace / "a.md", "苹果"), (1, 1))
    world.run("index")
    for path in world.home.glob(f"kbproj/search/*/*/{pattern}"):
        put(path, "junk")
    assert places(search(world, "苹果")) == ["a.md:1"]


def test_a_slow_first_build_does_not_hold_a_search_up(world, monkeypatch):
    put(world.workspace / "a.md", "苹果")
    go = threading.Event()
    monkeypatch.setattr(root_index, "cut_file", lambda *given: go.wait() and cut_file(*given))
    library = Library(world.app, str(world.workspace), patience=0.05)
    assert library.search("苹果").partial
    go.set()
    assert eventually(lambda: (answer := library.search("苹果")).hits and not answer.partial)


def test_several_processes_share_one_index(world):
    for number in range(200):
        put(world.workspace / f"{number}.md", f"word{number}x 共同")
    command = [sys.executable, "-m", "kbproj", "search", "--json", "word7x"]
    searches = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    for process in searches:
        assert places(json.loads(process.communicate()[0])).count("7.md:1") == 1


def test_a_path_finds_its_file(world):
    put(world.workspace / "app" / "core" / "profile.py", "x = 1")
    put(world.workspace / "main.py", "from app.core.profile import x")
    assert places(search(world, "app/core/profile.py"))[0] == "app/core/profile.py:1"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_utf8_or_a_bad_ignore_line_spoils_nothing(world):
    put(world.workspace / os.fsdecode(b"\xb2\xbf.txt"), "苹果")
    put(world.workspace / ".gitignore", "[z-a\n{\n")
    put(world.workspace / "d" / "a.md", "苹果")
    assert places(search(world, "苹果")) == ["d/a.md:1"]
