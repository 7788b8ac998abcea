"""The compacted log beside DSH's files: `python -m benchmarks.compaction`."""

import random
import shutil
import sysconfig
from pathlib import Path
from pydoc_data.topics import topics

from benchmarks.common import KBPROJ, process, report, scratch
from benchmarks.generate import generate
from tests.support.scripted_dsh import ScriptedModel, call, harness, say
from tests.support.world import SESSIONS


def record(home):
    """The real DSH reads, searches and copies Python's library, and talks in paragraphs of Python's manual."""
    rng, library = random.Random(0), Path(sysconfig.get_path("stdlib"))
    sources = sorted(library.glob("*.py"))
    paragraphs = sorted({text for topic in topics.values() for text in topic.split("\n\n") if len(text) > 100})
    (workspace := home / "workspace").mkdir(parents=True)
    with ScriptedModel() as model, harness(home, workspace, model) as dsh:
        for session, turns in enumerate((1, 2, 3, 5, 8, 12, 20)):
            unsaid = rng.sample(paragraphs, len(paragraphs))

            def talk(unsaid=unsaid):
                return "\n\n".join(unsaid.pop() for _ in range(rng.randint(1, 7)))

            for turn in range(turns):
                for step in range(rng.randrange(1, 10)):
                    source = rng.choice(sources)
                    calls = [
                        call("read", file_path=str(source), limit=300),
                        call("bash", command=f"grep -n 'def ' '{source}' | head -60", description="list functions"),
                        call(
                            "write", file_path=f"{session}-{turn}-{step}.py", content=source.read_text("utf-8")[:3000]
                        ),
                    ]
                    model.play([say(talk()), rng.choice(calls)])
                model.play(say(talk()))
                dsh.run(unsaid.pop(), session_id=f"s{session}")
                model.requests.clear()


def size_of(folder, pattern):
    return sum(path.stat().st_size for path in folder.rglob(pattern))


if __name__ == "__main__":
    sources = {
        "short sessions of the real DSH": lambda home: shutil.copytree(SESSIONS, home / "sessions"),
        "long sessions of the real DSH": record,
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
