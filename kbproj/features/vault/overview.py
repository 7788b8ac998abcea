"""What the model is told of the vault. It holds no clock time, so it changes only when the vault does."""

import os
import re
from collections.abc import Iterator
from heapq import nlargest

from kbproj.base.languages import Message
from kbproj.base.masking import excerpt
from kbproj.base.settings import Settings
from kbproj.base.text import encodable
from kbproj.features.vault.contract import contract_file, contract_path
from kbproj.features.vault.scan import Folder, GitInfo

TAG = "kb-context"

Overview = list[str]
"""Its lines. One that can change starts with a name in backticks, by which an update replaces it."""

_DEVICES, _DOMAINS, _SHELVES = "设备", "知识", ("经验", "模块")
_DRAFT_RULES = "整理规则.md"
_DRAFT_NAMES = 8
_SUBFOLDERS = 8
_ENTRY_NOTES = 8
_TAGS = 12
_ENTRY = re.compile(
    r"(?i)^[\W\d_]*(?:home(?: ?page)?|index|readme|start here|dashboard|welcome|overview"
    r"|首页|主页|目录|索引|导航|总览)[\W_]*\.md$"
    r"|\bmocs?\b|maps? of content|内容地图"
)


def _text(name: str, limit: int = 120) -> str:
    """A name from the vault cannot close the block or start a line of its own."""
    return excerpt(encodable(name), limit).replace("<", "＜").replace(">", "＞").replace("`", "'")


def _summary(name: str, folder: Folder, subfolders: bool) -> str:
    shown = sorted(sub for sub, found in folder.folders.items() if found.count)
    is_cut = len(shown) > _SUBFOLDERS and name.partition("/")[0] not in (_DOMAINS, *_SHELVES)
    if is_cut:
        shown = sorted(nlargest(_SUBFOLDERS, shown, key=lambda sub: folder.folders[sub].count))
    inside = [f"{_text(sub)} {folder.folders[sub].count}" for sub in shown] + ["…"] * is_cut
    detail = f" ({', '.join(inside)})" if inside and subfolders else ""
    latest = Message(", latest {date}", date=folder.latest) if folder.latest else ""
    return Message(
        "- `{name}/` notes: {count}{detail}{latest}", name=_text(name), count=folder.count, detail=detail, latest=latest
    )


def _contents(root: Folder, draft_dir: str, subfolders: bool) -> Iterator[str]:
    folders = {name: folder for name, folder in root.folders.items() if name != draft_dir}
    told: dict[str, int] = {}  # How many of a folder's notes have had their own lines.
    if _DEVICES in folders and folders[_DEVICES].notes:
        yield Message("Devices:")
        for name, note in sorted(folders[_DEVICES].notes.items()):
            yield f"- `{_DEVICES}/{_text(name)}` {note.date}".rstrip()
        told[_DEVICES] = len(folders[_DEVICES].notes)
    domains = folders[_DOMAINS].folders if _DOMAINS in folders else {}
    if listed := sorted(name for name, domain in domains.items() if domain.has_moc):
        told[_DOMAINS] = sum(domains[name].count for name in listed)
        yield Message("Domains, each entered through its MOC.md:")
        yield from (_summary(f"{_DOMAINS}/{name}", domains[name], subfolders) for name in listed)
    others = [name for name in folders if folders[name].count > told.get(name, 0)]
    others.sort(key=lambda name: (name not in _SHELVES, name))
    if others:
        yield Message("Folders:")
        yield from (_summary(name, folders[name], subfolders) for name in others)
    if root.notes:
        yield Message("- `./` notes at the top: {count}", count=len(root.notes))


def _entry_notes(folder: Folder, path: str, depth: int) -> Iterator[str]:
    """Home pages and maps of content, the highest first. The domains' are named with the domains."""
    yield from (path + name for name in sorted(folder.notes) if _ENTRY.search(name))
    if folder.has_moc and not path.startswith(f"{_DOMAINS}/"):
        yield f"{path}MOC.md"
    for name, below in sorted(folder.folders.items()) if depth else ():
        yield from _entry_notes(below, f"{path}{name}/", depth - 1)


def _ways_in(root: Folder, draft_dir: str) -> Iterator[str]:
    entries = sorted(_entry_notes(root, "", 2), key=lambda path: path.count("/"))[:_ENTRY_NOTES]
    if entries:
        yield Message("- `entry notes` {names}", names=", ".join(map(_text, entries)))
    if tags := sorted(root.tags, key=lambda tag: (-root.tags[tag], tag))[:_TAGS]:
        yield Message("- `tags` {names}", names=", ".join(f"#{_text(tag, 40)} {root.tags[tag]}" for tag in tags))
    if recent := [path for _, path in root.recent if not path.startswith(f"{draft_dir}/")]:
        yield Message("- `changed lately` {names}", names=", ".join(map(_text, recent)))


def _drafts(root: Folder, draft_dir: str) -> Iterator[str]:
    folder = root
    for part in draft_dir.split("/"):
        if part not in folder.folders:
            return
        folder = folder.folders[part]
    names = sorted(name for name in folder.notes if name != _DRAFT_RULES)
    shown = ", ".join(map(_text, names[:_DRAFT_NAMES])) + (" …" if len(names) > _DRAFT_NAMES else "")
    listed = f" ({shown})" if names else ""
    yield Message("- `{name}/` drafts to sort: {count}{listed}", name=_text(draft_dir), count=len(names), listed=listed)


def describe(settings: Settings, root: Folder, git: GitInfo | None, *, subfolders: bool = True) -> Overview:
    """The overview, however long."""
    lines: Overview = [
        Message(
            "The vault is at {path}. Paths are relative to it. kb_search finds notes by words, title, folder or tag.",
            path=_text(settings.vault_root, 400),
        )
    ]
    if os.path.isfile(contract_path(settings)):
        contract = _text(contract_file(settings))
        lines.append(
            Message("- `{name}` is the contract: read all of it before you write in the vault.", name=contract)
        )
    if os.path.isfile(f"{root.path}/{settings.protocol_file}"):
        lines.append(Message("- `{name}` says how to look things up.", name=_text(settings.protocol_file)))
    lines += _ways_in(root, settings.draft_dir)
    lines += [*_contents(root, settings.draft_dir, subfolders), *_drafts(root, settings.draft_dir)]
    if git:
        commit = _text(git.commit)
        lines.append(
            Message("- `git` last commit {commit}; uncommitted files: {count}", commit=commit, count=git.uncommitted)
        )
    return lines


def overview(settings: Settings, root: Folder, git: GitInfo | None) -> Overview:
    """The overview within `maxBytes`: without subfolders if need be, then without git, then cut."""
    room = settings.max_bytes - len(f"<{TAG}>\n\n</{TAG}>")
    for shown_git, subfolders in ((git, True), (git, False), (None, False)):
        lines = describe(settings, root, shown_git, subfolders=subfolders)
        body = "\n".join(lines).encode()
        if len(body) <= room:
            return lines
    return (body[: room - len("…".encode())].decode(errors="ignore") + "…").split("\n")
