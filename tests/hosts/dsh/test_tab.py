"""The Knowledge tab, in DSH's real web UI."""

import json
import re
import sys

import pytest
from playwright.sync_api import expect

from kbproj.events.own import MemorySet
from kbproj.features.memory.history import history
from kbproj.features.tasks.book import TaskBook
from tests.support.live import Live, commit_all, shell
from tests.support.scripted_dsh import call, say
from tests.support.scripted_web import another_page, open_page, send, web_ui
from tests.support.world import edit, eventually, get, put

expect.set_options(timeout=15_000)


@pytest.fixture
def web(world, model):
    return Live(world, model, "web")


def first_turn(web, browser, url, **options):
    page = open_page(browser, url, **options)
    web.model.play(
        call("knowledge_base", action="write", task="部署", purpose=["让服务上线"]),
        call("memory", action="write", key="端口", text="固定用 9090"),
        say("都记下了"),
    )
    send(page, "整理部署")
    eventually(lambda: "都记下了" in get(web.world.doc()))
    page.get_by_role("tab", name=re.compile("^(Knowledge|知识库)$")).click()
    return page, page.locator(".kb")


def click(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.click()


def view(tab, name):
    click(tab.locator("nav"), name)


def card(tab, text):
    return tab.locator(".kb-card", has_text=text).first


def test_a_document_follows_edits_keeps_text_as_text_and_is_never_cut_in_a_block(web, world, browser):
    web.install(maxDocs=2, maxDocChars=1400)
    put(world.doc("甲"), "# 外来的甲\n")
    put(world.doc("乙"), "# 外来的乙\n\n回到[[部署]]\n")
    with web_ui(world.home, world.workspace, web.model) as url:
        page, tab = first_turn(web, browser, url, permissions=["clipboard-read", "clipboard-write"])
        expect(tab.locator("article")).to_contain_text("都记下了")
        expect(tab.locator(".kb-task").first).to_contain_text(re.compile("让服务上线.*This session"))
        click(tab, "Next")
        expect(tab.locator(".kb-pager")).to_contain_text("3–3 / 3")

        hostile = "<script>window.ran = 1</script> [链接](javascript:window.ran=1) ![图](http://127.0.0.1:9/a.png)"
        table = "| 号 | 值 |\n|---|---|\n" + "".join(f"| {row} | 第 {row} 行 |\n" for row in range(180))
        added = f"- [x] 已备份\n\n见 https://example.invalid/a 和 [乙](乙.md)。{hostile}\n\n{table}\n"
        edit(world.doc(), "- 让服务上线\n", f"- 让服务上线\n{added}")
        article = tab.locator("article").first
        expect(article).to_contain_text("<script>window.ran = 1</script> [链接](javascript:")
        assert (tab.locator("article :is(script, img, a[href^=j])").count(), page.evaluate("window.ran")) == (0, None)
        expect(article).to_contain_text(re.compile("都记下了.*让服务上线", re.DOTALL))
        expect(article.locator("tbody tr")).to_have_count(180)
        expect(article.get_by_role("checkbox")).to_be_checked()
        expect(article.get_by_role("link", name="https://example.invalid/a")).to_have_attribute("target", "_blank")
        click(tab, "Show more")
        expect(tab.locator("article")).to_have_count(2)
        for button, copied in (("Copy document", get(world.doc())), ("Copy path", str(world.doc()))):
            click(tab, button)
            eventually(lambda text=copied: page.evaluate("navigator.clipboard.readText()").replace("\r", "") == text)
        article.get_by_role("link", name="乙").click()
        expect(tab.locator("article")).to_contain_text("外来的乙")
        tab.get_by_role("link", name="部署").press("Enter")
        tab.get_by_label("Status").select_option("done")
        eventually(lambda: "已完成" in get(world.doc()))

        world.doc().rename(world.doc("改名"))
        expect(tab.locator(".kb-path")).to_have_text(str(world.doc("改名")))
        put(world.doc("副本"), get(world.doc("改名")))
        tab.get_by_role("searchbox").fill("部署")
        expect(tab.locator(".kb-task .kb-code")).to_have_text(["改名.md", "副本.md"])

        divider = tab.get_by_role("separator")
        divider.press("ArrowRight")
        expect(divider).to_have_attribute("aria-valuenow", "32")
        divider.drag_to(tab.locator(".kb-split"))
        expect(divider).to_have_attribute("aria-valuenow", "50")
        page.set_viewport_size({"width": 480, "height": 800})
        expect(divider).to_be_hidden()

        requests = []
        page.on("request", lambda request: "kbproj" in request.url and requests.append(request.post_data_json))
        eventually(lambda: page.wait_for_timeout(100) or requests)
        ask = "(body) => fetch('api/kbproj', {method: 'POST', body: JSON.stringify(body)}).then((r) => r.json())"
        session = requests[0]["session"]
        for body in (
            {"session": "../x", "view": "document"},
            {"session": session, "view": "document", "id": "../../home/x"},
            {"session": session, "view": "document", "path": "/"},
            {"session": session, "view": "excerpt", "file": "../home/web.patch.yml"},
        ):
            assert "error" in page.evaluate(ask, body)
        signed_out = browser.new_context().request.post(f"{url.partition('/?')[0]}/api/kbproj", data="{}")
        assert signed_out.status in (401, 403)
        page.get_by_role("tab").first.click()
        requests.clear()
        page.wait_for_timeout(2500)
        assert requests == []


def test_memory_is_changed_by_keyboard_and_from_two_tabs_in_chinese(web, world, browser):
    web.install()
    with web_ui(world.home, world.workspace, web.model) as url:
        page, tab = first_turn(web, browser, url, locale="zh-CN")
        view(tab, "记忆")
        card(tab, "9090").get_by_role("button", name="忘记").dblclick()
        expect(card(tab, "9090")).to_contain_text("撤销")
        assert "9090" not in get(world.memory().path)
        page.keyboard.press("Enter")
        expect(card(tab, "9090")).to_contain_text(re.compile("模型 · .* · 整理部署 · 轮次 1编辑"))
        assert [change.action for change in history(world.memory())] == ["set", "forgotten", "restored"]

        for scope, name in (("user", "用户"), ("team", "团队"), ("project", "项目")):
            tab.get_by_role("button", name=re.compile(rf"^{name} \d")).press("Enter")
            tab.get_by_role("button", name="添加").press("Enter")
            page.keyboard.type(f"{name}用 pnpm")
            page.keyboard.press("Tab")
            page.keyboard.type("工具\n")
            expect(tab.get_by_role("button", name="添加")).to_be_focused()
            card(tab, f"{name}用 pnpm").get_by_role("button", name="置顶").press("Space")
            expect(card(tab, f"{name}用 pnpm")).to_contain_text("取消置顶")
            assert [(e.text, e.pinned) for e in world.memory(scope).entries("工具")] == [(f"{name}用 pnpm", True)]

        second = another_page(page)
        second.get_by_role("tab", name="知识库").click()
        other = second.locator(".kb")
        view(other, "记忆")
        for each, text in ((tab, "改用 8080"), (other, "改用 7070")):
            click(card(each, "9090"), "编辑")
            each.get_by_label("内容", exact=True).fill(text)
        click(tab, "添加")
        tab.locator(".kb-draft").get_by_role("button", name="取消").click()
        click(tab, "保存")
        expect(card(other, "端口")).to_contain_text("改用 8080")
        click(other, "保存")
        expect(card(other, "端口").get_by_role("alert")).to_contain_text("又被改过")
        assert world.entries()["端口"] == "改用 8080"
        click(other, "保存")
        expect(card(tab, "端口")).to_contain_text("改用 7070")

        sound = world.memory().path.read_bytes()
        put(world.memory().path, sound.decode().encode("gbk"))
        expect(tab.get_by_role("alert")).to_contain_text("UTF-8")
        page.wait_for_timeout(4500)
        expect(tab.get_by_role("alert")).to_contain_text("UTF-8")
        put(world.memory().path, sound)
        expect(tab.get_by_role("alert")).to_have_count(0)
        view(tab, "本会话")
        expect(tab).to_contain_text("正常")


def test_search_history_the_session_and_commands(web, world, browser):
    vault = web.with_vault()
    put(world.workspace / "gate.py", "\n" * 50 + "def gateway_timeout():\n    return 45\n")
    with web_ui(world.home, world.workspace, web.model) as url:
        page, tab = first_turn(web, browser, url)
        page.get_by_role("tab").first.click()
        denied = call("write", file_path=str(vault / "知识" / "新.md"), content="x")
        web.model.play(denied, call("read", file_path="gate.py"), shell("echo linker broke; exit 3"), say("It broke"))
        send(page, "Try the build")
        eventually(lambda: "It broke" in get(world.doc()))
        for line, shown in (
            ("/kb contract", "Contract: "),
            ("/kb check", "see the checkScript setting"),
            ("/kb stauts", "no “stauts”. Did you mean /kb status?"),
            ("/kb check stirct", "does not take “stirct”"),
        ):
            send(page, line)
            expect(page.locator(".kb-command .kb-text").last).to_contain_text(shown)

        page.get_by_role("tab", name="Knowledge").click()
        view(tab, "Search")
        page.keyboard.type("gateway timeout\n")
        card(tab, "gate.py:51").get_by_role("button").press("Enter")
        expect(tab.locator(".kb-excerpt [aria-current=true]")).to_have_text("51def gateway_timeout():")
        expect(tab.locator(".kb-excerpt mark")).to_have_text("gateway_timeout")
        tab.get_by_role("searchbox").fill("端口")
        page.keyboard.press("Enter")
        expect(card(tab, "固定用 9090")).to_be_visible()
        tab.get_by_role("searchbox").fill("linker")
        page.keyboard.press("Enter")
        click(tab, "Show the turns")
        expect(tab.locator("mark").first).to_have_text("linker")
        tab.locator(".kb-opener").press("Enter")
        expect(tab.locator(".kb-turn")).to_contain_text(re.compile("Try the build.*exit 3.*It broke", re.DOTALL))
        tab.get_by_role("searchbox").first.fill("")
        expect(tab.locator(".kb-card")).to_have_count(2)
        expect(tab.locator("h3")).to_contain_text("整理部署")
        tab.get_by_label("Only failures").check()
        expect(tab.locator(".kb-card")).to_have_count(1)
        for file, turns in (("other.py", 0), ("gate.py", 1)):
            tab.get_by_label("File").fill(file)
            page.keyboard.press("Enter")
            expect(tab.locator(".kb-card")).to_have_count(turns)

        view(tab, "This session")
        expect(card(tab, "Denied")).to_contain_text(re.compile(r"write .*新\.md.*\d\d:\d\d.*Ask the model to read all"))
        card(tab, "Vault index").get_by_role("button").click()
        assert tab.locator("pre").inner_text() == web.sent("kb-context")[0]
        web.configure(vaultRoot=str(web.vault), guardWrites=False)
        expect(tab).to_contain_text("the guard is off")
    web.assert_no_gap()


def test_three_thousand_tasks_and_entries_and_a_place_that_survives(web, world, browser):
    web.install()
    memory = world.memory()
    with memory.editing():
        for number in range(3000):
            memory.log(
                MemorySet(id=f"k{number}", key=f"k{number}", text=f"fact {number}", src="human", time=1), durable=False
            )
    book = TaskBook(world.app, world.project)
    with book.stream.locked():
        for number in range(3000):
            book.name(f"t{number}", f"Task {number}", "model", "en", number)
    with web_ui(world.home, world.workspace, web.model) as url:
        page, tab = first_turn(web, browser, url)
        expect(tab.get_by_role("button", name="All 3,001")).to_be_visible()
        expect(tab.locator(".kb-task")).to_have_count(40)
        tab.locator(".kb-task").first.press("ArrowDown")
        expect(tab.locator("article h1")).to_contain_text("Task 2999")
        tab.get_by_role("searchbox").fill("task 1234")
        expect(tab.locator("article h1")).to_contain_text("Task 1234")
        view(tab, "Memory")
        tab.get_by_role("searchbox").fill("fact 12")
        expect(tab.get_by_role("button", name="Project 159")).to_be_visible()
        click(tab, "Next")
        expect(tab.locator(".kb-pager")).to_contain_text("41–80 / 159")
        tab.locator(".kb-scroll").hover()
        page.mouse.wheel(0, 900)
        position = "document.querySelector('.kb-scroll')?.scrollTop"
        page.wait_for_function(f"{position} == 900")

        def is_as_it_was():
            expect(tab.get_by_role("searchbox")).to_have_value("fact 12")
            expect(tab.locator(".kb-pager")).to_contain_text("41–80")
            page.wait_for_function(f"{position} == 900")

        view(tab, "Tasks")
        expect(tab.locator("article h1")).to_contain_text("Task 1234")
        view(tab, "Memory")
        is_as_it_was()
        page.reload()
        page.get_by_role("tab", name="Knowledge").click()
        is_as_it_was()
        web.sidecars()[0].kill()
        view(tab, "This session")
        expect(card(tab, "Faults recorded")).to_contain_text(re.compile(r"\d\d:\d\d the sidecar exited"))
        assert "the sidecar exited" in world.run("doctor", code=1).out
        world.run("status", "--clear")
        expect(tab).to_contain_text("Healthy")
        view(tab, "Memory")
        is_as_it_was()
    expect(tab.get_by_role("alert")).to_contain_text("DSH is not answering")
    is_as_it_was()


def test_the_tab_says_what_to_run_when_the_sidecar_is_down(web, world, browser):
    web.install()
    runtime = world.home / "profiles" / "web" / "node_modules" / "dsh-kbproj" / "runtime.json"
    put(runtime, json.dumps(json.loads(runtime.read_bytes()) | {"python": str(world.root / "gone")}))
    with web_ui(world.home, world.workspace, web.model) as url:
        page = open_page(browser, url)
        send(page, "你好")
        page.get_by_role("tab", name="Knowledge").click()
        expect(page.locator(".kb [role=alert]")).to_contain_text("kbproj doctor")


def test_files_that_a_script_changed_reach_the_document(web, world, browser):
    put(world.workspace / "make.py", "open('made.txt', 'w').write('x')")
    commit_all(world.workspace)
    web.install()
    with web_ui(world.home, world.workspace, web.model) as url:
        page = open_page(browser, url)
        web.model.play(shell(f'"{sys.executable}" make.py'), say("Made it"))
        send(page, "Run the script")
        eventually(lambda: any("Changed: `made.txt`" in get(world.doc(name)) for name in world.documents()))
