import os
import subprocess
import sys

from tests.support.world import ROOT


def test_random_kills_and_faults_lose_nothing():
    command = [sys.executable, "-m", "tests.faults.chaos", "--kills", "12" if os.name == "nt" else "60"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "acknowledged writes" in done.stdout
