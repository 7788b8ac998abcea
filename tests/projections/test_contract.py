from kbproj.events.session import CommandRun, Compacted, ToolFinished, Window
from kbproj.projections.contract import LIFETIME, contract, standing
from tests.support.logs import Log


def read(seq, first=1, last=10, total=10):
    return ToolFinished(seq, 0, "read", "c", 0, False, "/v/C.md", window=Window(first, last, total))


def given(*events, now=0):
    return standing(contract.fold(*events).files.get("/v/C.md"), now)


def test_reads_count_once_they_cover_the_whole_file():
    assert given() == "unread"
    assert given(read(1, 1, 4), read(2, 6, 10)) == "partial"
    assert given(read(1, 5, 10), read(2, 1, 4)) == "read"
    assert given(read(1), read(2, 3, 4)) == "read"
    assert given(read(1, 1, 0, 0)) == "read"


def test_parts_of_two_different_versions_do_not_add_up():
    assert given(read(1, 1, 5), read(2, 6, 12, total=12)) == "partial"


def test_a_read_lapses_after_seven_days():
    assert given(read(1), now=LIFETIME) == "read"
    assert given(read(1), now=LIFETIME + 1) == "expired"


def test_kb_forget_revokes_until_the_next_read():
    forget = CommandRun(2, 0, "kb", " Forget ")
    assert given(read(1), forget) == "forgotten"
    assert given(read(1), forget, read(3)) == "read"


def test_a_summary_revokes_only_what_it_replaces():
    assert given(read(5), Compacted(9, 0, 1, 5)) == "compacted"
    assert given(read(5), Compacted(9, 0, 1, 4)) == "read"


def test_pruning_keeps_a_read_but_a_summary_of_the_pruned_result_does_not(world):
    log = Log().ask("q").read("C.md").read("D.md")
    log.add("tool/result", {"message": {"content": []}}, surfaceOp={"op": "replace", "startSeq": 3, "endSeq": 3})
    world.own(log.replace(1, 6))  # Seq 6 sits at the place of seq 3, so D.md, read at seq 5, is still seen.
    assert world.dump("contract", "s", "--at", 6)["files"]["/work/C.md"]["parts"]
    files = world.dump("contract", "s")["files"]
    assert (files["/work/C.md"]["revoked"], files["/work/D.md"]["revoked"]) == ("compacted", None)
