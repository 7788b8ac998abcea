"""Input past a limit is refused with its cause, by a process that may use little memory and time."""

import subprocess
import sys

import pytest

from kbproj.base.files import zstd
from tests.support.logs import Log
from tests.support.world import put

CAPPED = """
import sys
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
from kbproj.cli.main import main
sys.exit(main(sys.argv[1:]))
"""
EVENT = b'{"type":"user/message","seq":4,"time":1,"data":'


def bomb(filler):
    return zstd.compress(filler * (2**26 // len(filler))) * 160  # 10 GB


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (lambda: zstd.compress(EVENT) + bomb(b"a"), "longer than 64 MB"),
        (lambda: zstd.compress(EVENT + b"[" * 10**6 + b"]" * 10**6 + b"}\n"), "nested too deeply"),
        (lambda: bomb(b"\n"), "expands to more than"),
        (lambda: bomb(b"x\n"), "gave up after 100 problems"),
    ],
    ids=["line", "nesting", "expansion", "damage"],
)
def test_a_log_past_a_limit_is_refused_and_what_came_before_is_kept(world, tail, cause):
    path = put(world.root / "a.jsonl.zstd", b"".join(Log().turn("之前").frames()) + tail())
    done = subprocess.run([sys.executable, "-c", CAPPED, "import", path], capture_output=True, encoding="utf-8")
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr[-500:]
    assert world.dump("journal", "s")["turns"][0]["question"] == "之前"


def test_an_oversized_document_or_entry_is_refused(world):
    world.write()
    put(world.doc(), b"#" * (2**24 + 1))
    assert "larger than 16 MB" in world.render(code=1).err
    assert "20000 characters" in world.run("memory", "set", "k", "x" * 20_001, code=1).err
