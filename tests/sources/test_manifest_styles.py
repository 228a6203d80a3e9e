"""A manifest is found in a folder however its YAML is laid out."""

import json

import pytest

from skilldeck.sources import read_source

FIELDS = {"id": "found", "description": "Is found."}
STYLES = {
    "json": json.dumps({"skill": FIELDS}),
    "json on several lines": json.dumps({"skill": FIELDS}, indent=2),
    "flow": "{skill: {id: found, description: Is found.}}",
    "flow after a comment": "\ufeff# Made by a tool.\r\n--- {skill:\r\n  {id: found, description: Is found.}}\r\n",
    "indented": "\n  skill:\n    id: found\n    description: Is found.",
    "tagged": "skill: !!map\n  id: found\n  description: Is found.",
    "workflow": json.dumps({"workflow": FIELDS | {"steps": [{"value": 1}]}}),
}


@pytest.fixture
def folder(write):
    return write("other.yaml", "skill:\n  id: other\n  description: Another.").parent


def ids(reading):
    return sorted(each.skill.id for each in reading.definitions)


@pytest.mark.parametrize("style", STYLES)
def test_it_is_read_as_it_would_be_alone(folder, write, style):
    path = write("a.yaml", STYLES[style].encode())
    assert ids(read_source(path)) == ["found"]
    assert ids(read_source(folder)) == ["found", "other"]


def test_a_broken_one_is_refused(folder, write, refusal):
    write("a.yaml", '{"skill": {"id": "found", "description": "Is found."')
    assert refusal(folder).file.endswith("a.yaml")


@pytest.mark.parametrize(
    ("name", "key", "told"), [("a.json", "skill", "must end in .yaml"), ("a.yaml", "skil", "Did you mean 'skill'?")]
)
def test_a_near_miss_is_a_warning(folder, write, name, key, told):
    write(name, json.dumps({key: FIELDS}))
    [warning] = read_source(folder).warnings
    assert name in warning and told in warning


@pytest.mark.parametrize("text", ['{"skill": "cooking"}', "{job: {skill: {id: a}}}", "- skill:\n    id: a", "# a"])
def test_other_tools_files_are_left_alone(folder, write, text):
    write("a.yaml", text)
    reading = read_source(folder)
    assert (ids(reading), reading.warnings) == (["other"], [])
