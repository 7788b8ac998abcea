"""Carries a person's edit over to what the log says by now, item by item.

Three versions take part: the `base` that the person started from, what they `saved`, and the `current` render.
"""

import re
from collections import defaultdict
from collections.abc import Container, Mapping
from difflib import SequenceMatcher

from kbproj.markdown.items import Item, is_replaceable

Base = Mapping[str, str]
"""The value of each item by its key, in the file's order."""

_ALIKE = 0.6
_OPENING = re.compile(r"[A-Za-z]+|\w")
_NUMBER = re.compile(r"\s*(\d*)")


def _are_alike(one: Item, other: Item, *, is_only_rival: bool) -> bool:
    """Whether two items word one thing. A model may also have put something quite different in an item's place."""
    ratio = SequenceMatcher(None, one.meaning[:300], other.meaning[:300], autojunk=False).ratio()
    starts_alike = _OPENING.findall(one.meaning)[:1] == _OPENING.findall(other.meaning)[:1]
    return one.part == other.part and (ratio >= _ALIKE or (is_only_rival and starts_alike))


def distance(base: Base, saved: list[Item]) -> int:
    """How many items were added, removed or changed between a version and what was saved."""
    removed = base.keys() - {item.key for item in saved}
    return len(removed) + sum(base.get(item.key) != item.value for item in saved)


def _successors(base: Base, items: list[Item]) -> dict[str, list[Item]]:
    """For each item that a version has removed from among others that stay, the new items in its place."""
    keys = {item.key for item in items}
    added_after: dict[str, list[Item]] = defaultdict(list)
    place = ""
    for item in items:
        if item.key in base:
            place = item.key
        elif is_replaceable(item.key):
            added_after[place].append(item)
    removed_after: dict[str, list[str]] = defaultdict(list)
    place = ""
    for key in base:
        if key in keys:
            place = key
        elif is_replaceable(key):
            removed_after[place].append(key)
    return {removed[0]: added_after[place] for place, removed in removed_after.items() if len(removed) == 1}


def _overruled(base: Base, saved: list[Item], current: list[Item]) -> set[str]:
    """The current wordings of items that the person has reworded too."""
    kept = {item.key for item in saved}
    theirs = _successors(base, current)
    found = set()
    for key, wordings in _successors(base, saved).items():
        rivals = theirs.get(key, [])
        if len(wordings) == 1:
            found |= {rival.key for rival in rivals if _are_alike(rival, wordings[0], is_only_rival=len(rivals) == 1)}
    return found - kept


def _weave(leading: list[Item], other: list[Item], wanted: Container[str]) -> list[str]:
    """The wanted keys in the order of `leading`. Each that only `other` has follows the one that it follows there."""
    placed = {item.key for item in leading}
    after: dict[str, list[str]] = defaultdict(list)
    place = ""
    for item in other:
        if item.key in placed:
            place = item.key
        else:
            after[place].append(item.key)
    order = list(after[""])
    for item in leading:
        order += [item.key, *after[item.key]]
    return [key for key in order if key in wanted]


def merge(base: Base, saved: list[Item], current: list[Item]) -> list[Item]:
    """The current items with the person's changes. Where both changed one item, the person's stands."""
    overruled = _overruled(base, saved, current)
    kept = {item.key for item in saved}
    merged = {item.key: item for item in current if item.key in kept or item.key not in base}
    for item in saved:
        is_changed = base.get(item.key) != item.value
        if is_changed and not (item.key in merged and merged[item.key].value == item.value):
            merged[item.key] = item
    wanted = merged.keys() - overruled
    was_reordered = [key for key in base if key in kept] != [item.key for item in saved if item.key in base]
    order = _weave(saved, current, wanted) if was_reordered else _weave(current, saved, wanted)
    return [merged[key] for key in order]


def respelled(current: list[Item], saved: list[Item]) -> list[Item]:
    """The current items, spelled as the file spells them wherever they mean the same."""
    on_disk = {item.key: item for item in saved}
    found = []
    for item in current:
        old = on_disk.get(item.key)
        is_same = old is not None and old.meaning == item.meaning and _number(old) == _number(item)
        found.append(old if old and is_same else item)
    return found


def _number(item: Item) -> list[str]:
    return _NUMBER.findall(item.raw[:12])[:1]
