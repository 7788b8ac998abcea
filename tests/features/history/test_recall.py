"""Whatever was said or run can be found, and nothing else."""

import shutil
from datetime import date

import pytest

from kbproj.app.tool import Caller, all_tools
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.features.history.dates import take_period
from kbproj.features.history.turn_index import TurnIndex
from tests.support.logs import Log
from tests.support.world import holding, put

DAY = 86_400_000


def recall(world, *arguments):
    return world.run("recall", *arguments, "--json").json


def places(world, *arguments):
    return [(hit["session"], hit["turn"]) for hit in recall(world, *arguments)["hits"]]


@pytest.fixture
def past(world):
    log = world.log().ask("The build is broken").say("Looking at the linker.").read("src/main.c", ["merely perused"])
    log.run("make", "cc main.o\nundefined reference to `sqrt'\n", 2).run("export LDLIBS=-lm && make", "linked fine")
    world.finish(log.say("Filler sentence. " * 60 + "The quokka library was missing.").end())
    log = (
        world.log()
        .ask("把缓存的过期时间改成十分钟")
        .message("<kb-memory>\n- injected aardvark\n</kb-memory>", "plugin:dsh-kbproj")
    )
    log.tool("kb_search", "returned wombat", query="x").tool("write", file_path="conf/cache.yaml", content="ttl: 600")
    world.finish(log.run("cat big", "first banner\n" + "middle ocelot\n".center(9000, "\n") + "last footer").end())
    for number in range(62):
        world.turn(f"Later question {number}")


@pytest.mark.parametrize(
    ("query", "turn", "kind"),
    [
        ("undefined reference sqrt", 1, "error"),
        ("LDLIBS", 1, "command"),
        ("which library was missing, quokka?", 1, "answer"),
        ("缓存过期时间", 2, "question"),
        ("cache.yaml", 2, "changed"),
        ("footer", 2, "output"),
    ],
)
def test_each_kind_of_text_is_found_and_cited(world, past, query, turn, kind):
    answer = recall(world, query)
    hit = answer["hits"][0]
    assert (answer["verdict"], hit["session"], hit["turn"], hit["kind"]) == ("found", "s", turn, kind)
    assert (hit["task"], hit["time"][:7], len(hit["text"]) <= 240) == ("The build is broken", "2026-11", True)


def test_what_was_injected_returned_merely_read_or_inherited_is_not_found(world, past):
    fork = world.log("fork", parentSession="s").turn("The build is broken")
    world.own(fork.add("session/end-seed", {"inherited": True}).turn("Its own narwhal"))
    assert [recall(world, word)["verdict"] for word in ("aardvark", "wombat", "perused", "ocelot")] == ["none"] * 4
    assert (places(world, "broken"), places(world, "narwhal")) == ([("s", 1)], [("fork", 2)])


def test_a_partial_match_is_weak_and_names_what_is_missing(world, past):
    answer = recall(world, "linker kubernetes terraform")
    assert (answer["verdict"], answer["missing"]) == ("weak", ["kubernetes", "terraform"])


def test_filters_and_a_whole_turn(world, past):
    assert places(world, "--failed") == places(world, "--file", "main.c") == [("s", 1)]
    assert places(world, "question", "--file", "conf/cache.yaml") == []
    whole = recall(world, "--session", "s", "--turn", 1)
    kinds = " ".join(piece["kind"] for piece in whole["pieces"])
    assert kinds == "question answer read command error command output answer"
    assert "no turn 99" in world.run("recall", "--session", "s", "--turn", 99, code=1).err


def test_dates_in_options_and_in_the_question(world):
    for name, age in (("old", 40), ("yesterday", 1), ("now", 0)):
        world.own(Log(name, world.workspace, clock.now() - age * DAY - 5000).turn("Deploy the gateway"))
    for query in ("what did we do yesterday?", "昨天做了什么"):
        assert places(world, query) == [("yesterday", 1)]
    assert places(world, "--since", "yesterday") == [("now", 1), ("yesterday", 1)]
    assert places(world, "gateway", "--until", "3 days ago") == [("old", 1)]
    assert places(world, "the gateway 40 days ago")[0] == ("old", 1)
    assert "is no date" in world.run("recall", "--since", "whenever", code=2).err


@pytest.mark.parametrize(
    ("text", "start", "days"),
    [
        ("last Tuesday", "2027-03-09", 1),
        ("上周", "2027-03-01", 7),
        ("上周二的报错", "2027-03-02", 1),
        ("the fix in May", "2026-05-01", 31),
        ("十二月", "2026-12-01", 31),
        ("2026年5月7日", "2026-05-07", 1),
        ("on 7 May, 2023", "2023-05-07", 1),
        ("Feb 3rd", "2027-02-03", 1),
        ("两天前", "2027-03-08", 1),
        ("last month", "2027-02-01", 28),
        ("It may fail", None, 0),
        ("logs/2026-11/a.txt and port 2024", None, 0),
    ],
)
def test_a_period_is_read_in_either_language(text, start, days):
    period, _ = take_period(text, date(2027, 3, 10))
    assert ((str(period.start), (period.end - period.start).days) if period else (None, 0)) == (start, days)


