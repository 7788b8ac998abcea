"""Checks each link from DSH's profile to the log, and names the fix for each fault."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kbproj import __version__
from kbproj.app.app import App
from kbproj.base import jsontext
from kbproj.base.errors import KbError, explain
from kbproj.base.settings import read_settings
from kbproj.events.translate import PLUGIN
from kbproj.features.vault.check import interpreter
from kbproj.features.vault.contract import missing_contract
from kbproj.hosts.dsh.bundle import Installation, places
from kbproj.hosts.dsh.installer import ROW, bundle_files, row_problems, still_enabled
from kbproj.hosts.dsh.patch import values
from kbproj.hosts.dsh.profile import Profile, with_plugin


@dataclass
class Finding:
    check: str
    ok: bool
    detail: str
    fix: str = ""


def _check(name: str, fault: str | None, good: str, fix: str) -> Finding:
    """The finding for a check that has found a `fault`, or none."""
    return Finding(name, False, fault, fix) if fault else Finding(name, True, good)


def examine(app: App, name: str | None) -> list[Finding]:
    """Check the named profile, or each that has the plugin; then the store."""
    findings: list[Finding] = []
    for profile in [name] if name else (with_plugin(app.home) or ["web"]):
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
    install, patch = f"kbproj install --profile {profile.name}", profile.patch
    again = f"run `{install}`"
    bundle = profile.folder / "node_modules" / PLUGIN
    if PLUGIN not in profile.bundles or PLUGIN not in profile.dependencies:
        yield Finding("profile", False, f"{profile.folder} does not list {PLUGIN}", again)
        return
    yield Finding("profile", True, str(profile.folder))
    installation = Installation.this_one()
    with suppress(OSError, ValueError):
        installation = Installation.model_validate_json((bundle / "runtime.json").read_bytes())
    python = installation.python
    differing = {
        name
        for name, content in bundle_files(profile, installation).items()
        for folder in places(profile.folder)
        if not (folder / name).is_file() or (folder / name).read_bytes() != content
    }
    if installation.was_upgraded():
        yield Finding("bundle", True, "older than kbproj; it renews itself at DSH's next start")
    else:
        fault = f"missing or outdated: {', '.join(sorted(differing))}" if differing else None
        yield _check("bundle", fault, __version__, again)
    yield _check("row", "; ".join(row_problems(profile)), "enabled", f"correct row {ROW} in {patch.path}")
    yield _check("sidecar", _ping(app, python), f"answers, run by {python}", again)
    old = ", ".join(plugin.package for plugin in still_enabled(profile))
    yield _check("replaced plugins", old and f"still enabled: {old}", "none enabled", f"run `{install} --yes`")
    settings, problems = read_settings(values(patch.config(ROW)))
    yield _check("settings", "; ".join(problems), "valid", f"correct the config of row {ROW} in {patch.path}")
    if root := settings.vault_root:
        good = missing_contract(settings) or root
        yield _check(
            "vault", None if os.path.isdir(root) else f"{root} is no folder", good, f"run `{install} --vault DIR`"
        )
        if Path(root, settings.check_script).is_file():
            runner = interpreter(settings)
            missing = None if shutil.which(runner) else f"{runner} was not found"
            yield _check("check script", missing, runner, f"set pythonPath in {patch.path}")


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
        version = jsontext.loads(done.stdout)["result"]["version"]
    except (ValueError, KeyError, TypeError):
        return f"{python} did not answer: {done.stderr.decode(errors='replace').strip()[-300:]}"
    return None if version == __version__ else f"{python} runs kbproj {version}, not {__version__}"
