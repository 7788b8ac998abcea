"""Works out where a shell command would write, without running it.

`bash` and `powershell` walk a syntax tree and hand each command to the tables in `programs`, `git` and `cmdlets`,
which note their effects on a `Machine`.
"""

from kbproj.base.errors import KbError
from kbproj.vault.shell import bash, powershell
from kbproj.vault.shell.machine import Machine

MAX_COMMAND = 2**20
"""Characters."""


def analyse(shell: str, command: str, cwd: str) -> Machine:
    if len(command) > MAX_COMMAND:
        raise KbError(f"the command is longer than {MAX_COMMAND:,} characters")
    machine = Machine(cwd, {"bash": bash.run, "pwsh": powershell.run})
    try:
        machine.shells[shell](machine, command)
    except RecursionError:
        raise KbError("the command is nested too deeply") from None
    return machine
