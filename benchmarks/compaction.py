"""The compacted log beside DSH's files: `python -m benchmarks.compaction`."""

import shutil

from benchmarks.common import KBPROJ, process, report, scratch
from benchmarks.generate import generate
from benchmarks.record import record
from tests.support.world import SESSIONS


def size_of(folder, pattern):
    return sum(path.stat().st_size for path in folder.rglob(pattern))


if __name__ == "__main__":
    sources = {
        "short sessions of the real DSH": lambda home: shutil.copytree(SESSIONS, home / "sessions"),
        "long sessions of the real DSH": lambda home: record(home, 10),
        "generated random words": lambda home: generate(home / "sessions", ["/work"], sessions=100, turns=(1, 6)),
    }
    for name, fill in sources.items():
        with scratch() as home:
            fill(home)
            process([*KBPROJ, "import"], home)
            plain = size_of(home / "kbproj", "*.jsonl") / 2**20
            took, _ = process([*KBPROJ, "compact"], home)
            share = size_of(home / "kbproj", "*.jsonl*") / size_of(home / "sessions", "*.zstd")
            report(f"compacted / DSH's files, {name}", share, at_most=0.6, detail=f"{plain:.1f} MB in {took:.1f} s")
