"""The one error that users are meant to read."""

from pydantic import ValidationError


class KbError(Exception):
    """A failure whose message names the cause. It is shown without a traceback."""


class UsageError(KbError):
    """The command was given wrongly."""


def explain(error: BaseException) -> str:
    """One line for any exception."""
    if isinstance(error, KbError):
        return str(error)
    if isinstance(error, ValidationError):
        return "; ".join(
            f"{'.'.join(map(str, detail['loc']))}: {detail['msg'].removeprefix('Value error, ')}".removeprefix(": ")
            for detail in error.errors()
        )
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        return f"{name}: {error.strerror}" if name else error.strerror
    return f"{type(error).__name__}: {error}"
