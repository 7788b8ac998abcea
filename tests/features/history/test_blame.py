"""What only a log can answer."""

import pytest

from tests.support.world import put


def blamed(world, target):
    return [(c["turn"], c["question"], c["reason"]) for c in world.run("blame", target, "--json").json["changes"]]


def test_a_line_is_followed_when_it_moves_and_a_rewrite_does_not_claim_it(world):
    first = "def login(user):\n    check(user)\n    return session(user)\n"
    world.finish(
        world.log().ask("Add login").say("First draft.").tool("write", file_path="src/auth.py", content=first).end()
    )
    log = world.log().ask("Stop brute force").say("A limit stops guessing.")
    edit = {"old_string": "    check(user)", "new_string": "    limit(user, tries=5)\n    check(user)"}
    world.finish(log.tool("edit", file_path="src/auth.py", **edit).say("Done.").end())
    last = "import time\n" + first.replace(edit["old_string"], edit["new_string"])
    world.finish(world.log().ask("Tidy").say("Rewriting.").tool("write", file_path="src/auth.py", content=last).end())
    world.finish(world.log().ask("Other").tool("write", file_path="auth.py", content=last).end())
    put(world.workspace / "src" / "auth.py", "# typed by a person\n\n" + last)
    assert [turn for turn, _, _ in blamed(world, "src/auth.py")] == [3, 2, 1]
    assert blamed(world, "src/auth.py:5") == [(2, "Stop brute force", "A limit stops guessing.")]
    assert blamed(world, "src/auth.py:6") == [(1, "Add login", "First draft.")]
    assert "No logged turn wrote this line" in world.run("blame", "src/auth.py:1").out
    assert "no line 99" in world.run("blame", "src/auth.py:99", code=1).err


def test_the_reason_is_what_the_model_said_at_any_of_the_turns_changes(world):
    log = world.log().ask("Deploy").tool("write", file_path="a.yml", content="port: 80").say("Port 80 is taken.")
    world.finish(log.tool("edit", file_path="a.yml", old_string="80", new_string="81").say("All done.").end())
    assert blamed(world, "a.yml") == [(1, "Deploy", "Port 80 is taken.")]


def test_a_change_through_the_shell_counts(world):
    world.finish(world.log().ask("Set the port").run("echo 'port = 9090' >> app.toml").say("Appended it.").end())
    put(world.workspace / "app.toml", "port = 9090\n")
    assert blamed(world, "app.toml") == blamed(world, "app.toml:1") == [(1, "Set the port", "Appended it.")]


@pytest.fixture
def overcome(world):
    log = (
        world.log("old")
        .ask("Build")
        .run("make", "/tmp/a1/main.c:14: undefined reference to `sqrt'", 2)
        .run("false", "", 1)
    )
    world.finish(log.tool("edit", file_path="Makefile").run("apt install libm").run("make").run("false").end())


def note_after(world, output, command="make all"):
    world.log().ask("Build again").run(command, output, 2)
    return "".join(text for text in world.step() if text.startswith("<kb-recall"))


def test_an_error_that_was_overcome_gets_one_short_note(world, overcome):
    error = "/tmp/b2/main.c:31: undefined reference to `sqrt'"
    note = note_after(world, error)
    assert all(part in note for part in ("2026-11-10", "apt install libm", "Makefile"))
    assert len(note.splitlines()) <= 3
    assert note_after(world, error) == ""
    world.restart()
    assert note_after(world, error) == ""


@pytest.mark.parametrize("output", ["main.c:14: undefined reference to `pow'", "", "Error: exit status 2"])
def test_another_error_or_a_bare_exit_code_gets_none(world, overcome, output):
    assert note_after(world, output, "false") == ""


def test_the_note_can_be_switched_off(world, overcome):
    world.configure(injectRecall=False)
    assert note_after(world, "main.c:14: undefined reference to `sqrt'") == ""


def test_memory_history_shows_who_was_given_each_value_and_what_they_changed(world):
    for session, port in (("a", "80"), ("b", "8080")):
        world.run("memory", "set", "port", port)
        world.step("Configure it", session)
        world.finish(world.log(session).tool("write", file_path=f"{session}.conf").end())
    rows = world.run("memory", "history", "port", "--seen", "--json").json
    seen = [(row["text"], [(by["session"], by["changed"]) for by in row["seen"]]) for row in rows]
    assert seen == [("80", [("a", ["a.conf"])]), ("8080", [("b", ["b.conf"])])]


def test_a_line_is_told_from_its_twin_and_a_small_edit_counts(world):
    log = (
        world.log()
        .ask("Create")
        .tool("write", file_path="c.py", content="def f():\n    return None\nwait = 30\n")
        .end()
    )
    log.ask("Wait longer").tool("edit", file_path="c.py", old_string="30", new_string="60").end()
    added = "wait = 60\ndef h():\n    return None\n"
    world.finish(log.ask("Add h").tool("edit", file_path="c.py", old_string="wait = 60\n", new_string=added).end())
    put(world.workspace / "c.py", f"def f():\n    return None\n{added}")
    assert [blamed(world, f"c.py:{line}")[0][0] for line in (2, 3, 5)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("then", "now", "is_the_same"),
    [
        ("Error: Cannot find module '@babel/core'", "Error: Cannot find module '@angular/core'", False),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432", "Error: connect ECONNREFUSED 127.0.0.1:6379", False),
        ("error: subprocess-exited-with-error\nno pg_config", "error: subprocess-exited-with-error\nno rustc", False),
        ("2027-01-01 10:00:01 ERROR: database is locked", "2027-01-04 11:20:01 ERROR: database is locked", True),
        ("src/a.ts(3,14): error TS2304: no name x", "lib/a.ts(9,2): error TS2304: no name x", True),
    ],
)
def test_the_note_is_for_the_same_error_and_names_only_what_came_between(world, then, now, is_the_same):
    log = world.log("old").ask("Build").tool("write", file_path="before").run("npm test", then, 1)
    log.tool("write", file_path="between").run("npm ci && npm test --silent").tool("write", file_path="after")
    world.finish(log.end())
    note = note_after(world, now)
    assert note.endswith('"npm ci && npm test --silent"; changed "between".\n</kb-recall>') if is_the_same else not note


def test_a_value_of_several_lines_that_was_set_twice_was_seen_only_when_it_was_given(world):
    world.run("memory", "set", "steps", "tag\npush")
    world.step("Release it")
    for text in ("other", "tag\npush"):
        world.run("memory", "set", "steps", text)
    rows = world.run("memory", "history", "steps", "--seen", "--json").json
    assert [len(row["seen"]) for row in rows] == [1, 0, 0]
