"""A Markdown file that people and kbproj both edit, in which nobody undoes what they have not seen.

An edit is the difference between what was saved and the version that it descends from. It is merged item by item
into what the log says by now. So an old copy that is saved or checked out takes nothing away.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from kbproj.base import git
from kbproj.markdown import disk
from kbproj.markdown.items import Item, join
from kbproj.markdown.marks import Marks, render_name, take_marks, with_mark
from kbproj.markdown.merge import Base, distance, merge, respelled
from kbproj.markdown.versions import OnDisk, Version, Versions, version_id

_MERGED_NAMED = 3
"""How many renders from other stores a mark names."""


@dataclass
class Edit:
    """A change to be logged, as if it had been made to the latest render."""

    before: list[Item]
    after: list[Item]
    before_text: str
    after_text: str
    saved_text: str
    is_local: bool
    """It was made to a render of this store's. Otherwise it is a colleague's, or its past is unknown."""
    base: Base
    """What it was really made from."""


class Subject(Protocol):
    """What a synced file is about: a task, or a memory."""

    def render(self) -> str:
        """The file as the log has it."""

    def items(self, text: str) -> list[Item]:
        """A version of the file as items."""

    def untangled(self, text: str) -> str:
        """The file in its usual order, after git has merged two people's."""

    def adopt(self, text: str) -> None:
        """Log all of a file that kbproj sees for the first time, durably."""

    def record(self, edit: Edit) -> None:
        """Log an edit, durably."""

    def earlier_renders(self) -> Iterable[str]:
        """The latest few states as format 1 might have rendered them, oldest first. It kept only the last."""


class _Start(NamedTuple):
    """What an edit was made from."""

    base: Base
    parent: str
    is_local: bool


def _says_the_same(one: list[Item], other: list[Item]) -> bool:
    return [(item.key, item.meaning) for item in one] == [(item.key, item.meaning) for item in other]