def test_it_covers_this_project_and_only_a_person_can_ask_for_all(world):
    other = put(world.root / "other" / "a", "").parent
    world.own(world.log("there", other).turn("The axolotl plan"))
    assert (places(world, "axolotl"), places(world, "axolotl", "--all")) == ([], [("there", 1)])
    world.turn()
    with pytest.raises(KbError, match="no session there"):
        all_tools()["kb_recall"].result(Caller(world.session()), {"session": "there", "turn": 1})
    world.run("project", "off", "--workspace", other)
    assert places(world, "axolotl", "--all") == []


def test_a_credential_is_masked_before_indexing_also_where_it_came_before_its_label(world):
    world.turn("try Zq7x9Kp2Lm4 on staging")
    recall(world, "staging")
    world.turn("the password is Zq7x9Kp2Lm4")
    assert (places(world, "Zq7x9Kp2Lm4"), "Zq7" in world.run("recall", "staging").out) == ([], False)


def test_after_live_turns_imports_compaction_and_a_purge_it_answers_as_a_rebuilt_index(world):
    for number in range(9):
        session = "abc"[number % 3]
        world.turn(f"gateway timeout {'retry ' * number}", f"answer {number} xyzzy{session}", session=session)
        recall(world, "gateway")
        if number == 3:
            world.run("compact")
        if number == 5:
            world.own(world.log("crashed").ask("gateway crash"))
    world.run("purge", "--session", "b", "--yes")
    assert holding("xyzzyb", world.home / "kbproj") == []
    recall(world, "gateway")
    world.turn("one more gateway retry", session="a")
    followed = recall(world, "gateway retry", "--limit", 20)
    shutil.rmtree(world.home / "kbproj" / "history")
    assert followed == recall(world, "gateway retry", "--limit", 20)
    assert {hit["session"] for hit in followed["hits"]} == {"a", "c", "crashed"}


def test_indexing_resumes_after_a_kill_and_a_damaged_index_is_built_again(world, monkeypatch):
    world.own(*(world.log(f"s{number}").turn("gateway") for number in range(4)))
    saves, real = [], TurnIndex._save
    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr("kbproj.features.history.turn_index._COMMIT_SECONDS", 0)
        patch.setattr(TurnIndex, "_save", lambda index: saves.append(real(index)) if len(saves) < 3 else throw())
        recall(world, "gateway")
    assert len(places(world, "gateway")) == 4
    put(next(world.home.glob("kbproj/history/*/*/meta.json")), "junk")
    assert len(places(world, "gateway")) == 4


def throw():
    raise SystemError


def test_the_file_search_keeps_to_files_and_points_to_the_history(world, past):
    reply = world.call("kb_search", "t", reply=True, query="quokka library")
    assert ("verdict: none" in reply, "kb_recall" in reply, "[1]" in reply) == (True, True, False)


def test_the_model_can_open_a_hit_by_the_id_that_it_is_shown(world):
    session = "session-37cea806-88a4-471d-9b74-c48f382aa4ee"
    world.turn("Why is the amount format wrong?", "The locale was unset.", session=session)
    assert f"session {session}, turn 1" in world.call("kb_recall", "new", reply=True, query="amount format")
    for given in (session, "37cea806"):
        assert "locale was unset" in world.run("recall", "--session", given, "--turn", 1).out


def test_a_call_reads_as_words_and_a_long_line_of_chinese_keeps_its_ends(world):
    log = world.log().ask("Plan it").tool("todo_write", todos=[{"content": "Feed the quokka", "status": "pending"}])
    world.finish(log.run("cat notes", "开头提到袋熊。" + "中间是别的话。" * 200 + "结尾提到鸭嘴兽").end())
    assert '- content: "Feed the quokka" status: "pending"' in world.run("recall", "--session", "s", "--turn", 1).out
    assert places(world, "袋熊") == places(world, "鸭嘴兽") == [("s", 1)]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("the day before yesterday", ("06-14", "06-15")),
        ("大前天", ("06-13", "06-14")),
        ("Tuesday last week", ("06-08", "06-09")),
        ("since June 1", ("06-01", "06-17")),
        ("in the past week", ("06-09", "06-17")),
        ("我上周改的", ("06-07", "06-14")),
        *((text, None) for text in ("线上周报", "当前年份", "目前天气", "get_today")),
    ],
)
def test_dates_are_told_from_words_that_only_hold_their_characters(text, days):
    period, _ = take_period(text, date(2027, 6, 16))
    assert (period and tuple(f"{day:%m-%d}" for day in period)) == days


def test_a_goal_a_deliverable_and_the_ends_of_minified_output_are_found(world):
    log = world.log().goal("Migrate to the heron queue").ask(None)
    log.add("deliverables/presented", {"files": [{"path": "out/margins.pdf"}]})
    world.finish(log.run("curl api", '{"id":"firstkey",' + '"a":1,' * 200 + '"z":"lastkey"}').end())
    assert places(world, "heron") == places(world, "margins.pdf") == [("s", 1)]
    assert places(world, "firstkey") == places(world, "lastkey") == [("s", 1)]
