"""What every operation works with: a DSH home, its store, the projections and the settings."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from kbproj.base import clock, paths
from kbproj.base.errors import KbError, explain
from kbproj.base.files import Signature
from kbproj.base.model import Model
from kbproj.base.settings import Settings, read_settings
from kbproj.events.own import SettingsChanged
from kbproj.fold.projector import Projector
from kbproj.fold.reducer import Reducer
from kbproj.log.store import Store
from kbproj.log.stream import Stream

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much is done, and the total."""


def no_progress(label: str, done: int, total: int) -> None:
    pass


@dataclass
class Outcome:
    """`problems` are faults, and make the command fail. `notes` are not."""

    written: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add(self, part: "Outcome") -> None:
        """Take in the lists and counts of a part of the work."""
        for name, value in vars(part).items():
            vars(self)[name] += value


@dataclass
class Compared(Outcome):
    behind: list[str] = field(default_factory=list)

    def differs(self, path: Path, *, edited: bool) -> None:
        """Note a file that is not what the log gives."""
        if edited:
            self.notes.append(f"{path} has a hand edit that the next render will record")
        else:
            self.behind.append(f"{path} is behind the log; run `kbproj render`")


class LoggedSettings(Model):
    profile: str = ""
    config: dict[str, Any] = {}
    zone: str = ""


logged_settings = Reducer("settings", version=1, state=LoggedSettings, streams=("user",))


@logged_settings.on(SettingsChanged)
def keep_latest(state: LoggedSettings, event: SettingsChanged) -> None:
    state.profile, state.config, state.zone = event.profile, event.config, event.zone


class App:
    def __init__(self, home: Path, overrides: dict[str, Any] | None = None) -> None:
        self.home = home
        self.store = Store(home / "kbproj")
        self.projector = Projector(self.store)
        self.overrides = overrides or {}
        self.absorbed: dict[Path, Signature | None] = {}
        """How Markdown files were when this process last made sure that the log accounts for them."""
        self.foreign: dict[Path, Signature | None] = {}
        """The same for files that proved to be no task documents."""
        self.forgotten: dict[Path, tuple[int, list[dict[str, Any]]]] = {}
        """For each memory, a revision and what was forgotten then. The tab asks often, and it takes all history."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.projector.close()

    @property
    def logged(self) -> LoggedSettings:
        return self.projector.state(self.store.user, logged_settings)

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.logged.config | self.overrides)[0]

    @cached_property
    def zone(self) -> clock.Zone:
        return clock.zone_named(self.logged.zone)

    def configure(self, profile: str, config: object) -> list[str]:
        """Use a profile's settings from now on, and log them for the CLI. The result names each bad key."""
        self.settings, problems = read_settings(config)
        zone = clock.local_zone_name()
        self.zone = clock.zone_named(zone)
        latest = LoggedSettings(profile=profile, config=self.settings.model_dump(exclude_defaults=True), zone=zone)
        if problems:
            self.store.faults.record(f"settings {profile}", f"profile {profile}: {'; '.join(problems)}")
        else:
            self.store.faults.clear(f"settings {profile}")
        if latest != self.logged:
            self.store.append(self.store.user, [SettingsChanged(time=clock.now(), **latest.model_dump())])
        return problems

    def left_alone(self, path: Path, error: Exception, outcome: Outcome) -> None:
        """Report a Markdown file that cannot be read or written."""
        message = f"{path} was left as it is: {explain(error)}. Changes to it wait in the log"
        outcome.problems.append(message)
        self.store.faults.record(f"file {path}", message)

    def file_is_sound(self, path: Path) -> None:
        self.store.faults.clear(f"file {path}")

    def session(self, session: str) -> Stream:
        """The stream of a session that the user named."""
        stream = self.store.session(session)
        if stream.current() is None:
            why = "was purged" if self.store.is_purged(session) else "is not in the log; see `kbproj sessions`"
            raise KbError(f"session {session} {why}")
        return stream

    def workspace_at(self, given: str | None) -> str:
        """The workspace that the user means: DSH may know it by another spelling than the shell's."""
        path = given if given and paths.is_windows(given) else os.path.abspath(os.path.expanduser(given or "."))
        spellings = (path, os.path.realpath(path))
        known = next((spelling for spelling in spellings if self.store.workspace(spelling).current()), None)
        if known is None and not os.path.isdir(path):
            raise KbError(f"{path}: no such folder, and no workspace in the log")
        return known or path
