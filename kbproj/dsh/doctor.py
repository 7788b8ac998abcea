"""Checks each link from DSH's profile to the log, and names the fix for each fault."""

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kbproj import __version__
from kbproj.app.core import App
from kbproj.base.errors import KbError, explain
from kbproj.base.settings import read_settings
from kbproj.dsh.installer import ROW, SOURCE, bundle_files, row_problems, still_enabled
from kbproj.dsh.patch import values
from kbproj.dsh.profile import Profile
from kbproj.events.translate import PLUGIN


class Finding(NamedTuple):
    check: str
    ok: bool
    detail: str
    fix: str = ""


def _check(name: str, fault: object, good: str, fix: str) -> Finding:
    return Finding(name, False, str(fault), fix) if fault else Finding(name, True, good)


def examine(app: App, name: str | None) -> list[Finding]:
    installed = [path.parents[1].name for path in sorted(app.home.glob(f"profiles/*/node_modules/{PLUGIN}"))]
    findings: list[Finding] = []
    for profile in [name] if name else installed or ["web"]:
        try:
            findings += _profile(app, Profile(app.home, profile))
        except KbError as error:
            findings.append(Finding("profile", False, str(error), f"then run `kbproj install --profile {profile}`"))
    unwritable = None
    try:
        tempfile.TemporaryFile(dir=next(f for f in (app.store.root, *app.store.root.parents) if f.exists())).close()
    except OSError as error:
        unwritable = f"{app.store.root} cannot be written: {error.strerror}"
    findings.append(
        _check("store", unwritable, str(app.store.root), "give your user write access, and free some space")
    )
    faults = "; ".join(fault.message for fault in app.store.faults.all()[:3])
    return [*findings, _check("faults", faults, "none recorded", "mend the cause, then run `kbproj status --clear`")]


def _profile(app: App, profile: Profile) -> Iterator[Finding]:
    again, patch = f"run `kbproj install --profile {profile.name}`", profile.patch
    bundle = profile.folder / "node_modules" / PLUGIN
    listed = PLUGIN in profile.bundles and PLUGIN in profile.dependencies
    yield _check("profile", not listed and f"{profile.folder} does not list {PLUGIN}", str(profile.folder), again)
    if not listed:
        return
    python = ""
    with suppress(OSError, ValueError, KeyError):
        python = json.loads((bundle / "runtime.json").read_bytes())["python"]
    differing = {
        name
        for name, content in bundle_files(profile, python).items()
        for folder in (bundle, profile.folder / SOURCE)
        if not (folder / name).is_file() or (folder / name).read_bytes() != content
    }
    yield _check("bundle", differing and f"missing or outdated: {', '.join(sorted(differing))}", __version__, again)
    yield _check("row", "; ".join(row_problems(profile)), "enabled", f"correct row {ROW} in {patch.path}")
    yield _check("sidecar", _ping(app, python), f"answers, run by {python}", again)
    old = ", ".join(plugin.package for plugin in still_enabled(profile))
    yield _check("replaced plugins", old and f"still enabled: {old}", "none enabled", f"{again[:-1]} --yes`")
    settings, problems = read_settings(values(patch.config(ROW)))
    yield _check("settings", "; ".join(problems), "valid", f"correct the config of row {ROW} in {patch.path}")
    if root := settings.vault_root:
        contract = Path(root, settings.contract_file)
        good = root if contract.is_file() else f"{root}; it has no {settings.contract_file}, so every write is allowed"
        yield _check("vault", not os.path.isdir(root) and f"{root} is no folder", good, f"{again[:-1]} --vault DIR`")
        if Path(root, settings.check_script).is_file():
            missing = not shutil.which(settings.python_path) and f"{settings.python_path} was not found"
            yield _check("check script", missing, settings.python_path, f"set pythonPath in {patch.path}")


def _ping(app: App, python: str) -> str | None:
    """Start the sidecar as the plugin does. Gives what went wrong."""
    try:
        done = subprocess.run(
            [python, "-P", "-m", "kbproj", "serve"],
            input=b'{"id":1,"op":"ping"}\n',
            env=os.environ | {"DSH_HOME": str(app.home)},
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"the recorded interpreter does not run: {explain(error)}"
    try:
        version = json.loads(done.stdout)["result"]["version"]
    except (ValueError, KeyError, TypeError):
        return f"{python} did not answer: {done.stderr.decode(errors='replace').strip()[-300:]}"
    return None if version == __version__ else f"{python} runs kbproj {version}, not {__version__}"
