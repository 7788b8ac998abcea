"""Has the real DSH write logs: `python -m benchmarks.record FOLDER MEGABYTES`.

In sessions of ten turns it reads, searches and copies Python's library, and talks in paragraphs of Python's manual.
"""

import random
import sys
import sysconfig
from itertools import count
from pathlib import Path
from pydoc_data.topics import topics

from kbproj.base.files import zstd
from tests.support.scripted_dsh import ScriptedModel, call, harness, say

LIBRARY = Path(sysconfig.get_path("stdlib"))
SOURCES = sorted(path for path in LIBRARY.rglob("*.py") if not {"site-packages", "test"} & set(path.parts))
PARAGRAPHS = sorted({text for topic in topics.values() for text in topic.split("\n\n") if len(text) > 100})
TURNS = 10


def _step(rng, name):
    source = rng.choice(SOURCES)
    calls = [
        call("read", file_path=str(source)),
        call("write", file_path=f"{name}.py", content=source.read_text("utf-8", "replace")[:3000]),
        call("bash", command=f"grep -n 'def ' '{source}' | head -60", description="list functions"),
    ]
    return [say(rng.choice(PARAGRAPHS)), *rng.choices(calls, [6, 3, 1])]


def logs_in(home):
    """Each log, uncompressed."""
    return (zstd.decompress(path.read_bytes()) for path in sorted(home.glob("sessions/*/*/*.zstd")))


def record(home, megabytes):
    """Sessions in a DSH home, until their logs have about that size uncompressed."""
    rng, size = random.Random(0), 0
    (workspace := home / "workspace").mkdir(parents=True)
    with ScriptedModel() as model, harness(home, workspace, model) as dsh:
        for session in count():
            for turn in range(TURNS):
                model.play(*(_step(rng, f"{session}-{turn}-{step}") for step in range(rng.randrange(1, 8))))
                model.play(say("\n\n".join(rng.sample(PARAGRAPHS, rng.randint(1, 5)))))
                dsh.run(rng.choice(PARAGRAPHS), session_id=f"s{session}")
                model.requests.clear()
            size += sum(len(zstd.decompress(log.read_bytes())) for log in home.glob(f"sessions/*/s{session}/*.zstd"))
            if size >= megabytes * 2**20:
                return


if __name__ == "__main__":
    record(Path(sys.argv[1]), int(sys.argv[2]))
