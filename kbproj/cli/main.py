"""The entry point. A command's module is imported only when the command runs."""

import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Sequence
from importlib import import_module

from kbproj.cli.parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # States are many small objects without cycles. Python 3.11 looks after every 700.
    atexit.register(gc.freeze)  # Nor is there anything to gain from a last look.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and (stream.encoding, stream.errors) != ("utf-8", "replace"):
            stream.reconfigure(encoding="utf-8", errors="replace")
    parser = build_parser()
    if re.search("[\udc80-\udcff]", "".join(sys.argv if argv is None else argv)):
        parser.error("an argument is not text in this locale's encoding; use a UTF-8 locale, or set PYTHONUTF8=1")
    args = parser.parse_args(argv)

    from kbproj.app.core import App
    from kbproj.base.errors import KbError, UsageError, explain
    from kbproj.base.paths import dsh_home
    from kbproj.cli.output import warn

    module, function = args.run.split(":")
    vault = getattr(args, "vault", None)
    try:
        with App(dsh_home(), {"vaultRoot": str(vault.absolute())} if vault else {}) as app:
            code: int = getattr(import_module(f"kbproj.cli.{module}"), function)(app, args)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # `kbproj log … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (KbError, OSError) as error:
        warn(f"error: {explain(error)}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
