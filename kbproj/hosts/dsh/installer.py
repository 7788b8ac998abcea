"""Installs the plugin into a DSH profile by copying files, so it needs neither Node.js nor pnpm."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kbproj import __version__
from kbproj.app.app import App
from kbproj.base import files, jsontext
from kbproj.base.errors import KbError
from kbproj.base.model import Model
from kbproj.base.settings import KEYS
from kbproj.events.translate import PLUGIN
from kbproj.features.vault.contract import missing_contract
from kbproj.hosts.dsh import bundle
from kbproj.hosts.dsh.patch import Patch, values
from kbproj.hosts.dsh.profile import Profile, create_if_missing

ROW = "kbproj"


class Replaced(NamedTuple):
    """One of the three plugins that kbproj replaces."""

    package: str
    row: str
    names: tuple[str, ...]
    """The tools and commands that it registers."""


REPLACED = [
    Replaced("dsh-kb", "dsh-kb", ("kb", "kb_status", "kb_check")),
    Replaced("dsh-knowledge-base", "knowledge-base", ("knowledge_base",)),
    Replaced("dsh-memory-beta", "dsh-memory-beta", ("memory", "memory_search", "kb_search", "kb_index", "kb_stats")),
]


class Record(Model):
    """What an install must undo, and the settings that an uninstall took out of the profile."""

    disabled: list[str] = []
    config: dict[str, str] = {}


def _record_path(app: App, profile: Profile) -> Path:
    return app.store.root / "installs" / f"{profile.name}.json"


def _load_record(app: App, profile: Profile) -> Record:
    with suppress(OSError, ValueError):
        return Record.model_validate_json(_record_path(app, profile).read_bytes())
    return Record()


def _save_record(app: App, profile: Profile, record: Record) -> None:
    app.store.prepare()
    files.make_private(_record_path(app, profile).parent)
    files.write(_record_path(app, profile), record.model_dump_json().encode(), private=True)


def still_enabled(profile: Profile) -> list[Replaced]:
    """The replaced plugins that a profile runs."""
    return [old for old in REPLACED if old.package in profile.bundles and not profile.patch.disabled(old.row)]


def bundle_files(profile: Profile, installation: bundle.Installation) -> dict[str, bytes]:
    """The bundle as it should be in a profile, by file name."""
    taken = {name for old in still_enabled(profile) for name in old.names}
    return bundle.content(profile.name, taken, installation)


def _settings_of(profile: Profile, old: Replaced) -> dict[str, str]:
    bundled = Patch(profile.folder / "node_modules" / old.package / "cordis.patch.yml")
    config = profile.patch.config(old.row) or bundled.config(old.row)
    return {key: value for key, value in config.items() if key in KEYS}


def row_problems(profile: Profile) -> list[str]:
    """What is wrong with the user's row, apart from its settings' values."""
    stray = [key for row in profile.patch.rows(ROW) for key in row if key in KEYS]
    problems = []
    if stray:
        problems.append(f"{', '.join(stray)} must stand under `config:`")
    if profile.patch.disabled(ROW):
        problems.append("it is `disabled`, so the plugin does not run")
    return problems


def install(app: App, name: str, vault: Path | None, replace: Callable[[str], bool]) -> list[str]:
    """Install the plugin, and say what was done. `replace` is asked about each replaced plugin that is enabled."""
    said = [f"Created the profile {name}."] if create_if_missing(app.home, name) else []
    profile = Profile(app.home, name)
    patch, record = profile.patch, _load_record(app, profile)
    if record.config and not patch.config(ROW):
        patch.configure(ROW, record.config)
        said.append("Put back the settings that this profile had before it was uninstalled.")
    for old in still_enabled(profile):
        if not replace(old.package):
            said.append(f"{old.package} stays enabled and keeps {', '.join(old.names)}. To replace it, add --yes.")
            continue
        carried = {key: value for key, value in _settings_of(profile, old).items() if key not in patch.config(ROW)}
        patch.configure(ROW, carried)
        patch.append(old.row, disabled=True)
        record.disabled.append(old.row)
        said.append(f"Disabled {old.package}, and carried over {', '.join(carried) or 'no settings, as it had none'}.")
    if vault:
        patch.configure(ROW, {"vaultRoot": jsontext.dumps(os.path.abspath(vault)).decode()})
        said.append(f"The vault is {os.path.abspath(vault)}.")
    _save_record(app, profile, Record(disabled=record.disabled))
    bundle.copy(profile.folder, bundle_files(profile, bundle.Installation.this_one()))
    profile.dependencies[PLUGIN] = f"file:./{bundle.SOURCE}"
    if PLUGIN not in profile.bundles:
        profile.bundles.append(PLUGIN)
    profile.save()
    problems = row_problems(profile) + app.configure(name, values(patch.config(ROW)))
    said += [f"In {patch.path}, row {ROW}: {problem}" for problem in problems]
    said += filter(None, [missing_contract(app.settings)])
    return [*said, f"Installed {PLUGIN} {__version__} in {profile.folder}."]


def uninstall(app: App, name: str) -> list[str]:
    """Remove the plugin, and say what was done."""
    profile = Profile(app.home, name)
    folders = [profile.folder / "node_modules" / PLUGIN, (profile.folder / bundle.SOURCE).parent]
    if PLUGIN not in profile.bundles and not any(folder.exists() for folder in folders):
        return [f"{PLUGIN} is not installed in {profile.folder}."]
    patch, record = profile.patch, _load_record(app, profile)
    record.config = patch.config(ROW) or record.config
    for id in dict.fromkeys(record.disabled):
        patch.remove(id, only_disabling=True)
    patch.remove(ROW)
    if any(patch.rows(ROW)):
        raise KbError(f"{patch.path} inserts {ROW} together with other plugins; take it out there first")
    profile.bundles[:] = [other for other in profile.bundles if other != PLUGIN]
    profile.dependencies.pop(PLUGIN, None)
    _save_record(app, profile, record)
    profile.save()
    _save_record(app, profile, Record(config=record.config))
    for folder in folders:
        bundle.remove_link(folder)
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folders[0].parent.rmdir()
    said = [f"Enabled {id} again." for id in dict.fromkeys(record.disabled) if not patch.disabled(id)]
    return [*said, f"Removed {PLUGIN} from {profile.folder}. The log, its settings and every Markdown file are kept."]
