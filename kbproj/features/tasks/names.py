"""Names for tasks that nobody has named, and for their files."""

import re
from collections.abc import Callable
from itertools import chain

from kbproj.base import paths, sentences
from kbproj.base.languages import Language
from kbproj.base.masking import MASK
from kbproj.base.text import one_line
from kbproj.features.tasks.document.words import WORDS
from kbproj.projections.journal import JournalState

_WIDTH = 48
"""In Latin letters. A Chinese character is as wide as two."""
_TELLING_WIDTH = 8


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


def subject_of(session: JournalState) -> str:
    """What a session is about: its title, else its goal, else the request that led to work, else its first question."""
    if session.title:
        return session.title
    early = session.turns[:20]
    goals = [turn.goal.objective for turn in early if turn.goal and turn.goal.objective]
    questions = [turn.question for turn in early if turn.question]
    first_work = next((at for at, turn in enumerate(early) if turn.changed or turn.commands or turn.todos), 0)
    leading_up = [turn.question for turn in early[: first_work + 1] if sentences.has_topic(turn.question)]
    request = sorted(leading_up, key=len)[-1:]  # A throwaway question is short, and "yes, do that" is shorter.
    return next(chain(goals, request, filter(sentences.has_topic, questions), questions), "")


def free_file(name: str, language: Language, is_taken: Callable[[str], bool]) -> str:
    """The file name for a task."""
    return paths.free_file_name(paths.file_stem(name, WORDS[language].file_suffix), is_taken)
