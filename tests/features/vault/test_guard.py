import pytest

from kbproj.features.vault import guard
from kbproj.features.vault.guard import Allow, Deny, Guard, Question
from tests.support.world import put


def judge(world, tool="write", **arguments):
    world.configure(vaultRoot=str(world.workspace))
    world.deliver(world.log().ask("问"))
    return world.session().service(Guard).judge(Question(tool, "call", arguments or {"file_path": "a.md"}))


@pytest.mark.parametrize(
    "contract", [None, "契约".encode("gbk"), b"a\0b", b"x\n" * 2**20], ids=["none", "gbk", "binary", "huge"]
)
def test_a_contract_that_read_cannot_return_locks_nobody_out(world, contract):
    if contract:
        put(world.workspace / "CLAUDE.md", contract)
    assert judge(world) == Allow()


def test_an_internal_fault_allows_the_call_and_is_reported(world, monkeypatch):
    put(world.workspace / "CLAUDE.md", "契约")
    assert isinstance(judge(world), Deny)
    monkeypatch.setattr(guard, "aim", lambda *_: 1 / 0)
    verdict = judge(world)
    assert (type(verdict), verdict.event.type) == (Allow, "guard/failed")
    assert "ZeroDivisionError" in world.run("status", code=1).out
    world.run("status", "--clear")
