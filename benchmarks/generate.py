"""Generates realistic format-4 logs: `python -m benchmarks.generate FOLDER MEGABYTES`.

As in real sessions, an event averages 4-8 KB, most of it token streams; the text is Chinese and English.
"""

import random
import sys
from pathlib import Path

from kbproj.base.files import zstd
from tests.support.logs import START, Log, dumps

CHINESE = (
    "部署 配置 服务 端口 测试 文件 目录 需要 已经 修改 检查 数据库 接口 日志 错误 用户 函数 依赖 版本 缓存 我们 然后 "
    "的 了 在 把 并 可以 应该 这个 问题 原因 方案 性能 结果 请求 返回 参数 模块 文档 权限 构建 发布 回滚 索引 ， ， 。"
)
ENGLISH = (
    "the a of to and in is that it we this with for not be on so then should first file test config server port value "
    "return error function module import check build request response cache index user path key update because , . ."
)
CODE = "const let def return if else for await self value result items config path error = = ( ) { } : . , => 0 1 true"
VOCABULARIES = [CHINESE.split(), [f" {word}" for word in ENGLISH.split()]]


def tokens(rng, count, language):
    return rng.choices(VOCABULARIES[language], k=count)


def code(rng, count):
    words = CODE.split()
    return ["    " * rng.randrange(3) + " ".join(rng.choices(words, k=rng.randrange(12))) for _ in range(count)]


def reply(log, rng, language, length, call=None):
    parts = {
        "reasoning": tokens(rng, int(rng.expovariate(1 / 1100)) + 20, language),
        "text": tokens(rng, length, language),
    }
    stream = []
    for index, (kind, pieces) in enumerate(parts.items()):
        block = {"type": kind, "text": "".join(pieces)}
        gaps = rng.choices(range(60), k=len(pieces) - 1)
        stream += [
            {"type": "chunk", "time": log.time, "chunk": {"type": "block-start", "index": index, "blockType": kind}},
            {"type": f"{kind}-chunks", "time0": log.time, "index": index, "dt": gaps, "texts": pieces},
            {"type": "chunk", "time": log.time, "chunk": {"type": "block-end", "index": index, "block": block}},
        ]
    blocks = [{"type": "reasoning", "text": "".join(parts["reasoning"])}]
    blocks += [{"type": "tool-call", "id": "call", "name": call[0], "arguments": dumps(call[1])}] if call else []
    log.say("".join(parts["text"]), blocks, stream)


def step(log, rng, language):
    path = f"src/{rng.choice(['api', 'core', '文档'])}/file{rng.randrange(40)}.py"
    name = rng.choices(["read", "bash", "edit", "write", "grep"], [35, 25, 20, 8, 12])[0]
    arguments = {
        "read": lambda: {"file_path": path},
        "bash": lambda: {"command": "pytest -q", "description": "test"},
        "edit": lambda: {
            "file_path": path,
            "old_string": "\n".join(code(rng, 8)),
            "new_string": "\n".join(code(rng, 9)),
        },
        "write": lambda: {"file_path": path, "content": "\n".join(code(rng, 90))},
        "grep": lambda: {"pattern": "config"},
    }[name]()
    reply(log, rng, language, rng.randrange(5, 40), (name, arguments))
    if name == "read":
        log.read(path, code(rng, int(rng.expovariate(1 / 160)) + 1))
    elif name in ("edit", "write"):
        log.tool(name, "The file has been updated.", meta={"path": f"{log.cwd}/{path}", "diffs": []}, **arguments)
    else:
        log.tool(name, "\n".join(code(rng, rng.randrange(80))) + "\n[exit code: 1]" * (rng.random() < 0.1), **arguments)


def session(number, workspace, turns):
    rng = random.Random(number)
    language = number % 2
    log = Log(f"session-{number:05}", workspace, START + number * 3_600_000)
    tools = [{"name": f"tool{n}", "description": "".join(tokens(random.Random(n), 150, 1))} for n in range(25)]
    log.add("request/header", {"header": {"tools": tools}})
    for _ in range(turns):
        log.ask("".join(tokens(rng, rng.randrange(8, 80), language)))
        steps = int(rng.expovariate(1 / 6))
        for index in range(steps + 1):
            log.add("step/start", {"turn": log.turns, "step": index + 1})
            if index < steps:
                step(log, rng, language)
            else:
                reply(log, rng, language, rng.randrange(50, 500))
            log.add("step/end", {"turn": log.turns, "step": index + 1})
        log.end()
    return log


def save_as_dsh(log, folder):
    """One checksummed zstd frame for each flush. DSH flushes before each step, request and tool."""
    path = log.save(folder)
    options = {zstd.CompressionParameter.checksum_flag: 1}
    flushes = [[log.header_line], []]
    for line in log.lines:
        flushes[-1].append(line)
        if line.startswith((b'{"type":"tool/call"', b'{"type":"step/', b'{"type":"turn/end"')):
            flushes.append([])
    frames = (zstd.compress(b"".join(lines), options=options) for lines in flushes if lines)
    path.with_suffix(".jsonl.zstd").write_bytes(b"".join(frames))
    path.unlink()


def generate(folder, workspaces, *, megabytes=None, sessions=None, turns=(2, 40)):
    """Writes sessions until either bound is reached. Gives the bytes and events, before compression."""
    size = events = number = 0
    while number != sessions and (megabytes is None or size < megabytes * 2**20):
        log = session(number, workspaces[number % len(workspaces)], random.Random(-number).randint(*turns))
        save_as_dsh(log, folder)
        size, events, number = size + sum(map(len, log.lines)), events + len(log.lines), number + 1
    return size, events


if __name__ == "__main__":
    size, events = generate(Path(sys.argv[1]), [f"/work/project{n}" for n in range(8)], megabytes=int(sys.argv[2]))
    print(f"{size / 2**20:.0f} MB, {events} events, {size / events / 1024:.1f} KB an event")
