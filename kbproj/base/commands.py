"""What a shell command line tries to do, so that two runs can be compared though they are spelled differently."""

import re
from functools import lru_cache
from typing import NamedTuple

from kbproj.base import paths
from kbproj.base.patterns import compiled

# These look something up or prepare the way. If they fail, that is an answer and not a fault.
_NO_WORK = frozenset(
    """
    . [ cat cmp command cut diff dir echo egrep export find findstr grep head ls lsof netstat pgrep ps pwd rg
    select-object select-string set sleep sort source stat tail tasklist test test-path true type uniq wc where
    where-object which
    """.split()  # noqa: SIM905
)
_CHANGE_FOLDER = ("cd", "pushd", "set-location")
_HERE_DOCUMENT = r"(?ms)<<-? ?['\"]?(\w+)['\"]?([^\n]*\n).*?(?:^\s*\1$|\Z)"
_STEP = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\\n|(?!&&|\|\|)[^;\n])+"""
_PIPED = r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^|])+"""
_LAUNCHERS = r"^[\s(&|]*(?:\w+=\S* |sudo |time |timeout \d+ |npx |uv run |poetry run |python -m )*"
_SPELLINGS = {
    r"\\(?=[\w.])": "/",
    r"(?i)\.(?:exe|cmd|bat|ps1)(?![\w.])": "",
    r"(?<!\S)(?:\S*/(?:bin|Scripts)/|\./)": "",
    r"(?<!\S)(?:python[\d.]*|py(?: -3\S*)?)(?= )": "python",
}
"""The ways in which one program or path is written, on Windows too."""
_RUNS_NOTHING = frozenset(["--version", "--help", "--dry-run", "--collect-only", "--list"])
_ONLY_SHOWS = r"-[qvxsr]+|--(?:quiet|verbose|silent|tb=\w+|(?:no-)?color\S*|no-header|cov\S*)"
CHECKS = r"(?:^|[^a])test|build|lint|check|make|tsc|mypy|ruff|compile|jest|mocha|rspec|tox|clippy|\bvet\b|mvn|gradle"
_RUNS_TESTS = r"\S*(?:test|jest|mocha|rspec|tox)s?"


class Step(NamedTuple):
    """One program that a command line runs, without how it is launched and where its output goes."""

    folder: str
    words: tuple[str, ...]
    options: frozenset[str]

    @property
    def is_check(self) -> bool:
        """Whether it builds, tests or lints."""
        return (
            self.words[0] != "git"
            and "logs" not in self.words
            and compiled(CHECKS).search(" ".join(self.words[:3])) is not None
        )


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
    for spelling, plain in _SPELLINGS.items():
        step = compiled(spelling).sub(plain, step)
    for part in compiled(_PIPED).findall(step):
        words = re.split(r"\d?>", compiled(_LAUNCHERS).sub("", part))[0].rstrip(") ").split()
        if words and words[0].lower() not in _NO_WORK and not words[0].lower().startswith("get-"):
            return words
    return []


def runs_check(command: str) -> bool:
    """Whether any step of a command line builds, tests or lints."""
    return any(step.is_check for step in steps(command, "", ""))


def aims(tried: tuple[Step, ...]) -> tuple[Step, ...]:
    """What must pass before a command line that failed is mended: its checks, or else its last step."""
    last = tuple(step for step in tried if step.words[0] != "exit")[-1:] or tried[-1:]
    return tuple(step for step in tried if step.is_check) or last


def left_after(passed: tuple[Step, ...], failed: tuple[Step, ...]) -> tuple[Step, ...]:
    """The `aims` that a command line which passed has not met."""
    return tuple(aim for aim in failed if not any(_covers(step, aim) for step in passed))


def _covers(passed: Step, failed: Step) -> bool:
    added = passed.options - failed.options
    if passed.folder != failed.folder or added & _RUNS_NOTHING:
        return False
    if passed.words == failed.words:
        return True
    runs_tests = any(map(compiled(_RUNS_TESTS).fullmatch, passed.words))
    if added and not runs_tests and passed.words[: len(failed.words)] == failed.words and len(failed.words) > 1:
        return True  # The further words are an option's value, such as a mirror.
    # Checking all also checks the file that failed. But `make` is not all of `make test`.
    is_wider = runs_tests or (
        passed.is_check and all(set(word) & set("/.") for word in failed.words[len(passed.words) :])
    )
    if not is_wider or len(passed.words) > len(failed.words) or not all(map(compiled(_ONLY_SHOWS).fullmatch, added)):
        return False
    return all(
        f"{theirs}/".startswith((f"{ours.rstrip('/.')}/", f"{ours}::"))
        for ours, theirs in zip(passed.words, failed.words, strict=False)
    )
