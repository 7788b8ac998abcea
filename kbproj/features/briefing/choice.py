"""Which open task a first message is about."""

from kbproj.base import sentences
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.threads import Thread, handoff_of, latest_work

_READ_CLOSELY = 15
"""The latest threads are known by their turns too, and older ones only by their names and purposes."""
_ANY_WORK = (
    "fix add write update change create remove check run help need want file code bug error project "
    "项目 修复 修改 添加 一下 文件 代码 问题"
)
_ENOUGH_ALONE = 0.5
_ENOUGH_WITH_TWO = 0.2
"""Shares of a message's words."""


def _texts(book: TaskBook, thread: Thread, *, closely: bool) -> tuple[str, str]:
    """What a thread is about, and what else it has to do with."""
    task = thread.task
    subject = [task.name, *task.sections.get("purpose", [])]
    rest = list(task.sections.get("next", []))
    if closely:
        handoff = handoff_of(book, thread)
        subject += [words.text for words in (handoff.objective, handoff.request) if words]
        rest += [todo.text for todo in handoff.open_todos]
        rest += [cited.value.text for cited in handoff.failing]
        answers = [filed.turn.answer_end for filed in handoff.turns[-1:]]
        rest += [answer for answer in answers if answer.endswith(("?", "？"))]  # The message may reply to it.
        rest += [path for filed in handoff.turns[-10:] for path in filed.changed]
    return " ".join(subject), " ".join(rest)


def choose(book: TaskBook, open_threads: list[Thread], message: str) -> Thread | None:
    """The thread that the message names by its words; the latest if it has no topic; or None if it is unrelated."""
    if not open_threads or not sentences.has_topic(message):
        return latest_work(book, open_threads)
    from kbproj.index.terms import telling_terms

    asked = telling_terms(sentences.topic_of(message)) - telling_terms(_ANY_WORK)
    best, best_score = None, 0.0
    for rank, thread in enumerate(open_threads):
        subject, rest = map(telling_terms, _texts(book, thread, closely=rank < _READ_CLOSELY))
        shared = asked & (subject | rest)
        share = len(shared) / max(len(asked), 1)
        is_about = share >= _ENOUGH_ALONE or (len(asked & subject) >= 2 and share >= _ENOUGH_WITH_TWO)
        score = len(asked & subject) + len(shared)
        if is_about and score > best_score:
            best, best_score = thread, score
    if best is None and sentences.asks_to_go_on(message):
        return latest_work(book, open_threads)
    return best
