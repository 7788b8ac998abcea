"""The user's table of words that mean the same."""

import unicodedata
from pathlib import Path

from pydantic import ValidationError

from kbproj.base.errors import explain
from kbproj.base.languages import Message
from kbproj.base.model import Model


class Synonyms(Model):
    groups: list[list[str]]


def read_synonyms(path: Path) -> tuple[list[list[str]], list[str]]:
    """The groups, and a note if the file is broken. It is read for each search, so an edit takes effect at once."""
    try:
        text = path.read_text("utf-8-sig")
        groups = Synonyms.model_validate_json(text).groups if text.strip() else []
    except FileNotFoundError:
        return [], []
    except (OSError, UnicodeDecodeError, ValidationError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else explain(error)[:300]
        return [], [
            Message("searched without synonyms, because {path} cannot be read: {cause}", path=path, cause=cause)
        ]
    return [[unicodedata.normalize("NFKC", word.strip()) for word in group if word.strip()] for group in groups], []
