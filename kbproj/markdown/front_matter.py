"""The YAML block at the top of a note."""

import re

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?P<fields>.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)


def split_front_matter(text: str) -> tuple[str | None, str]:
    """The lines between the block's dashes, or None if there is no block; and the rest. Line ends are LF."""
    found = _FRONT_MATTER.match(text)
    if found is None:
        return None, text
    return found["fields"], text[found.end() :]
