"""What must hold for any input."""

import json
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from skilldeck.core.data import to_json
from skilldeck.core.messages import Reply, ToolCall
from skilldeck.core.model import Tool
from skilldeck.schema.arguments import ArgumentChecker, read_object
from skilldeck.schema.describe import for_model, returns_line
from skilldeck.schema.keywords import KEYWORDS, TYPES
from skilldeck.schema.normalise import SchemaProblem, normalise, normalise_full
from skilldeck.schema.output import OutputChecker
from skilldeck.schema.reply import read_reply

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))

PIECES = [*"{}[]()\"'\\,: \n`“”，：｝5a好", '"}', '", "', '": ', "true", "None", "```", "\\u", "1e9", "-0.5"]
TAGS = [
    *("<tool_call>", "</tool_call>", "<think>", "</think>", "[TOOL_CALLS]", "f[ARGS]", "<function=f>", "</function>"),
    *("<parameter=a>", "</parameter>", '<｜DSML｜invoke name="f">', "</｜DSML｜invoke>", '{"name": "f", "arguments": '),
    *('{"a": ', "{}", "\\ud800"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(max_size=8)
noise = st.lists(st.sampled_from(PIECES + TAGS), max_size=14).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3), max_leaves=6
)
objects = st.dictionaries(texts, values, min_size=1, max_size=3)
writers = st.sampled_from([json.dumps, to_json, lambda value: json.dumps(value, indent=1, ensure_ascii=False)])
declarations = st.recursive(
    st.sampled_from([*TYPES, "#", "#/properties/a", "a", 0, 2, True, False, None]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["a", "type", "properties"]) | st.sampled_from(sorted(KEYWORDS)), inner, max_size=3
        )
    ),
    max_leaves=8,
)
ANY_OBJECT = {"type": "object", "properties": {}, "additionalProperties": True}


def schema_of(value):
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: schema_of(item) for key, item in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": {"anyOf": [{"type": "integer"}, *map(schema_of, value)]}}
    names = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    return {"type": names[type(value)]}


def exactly(value):
    return json.dumps(value, sort_keys=True)


@seeded
@given(objects, writers)
def test_a_valid_call_passes_unchanged(arguments, write):
    schema = normalise_full(schema_of(arguments), role="input")
    checked = ArgumentChecker(schema).check(write(arguments))
    assert (exactly(checked.arguments), checked.repairs, checked.failure) == (exactly(arguments), (), None)


@seeded
@given(objects, writers, st.sampled_from(["@", "```json\n@\n```", "{}@"]), st.booleans())
def test_no_proper_prefix_runs_as_a_different_call(arguments, write, frame, twice):
    text = frame.replace("@", json.dumps(write(arguments)) if twice and frame == "@" else write(arguments))
    check = ArgumentChecker(ANY_OBJECT).check
    for length in range(3 if frame == "{}@" else 0, len(text)):  # a bare {} is refused by its finish reason
        reply = read_reply(Reply(calls=(ToolCall("1", "f", text[:length]),)), (), (), recover=False)
        for call in reply.calls:
            checked = check(call.arguments, cut_off=call.cut_off)
            assert checked.failure or exactly(checked.arguments) == exactly(arguments)


@seeded
@given(objects, writers, st.sampled_from(["```\n@\n```", "@}", "@ Done.", "@@"]))
def test_a_repair_never_changes_a_well_formed_string(arguments, write, frame):
    assert exactly(read_object(frame.replace("@", write(arguments))).arguments) == exactly(arguments)


@seeded
@given(objects)
def test_a_python_literal_is_read_rightly_or_refused(arguments):
    read = read_object(repr(arguments))
    assert read.failure or exactly(read.arguments) == exactly(arguments)


@seeded
@given(noise, noise, st.sampled_from(["stop", "length"]))
def test_any_reply_can_be_stored_and_sent_back(text, arguments, finish):
    tools = [Tool("f", "", ANY_OBJECT)]
    for calls in ((), (ToolCall("", "f", arguments),) * 2):
        reply = read_reply(Reply(text, calls, finish), tools, (), recover=True)
        assert len({call.id for call in reply.calls}) == len(reply.calls)
        for call in reply.calls:
            assert isinstance(json.loads(call.sendable_arguments), dict)
            to_json([reply, ArgumentChecker(ANY_OBJECT).check(call.arguments)])
    value, _, failure = OutputChecker({"type": "object"}).parse(text)
    assert isinstance(value, dict) != bool(failure)


@seeded
@given(declarations, st.sampled_from([normalise, normalise_full]), values)
def test_a_declaration_is_refused_or_can_be_used(declared, read, value):
    with suppress(SchemaProblem):
        schema = read(declared, role="input")
        assert for_model(schema)["type"] == "object"
        returns_line(schema)
        checked = ArgumentChecker(schema).check(json.dumps({"a": value}))
        assert checked.failure.message if checked.failure else OutputChecker(schema).check(checked.arguments) is None
