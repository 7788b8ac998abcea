"""Tasks, memory and search, as the real DSH calls them."""

import time

from tests.support.live import shell, texts
from tests.support.scripted_dsh import call, say
from tests.support.world import edit, eventually, get, put, tree


def remember(key, text, **more):
    return call("memory", action="write", key=key, text=text, **more)


def test_a_second_session_continues_the_first_ones_task_and_memory(live, world):
    live.install()
    with live.running():
        write = call("knowledge_base", action="write", task="部署", purpose=["上线"], next=["改端口"], note="开了头")
        live.turn(
            write, remember("端口", "用 9090"), remember("语言", "中文", scope="user"), say("一号完成"), session="a"
        )
        start = len(live.model.requests)
        listed, document, _ = live.turn(
            call("knowledge_base", action="list"),
            call("knowledge_base", action="read", task="部署"),
            call("knowledge_base", action="write", task="部署", status="已完成"),
            say("二号完成"),
            session="b",
        )
    assert "部署 · active" in listed
    assert "改端口" in document
    assert all(part in "".join(texts(live.model.requests[start])) for part in ("用 9090", "`语言` 中文"))
    live.assert_no_gap()
    assert world.documents() == ["部署"]
    assert 0 < get(world.doc()).index("一号完成") < get(world.doc()).index("二号完成")
    world.run("replay", world.home / "sessions", "--out", world.root / "out")
    assert tree(next(world.root.glob("out/*/knowledge-base"))) == tree(world.folder)
    assert get(next(world.root.glob("out/*/project.longterm.md"))) == get(world.memory().path)


def test_memory_from_elsewhere_is_appended_and_sent_text_never_changes(live, world):
    live.install()
    world.run("memory", "set", "模板", "{{date}} --> </kb-memory>\n第二\u2028行")
    with live.running():
        live.turn(remember("自己的", "本会话写的"), call("memory", action="read"))
        live.turn()
        [first] = live.sent("kb-memory")
        assert first.count("</kb-memory>") == 1
        before = live.model.requests[-1]
        edit(world.memory().path, "本会话写的", "人改过的")
        live.turn()
        live.turn()
        assert [("人改过的" in block) for block in live.sent("kb-memory")] == [False, True]
        after = live.model.requests[-1]
        assert (after.get("system"), after["tools"]) == (before.get("system"), before["tools"])
        assert texts(after["messages"])[: len(texts(before["messages"]))] == texts(before["messages"])
        world.run("memory", "forget", "自己的")
        live.turn(session="t")
        assert "人改过的" not in live.sent("kb-memory")[0]


def test_the_memory_tools_say_what_they_met(live, world):
    live.install()
    world.run("memory", "set", "存储", "记忆用 Markdown 文件保存")
    with live.running():
        similar, replaced, found, read, forgot, nothing, bad = live.turn(
            remember("载体", "记忆使用 Markdown 文件来保存"),
            remember("存储", "改用数据库"),
            call("memory_search", query="数据库"),
            call("memory", action="read"),
            call("memory", action="forget", query="数据库"),
            call("memory_search", query="数据库"),
            call("memory", action="write", key="k"),
        )
    assert "A similar entry" in similar
    assert "`存储`" in similar
    assert "记忆用 Markdown 文件保存" in replaced
    assert "by a person" in replaced
    assert ("改用数据库" in found, "载体" in found, "载体" in read, "改用数据库" in forgot) == (True, False, True, True)
    assert "verdict: none" in nothing
    assert "needs a text" in bad
    world.run("status")


def test_each_search_tool_answers(live, world):
    live.with_vault()
    put(world.workspace / "说明.md", "# 部署\n\n第一句。\n服务的端口是 9090。\n")
    with live.running():
        stats, index, here, vault, nothing = live.turn(
            call("kb_stats"),
            call("kb_index"),
            call("kb_search", query="服务端口"),
            call("kb_search", query="网关超时", max_passages=1),
            call("kb_search", query="量子纠缠"),
        )
    assert "The index is stale" in stats
    assert ": 1 files" in index
    assert "verdict: found" in here
    assert "说明.md:4 部署" in here
    assert "代理.md:6" in vault
    assert all(part in nothing for part in ("verdict: none", "量子", "from your own knowledge"))


def test_the_sidecar_records_a_save_and_writes_nothing_back(live, world):
    live.install()
    with live.running():
        live.turn(call("knowledge_base", action="write", task="部署", rules=["旧"]), say("第一轮"))
        older = eventually(lambda: "第一轮" in get(world.doc()) and get(world.doc()))
        live.turn(say("第二轮"))
        newer = eventually(lambda: "第二轮" in get(world.doc()) and get(world.doc()))
        time.sleep(0.3)
        for text, presence in [(older.replace("- 旧", "- 改"), "present"), (None, "deleted"), (newer, "present")]:
            put(world.doc(), text) if text else world.doc().unlink()
            saved, wanted = tree(world.folder), (["改"], presence)
            eventually(lambda wanted=wanted: (world.task()["sections"]["rules"], world.task()["presence"]) == wanted)
            time.sleep(0.5)
            assert tree(world.folder) == saved
        live.turn(say("第三轮"))
    live.assert_no_gap()
    assert all(answer in get(world.doc()) for answer in ("第一轮", "第二轮", "第三轮"))


def test_the_prompt_section_and_memory_can_be_switched_off(live, world):
    live.install(injectPrompt=False, injectMemory=False)
    world.run("memory", "set", "k", "不该出现")
    with live.running():
        live.turn()
    assert not any("## Knowledge base" in text or "不该出现" in text for text in texts(live.model.requests[0]))


def test_the_model_gets_each_kind_of_answer_about_the_past(live, world):
    live.install()
    check = "test -f fixed.txt || { echo 'Error: the quokka socket is missing'; exit 3; }"
    with live.running():
        fix = [say("A marker file satisfies it."), call("write", file_path="fixed.txt", content="all is well now\n")]
        live.turn(shell(check), fix, shell(check), say("It passes."), question="Repair the check", session="a")
        eventually(lambda: world.documents())
        searched, listed, failed, blamed, opened, own = live.turn(
            call("kb_recall", query="quokka socket"),
            call("kb_recall", since="yesterday"),
            call("kb_recall", failed=True),
            call("kb_recall", file="fixed.txt:1"),
            call("kb_recall", session="a", turn=1),
            call("kb_recall", query="zeppelin"),
            question="Tell me about the zeppelin",
            session="b",
        )
        (world.workspace / "fixed.txt").unlink()
        live.turn(shell(check), say("It fails again."), session="b")
    assert ("verdict: found" in searched, "session a, turn 1" in searched, "verdict: none" in own) == (True,) * 3
    assert ("Repair the check → It passes." in listed, "quokka" in failed) == (True, True)
    assert ("A marker file satisfies it." in blamed, "changed: fixed.txt" in opened) == (True, True)
    assert 'changed "fixed.txt"' in live.sent("kb-recall")[0]
