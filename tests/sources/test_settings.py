from pathlib import Path

import pytest

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.settings import Limits, Settings
from skilldeck.sources.settings import read_settings


def test_overrides_are_merged_table_by_table(write):
    text = '\ufeffmodel = "a:b"\r\n[limits]\r\nturns = 3\r\ncalls = 4\r\n[dependencies.key]\r\nenv = "KEY"'
    overrides = {
        "limits": {"calls": 9},
        "files_root": Path("data"),
        "model": None,
        "dependencies": {"key": {"value": 1}},
    }
    settings = read_settings(write("skilldeck.toml", text.encode()), overrides)
    assert (settings.model, settings.limits, settings.files_root) == ("a:b", Limits(turns=3, calls=9), "data")
    assert (settings.dependencies["key"].value, settings.dependencies["key"].env) == (1, None)
    assert read_settings(None, {}) == Settings()


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('model = "a"\n[limits]\ntruns = 3', 3, "Did you mean 'turns'"),
        ("\n[limts]\nturns = 3", 2, "Did you mean 'limits'"),
        ('[limits]\nturns = 3\nmodel = "a"', 3, "above the first [table]"),
        ("[limits]\nturns = 0", 2, ">= 1"),
        ('[models."ollama:qwen2.5"]\n\nstream = "maybe"', 3, "true or false"),
        ("[models.ollama:qwen3]\nstream = false", 1, "in quotes"),
        ("\nmodel = local", 2, "in quotes"),
        ("model = “local”", 1, "straight quotes"),
        ("model: local", 1, "key = value"),
        ('files_root = "C:\\Users"', 1, "single quotes"),
        ('timezone = "Beijing"', 1, "Asia/Shanghai"),
        ("[bindings]\na = 3", 2, "Expected text"),
        ('[dependencies.db]\nenv = "A"\nvalue = 1', 1, "exactly one"),
        ("[dependencies]\ndb = 'shop.db'", 2, "`db = { value = … }`"),
        ("[models.ollama]\ntemperature = 0", 2, "`extra_body = { temperature = … }`"),
        ("base_url = 'x'", 1, "under [models."),
        ("api_key = 'x'", 1, "`api_key_env` under [models."),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(write, text, line, words):
    path = write("skilldeck.toml", text.encode())
    with pytest.raises(SkilldeckError) as caught:
        read_settings(path, {})
    assert words in str(caught.value)
    assert (caught.value.file, caught.value.line) == (str(path), line)


def test_an_unknown_override_is_refused_without_blaming_the_file(write):
    with pytest.raises(SkilldeckError, match=r"^Unknown key 'modle'\. Did you mean 'model'"):
        read_settings(write("skilldeck.toml"), {"modle": None})
