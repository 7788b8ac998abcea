"""Names for tasks that nobody has named, and for their files."""

import re
from collections.abc import Callable, Sequence
from itertools import chain

from kbproj.base import paths, sentences
from kbproj.base.languages import Language
from kbproj.base.masking import MASK
from kbproj.base.text import one_line
from kbproj.features.tasks.document.words import WORDS
from kbproj.projections.journal import JournalState, Turn

_WIDTH = 48
"""In Latin letters. A Chinese character is as wide as two."""
_TELLING_WIDTH = 8
_EARLY_TURNS = 3
"""If one of these changes something, a look-up before it was not yet the work."""


def _width(text: str) -> int:
    return len(text) + sum(character > "\u2e7f" for character in text)


def shortened(text: str, ellipsis: str = "") -> str:
    """A line cut to the width of a name, between words where it has any."""
    if _width(text[: _WIDTH + 1]) <= _WIDTH:
        return text
    end = _WIDTH
    while _width(text[:end]) > _WIDTH:
        end -= 1
    whole_words = re.sub(r"[A-Za-z0-9']+$", "", text[: end + 1])[:end]
    return (whole_words if len(whole_words) > end // 2 else text[:end]).rstrip() + ellipsis


def name_from(question: str, language: Language) -> str:
    """A readable name: the first sentence, with the next if that is only a greeting."""
    text = question.replace(MASK, "")
    prose = re.sub(r"```.*?(```|$)", " ", text, flags=re.DOTALL).strip() or text
    name = ""
    for sentence in re.split(r"[。！？；\n]|[.!?;](?:\s|$)", re.sub(r"[`*#<>\[\]\"“”]", "", prose)):
        name = one_line(name + " " + re.sub(r"[\\/:|?=]", " ", sentence))
        if _width(name) >= _TELLING_WIDTH:
            break
    return shortened(name).strip(" ,，、：.…-") or WORDS[language].untitled


def request_among(turns: Sequence[Turn]) -> int | None:
    """Which turn's question started the work. Small talk before it, and a bare "continue", do not count."""
    asked = [at for at, turn in enumerate(turns) if sentences.has_topic(turn.question)]
    changing = (at for at, turn in enumerate(turns[:_EARLY_TURNS]) if turn.changed or turn.todos or turn.plan)
    acting = (
        at for at, turn in enumerate(turns) if turn.changed or turn.todos or turn.plan or turn.commands or turn.read
    )
    first_work = next(chain(changing, acting), 0)
    leading_up = [at for at in asked if at <= first_work] or asked[:1]
    # A throwaway question is short, and "yes, do that" is shorter.
    return max(leading_up, key=lambda at: len(turns[at].question), default=None)


def subject_of(session: JournalState) -> str:
    """What a session is about: its title, else its goal, else the request that led to work, else its first question."""
    if session.title:
        return session.title
    early = session.turns[:20]
    goals = [turn.goal.objective for turn in early if turn.goal and turn.goal.objective]
    at = request_among(early)
    questions = [turn.question for turn in early[at or 0 :] if turn.question]
    return next(chain(goals, questions), "")


def free_file(name: str, language: Language, is_taken: Callable[[str], bool]) -> str:
    """The file name for a task."""
    return paths.free_file_name(paths.file_stem(name, WORDS[language].file_suffix), is_taken)
