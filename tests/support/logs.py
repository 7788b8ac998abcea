"""Builds format-4 logs in the shape that DSH writes, for cases too large or too odd to record."""

import json
from pathlib import Path

from kbproj.base.files import zstd

START = 1_794_277_000_000


def dumps(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def text_blocks(text):
    return [{"type": "text", "text": text}]


class Log:
    def __init__(self, session="s", cwd="/work", start=START, **header):
        self.session, self.cwd, self.time = session, str(cwd), start
        self.header = {"type": "session", "version": 4, "id": session, "createdAt": start, "cwd": self.cwd, **header}
        self.lines = []
        self.turns = 0

    @property
    def seq(self):
        """Of the last event."""
        return len(self.lines) - 1

    def add(self, kind, data, **envelope):
        self.time += 1000
        event = {"type": kind, "seq": len(self.lines), "time": self.time, "data": data, **envelope}
        self.lines.append(dumps(event).encode(errors="backslashreplace") + b"\n")
        return self

    def message(self, text, kind="user", surface="append"):
        return self.add("user/message", {"content": text_blocks(text), "source": {"kind": kind}}, surfaceOp=surface)

    def queue(self, text):
        """A message as it is before a step has taken it up."""
        message = {"content": text_blocks(text), "source": {"kind": "user"}}
        return self.add("agent/inbox/spliced", {"inserted": [message]})

    def run(self, command, output="", code=0):
        """A shell command, whose result ends as DSH's does."""
        return self.tool("bash", output + (f"\n[exit code: {code}]" if code else ""), command=command)

    def todos(self, **statuses):
        items = [{"content": text, "status": status} for status, texts in statuses.items() for text in texts]
        return self.add("todo/write", {"todos": items})

    def goal(self, objective, phase="active"):
        return self.add("goal/change", {"goal": {"id": "g", "revision": 1, "objective": objective, "phase": phase}})

    def ask(self, question):
        self.turns += 1
        self.add("turn/start", {"turn": self.turns})
        return self.message(question) if question else self

    def say(self, text, blocks=(), stream=()):
        message = {"role": "assistant", "content": [*blocks, *text_blocks(text)], "source": {"kind": "model"}}
        data = {"turn": self.turns, "message": message, "usage": {"outputTokens": 20}, "stream": list(stream)}
        return self.add("assistant/message", data, surfaceOp="append")

    def tool(self, name, output="ok", *, error=False, meta=None, **arguments):
        return self.result(self.call(name, **arguments), output, error=error, meta=meta)

    def call(self, name, **arguments):
        """Gives the call's id."""
        call = f"call_{len(self.lines)}"
        self.add("tool/call", {"turn": self.turns, "callId": call, "name": name, "arguments": dumps(arguments)})
        return call

    def result(self, call, output="ok", *, error=False, meta=None):
        source = {"kind": "tool", "callId": call}
        message = {
            "role": "tool",
            "source": source,
            "toolCallId": call,
            "content": text_blocks(output),
            "isError": error,
        }
        data = {"turn": self.turns, "message": message} | ({"meta": meta} if meta else {})
        return self.add("tool/result", data, sourceEventSeqs=[self.seq], surfaceOp="append")

    def read(self, path, lines=("text",), offset=1, total=None):
        numbered = [{"number": number, "text": text} for number, text in enumerate(lines, offset)]
        meta = {"path": f"{self.cwd}/{path}", "offset": offset, "lines": numbered, "totalLines": total or len(lines)}
        body = "\n".join(f"{line['number']}: {line['text']}" for line in numbered)
        return self.tool("read", f"<content>\n{body}\n\n(footer)\n</content>", meta=meta, file_path=path, offset=offset)

    def end(self, reason="completed"):
        return self.add("turn/end", {"turn": self.turns, "reason": {"kind": reason}})

    def turn(self, question, answer="好"):
        return self.ask(question).say(answer).end()

    def call_turn(self, tool, question="请记录", **arguments):
        return self.ask(question).tool(tool, **arguments).say("已记录").end()

    def replace(self, first, last):
        """A compaction summary."""
        return self.message("summary", "compact-checkpoint", {"op": "replace", "startSeq": first, "endSeq": last})

    def command(self, args):
        return self.add("command/run", {"name": "kb", "args": args})

    @property
    def header_line(self):
        return dumps(self.header).encode() + b"\n"

    def content(self):
        return self.header_line + b"".join(self.lines)

    def frames(self):
        """As DSH compresses: a checksummed frame for each flush, which here is each line."""
        options = {zstd.CompressionParameter.checksum_flag: 1}
        return [zstd.compress(line, options=options) for line in (self.header_line, *self.lines)]

    def save(self, folder, name="session.v4.jsonl"):
        safe = "".join(c if c.isalnum() or c == "-" else f"~{ord(c):04X}" for c in self.session[:40])
        path = Path(folder, "project", safe, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.frames()) if name.endswith(".zstd") else self.content())
        return path
