"""Timing, and printing a figure beside its target."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

KBPROJ = [sys.executable, "-m", "kbproj"]

# A child inherits its parent's peak memory on Linux, so a small process in between starts the one that is measured.
_MEASURE = """
import os, subprocess, sys, time
started = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), status)
"""


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="kbproj-bench-") as folder:
        yield Path(folder)


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def process(command, home=None, stdin=b""):
    """Seconds and peak megabytes of a whole process."""
    environment = os.environ | ({"DSH_HOME": str(home)} if home else {})
    measure = [sys.executable, "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(measure, env=environment, input=stdin, capture_output=True, check=True)
    took, peak, status = done.stdout.split()
    assert int(status) == 0, done.stderr.decode()
    return float(took), float(peak)


def medians(rounds, *works):
    """Runs the works in turn, so that a slow spell of the machine hits each alike."""
    results = [[work() for work in works] for _ in range(rounds)]
    return [
        tuple(map(statistics.median, zip(*runs, strict=True)))
        if isinstance(runs[0], tuple)
        else statistics.median(runs)
        for runs in zip(*results, strict=True)
    ]


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def report(measure, value, *, at_most=None, at_least=None, detail=""):
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"<= {at_most:g}" if at_most is not None else f">= {at_least:g}" if at_least is not None else ""
    verdict = "" if not target else "met" if met else "MISSED"
    print(f"{measure:<58} {value:>9.3f}  {target:<9} {verdict:<6} {detail}", flush=True)
