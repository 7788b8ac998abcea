import ast
import re
from string import Formatter

import pytest

from kbproj.base.languages import Message, catalogue, language_of, translate
from tests.support.world import ROOT, get


def messages():
    """Of the Python code, and of the tab."""
    found = set()
    for path in ROOT.glob("kbproj/**/*.py"):
        calls = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call)]
        texts = [call.args[0] for call in calls if getattr(call.func, "id", "") == "Message"]
        found |= {text.value for text in texts if isinstance(text, ast.Constant)}
    for path in ROOT.glob("kbproj/hosts/dsh/plugin/tab/*.js"):
        found |= set(re.findall(r"\bt\('([^']*)'\)", get(path)))
    return found


def test_every_message_has_a_translation_with_the_same_fields_and_none_is_left_over():
    def fields(text):
        return {name for _, name, _, _ in Formatter().parse(text)} - {None}

    assert catalogue("zh").keys() == messages()
    assert [english for english, chinese in catalogue("zh").items() if fields(english) != fields(chinese)] == []


def test_a_message_inside_another_is_translated_and_a_name_is_not():
    inner = Message("{path} is no folder", path="the query is empty")
    assert translate(Message("Contract: {path}", path=inner), "zh") == "契约：the query is empty 不是文件夹"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("继续", "zh"),
        ("TypeError: cannot read properties of undefined (reading 'map') 这是怎么回事？", "zh"),
        ("Open `知识/部署.md` and fix the port", "en"),
        ("Why does the button say 确定 on the English page", "en"),
        ("???", None),
    ],
)
def test_the_language_is_the_persons_not_that_of_what_they_pasted(text, language):
    assert language_of(text) == language
