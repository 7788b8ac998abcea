"""What every operation works with: a DSH home, its store, the projections and the settings."""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

from kbproj.app.services import HasServices
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.languages import Language, Message, language_of
from kbproj.base.model import Model
from kbproj.base.settings import Settings, read_settings
from kbproj.events.own import SettingsChanged
from kbproj.fold.projector import Projector
from kbproj.fold.reducer import Reducer
from kbproj.log.store import Store
from kbproj.log.stream import Stream


class LoggedSettings(Model):
    """The settings with which DSH last ran. The command line uses them too."""

    profile: str = ""
    config: dict[str, Any] = {}
    zone: str = ""


logged_settings = Reducer("settings", version=1, state=LoggedSettings, streams=("user",))


@logged_settings.on(SettingsChanged)
def keep_latest(state: LoggedSettings, event: SettingsChanged) -> None:
    state.profile, state.config, state.zone = event.profile, event.config, event.zone


class App(HasServices):
    """The wiring of one DSH home. With `offline`, the folders that logs name are never looked at."""

    def __init__(self, home: Path, overrides: dict[str, Any] | None = None, *, offline: bool = False) -> None:
        super().__init__()
        self.home = home
        self.store = Store(home / "kbproj")
        self.projector = Projector(self.store)
        self.offline = offline
        self._overrides = overrides or {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.projector.close()

    @property
    def logged(self) -> LoggedSettings:
        """The settings as the log has them."""
        return self.projector.state(self.store.user, logged_settings)

    @cached_property
    def settings(self) -> Settings:
        """The settings in force."""
        settings, _ = read_settings(self.logged.config | self._overrides)
        return settings

    @cached_property
    def zone(self) -> clock.Zone:
        """The time zone in which times are shown."""
        return clock.zone_named(self.logged.zone)

    def configure(self, profile: str, config: object) -> list[str]:
        """Use a profile's settings from now on, and log them for the CLI. The result names each bad key."""
        self.settings, problems = read_settings(config)
        zone = clock.local_zone_name()
        self.zone = clock.zone_named(zone)
        self.store.faults.clear_under(f"settings {profile}")
        for number, problem in enumerate(problems):
            message = Message("profile {profile}: {problem}", profile=profile, problem=problem)
            self.store.faults.record(f"settings {profile} {number}", message)
        latest = LoggedSettings(profile=profile, config=self.settings.model_dump(exclude_defaults=True), zone=zone)
        if latest != self.logged:
            self.store.append(self.store.user, [SettingsChanged(time=clock.now(), **latest.model_dump())])
        return problems

    def language_for(self, spoken: Language | None, first_text: str = "") -> Language:
        """The language of a new file: the setting, else the one that the person speaks, else that of its first text."""
        if self.settings.language != "auto":
            return self.settings.language
        return spoken or language_of(first_text) or "en"

    def session(self, session: str) -> Stream:
        """The stream of a session that the user named."""
        stream = self.store.session(session)
        if stream.current():
            return stream
        if self.store.is_purged(session):
            raise KbError(f"session {session} was purged")
        raise KbError(f"session {session} is not in the log; see `kbproj sessions`")
