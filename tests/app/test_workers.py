import json
import subprocess
import sys

from tests.support.world import SESSIONS, get, put

# As on Windows and macOS, where a worker inherits nothing; and with workers however small the log is.
SPAWNING = """
import multiprocessing, os, sys
from kbproj.app import workers
from kbproj.cli.main import main
multiprocessing.set_start_method("spawn")
workers._WORTH_A_PROCESS, os.cpu_count = 1, lambda: 2
sys.exit(main(sys.argv[1:]))
"""


def shared_out(*command):
    done = subprocess.run([sys.executable, "-c", SPAWNING, *command, "--json"], capture_output=True, check=False)
    return json.loads(done.stdout)


def test_workers_give_what_one_process_gives(world):
    world.turn("部署")
    world.own(world.log().turn("离线的一轮"))
    world.run("import", SESSIONS)
    world.restart()
    assert shared_out("rebuild")["written"][0] == str(world.doc())
    assert "离线的一轮" in get(world.doc())
    assert shared_out("compact")["sessions"] == len(world.app.store.sessions())
    stream = world.app.store.workspace(str(world.workspace)).existing().path
    put(stream, stream.read_bytes() + b"junk\n")
    verified = shared_out("verify")
    assert verified["problems"]
    assert verified == world.run("verify", "--json", code=1).json
