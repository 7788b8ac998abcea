import json

import pytest

from kbproj.app.schemas import schemas
from kbproj.events import codec
from kbproj.events.lines import BadLine
from kbproj.events.own import MemorySet, TaskWritten
from tests.support.world import ROOT


def test_a_status_of_version_1_is_read_as_its_code():
    data = {"task": "t", "origin": {"session": "s", "turn": 1, "call": "c"}, "status": "受阻"}
    assert codec.decode(TaskWritten, json.dumps({"version": 1, "data": data}).encode(), 0, 5).status == "blocked"


def test_every_event_that_format_1_stored_is_upcast():
    streams = (ROOT / "fixtures" / "stores" / "format-1" / "kbproj").glob("[uw]*/**/*.jsonl")
    lines = [raw for stream in streams for raw in stream.read_bytes().splitlines()[1:]]
    events = [codec.decode(codec.EVENTS[json.loads(raw)["type"]], raw, 0, 0) for raw in lines]
    named = [(event.by, event.language) for event in events if event.type == "task/named"]
    assert {json.loads(raw)["version"] for raw in lines} == {1}
    assert set(named) == {("kbproj", "zh"), ("model", "zh")}


def test_a_newer_version_is_refused():
    with pytest.raises(BadLine, match="version 9"):
        codec.decode(MemorySet, b'{"version":9,"data":{}}', 0, 5)


def test_every_old_version_has_its_upcaster():
    assert set(codec.UPCASTERS) == {
        (kind.type, old) for kind in codec.EVENTS.values() for old in range(1, kind.version)
    }


@pytest.mark.parametrize("name", sorted(schemas()))
def test_a_model_does_not_change_without_a_new_version(name):
    path = ROOT / "schemas" / name
    assert path.exists(), "run: python -m kbproj.app.schemas schemas"
    assert json.loads(path.read_bytes()) == schemas()[name], "raise the version, then add its schema"
