"""The plugin's own logic, and what it costs in each request."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from kbproj.hosts.dsh.declarations import declarations


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_the_queue_and_the_retries():
    done = subprocess.run(["node", "--test", Path(__file__).with_name("tap.test.mjs")], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_tools_and_the_prompt_stay_short():
    """`benchmarks/tokens.py` counts the tokens. This much text is the budget."""
    declared = declarations()
    assert len(json.dumps(declared["tools"], separators=(",", ":"))) + len(declared["sections"][0]["text"]) < 4300
