import pytest

from kbproj.app import guarding
from kbproj.app.guarding import Guard
from kbproj.app.injection import Injector
from tests.support.world import put


def judge(world, tool="write", **arguments):
    world.configure(vaultRoot=str(world.workspace))
    world.deliver(world.log().ask("问"))
    return Guard(world.app, "s").judge(tool, "call", arguments or {"file_path": "a.md"})


@pytest.mark.parametrize(
    "contract", [None, "契约".encode("gbk"), b"a\0b", b"x\n" * 2**20], ids=["none", "gbk", "binary", "huge"]
)
def test_a_contract_that_read_cannot_return_locks_nobody_out(world, contract):
    if contract:
        put(world.workspace / "CLAUDE.md", contract)
    assert judge(world) == (None, None)


def test_an_internal_fault_allows_the_call_and_is_reported(world, monkeypatch):
    put(world.workspace / "CLAUDE.md", "契约")
    assert judge(world)[0]
    monkeypatch.setattr(guarding, "aim", lambda *_: 1 / 0)
    denial, event = judge(world)
    assert (denial, event.type) == (None, "guard/failed")
    assert "ZeroDivisionError" in world.run("status", code=1).out
    world.run("status", "--clear")


@pytest.mark.parametrize("budget", [{"maxInjectedEntries": 6}, {"maxInjectedChars": 400}])
def test_injected_memory_keeps_to_its_budget_and_names_what_did_not_fit(world, budget):
    for number in range(8):
        world.remember(f"项目{number}", "事实" * 15)
        world.remember(f"用户{number}", "偏好" * 15, scope="user")
    world.configure(**budget)
    [notice] = Injector(world.app, "s").notices(None)
    body = "\n".join(notice.text.splitlines()[2:-1])
    assert len(body) <= world.app.settings.max_injected_chars
    assert 2 <= body.count("\n- ") <= world.app.settings.max_injected_entries
    assert all(f"{scope}{number}" in body for scope in ("项目", "用户") for number in range(8))
    assert ("`项目7` 事实" in body, "`用户7` 偏好" in body, "`项目0`" in body) == (True, True, False)
