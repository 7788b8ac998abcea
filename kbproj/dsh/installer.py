"""Installs the plugin into a DSH profile by copying files, so it needs neither Node.js nor pnpm."""

import json
import os
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files as resources
from pathlib import Path
from typing import Any, NamedTuple

from kbproj import __version__
from kbproj.app.core import App
from kbproj.base import files
from kbproj.base.errors import KbError
from kbproj.base.model import Model
from kbproj.base.settings import KEYS
from kbproj.dsh.declarations import declarations
from kbproj.dsh.profile import Patch, Profile, plain
from kbproj.events.translate import PLUGIN

ROW = "kbproj"
SOURCE = f".kbproj/{PLUGIN}"
"""A second copy in the profile, from which pnpm restores the bundle when it rewrites `node_modules`."""


class Replaced(NamedTuple):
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
    config: dict[str, Any] | None = None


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
    return [old for old in REPLACED if old.package in profile.bundles and not profile.patch.disabled(old.row)]


def bundle_files(profile: Profile, python: str = sys.executable) -> dict[str, bytes]:
    found = {file.name: file.read_bytes() for file in (resources("kbproj.dsh") / "plugin").iterdir() if file.is_file()}
    taken = {name for old in still_enabled(profile) for name in old.names}
    generated = {
        "package.json": json.loads(found["package.json"]) | {"version": __version__},
        "runtime.json": {"python": python, "profile": profile.name} | declarations(taken),
    }
    return found | {name: json.dumps(value, ensure_ascii=False, indent=2).encode() for name, value in generated.items()}


def _copy_bundle(profile: Profile) -> None:
    content = bundle_files(profile)
    for folder in (profile.folder / SOURCE, profile.folder / "node_modules" / PLUGIN):
        if folder.is_symlink():
            folder.unlink()
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in content.items():
            if not (folder / name).exists() or (folder / name).read_bytes() != data:
                files.write(folder / name, data)


def _set(profile: Profile, values: dict[str, Any]) -> None:
    config = profile.patch.config(ROW)
    if config is None:
        config = profile.patch.row(ROW)["config"] = {}
    if not isinstance(config, dict):
        raise KbError(f"{profile.patch.path}: the config of row {ROW} must be a mapping of settings")
    config.update({key: value for key, value in values.items() if config.get(key) != value})


def _settings_of(profile: Profile, old: Replaced) -> dict[str, Any]:
    bundled = Patch(profile.folder / "node_modules" / old.package / "cordis.patch.yml")
    config = profile.patch.config(old.row) or bundled.config(old.row)
    return {key: value for key, value in config.items() if key in KEYS} if isinstance(config, dict) else {}


def install(app: App, name: str, vault: Path | None, replace: Callable[[str], bool]) -> list[str]:
    """`replace` is asked about each replaced plugin that is enabled. The result says what was done."""
    profile = Profile(app.home, name)
    if vault and not vault.is_dir():
        raise KbError(f"--vault: {vault} is no folder")
    record, said = _load_record(app, profile), []
    if record.config and profile.patch.config(ROW) is None:
        _set(profile, record.config)
        said.append("Put back the settings that this profile had before it was uninstalled.")
    for old in still_enabled(profile):
        if not replace(old.package):
            said.append(f"{old.package} stays enabled and keeps {', '.join(old.names)}. To replace it, add --yes.")
            continue
        ours = profile.patch.config(ROW) or {}
        if carried := {key: value for key, value in _settings_of(profile, old).items() if key not in ours}:
            _set(profile, carried)
        profile.patch.row(old.row)["disabled"] = True
        record.disabled.append(old.row)
        said.append(f"Disabled {old.package}, and carried over {', '.join(carried) or 'no settings, as it had none'}.")
    if vault:
        _set(profile, {"vaultRoot": os.path.abspath(vault)})
    _save_record(app, profile, Record(disabled=record.disabled))
    _copy_bundle(profile)
    profile.dependencies[PLUGIN] = f"file:./{SOURCE}"
    profile.bundles += [] if PLUGIN in profile.bundles else [PLUGIN]
    profile.save()
    said += [f"Setting {problem}." for problem in app.configure(name, plain(profile.patch.config(ROW)))]
    return [*said, f"Installed {PLUGIN} {__version__} in {profile.folder}."]


def uninstall(app: App, name: str) -> list[str]:
    profile = Profile(app.home, name)
    folders = [profile.folder / "node_modules" / PLUGIN, (profile.folder / SOURCE).parent]
    if PLUGIN not in profile.bundles and not any(folder.exists() for folder in folders):
        return [f"{PLUGIN} is not installed in {profile.folder}."]
    record, said = _load_record(app, profile), []
    config = plain(profile.patch.config(ROW))
    for id in dict.fromkeys(record.disabled):
        for row in profile.patch.find(id)[-1:]:
            row.pop("disabled", None)
            if list(row) == ["id"]:
                profile.patch.remove(row)
        said.append(f"Enabled {id} again.")
    for _ in profile.patch.find(ROW):
        profile.patch.remove(profile.patch.find(ROW)[-1])
    profile.bundles[:] = [bundle for bundle in profile.bundles if bundle != PLUGIN]
    profile.dependencies.pop(PLUGIN, None)
    _save_record(
        app, profile, Record(disabled=record.disabled, config=config if isinstance(config, dict) else record.config)
    )
    profile.save()
    _save_record(app, profile, _load_record(app, profile).model_copy(update={"disabled": []}))
    for folder in folders:
        folder.unlink() if folder.is_symlink() else shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        folders[0].parent.rmdir()
    return [*said, f"Removed {PLUGIN} from {profile.folder}. The log, its settings and every Markdown file are kept."]
