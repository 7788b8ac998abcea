from playwright.sync_api import expect

from tests.support.logs import Log
from tests.support.world import FORMATS, SESSIONS, get, put


def opened(world, browser, *logs, code=0):
    world.run("replay", *logs, "--html", "report.html", code=code)
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((world.workspace / "report.html").as_uri())
    assert len(requests) == 1
    return page


def test_the_report_opens_on_turns_and_folds_token_chunks_away(world, browser):
    page = opened(world, browser, FORMATS / "format-0")
    page.get_by_label("Stream").select_option("session/basic")
    expect(page.locator("#turns button").first).to_contain_text("知识/部署.md")
    expect(page.locator("#detail")).to_contain_text("帮我整理一下部署说明")
    page.get_by_role("button", name="Show its events").click()
    expect(page.locator(".row", has_text="chunk")).to_have_count(0)
    page.get_by_role("checkbox", name="Token chunks").check()
    expect(page.locator(".row", has_text="token chunks").first).to_be_visible()


def test_replay_gives_one_count_of_events(world):
    events = sum(session["events"] for session in world.run("replay", FORMATS / "format-0", "--json").json["sessions"])
    assert f"{events:,} events, from " in world.run("replay", FORMATS / "format-0").out


def test_the_report_filters_events_and_shows_what_each_changed(world, browser):
    page = opened(world, browser, SESSIONS)
    page.get_by_label("Stream").select_option("session/handoff")
    page.get_by_role("button", name="Events", exact=True).click()
    page.get_by_label("Only what stands out").check()
    expect(page.locator(".row.denial")).to_have_count(1)
    expect(page.locator(".row.injection").first).to_be_visible()
    page.get_by_label("Only what stands out").uncheck()
    page.get_by_label("Projection").select_option("memory")
    page.get_by_label("Event type").select_option("tool/result")
    expect(page.locator(".row")).to_have_count(4)
    page.locator(".row").last.click()
    expect(page.locator("#detail .before").first).to_contain_text("测试机今天重启")
    page.get_by_label("Stream").select_option("session/compacted")
    page.get_by_label("Event type").select_option("user/message")
    expect(page.locator(".row.compaction")).to_have_count(1)


def test_a_long_hostile_log_stays_text_masked_and_light(world, browser):
    log = Log().add("turn/start", {"turn": "?"}).turn("</script><script>window.ran = 1</script> token=Zq7x9Kp2Lm4")
    for number in range(2500):
        log.turn(f"问题 {number}")
    page = opened(world, browser, log.save(world.root), code=1)
    assert "Zq7x" not in get(world.workspace / "report.html")
    assert page.evaluate("window.ran") is None
    page.get_by_label("Search").fill("问题 2499")
    expect(page.locator("#turns button")).to_have_count(1)
    page.get_by_role("button", name="Events", exact=True).click()
    expect(page.locator(".row")).to_have_count(1)
    page.get_by_label("Search").fill("")
    page.locator("#events").evaluate("list => list.scrollTop = 0")
    expect(page.locator(".row.unreadable")).to_have_count(1)
    page.get_by_role("button", name="Turns").click()
    page.locator("#turns button").last.click()
    page.get_by_role("button", name="Show its events").click()
    expect(page.locator("#detail")).to_contain_text("turns[2500]")
    assert page.locator(".row").count() < 50


def test_the_report_replaces_no_other_file(world):
    mine = put(world.workspace / "mine.html", "<p>mine")
    world.run("replay", SESSIONS, "--html", mine, code=1)
    assert get(mine) == "<p>mine"
