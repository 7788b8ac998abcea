import hashlib
from pathlib import Path

import pytest

from kbproj.base import paths


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def test_the_workspace_key_is_the_replaced_plugins():
    assert paths.workspace_key("D:\\Work\\My App\\") == f"work-my-app--{digest('d:/Work/My App')}"
    assert paths.workspace_key("/srv/x/项目 A") == f"x-项目-a--{digest('/srv/x/项目 A')}"
    assert paths.workspace_key("/!/?") == digest("/!/?")
    assert paths.workspace_key(str(Path.home() / "a" / "b" / "c")).startswith("a-b-c--")


@pytest.mark.parametrize(
    ("name", "stem"),
    [("a/b:c?", "abc"), ("..\\..\\x.", "x"), ("CON", "CON_任务"), ("nul.txt", "nul_任务.txt"), ("Index", "Index_任务")],
)
def test_a_file_name_is_safe_everywhere(name, stem):
    assert paths.file_stem(name, "_任务") == stem


def test_a_taken_name_is_numbered_within_the_length_limit():
    assert (
        paths.free_file_name(paths.file_stem("A" * 60, ""), lambda name: name.lower() == "a" * 48 + ".md")
        == "A" * 44 + " (2).md"
    )


def test_windows_paths_follow_windows_rules_on_every_platform():
    assert paths.join("D:\\work\\app", "..\\App\\a.md") == "D:/work/App/a.md"
    assert paths.below("d:\\WORK\\app", "D:/work/App/A.md") == "A.md"
    assert paths.below("/work/app", "/work/App/a.md") is None
    assert paths.below("/work/app", "/work/apple") is None


def test_session_ids_get_distinct_safe_folders():
    names = [paths.folder_name(id) for id in ("a", "A", "../a", "con", "a" * 500, ".")]
    assert len({name.lower() for name in names}) == len(names)
    assert all(len(name) <= 64 and not set(name) & set("/\\.") and name != "con" for name in names)
