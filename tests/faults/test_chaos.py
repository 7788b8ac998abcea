import os
import subprocess
import sys

import pytest

from tests.support.world import ROOT


@pytest.mark.skipif(os.name == "nt", reason="it forks")
def test_random_kills_and_faults_lose_nothing():
    command = [sys.executable, "-m", "tests.faults.chaos", "--kills", "60"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "acknowledged writes" in done.stdout
