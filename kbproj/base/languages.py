"""Chinese and English: which of them a text is in, and messages that can be shown in either.

Messages are written in English in the code. `locales/zh.po` is the gettext catalogue that translates them.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

Language = Literal["zh", "en"]

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|\S*[/\\][!-~]+", re.DOTALL)


def language_of(text: str) -> Language | None:
    """The language that a person writes in, or None if the text has no words.

    Chinese speakers paste English errors and names, so a little Chinese outweighs a lot of English.
    """
    prose = _CODE.sub(" ", text[:2000]).strip() or text
    chinese = len(re.findall("[\u4e00-\u9fff]", prose))
    english = len(re.findall("[A-Za-z]+", prose))
    if not chinese and not english:
        return None
    opens_in_chinese = re.match("\\W*[\u4e00-\u9fff]", prose) is not None
    ends_in_chinese = re.search("[\u4e00-\u9fff][。？！，]|[了吗呢吧么下]\\W*$", prose) is not None
    if opens_in_chinese or ends_in_chinese or chinese >= english:
        return "zh"
    return "en"


@cache
def catalogue(language: Language) -> dict[str, str]:
    """Each English message with its translation."""
    if language == "en":
        return {}
    import polib

    entries = polib.pofile(Path(__file__).with_name("locales").joinpath(f"{language}.po").read_text("utf-8"))
    return {entry.msgid: entry.msgstr for entry in entries.translated_entries()}


class Message(str):
    """English text that remembers how it was made, so that it can be shown in another language later."""

    template: str
    values: Mapping[str, Any]

    def __new__(cls, template: str, **values: Any) -> Self:
        message = super().__new__(cls, template.format(**values))
        message.template = template
        message.values = values
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return from_data, (to_data(self),)


def translate(text: str, language: Language) -> str:
    """A `Message` in a language. Any other text, such as a name or a path, stays as it is."""
    if not isinstance(text, Message):
        return text
    template = catalogue(language).get(text.template, text.template)
    return template.format(**{name: translate(value, language) for name, value in text.values.items()})


def to_data(text: object) -> Any:
    """A text as JSON, from which `from_data` makes the same `Message` again."""
    if isinstance(text, Message):
        return [text.template, {name: to_data(value) for name, value in text.values.items()}]
    return str(text)


def from_data(data: Any) -> str:
    """The text that `to_data` stored."""
    if isinstance(data, str):
        return data
    template, values = data
    return Message(template, **{name: from_data(value) for name, value in values.items()})
