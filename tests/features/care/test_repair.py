"""A damaged store is mended, and a checkpoint is trusted only by the code that could have made it."""

import pytest

from kbproj.base import masking
from kbproj.events import codec
from kbproj.events.own import MemorySet
from tests.support.logs import Log
from tests.support.world import get, holding, put


@pytest.mark.parametrize(
    "damage",
    [lambda line: line[:30] + b"\n", lambda line: b"", lambda line: b"\0" * 50, lambda line: line[:20]],
    ids=["cut", "gone", "zeroed", "run into the next"],
)
def test_repair_keeps_every_good_event(world, damage):
    for key in "abcde":
        world.run("memory", "set", key, f"value of {key}")
    path = world.memory().stream.existing().path
    world.memory().path.unlink()
    world.drop_checkpoints()
    lines = path.read_bytes().splitlines(keepends=True)
    put(path, b"".join(damage(line) if b"value of b" in line else line for line in lines))
    assert "kbproj verify --repair" in world.run("verify", code=1).err
    world.run("verify", "--repair")
    world.run("verify")
    world.run("memory", "set", "f", "value of f")
    assert list(world.entries()) == list("acdef")


def test_repair_fills_a_session_from_dshs_own_log_and_sets_the_bad_line_aside(world):
    log = Log().turn("一").turn("二")
    world.own(log)
    stream = world.app.store.session("s")
    put(stream.existing().path, log.content().replace(log.lines[2], b"xyzzy\n"))
    world.run("verify", "--repair")
    assert stream.existing().path.read_bytes() == log.content()
    assert len(holding("xyzzy", world.home / "kbproj")) == 1


def test_an_event_that_older_code_passed_over_is_seen_after_the_upgrade(world, monkeypatch):
    world.remember("new", "from a newer version")
    world.memory().path.unlink()
    world.drop_checkpoints()
    with monkeypatch.context() as older:
        older.setattr(MemorySet, "version", 1)
        codec.OwnTranslator.fingerprint.cache_clear()
        world.run("rebuild", code=1)
    codec.OwnTranslator.fingerprint.cache_clear()
    assert world.entries() == {"new": "from a newer version"}


def test_a_checkpoint_from_older_masking_rules_is_not_used(world, monkeypatch):
    world.own(Log().turn("一"))
    with monkeypatch.context() as older:
        older.setattr(masking, "VERSION", 0)
        older.setattr("kbproj.projections.journal.mask", lambda text, known: "from the older rules")
        world.drop_checkpoints()
        world.run("rebuild")
    assert world.dump("journal", "s")["turns"][0]["question"] == "一"


def test_an_item_that_comes_back_from_its_document_takes_the_place_of_the_placeholder(world):
    world.write(rules=["只读"])
    path = world.memory().stream.existing().path
    world.drop_checkpoints()
    put(path, b"\n".join(b"#" if "只读".encode() in line else line for line in path.read_bytes().split(b"\n")))
    world.run("verify", "--repair")
    assert "- 只读\n\n## 3" in get(world.doc())
