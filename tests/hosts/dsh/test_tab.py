"""The Knowledge tab, in DSH's real web UI."""

import json
import re
import sys

import pytest
from playwright.sync_api import expect

from kbproj.features.memory.history import history
from tests.support.live import Live, commit_all, shell
from tests.support.scripted_dsh import call, say
from tests.support.scripted_web import open_page, send, web_ui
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


def test_the_tab_follows_turns_and_edits_and_keeps_text_as_text(web, world, browser):
    web.install(maxDocs=2, maxDocChars=1400)
    for name in ("甲", "乙"):
        put(world.doc(name), f"# 外来的{name}\n")
    with web_ui(world.home, world.workspace, web.model) as url:
        page, tab = first_turn(web, browser, url, permissions=["clipboard-read", "clipboard-write"])
        expect(tab.locator("article")).to_contain_text("都记下了")
        expect(tab.locator(".kb-list button").first).to_contain_text(re.compile("让服务上线.*This session"))
        click(tab.locator(".kb-list"), "Show more")
        expect(tab.get_by_text("Foreign file")).to_have_count(2)

        hostile = "<script>window.ran = 1</script> [链接](javascript:window.ran=1) ![图](http://127.0.0.1:9/a.png)"
        edit(world.doc(), "- 让服务上线\n", f"- 让服务上线\n\n{hostile}\n\n{'很长的一段。' * 160}\n")
        expect(tab.locator("article")).to_contain_text("<script>window.ran = 1</script> [链接](javascript:")
        assert (tab.locator("article :is(script, img, a[href^=j])").count(), page.evaluate("window.ran")) == (0, None)
        click(tab, "Show more")
        expect(tab.locator("article").last).to_contain_text("都记下了")
        click(tab, "Copy document")
        expect(tab.get_by_text("Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()").replace("\r", "") == get(world.doc())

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
            {"session": "../x"},
            {"session": session, "id": "../../home/x"},
            {"session": session, "path": "/"},
        ):
            assert "error" in page.evaluate(ask, body | {"view": "document"})
        assert browser.new_context().request.post(f"{url.partition('/?')[0]}/api/kbproj", data="{}").status in (
            401,
            403,
        )
        page.get_by_role("tab").first.click()
        requests.clear()
        page.wait_for_timeout(3000)
        assert requests == []


def test_memory_search_session_state_and_commands(web, world, browser):
    web.with_vault()
    with web_ui(world.home, world.workspace, web.model) as url:
        page, tab = first_turn(web, browser, url, locale="zh-CN")
        click(tab, "记忆")
        tab.get_by_role("button", name="忘记", exact=True).first.dblclick()
        expect(tab.get_by_text("已忘记的")).to_be_visible()
        assert "9090" not in get(world.memory().path)
        tab.get_by_role("button", name="恢复", exact=True).first.dblclick()
        expect(tab.get_by_text("已忘记的")).to_be_hidden()
        assert "9090" in get(world.memory().path)
        assert [change.action for change in history(world.memory())] == ["set", "forgotten", "set"]
        click(tab, "历史")
        expect(tab.get_by_text(re.compile("模型 · .* · 轮次 1"))).to_be_visible()

        click(tab, "检索")
        tab.get_by_role("searchbox").fill("网关超时")
        page.keyboard.press("Enter")
        expect(tab.get_by_text("代理.md:6")).to_be_visible()

        tab.locator("nav").get_by_text("本会话").click()
        expect(tab).to_contain_text("本会话还没有读契约")
        expect(tab).to_contain_text("知识库索引")

        page.get_by_role("tab").first.click()
        send(page, "/kb contract")
        expect(page.get_by_text(re.compile("契约：.*CLAUDE.md")).first).to_be_visible()
        web.configure(vaultRoot=str(web.vault), guardWrites=False)
        page.get_by_role("tab", name="知识库").click()
        tab.locator("nav").get_by_text("本会话").click()
        expect(tab).to_contain_text("守卫已关闭")
    web.assert_no_gap()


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
