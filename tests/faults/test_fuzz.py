"""Whatever a reader is given, it answers or refuses; and a file that it adopts, it can write back."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from kbproj.base.errors import KbError
from kbproj.base.files import zstd
from kbproj.base.settings import Settings
from kbproj.events.own import MemoryEdited, MemorySet, Origin, TaskNamed, TaskWritten
from kbproj.features.memory.file import empty_file, read_memory, write_memory
from kbproj.features.tasks.document.edits import adoption
from kbproj.features.tasks.document.reader import read_task
from kbproj.features.tasks.document.writer import Surroundings, write_task
from kbproj.features.tasks.handoff import Handoff
from kbproj.features.vault.aim import aim
from kbproj.index.passages import cut_file
from kbproj.projections.memory import memory
from kbproj.projections.tasks import tasks
from tests.support.world import SESSIONS, World, put

many = settings(max_examples=5 * settings().max_examples)
PACKED = (SESSIONS / "handoff" / "session.v4.jsonl.zstd").read_bytes()
LINES = zstd.decompress(PACKED).splitlines(keepends=True)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "kind"]), inner),
    max_leaves=3,
)


def replay(content):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        result = world.run(
            "replay", put(world.root / "log", content), "--trace", "--out", world.root / "out", code=None
        )
        assert result.code == ("error:" in result.err)
        assert "reducer failed" not in result.err


@given(st.booleans(), st.data())
def test_a_log_with_damaged_bytes(packed, data):
    content = PACKED if packed else b"".join(LINES)
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = content[:at] + data.draw(st.binary(max_size=4)) + content[at + data.draw(st.integers(0, 300)) :]
    replay(content)


@given(st.randoms(use_true_random=False), st.lists(values, min_size=1, max_size=20))
def test_a_log_with_values_of_the_wrong_type(rng, replacements):
    events = [json.loads(line) for line in LINES]
    for value in replacements:
        node = rng.choice(events)
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.2:
                break
            node = node[key]
        node[key] = value
    replay("\n".join(map(json.dumps, events)))


MARKDOWN = [
    *(
        "",
        "",
        "",
        "text",
        "  indented",
        "\ttab",
        "- item",
        "* item",
        "1. one",
        "  - nested",
        "-",
        "- （待补充）",
        "---",
    ),
    *(
        "```",
        "~~~",
        "<!--",
        "-->",
        "> 状态：已完成 · 更新：2026-01-02 03:04 · 来源会话：a、b",
        "> 状态：",
        "# 另一个",
        "## 附录",
    ),
    *(
        "## 1. 任务目的",
        "## 2. 操作规则",
        "## 2. 别的",
        "## 8. 对话纪要（自动生成）",
        "### 2026-01-02",
        "### 2026-13-45",
    ),
    *("- **10:00 · 任务 1 · 标签 · 完成**", "  - 问了什么：问", "- **2026-01-02 10:40 · 模型更新**：注", "| a | b |"),
    *("- **10:00 · 任务 2** <!-- kbproj session=a turn=2 sum=0000 -->", "<!-- user-notes -->", "- `k` v", "- `K` w"),
    *("- `k`", "- x <!-- @2026-99-99 src=model -->"),
]
markdown = st.lists(st.sampled_from(MARKDOWN) | st.text("a中 `-#<>*", max_size=6), max_size=25).map("\n".join)


def said(text):
    """The lines that carry a person's words. Day headings, the status line and the seal are generated."""
    return [line for line in text.split("\n") if line.strip() and not line.startswith(("### 2026", "> 状态"))]


@many
@given(markdown)
def test_an_adopted_task_document_keeps_its_text_and_takes_a_write(body):
    text = f"# 知识库 · 名\n{body}\n"
    state = tasks.fold(
        TaskNamed(task="t", name="名", file="名.md", by="person", language="zh", time=0),
        adoption("t", read_task(text), 0, None),
    )

    def render():
        return write_task(state.tasks["t"], Handoff(), Surroundings("/w", 60, None))

    assert said(render()) == said(text)
    origin = Origin(session="s", turn=1, call="c")
    tasks.fold(TaskWritten(task="t", origin=origin, sections={"next": ["新的一步"]}, time=0), state=state)
    assert read_task(render()).sections["next"] == ["新的一步"]
    assert all(found.line >= 1 for found in cut_file("a.md", text))


@many
@given(markdown)
def test_an_adopted_memory_file_keeps_its_text_and_takes_a_write(body):
    text = f"{body}\n"
    file = read_memory(text, 0, None)
    state = memory.fold(MemoryEdited(adopted=True, entries=file.entries, layout=file.layout, time=0))
    assert write_memory(state, empty_file("user", "", "zh"), None) == text
    memory.fold(MemorySet(id="新", key="新", text="条目", src="model", time=0), state=state)
    found = read_memory(write_memory(state, empty_file("user", "", "zh"), None), 0, None).entries
    assert {id: entry.text for id, entry in found.items()} == {id: entry.text for id, entry in state.entries.items()}


SHELL = [
    word
    for name in ("bash", "pwsh")
    for line in (Path(__file__).parents[1] / "features" / "vault" / f"{name}.txt").read_text("utf-8").splitlines()[2:]
    for word in line.replace("⏎", "\n").split(" ")
]


@many
@given(
    st.sampled_from(["bash", "pwsh"]),
    st.lists(st.sampled_from(SHELL) | st.text("$(){}[]'\"`\\|&;<>@:,-=. \n\0", max_size=3), max_size=12),
    st.sampled_from(["/no/such/vault", "D:\\vault"]),
)
def test_any_command_gets_a_verdict(shell, words, vault):
    with suppress(KbError):
        assert aim(Settings(vaultRoot=vault), shell, {"command": " ".join(words)}, vault).cwd
