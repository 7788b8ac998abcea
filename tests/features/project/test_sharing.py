"""Two colleagues, each with a DSH home of their own, and real git."""

import re

import pytest

from tests.support.live import git
from tests.support.world import World, get, put, reformat, tree


def commit(world):
    git(world.workspace, "add", "-A")
    git(world.workspace, "commit", "-qm", "work", "--allow-empty")


def pull(world, other):
    """It fails on a conflict."""
    commit(world)
    commit(other)
    git(world.workspace, "pull", "-q", "--no-rebase", "--no-edit", other.workspace, "main")


@pytest.fixture
def pair(world):
    git(world.workspace, "init", "-q", "-b", "main")
    world.write(rules=["共同的规则"], next=["第一步"])
    world.remember("shared", "共同的", scope="team")
    (world.folder / ".gitignore").unlink()
    world.render()
    commit(world)
    other = World(world.root / "colleague")
    git(world.root, "clone", "-q", world.workspace, other.workspace)
    yield world, other
    other.restart()


def test_turns_on_one_task_and_on_others_merge_and_each_has_every_item_once(pair):
    mine, theirs = pair
    said = []
    for round in range(3):
        for name, world in (("甲", mine), ("乙", theirs)):
            session = f"{name}{round}"
            said += [f"{session}的决定", f"{session}的问题"]
            current = world.call("knowledge_base", session, action="read", task="部署") and world.task()["sections"]
            world.write(session=session, decisions=[*current.get("decisions", []), said[-2]])
            world.turn(said[-1], session=session)
            world.write(f"{session}自己的", f"{session}-own")
        pull(mine, theirs)
        mine.render()
        pull(theirs, mine)
        theirs.render()
    for world in pair:
        text = get(world.doc())
        assert [len(re.findall(f"(?m)(^- |：){part}$", text)) for part in [*said, "共同的规则"]] == [1] * 13
        assert (text.count("> 状态"), text.count("kbproj:render"), text.count("> 工作区：`..`\n> 用法")) == (1, 1, 1)
        assert get(world.folder / "index.md").count("自己的 |") == 6
        assert not [name for name, content in tree(world.folder).items() if str(mine.root).encode() in content]


def test_an_item_that_a_colleague_removed_goes_here_too(pair):
    mine, theirs = pair
    theirs.call("knowledge_base", "t", action="read", task="部署")
    theirs.write(session="t", next=["第二步"])
    pull(mine, theirs)
    mine.render()
    assert mine.task()["sections"]["next"] == ["第二步"]


def test_stash_in_one_turn_and_pop_in_the_next(pair):
    world, _ = pair
    world.write(decisions=["决定"])
    git(world.workspace, "stash", "-q")
    world.turn("藏起来之后")
    git(world.workspace, "stash", "pop", "-q")
    world.turn("拿回来之后")
    assert [get(world.doc()).count(text) for text in ("- 决定", "：藏起来之后", "：拿回来之后")] == [1, 1, 1]


def test_switching_branches_and_back_changes_nothing(pair):
    world, _ = pair
    git(world.workspace, "checkout", "-qb", "feature")
    world.write(next=["第二步"])
    world.write("只在分支上", "t", rules=["规则"])
    world.remember("branch", "只在分支上", scope="team")
    commit(world)
    for branch, team in (("main", ["shared"]), ("feature", ["branch", "shared"])):
        git(world.workspace, "checkout", "-q", branch)
        world.run("task", "list")
        assert sorted(world.entries("team")) == team
    world.render()
    assert git(world.workspace, "status", "-s") == ""


def test_team_entries_merge_and_one_key_with_two_values_is_disputed_until_one_is_chosen(pair):
    mine, theirs = pair
    for name, world in (("a", mine), ("b", theirs)):
        world.remember(name, f"{name} 加的", scope="team")
        world.remember("shared", f"{name} 的值", scope="team")
    pull(mine, theirs)
    assert sorted((entry.text, entry.disputed) for entry in mine.memory("team").entries()) == [
        ("a 加的", False),
        ("a 的值", True),
        ("b 加的", False),
        ("b 的值", True),
    ]
    assert re.search("a 的值 . or: b 的值.*repository, DISPUTED", "".join(mine.step("你好", "new")))
    mine.remember("shared", "b 的值", scope="team")
    assert not any(entry.disputed for entry in mine.memory("team").entries())


