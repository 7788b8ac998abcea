"""Works out where a shell command would write, without running it.

The guard asks before a command runs, and the journal afterwards.

`bash` and `powershell` walk a syntax tree and hand each command to the tables in `programs`, `git` and `cmdlets`,
which note their effects on a `Machine`.
"""

import os
from functools import lru_cache

from kbproj.base import paths
from kbproj.base.errors import KbError
from kbproj.shell import bash, powershell
from kbproj.shell.machine import Machine

MAX_COMMAND = 2**20
"""Characters."""


def analyse(shell: str, command: str, cwd: str) -> Machine:
    """The shell's state after a command, with every write that it would make."""
    if len(command) > MAX_COMMAND:
        raise KbError(f"the command is longer than {MAX_COMMAND:,} characters")
    machine = Machine(cwd, {"bash": bash.run, "pwsh": powershell.run})
    try:
        machine.shells[shell](machine, command)
    except RecursionError:
        raise KbError("the command is nested too deeply") from None
    return machine


@lru_cache(1024)
def named_targets(shell: str, command: str, cwd: str) -> list[str]:
    """The files that a command writes by name. Folders, wildcards and what only a run would tell are left out."""
    writes = (write for write in analyse(shell, command, cwd).writes if write.reach in ("file", "entry"))
    named = (paths.join(write.path, ".") for write in writes if not set(write.path) & set("…*?"))
    return [path for path in named if not os.path.isdir(path)]