class SyncedFile:
    """Its user holds the lock of the subject's stream, and calls `take` before each `write`."""

    def __init__(self, subject: Subject, versions: Versions, *, private: bool = False) -> None:
        self.subject = subject
        self.versions = versions
        self._private = private

    def last_seen(self) -> OnDisk | None:
        """How the file was when it was last read or written. None if it never was."""
        return self.versions.on_disk() or self.upgrade()

    def upgrade(self) -> OnDisk | None:
        """Replace any whole render that store format 1 kept by its hashes, and give how the file then was."""
        seen = None
        for file, text in self.versions.whole_renders():
            self.versions.add(self._version(text))
            seen = OnDisk(file=file, id=version_id(text))
        if seen is not None:
            self.versions.saw(seen)
            self.versions.drop("next", "last")
        return seen

    def is_edited(self, saved: disk.Saved) -> bool:
        """Whether the file has changed since it was last seen."""
        seen = self.last_seen()
        return seen is None or seen.id != version_id(saved.text)

    def descends_from_last_seen(self, saved: disk.Saved) -> bool:
        """Whether a file found elsewhere is this one, and no older copy of it."""
        seen = self.last_seen()
        last = next((version for version in self.versions.all() if seen and version.id == seen.id), None)
        return last is not None and not set(last.marks).isdisjoint(take_marks(saved.text)[1].renders)

    def is_behind(self, saved: disk.Saved | None) -> bool:
        """Whether `write` would change the file."""
        return self._next_text(saved, []) is not None

    def take(self, path: Path, saved: disk.Saved, name: str | None = None) -> bool:
        """Log what a person has changed in the file, and say whether that was anything."""
        seen = self.last_seen()
        now = OnDisk(file=name or path.name, id=version_id(saved.text), merged=seen.merged if seen else [])
        if seen and seen.id == now.id:
            if seen.file != now.file:
                self.versions.saw(now.model_copy(update={"is_latest": seen.is_latest}))
            return False
        text, marks = self._read(saved.text)
        if seen is None and not self.versions.exist():
            self.subject.adopt(text)
            self.versions.add(self._version(saved.text))
            now.merged = [] if marks.is_format_1 else marks.renders
            changed = True
        else:
            changed = self._take_edit(path, saved, seen, now)
        self.versions.saw(now)
        return changed

    def merge_in(self, text: str) -> None:
        """Log all that a render of some other subject has and this one lacks. Nothing is removed."""
        current_text = self.subject.render()
        current, items = self.subject.items(current_text), self.subject.items(text)
        keys = {item.key for item in current}
        base = {item.key: item.value for item in items if item.key in keys}
        merged = merge(base, items, current)
        self.subject.record(Edit(current, merged, current_text, join(merged, items, current), text, False, base))

    def _read(self, text: str) -> tuple[str, Marks]:
        unmarked, marks = take_marks(text)
        return self.subject.untangled(unmarked) if len(marks.renders) > 1 else unmarked, marks

    def _take_edit(self, path: Path, saved: disk.Saved, seen: OnDisk | None, now: OnDisk) -> bool:
        text, marks = self._read(saved.text)
        items, current_text = self.subject.items(text), self.subject.render()
        current = self.subject.items(current_text)
        known = self.versions.all()
        start = self._start(known, marks, items)
        last = next((version for version in known if seen and version.id == seen.id), None)
        is_known = [*start.base.items()] == [(item.key, item.value) for item in items]
        # Until kbproj writes the file again, each save goes on from the one before, unless git has put it there.
        goes_on = last and last.parent and last.marks == marks.renders and not is_known and start.parent != last.id
        if last and goes_on and not git.is_unmodified(path):
            start = _Start(last.base(), last.id, True)
        if not start.is_local:
            items = [item for item in items if not item.repeated]  # Git's union merge doubles lines.
            is_known = distance(start.base, items) == 0
            foreign = [mark for mark in marks.renders if mark and not any(mark in v.marks for v in known)]
            now.merged = [*now.merged, *foreign][-_MERGED_NAMED:]
        if is_known and seen and start.parent != seen.id:
            last = _undone(known, seen, start, marks)
            if last is None or git.is_unmodified(path):
                now.is_latest = False
            else:
                start = _Start(last.base(), start.parent, True)
                self.versions.add(Version(id=last.id, undone=True))
        elif seen and start.parent == seen.id:
            now.is_latest = seen.is_latest or not is_known
        merged = merge(start.base, items, current)
        changed = [(i.key, i.value) for i in merged] != [(i.key, i.value) for i in current]
        if changed:
            merged_text = join(merged, items, current)
            self.subject.record(Edit(current, merged, current_text, merged_text, text, start.is_local, start.base))
        if all(version.id != now.id for version in known):
            self.versions.add(self._version(saved.text, start.parent))
        return changed

    def _start(self, known: list[Version], marks: Marks, items: list[Item]) -> _Start:
        """Of the versions that the file's marks lead to, the one nearest to it. The later wins a tie."""
        related = [version for version in known if not set(version.marks).isdisjoint(marks.renders)]
        is_local = all(any(mark in version.marks for version in related) for mark in marks.renders)
        if marks.is_format_1 and (marks.renders == [""] or not related):
            related = [*map(self._version, self.subject.earlier_renders()), *related]
            is_local = True
        related = related or [version for version in known if not set(version.marks).isdisjoint(marks.after)]
        if not related:
            # Nothing is known to be missing. Whatever was here before is no news, even if it has gone since.
            ever = {pair for version in known for pair in version.items.split()}
            return _Start({item.key: item.value for item in items if f"{item.key}={item.value}" in ever}, "", False)
        nearest = min(reversed(related), key=lambda version: distance(version.base(), items))
        return _Start(nearest.base(), nearest.id, is_local)

    def _version(self, text: str, parent: str = "") -> Version:
        unmarked, marks = self._read(text)
        items = " ".join([f"{item.key}={item.value}" for item in self.subject.items(unmarked)])
        return Version(id=version_id(text), marks=marks.renders, parent=parent, items=items)

    def _next_text(self, saved: disk.Saved | None, merged: list[str]) -> str | None:
        """The marked render, in the file's own spelling; or None if the file says just that already."""
        text = self.subject.render()
        mark = render_name(text)
        if saved is None:
            return with_mark(text, mark, merged)
        if saved.text == with_mark(text, mark, merged):
            return None
        on_disk, marks = take_marks(saved.text)
        old, new = self.subject.items(on_disk), self.subject.items(text)
        if len(marks.renders) == 1 and _says_the_same(old, new):
            return None
        if marks.renders != [render_name(on_disk)]:  # It is not as kbproj spelled it.
            text = join(respelled(new, old), old, new)
        return with_mark(text, mark, merged)

    def write(self, path: Path, saved: disk.Saved | None, name: str | None = None) -> bool:
        """Bring the file that was read as `saved` up to date, and say whether that took a write."""
        seen = self.last_seen()
        merged = seen.merged if seen else []
        text = self._next_text(saved, merged)
        if text is None:
            return False
        self.versions.add(self._version(text))  # First, so that after a kill it is recognised.
        disk.write(path, text, saved, private=self._private)
        self.versions.saw(OnDisk(file=name or path.name, id=version_id(text), merged=merged))
        return True


def _undone(known: list[Version], seen: OnDisk, start: _Start, marks: Marks) -> Version | None:
    """The version last seen, if going back from it to `start` takes back the person's own edits and nothing else."""
    by_id = {version.id: version for version in known}
    last = by_id.get(seen.id)
    if last is None or not seen.is_latest or last.marks != marks.renders:
        return None
    if start.parent not in by_id:  # An unmarked file that only lacks items is no sign of an older copy.
        return last if start.base.items() <= last.base().items() else None
    step: Version | None = last
    while step is not None and step.id != start.parent:
        step = by_id.pop(step.parent, None)
    return last if step else None
