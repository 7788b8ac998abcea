"""The one error that users are meant to read."""

from pydantic import ValidationError


class KbError(Exception):
    """A failure whose message names the cause. It is shown without a traceback.

    Give it a `Message` if it can reach `/kb` or the tab, which show it in DSH's language.
    """


class UsageError(KbError):
    """The command was given wrongly."""


def explain(error: BaseException) -> str:
    """One line that says what went wrong, for any exception."""
    if isinstance(error, KbError):
        message: str = error.args[0]
        return message
    if isinstance(error, ValidationError):
        return _explain_invalid(error)
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        return f"{name}: {error.strerror}" if name else error.strerror
    return f"{type(error).__name__}: {error}"


def _explain_invalid(error: ValidationError) -> str:
    faults = []
    for detail in error.errors():
        field = ".".join(map(str, detail["loc"]))
        cause = detail["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {cause}" if field else cause)
    return "; ".join(faults)