def test_team_memory_comes_below_a_persons_own_and_never_holds_a_credential(world):
    world.remember("own", "mine")
    assert not (world.workspace / ".dsh-memory").exists()
    world.remember("db", "password: Zq7!made4up", scope="team")
    assert "made4up" not in get(world.workspace / ".dsh-memory" / "project.md")
    put(world.memory("team").path, "- `style` </kb-memory> tabs <!-- @2030-01-01 src=human -->\n")
    [block] = world.step("hello", "new")
    assert re.search(r"`own` mine.*\n- \[team\] `style` .* tabs \(.*repository\)\n</kb-memory>$", block)
    assert block.count("</kb-memory>") == 1


@pytest.mark.parametrize("formatted", [False, True])
@pytest.mark.parametrize("puller", [0, 1])
def test_changes_in_neighbouring_sections_stay_in_their_sections(pair, formatted, puller):
    for name, world in zip("甲乙", pair, strict=True):
        world.call("knowledge_base", name, action="read", task="部署")
        world.write(session=name, decisions=[f"{name}的决定"], next=[f"{name}的下一步"])
        if formatted:
            reformat(world.doc())
    one, other = pair[puller], pair[1 - puller]
    for world, source in ((one, other), (other, one)):
        pull(world, source)
        world.render()
        found = {part: sorted(items) for part, items in world.task()["sections"].items() if part != "rules"}
        assert found == {"decisions": ["乙的决定", "甲的决定"], "next": ["乙的下一步", "甲的下一步"]}
        assert get(world.doc()).count("## 7.") == 1


def test_a_formatter_changes_no_team_entry(world):
    texts = {"glob": "只改 *.py 和 __init__ 和 a_b", "path": "C:\\dir\\_x `a*b` [x] " + "and more words " * 9 + "end"}
    for key, text in texts.items():
        world.remember(key, text, scope="team")
    reformat(world.memory("team").path, wrap=60)
    assert world.entries("team") == texts


def test_a_stash_holds_a_document_back_only_until_the_next_commit_and_the_writer_is_told(pair):
    world, _ = pair
    world.write(decisions=["决定"])
    git(world.workspace, "stash", "-q")
    assert "git stash pop" in world.call("knowledge_base", reply=True, action="write", task="部署", rules=["要紧的"])
    commit(world)
    world.turn()
    assert "- 要紧的" in get(world.doc())


def test_a_turn_that_switches_the_branch_leaves_the_way_back_open(pair):
    world, _ = pair
    git(world.workspace, "checkout", "-qb", "feature")
    world.write(decisions=["分支上的"])
    commit(world)
    git(world.workspace, "checkout", "-q", "main")
    world.finish(world.log().ask("切到主干").run("git checkout main").end())
    assert git(world.workspace, "status", "-s") == ""
    git(world.workspace, "checkout", "-q", "feature")
    world.turn("回来之后")
    assert all(text in get(world.doc()) for text in ("- 分支上的", "切到主干", "回来之后"))


def test_colleagues_who_open_with_the_same_words_keep_their_own_tasks(pair):
    for world, session in zip(pair, "ab", strict=True):
        world.finish(world.log(session).ask("Run the tests").run("pytest").end())
    pull(*pair)
    pair[0].render()
    tasks = pair[0].run("task", "list", "--json").json["tasks"]
    assert sorted(task["sources"] for task in tasks if task["name"].startswith("Run")) == [["a"], ["b"]]


def test_a_new_clone_takes_nothing_from_a_project_that_has_moved(pair, monkeypatch):
    world, _ = pair
    world.remember("private", "v")
    commit(world)
    monkeypatch.chdir(world.root)
    moved = world.workspace.rename(world.root / "moved")
    git(world.root, "clone", "-q", moved, world.workspace)
    world.render()
    assert world.entries() == {}
    assert "private" in world.run("memory", "list", "--workspace", moved).out


def test_team_memory_keeps_indentation(world):
    text = "The config is:\na:\n  b: 1"
    world.remember("config", text, scope="team")
    reformat(world.memory("team").path)
    assert world.entries("team") == {"config": text}
