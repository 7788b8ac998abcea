"""The entry point: it sets the process up, runs a command, and turns an error into a message and an exit code."""

import atexit
import gc
import io
import os
import re
import sys
import traceback
from collections.abc import Sequence

from kbproj import __version__


def _prepare_process() -> None:
    gc.set_threshold(100_000)  # States are many small objects without cycles. Python 3.11 looks after every 700.
    atexit.register(gc.freeze)  # Nor is there anything to gain from a last look.
    for stream in (sys.stdin, sys.stdout, sys.stderr):  # UTF-8, whatever the console's code page
        if isinstance(stream, io.TextIOWrapper) and (stream.encoding, stream.errors) != ("utf-8", "replace"):
            stream.reconfigure(encoding="utf-8", errors="replace")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and give its exit code."""
    _prepare_process()
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments[:1] == ["--version"]:  # It needs none of the imports below.
        print(f"kbproj {__version__}")
        return 0
    import typer

    from kbproj.base.errors import KbError, UsageError, explain
    from kbproj.cli.root import root

    try:
        if re.search("[\udc80-\udcff]", "".join(arguments)):
            raise UsageError(
                "an argument is not text in this locale's encoding; use a UTF-8 locale, or set PYTHONUTF8=1"
            )
        # On Windows the library would expand wildcards and variables in every argument, a memory's text included.
        typer.main.get_command(root).main(arguments, "kbproj", windows_expand_args=False)
    except SystemExit as end:
        if isinstance(end.__context__, BrokenPipeError):  # `kbproj log … | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 0
        return int(end.code or 0)
    except (KbError, OSError) as error:
        from kbproj.app.console import warn
        from kbproj.app.diagnostics import is_verbose

        warn(traceback.format_exc() if is_verbose() else f"error: {explain(error)}")
        return 2 if isinstance(error, UsageError) else 1
    return 0
