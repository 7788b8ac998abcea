"""Folds logs in a throwaway store, and renders under a folder of the user's choice and nowhere else."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kbproj.app.app import App, logged_settings
from kbproj.app.outcome import Outcome, Progress, no_progress
from kbproj.app.project import Projects
from kbproj.app.upkeep import upkeeps
from kbproj.base import clock, files, jsontext, paths
from kbproj.base.errors import KbError, explain
from kbproj.base.settings import read_settings
from kbproj.events.own import SettingsChanged
from kbproj.features.care.importing import Imported, import_logs
from kbproj.fold.engine import events_of
from kbproj.log.store import Store

_MANIFEST = ".kbproj-replay.json"


@contextmanager
def replayed(
    home: Path, given: Sequence[Path], until: int | None = None, progress: Progress = no_progress
) -> Iterator[tuple[App, Imported]]:
    """The throwaway store. It renders with the settings that were logged in a replayed store, or else in `home`."""
    with (
        tempfile.TemporaryDirectory(prefix="kbproj-", ignore_cleanup_errors=True) as folder,
        App(Path(folder), offline=True) as app,
    ):
        roots = [root for path in given for root in (path, path / "kbproj") if (root / "format").is_file()]
        if roots and until is None:
            _copy_own_streams(Store(roots[0]), app.store)
        if not app.logged.profile:
            with suppress(KbError):  # Folded here, because the home's own projector would write a checkpoint.
                mine = logged_settings.fold(*events_of(Store(home / "kbproj").user, [SettingsChanged]))
                app.settings, _ = read_settings(mine.config)
                app.zone = clock.zone_named(mine.zone)
        yield app, import_logs(app, given, trust_all=True, until=until, progress=progress)


def _copy_own_streams(source: Store, target: Store) -> None:
    pairs = [(source.workspace(path), target.workspace(path)) for path in source.workspaces()]
    for original, copy in [(source.user, target.user), *pairs]:
        if segment := original.current():
            with copy.locked():
                copy.begin(original.lines(segment))


def _documents(app: App) -> Iterator[tuple[str, str]]:
    for upkeep in upkeeps(app):
        yield from upkeep.export(None)
        for project in app.service(Projects).all():
            yield from ((f"{paths.workspace_key(project.id)}/{name}", text) for name, text in upkeep.export(project))


def write_out(app: App, out: Path, outcome: Outcome) -> None:
    """Render everything under `out`. A file there that no replay wrote, or that was changed since, is left alone."""
    out.mkdir(parents=True, exist_ok=True)
    hashes: dict[str, str] = {}
    with suppress(OSError, ValueError, TypeError):
        hashes = dict(jsontext.loads((out / _MANIFEST).read_bytes()))
    for name, text in _documents(app):
        path, content = out / name, text.encode()
        try:
            old = path.read_bytes() if path.exists() else None
            if old not in (None, content) and hashlib.sha256(old or b"").hexdigest() != hashes.get(name):
                raise KbError("it differs from what replay last wrote; delete it, or choose another --out")
            if old != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                files.write(path, content)
                outcome.written.append(str(path))
            hashes[name] = hashlib.sha256(content).hexdigest()
        except (KbError, OSError) as error:
            outcome.problems.append(f"{path} was left as it is: {explain(error)}")
    if outcome.written:
        files.write(out / _MANIFEST, jsontext.dumps(dict(sorted(hashes.items())), indent=True))
