"""What a shell command line tries to do, so that two runs can be compared though they are spelled differently."""

import re
from functools import lru_cache
from typing import NamedTuple

from kbproj.base import paths
from kbproj.base.patterns import compiled

# These look something up or prepare the way. If they fail, that is an answer and not a fault.
_NO_WORK = frozenset(
    """
    [ cat cmp command diff dir echo egrep export find get-childitem get-content grep head ls pgrep pwd rg select-string
    awk cut sed select-object set sleep sort source . stat tail test test-path true type uniq wc where which xargs
    """.split()  # noqa: SIM905
)
_CHANGE_FOLDER = ("cd", "pushd", "set-location")
_HERE_DOCUMENT = r"(?ms)<<-? ?['\"]?(\w+)['\"]?([^\n]*\n).*?(?:^\s*\1$|\Z)"
_STEP = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\\n|(?!&&|\|\|)[^;\n])+"""
_PIPED = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^|])+"""
_LAUNCHERS = r"^[\s(&|]*(?:\w+=\S* |sudo |time |timeout \d+ |npx |uv run |poetry run |\S*python[\d.]* -m )*"
_RUNS_NOTHING = frozenset(["--version", "--help", "--dry-run", "--collect-only", "--list"])
_ONLY_SHOWS = r"-[qvxsr]+|--(?:quiet|verbose|silent|tb=\w+|(?:no-)?color\S*|no-header)"
CHECKS = r"test|build|lint|check|make|tsc|mypy|ruff|compile|jest|mocha|rspec|tox|clippy|\bvet\b|mvn|gradle"
_RUNS_TESTS = r"\S*(?:test|jest|mocha|rspec|tox)s?"


class Step(NamedTuple):
    """One program that a command line runs, without how it is launched and where its output goes."""

    folder: str
    words: tuple[str, ...]
    options: frozenset[str]

    @property
    def is_check(self) -> bool:
        """Whether it builds, tests or lints."""
        return self.words[0] != "git" and compiled(CHECKS).search(" ".join(self.words[:3])) is not None


@lru_cache(4096)
def steps(command: str, folder: str, workspace: str) -> tuple[Step, ...]:
    """The steps that do work, each with its folder as seen from the workspace."""
    found = []
    for text in compiled(_STEP).findall(compiled(_HERE_DOCUMENT).sub(r"\2", command)):
        words = _words(text)
        program = "".join(words[:1]).lower()
        if program in _CHANGE_FOLDER:
            folder = paths.join(folder, " ".join(words[1:]).strip("\"'"))
        elif program and not program.startswith(("#", "$env:")):
            options = frozenset(word for word in words[1:] if word.startswith("-"))
            operands = (words[0], *(word for word in words[1:] if word not in options))
            found.append(Step(paths.below(workspace, folder) or "", operands, options))
    return tuple(found)


def _words(step: str) -> list[str]:
    """Of a pipe, those of its first program that does work."""
    for part in compiled(_PIPED).findall(step):
        words = re.split(r"\d?>", compiled(_LAUNCHERS).sub("", part))[0].rstrip(") ").split()
        if words and words[0].lower() not in _NO_WORK:
            return words
    return []


def aims(tried: tuple[Step, ...]) -> tuple[Step, ...]:
    """What must pass before a command line that failed is mended: its checks, or else its last step."""
    return tuple(step for step in tried if step.is_check) or tried[-1:]


def left_after(passed: tuple[Step, ...], failed: tuple[Step, ...]) -> tuple[Step, ...]:
    """The `aims` that a command line which passed has not met."""
    return tuple(aim for aim in failed if not any(_covers(step, aim) for step in passed))


def _covers(passed: Step, failed: Step) -> bool:
    added = passed.options - failed.options
    if passed.folder != failed.folder or added & _RUNS_NOTHING:
        return False
    if passed.words == failed.words:
        return True
    # Running all the tests also runs the one that failed.
    runs_tests = any(map(compiled(_RUNS_TESTS).fullmatch, passed.words))
    if not runs_tests or len(passed.words) > len(failed.words) or not all(map(compiled(_ONLY_SHOWS).fullmatch, added)):
        return False
    return all(
        f"{theirs}/".startswith((f"{ours.rstrip('/.')}/", f"{ours}::"))
        for ours, theirs in zip(passed.words, failed.words, strict=False)
    )
