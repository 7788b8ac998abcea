"""Search in the vaults and repositories that people have."""

import sys

import pytest

from tests.support.world import link, put


def search(world, query, *options, **files):
    for name, content in files.items():
        put(world.workspace / name, content)
    return world.run("search", query, *options, "--json", "--vault", world.workspace).json


def paths(answer):
    return [hit["path"] for hit in answer["hits"]]


@pytest.mark.parametrize(
    ("name", "text"), [("People/Mara Quill", "Likes tea."), ("Roadmap", ""), ("2024-03-08", "Rain.")]
)
def test_a_notes_exact_title_comes_first(world, name, text):
    title = name.rpartition("/")[2]
    links = {f"{number}.md": f"Met [[{title}]]. {title} again." for number in range(7)}
    answer = search(world, title.lower(), **{f"{name}.md": text}, **links)
    assert (answer["verdict"], paths(answer)[0]) == ("found", f"{name}.md")


def test_aliases_and_tags_count_as_what_a_note_is_about(world):
    note = "---\naliases: [k8s, The Cluster]\ntags: ops/prod\n---\n# Setup\n\nThe VIP is 10.0.0.1.\n"
    assert search(world, "k8s VIP", **{"Kubernetes.md": note, "b/x.md": "the cluster VIP"})["verdict"] == "found"
    assert paths(search(world, "the cluster"))[0] == "Kubernetes.md"
    assert paths(search(world, "VIP", "--tag", "#ops")) == ["Kubernetes.md"]
    assert paths(search(world, "VIP", "--folder", "b/")) == ["b/x.md"]


def test_a_partial_match_is_shown_as_weak(world):
    answer = search(world, "who is doing the kitchen renovation", **{"Kitchen remodel.md": "Quotes are due."})
    assert (answer["verdict"], paths(answer), "kitchen" in answer["missing"]) == ("weak", ["Kitchen remodel.md"], False)


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("Build 2.14.3", "2.14.3", "3.14.2"),
        ("10.0.3.7", "10.0.3.7", "10.0.7.3"),
        ("OPS-1 and DEV-2291", "dev-2291", "DEV-1"),
        ("See lib/core/a.py and api/b.py", "core\\a.py", "api/a.py"),
        ("कुतुब", "कुतुब", "किताब"),
    ],
)
def test_some_things_match_only_as_wholes(world, text, right, wrong):
    assert search(world, right, **{"note.md": text})["verdict"] == "found"
    assert search(world, wrong)["verdict"] != "found"


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("資料庫備份之後", "资料库备份之后"),
        ("数据库备份", "數據庫備份"),
        ("ฉันชอบกินข้าวผัดมาก", "ข้าวผัด"),
        ("Ёлка", "елка"),
        ("συνάντηση", "ΣΥΝΑΝΤΗΣΗ"),
        ("كِتَاب", "كتاب"),
    ],
)
def test_scripts_marks_and_case_are_folded(world, text, query):
    assert search(world, query, **{"note.md": text})["verdict"] == "found"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Insurance/Coverage/a.md", "保险 needle"),
        ("docs/build/a.md", "保险 needle"),
        ("gbk.md", "保险 needle".encode("gbk")),
        ("wide.md", "保险 needle".encode("utf-16")),
        ("long.md", "filler text\n\n" * 50_000 + "保险 needle"),
    ],
    ids=["coverage", "build", "gbk", "utf-16", "long"],
)
def test_a_note_is_not_left_out_for_its_folder_encoding_or_size(world, name, content):
    answer = search(world, "保险 needle", **{name: content})
    assert (answer["verdict"], paths(answer)) == ("found", [name])


def test_a_link_in_a_vault_is_followed_once_and_plugins_folders_are_left_out(world):
    link(world.workspace / "linked", put(world.root / "elsewhere" / "a.md", "needle").parent)
    link(world.workspace / "linked" / "loop", world.workspace)
    hidden = {f"{folder}/a.md": "needle" for folder in (".smart-env", ".obsidian", ".trash", ".other")}
    assert paths(search(world, "needle", **hidden)) == ["linked/a.md"]


def test_a_miss_names_what_was_not_searched(world):
    put(world.workspace / "dump.json", "needle " * 80_000)
    world.turn()
    assert "Not searched: over 512 KB (1): dump.json" in world.call("kb_search", reply=True, query="needle")


def test_a_code_hit_stands_under_its_own_function(world):
    functions = [f"function other{number}() {{\n  return {number}\n}}\n" for number in range(40)]
    functions.insert(20, "// Of the one who is signed in.\nfunction getUserName() {\n  return user.name\n}\n")
    uses = "getUserName(); getUserName(user.name)\n" * 5
    hit = search(world, "get_user_name", **{"a.js": "".join(functions), "b.js": uses})["hits"][0]
    assert (hit["trail"], hit["line"], "other" in hit["text"]) == (["function getUserName"], 62, False)


def test_the_newer_of_two_memories_comes_first_with_its_date(world):
    world.remember("a", "The database is PostgreSQL")
    world.remember("b", "Since the move last spring, the database is MySQL")
    reply = world.call("memory_search", reply=True, query="database")
    assert 0 < reply.index("MySQL (2026-11-10") < reply.index("PostgreSQL (2026-11-10")


@pytest.mark.parametrize("tool", ["kb_search", "memory_search", "kb_recall"])
def test_other_wordings_are_searched_too_and_the_verdict_names_the_one_that_earned_it(world, tool):
    put(world.workspace / "a.md", "The gateway timeout is 45 seconds.")
    world.remember("k", "The gateway timeout is 45 seconds.")
    world.turn("Set the gateway timeout to 45 seconds.")
    assert "`also`" in world.call(tool, "t", reply=True, query="网关超时")
    reply = world.call(tool, "t", reply=True, query="网关超时", also=["proxy deadline", "gateway timeout"])
    assert ("verdict: found, for: gateway timeout" in reply, "45 seconds" in reply) == (True, True)


def test_a_check_script_that_prints_gbk_is_read(world):
    put(
        world.workspace / "知识库规则" / "check.py",
        "import sys; sys.stdout.buffer.write('扫描文件: 3\\n'.encode('gbk'))",
    )
    world.configure(vaultRoot=str(world.workspace), pythonPath=sys.executable)
    assert world.run("check", "--json").json["scanned"] == 3
