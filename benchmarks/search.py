"""Search quality and speed beside the replaced plugin's method.

    python -m benchmarks.search --data FOLDER [--distractors FOLDER [--paragraphs]]

`--data` holds SQuAD-style JSON files. `--distractors` holds Markdown and source files to hide the passages among.
With `--paragraphs`, each of their paragraphs is a passage; without, kbproj joins short ones. Both sides get the same.
"""

import json
import math
import os
import random
import re
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path

from benchmarks.common import KBPROJ, medians, percentile, process, report, scratch, seconds
from kbproj.app.app import App
from kbproj.features.search.library import Library
from kbproj.index.passages import cut_file
from kbproj.index.query import analyse

STOP = re.compile("an?|the|of|to|in|is|are|was|were|and|or|for|on|with|by|at|as|wh(at|ich|o|en|ere)|how|did|does|do")
DISTRACTORS = 100_000


def baseline_terms(text):
    runs = re.findall(r"[\u3400-\u9fff]+", text)
    words = re.findall(r"[a-z0-9]+", text.lower())
    return [run[at : at + 2] for run in runs for at in range(max(len(run) - 1, 1))] + [
        w for w in words if not STOP.fullmatch(w)
    ]


class Baseline:
    """BM25 (k1 1.2, b 0.75) over CJK bigrams and lower-cased words."""

    def __init__(self, texts):
        self.counts = [Counter(baseline_terms(text)) for text in texts]
        lengths = [counts.total() for counts in self.counts]
        average = sum(lengths) / len(lengths)
        self.damping = [1.2 * (0.25 + 0.75 * length / average) for length in lengths]
        self.holders = defaultdict(list)
        for at, counts in enumerate(self.counts):
            for term in counts:
                self.holders[term].append(at)

    def _weights(self, query):
        found = {term: len(self.holders[term]) for term in set(baseline_terms(query))}
        return [(term, math.log(1 + (len(self.counts) - n + 0.5) / (n + 0.5))) for term, n in found.items()]

    def scan(self, query):
        """As the replaced plugin does it. Only this is timed."""
        weights, best, top = self._weights(query), 0, None
        for at, counts in enumerate(self.counts):
            score = 0
            for term, weight in weights:
                if term in counts:
                    score += weight * counts[term] / (counts[term] + self.damping[at])
            if score > best:
                best, top = score, at
        return top

    def first(self, query):
        """The same ranking through an inverted list, so that thousands of questions can be asked."""
        scores = Counter()
        for term, weight in self._weights(query):
            for at in self.holders[term]:
                scores[at] += weight * self.counts[at][term] / (self.counts[at][term] + self.damping[at])
        return max(scores, key=scores.get, default=None)


def load(path):
    passages, questions = [], []
    for number, article in enumerate(json.loads(path.read_bytes())["data"]):
        for paragraph in article["paragraphs"]:
            questions += [
                (qa["question"], len(passages), number % 2 == 1) for qa in paragraph["qas"] if qa["question"].strip()
            ]
            passages.append(paragraph["context"])
    return passages, questions


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    os.utime(path, (1e9, 1e9))


def lay_out(workspace, passages, kept):
    for old in workspace.glob("notes/*"):
        old.unlink()
    for at in kept:
        write(workspace / "notes" / f"p{at}.md", passages[at] + "\n")


