"""Writes from two sessions, hand edits, stale copies, checkouts, a formatter, restarts and rebuilds in any order."""

import re
import tempfile
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from kbproj.features.tasks.document.format import SECTIONS
from tests.support.world import World, get, put, reformat, tree

sessions = st.sampled_from("ab")
forms = st.sampled_from(["{}", "| {} |\n| -- |", "```\n## 2. 操作规则\n{}\n```", "<!-- {} -->", "> {}", "### {}"])


class Editing(RuleBasedStateMachine):
    @initialize()
    def start(self):
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name))
        self.world.configure(maxTurns=3)
        self.numbers = count()
        self.typed, self.sections, self.entries = [], {}, {"first": "first"}
        for session in "ab":
            self.world.write(session=session)
        self.world.remember("first", "first")
        self.world.turn()
        self.versions = [(get(self.world.doc()), get(self.world.memory().path))]

    def word(self):
        return f"词{next(self.numbers)}号"

    @rule(session=sessions, part=st.sampled_from(list(SECTIONS)))
    def write(self, session, part):
        self.sections[part] = self.word()
        self.world.call("knowledge_base", session, action="read")
        self.world.write(session=session, note=self.word(), **{part: [self.sections[part]]})

    @rule(session=sessions)
    def turn(self, session):
        self.world.turn(question := self.word(), session=session)
        assert question in get(self.world.doc())

    @rule(form=forms, before=st.sampled_from([*(f"## {n}. " for n in (1, 3, 4, 7, 8)), r"- \*\*\d\d:", r"\Z"]))
    def type_text(self, form, before):
        text, word = get(self.world.doc()), self.word()
        block = f"\n{form.format(word)}\n\n".replace("\n", "\r\n" if "\r" in text else "\n")
        put(self.world.doc(), re.sub(f"(?m)^(?={before})", lambda _: block, text, count=1))
        self.typed.append(word)

    @rule()
    def annotate_a_turn(self):
        word = self.word()
        put(self.world.doc(), get(self.world.doc()).replace("问了什么：", f"问了什么：{word}", 1))
        self.typed.append(word)

    @rule()
    def keep_a_copy(self):
        self.world.render()
        self.versions.append((get(self.world.doc()), get(self.world.memory().path)))

    @rule(data=st.data(), edited=st.booleans())
    def bring_back_a_copy(self, data, edited):
        """As an editor that had it open saves it, or as git checks it out. kbproj has written since."""
        self.world.turn(session="a")
        self.entries["first"] = self.word()
        self.world.remember("first", self.entries["first"])
        document, memory = data.draw(st.sampled_from(self.versions))
        if edited:
            word = self.word()
            self.typed.append(word)
            self.entries[word] = word
            document = document.replace("## 3. ", f"{word}\n\n## 3. ", 1)
            memory = memory.replace("<!-- user-notes", f"- `{word}` {word}\n<!-- user-notes", 1)
        put(self.world.doc(), document)
        put(self.world.memory().path, memory)
        self.world.render()

    @rule()
    def reformat(self):
        reformat(self.world.doc())
        reformat(self.world.memory().path)

    @rule(crlf=st.booleans())
    def change_line_ends(self, crlf):
        for path in (self.world.doc(), self.world.memory().path):
            put(path, re.sub("\r?\n", "\r\n" if crlf else "\n", get(path)))

    @rule(key=st.sampled_from("xyz"), by_hand=st.booleans())
    def set_entry(self, key, by_hand):
        self.entries[key] = self.word()
        if by_hand:
            path = self.world.memory().path
            put(path, get(path).replace("<!-- user-notes", f"- `{key}` {self.entries[key]}\n<!-- user-notes"))
        else:
            self.world.remember(key, self.entries[key])
            self.world.turn()

    @rule(key=st.sampled_from("xyz"))
    def delete_entry(self, key):
        self.entries.pop(key, None)
        put(self.world.memory().path, re.sub(f"- `{key}`.*\n", "", get(self.world.memory().path)))

    @rule(checkpoints=st.booleans())
    def restart(self, checkpoints):
        self.world.restart() if checkpoints else self.world.drop_checkpoints()

    @rule()
    def rebuild_twice(self):
        self.world.run("rebuild")
        before = tree(self.world.folder)
        assert self.world.run("render", "--workspace", self.world.workspace, "--json").json["written"] == []
        assert tree(self.world.folder) == before
        assert self.world.entries() == self.entries

    @precondition(lambda self: hasattr(self, "typed"))
    @invariant()
    def no_text_is_lost_or_doubled(self):
        text = get(self.world.doc()).replace("\r", "")
        assert [text.count(part) for part in [*self.typed, *self.sections.values()]] == [1] * (
            len(self.typed) + len(self.sections)
        )
        assert all(entry in get(self.world.memory().path) for entry in self.entries.values())

    def teardown(self):
        if hasattr(self, "typed"):
            self.rebuild_twice()
            self.no_text_is_lost_or_doubled()
            self.world.restart()
            self.folder.cleanup()


TestEditing = Editing.TestCase
TestEditing.settings = settings(stateful_step_count=25)
