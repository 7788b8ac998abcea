import json

import pytest

from kbproj.app.schemas import schemas
from kbproj.events import codec
from kbproj.events.lines import BadLine
from kbproj.events.own import MemorySet
from tests.support.world import ROOT


def test_an_old_version_is_upcast_through_each_step(monkeypatch):
    monkeypatch.setattr(MemorySet, "version", 3)
    monkeypatch.setitem(codec.UPCASTERS, ("memory/set", 1), lambda data: data | {"text": data["fact"]})
    monkeypatch.setitem(codec.UPCASTERS, ("memory/set", 2), lambda data: data | {"src": "model"})
    event = codec.decode(MemorySet, b'{"version":1,"data":{"id":"k","fact":"old"}}', 0, 5)
    assert (event.text, event.src) == ("old", "model")


def test_a_newer_version_is_refused():
    with pytest.raises(BadLine, match="version 9"):
        codec.decode(MemorySet, b'{"version":9,"data":{}}', 0, 5)


def test_every_old_version_has_its_upcaster():
    assert set(codec.UPCASTERS) == {(kind.type, old) for kind in codec.EVENTS for old in range(1, kind.version)}


@pytest.mark.parametrize("name", sorted(schemas()))
def test_a_model_does_not_change_without_a_new_version(name):
    path = ROOT / "schemas" / name
    assert path.exists(), "run: python -m kbproj.app.schemas schemas"
    assert json.loads(path.read_bytes()) == schemas()[name], "raise the version, then add its schema"