def as_sections(text):
    """Markdown in which each paragraph of a text stands under a heading without words."""
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^ *(#+|```|~~~|<!--|---+)", "", text))
    return "".join(f"# *\n\n{paragraph.strip()}\n\n" for paragraph in paragraphs if re.search(r"\w", paragraph))


def copy_distractors(source, workspace, paragraphs):
    texts = []
    found = (path for path in sorted(source.rglob("*")) if path.suffix in (".md", ".ts", ".tsx", ".js", ".py"))
    for number, path in enumerate(path for path in found if path.is_file() and path.stat().st_size < 500_000):
        text = path.read_text("utf-8", "replace").replace("\0", "")
        name, text = (f"{number}.md", as_sections(text)) if paragraphs else (f"{number}{path.suffix}", text)
        write(workspace / f"d{number // 50}" / name, text)
        texts += [passage.text for passage in cut_file(name, text)]
        if len(texts) >= DISTRACTORS:
            break
    return texts


def top_1(baseline, questions, ask):
    ours = sum(bool(hits := ask(question).hits) and hits[0].path == f"notes/p{at}.md" for question, at, _ in questions)
    return 100 * ours / len(questions), 100 * sum(baseline.first(q) == at for q, at, _ in questions) / len(questions)


def quality(name, passages, questions, root):
    workspace = root / name
    lay_out(workspace, passages, range(len(passages)))
    with App(root / "home") as app:
        library = Library(app, str(workspace))
        ours, theirs = top_1(Baseline(passages), questions, library.search)
        report(f"{name}: right passage first, %", ours, at_least=round(theirs, 3))
        verdicts = []
        for seed in range(3):
            kept = set(random.Random(100 + seed).sample(range(len(passages)), len(passages) // 2))
            lay_out(workspace, passages, kept)
            verdicts += [(at in kept, library.search(question).verdict, unseen) for question, at, unseen in questions]

    def share(answerable, verdict, label, **target):
        def among(rows):
            return 100 * rows.count(verdict) / len(rows)

        everything = among([found for able, found, _ in verdicts if able == answerable])
        held_out = among([found for able, found, unseen in verdicts if able == answerable and unseen])
        report(f"{name}: {label}, %", everything, detail=f"held-out articles: {held_out:.1f}", **target)

    share(True, "found", "answerable, found", at_least=90)
    share(True, "none", "answerable, none", at_most=3)
    share(False, "found", "unanswerable, found", at_most=20)


def at_scale(sets, source, paragraphs, root):
    workspace, home = root / "large", root / "home"
    texts = copy_distractors(source, workspace, paragraphs)
    build, peak = process([*KBPROJ, "index", "--workspace", workspace], home)
    report(f"build of {len(texts):,} passages, peak MB", peak, at_most=300, detail=f"{build:.1f} s")
    with App(home) as app:
        library = Library(app, str(workspace))
        for name, (passages, questions) in sets.items():
            lay_out(workspace, passages, range(len(passages)))
            time.sleep(2.1)  # A folder that has just changed is listed again by every search.
            library.index()
            baseline = Baseline(passages + texts)
            ours, theirs = top_1(baseline, questions, library.search)
            detail = f"first: {ours:.1f}% against {theirs:.1f}%"
            report(
                f"{name}: misses among distractors / baseline's",
                (100 - ours) / (100 - theirs),
                at_most=0.6,
                detail=detail,
            )
            sample = [question for question, *_ in random.Random(0).sample(questions, 200)]
            scan = percentile([seconds(lambda q=q, scan=baseline.scan: scan(q)) for q in sample], 0.95)
            query = percentile([seconds(lambda q=q: library.answer(analyse(q))) for q in sample], 0.95)
            whole = percentile([seconds(lambda q=q: library.search(q)) for q in sample], 0.95)
            detail = f"{query * 1e3:.1f} ms against {scan * 1e3:.0f}; {whole * 1e3:.1f} with the staleness check"
            report(f"{name}: warm query at p95, times faster", scan / query, at_least=20, detail=detail)
        [index] = library.indexes
        names = [f"{index.root}/{name}" for name in index.known]
        check, bare = medians(15, lambda: seconds(index.staleness), lambda: seconds(lambda: all(map(os.stat, names))))
        report(
            "staleness check / bare stat", check / bare, at_most=2, detail=f"{check * 1e3:.1f} ms, {len(names):,} files"
        )
        write(Path(names[0]), "changed\n")
        update = seconds(library.index)
        report("update of one file / full build", update / build, at_most=0.02, detail=f"{update * 1e3:.0f} ms")
    queries = "\n".join(question for _, questions in sets.values() for question, *_ in islice(questions, 200))
    _, peak = process([*KBPROJ, "search", "--json", "-", "--workspace", workspace], home, queries.encode())
    report("searching, peak MB", peak, at_most=300)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--distractors", type=Path)
    parser.add_argument("--paragraphs", action="store_true")
    args = parser.parse_args()
    sets = {path.stem: load(path) for path in sorted(args.data.glob("*.json"))}
    with scratch() as root:
        for name, (passages, questions) in sets.items():
            quality(name, passages, questions, root)
        if args.distractors:
            at_scale(sets, args.distractors, args.paragraphs, root)
