import pytest

from kbproj.base.settings import Settings, read_settings


@pytest.mark.parametrize("value", ["/abs", "C:\\x", ".", "..", "a/../b", "a//b", "a/", "", "./a"])
@pytest.mark.parametrize("key", ["draftDir", "contractFile", "dir"])
def test_a_folder_setting_that_could_escape_is_refused(key, value):
    settings, [problem] = read_settings({key: value})
    assert settings == Settings()
    assert problem.startswith(key)


def test_a_bad_value_costs_only_its_own_key():
    settings, problems = read_settings({"maxTurns": "many", "maxDoc": 1, "autoWrite": False})
    assert (settings.max_turns, settings.auto_write) == (60, False)
    assert "maxTurns" in problems[0]
    assert "did you mean maxDocs" in problems[1]
