"""The `<kb-context>` block. It holds no clock time, so it changes only when the vault does."""

import os
from collections.abc import Iterator

from kbproj.base.masking import excerpt
from kbproj.base.settings import Settings
from kbproj.vault.scan import Folder, GitInfo

TAG = "kb-context"
_DEVICES, _DOMAINS, _SHELVES = "设备", "知识", ("经验", "模块")
_DRAFT_NAMES = 8


def _text(name: str, limit: int = 120) -> str:
    """A name from the vault cannot close the block or start a line of its own."""
    return excerpt(name.encode(errors="replace").decode(), limit).replace("<", "＜").replace(">", "＞")


def _summary(name: str, folder: Folder, subfolders: bool) -> str:
    inside = [f"{_text(sub)} {found.count}" for sub, found in sorted(folder.folders.items()) if found.count]
    detail = f"（{'、'.join(inside)}）" if inside and subfolders else ""
    return f"- {_text(name)}/：{folder.count} 篇{detail}" + (f"，最近 {folder.latest}" if folder.latest else "")


def _contents(root: Folder, draft_dir: str, subfolders: bool) -> Iterator[str]:
    folders = dict(root.folders)
    folders.pop(draft_dir, None)
    if (devices := folders.get(_DEVICES)) and devices.notes:
        del folders[_DEVICES]
        yield "设备档案："
        for name, (_, date) in sorted(devices.notes.items()):
            yield f"- {_DEVICES}/{_text(name)}" + (f"（{date}）" if date else "")
    domains = folders[_DOMAINS].folders if _DOMAINS in folders else {}
    if listed := sorted(name for name, domain in domains.items() if domain.has_moc):
        del folders[_DOMAINS]
        yield "知识域（入口是各域的 MOC.md）："
        yield from (_summary(f"{_DOMAINS}/{name}", domains[name], subfolders) for name in listed)
    if names := [
        name for name in sorted(folders, key=lambda name: (name not in _SHELVES, name)) if folders[name].count
    ]:
        yield "目录："
        yield from (_summary(name, folders[name], subfolders) for name in names)
    if root.notes:
        yield f"库根另有 {len(root.notes)} 篇。"


def _drafts(root: Folder, draft_dir: str) -> str:
    folder = root
    for part in draft_dir.split("/"):
        folder = folder.folders.get(part) or Folder("")
    names = sorted(name for name in folder.notes if name != "整理规则.md")
    shown = "、".join(map(_text, names[:_DRAFT_NAMES])) + (" …" if len(names) > _DRAFT_NAMES else "")
    return f"草稿区 {_text(draft_dir)}/：{len(names)} 篇待整理" + (f"（{shown}）" if names else "")


def describe(settings: Settings, root: Folder, git: GitInfo | None, *, subfolders: bool = True) -> str:
    pointers = {
        settings.contract_file: "写入草稿区以外的位置之前，先用 read 读完契约",
        settings.protocol_file: "查库的方法见",
    }
    lines = [
        f"知识库位于 {_text(settings.vault_root, 400)}，以下路径都相对于它。",
        *(f"{lead} {_text(file)}。" for file, lead in pointers.items() if os.path.isfile(f"{root.path}/{file}")),
        *_contents(root, settings.draft_dir, subfolders),
        _drafts(root, settings.draft_dir),
        *([f"git：最近提交 {_text(git.commit)}；未提交 {git.uncommitted} 个文件"] if git else []),
    ]
    return "\n".join(lines)


def context_block(settings: Settings, root: Folder, git: GitInfo | None) -> str:
    """Within `maxBytes`: without subfolders if need be, then without git, then cut."""
    room = settings.max_bytes - len(f"<{TAG}>\n\n</{TAG}>")
    for shown_git, subfolders in ((git, True), (git, False), (None, False)):
        if len(body := describe(settings, root, shown_git, subfolders=subfolders).encode()) <= room:
            break
    else:
        body = body[: room - len("…".encode())] + "…".encode()
    return f"<{TAG}>\n{body.decode(errors='ignore')}\n</{TAG}>"
