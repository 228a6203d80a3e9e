import copy
import datetime
import json

import pytest

from skilldeck.core.limits import ARGUMENT_BYTES, NESTING
from skilldeck.schema.arguments import ArgumentChecker, read_object
from skilldeck.schema.normalise import normalise, normalise_full

REFUSED = object()


def checker(properties, **rest):
    return ArgumentChecker(normalise_full({"type": "object", "properties": properties, **rest}, role="input"))


def exactly(value):
    return json.dumps(value, sort_keys=True)


REPAIRED = [
    ('```\n{"a": 1}\n```', {"a": 1}),
    ('```json{"a": 1}```', {"a": 1}),
    ('Here you go:\n```JSON\n{"a": "```"}\n```\nDone.', {"a": "```"}),
    ('`{"a": 1}`', {"a": 1}),
    ('{"a": [1, 2,], "b": {"c": ",}",},}', {"a": [1, 2], "b": {"c": ",}"}}),
    ('{"a": 1}}]', {"a": 1}),
    ('{"a": "x"}\nI will now look up "x".', {"a": "x"}),
    ('{"a": "x"} 请稍等。', {"a": "x"}),
    ('{"a": "x"}<|call|>', {"a": "x"}),
    ('{"a": "x"}\n</tool_call>', {"a": "x"}),
    ('{"a": "x"}"', {"a": "x"}),
    ('\ufeff{"a": 1}', {"a": 1}),
    ("{'a': \"it's\", 'b': 'say \"hi\"'}", {"a": "it's", "b": 'say "hi"'}),
    ("{'a': 'it\\'s'}", {"a": "it's"}),
    ("{'a': 'Xi'an', 'b': 'the dogs' bowls'}", {"a": "Xi'an", "b": "the dogs' bowls"}),
    ("{'a': None, 'b': (True, 'None'), 'c': '\\x1b'}", {"a": None, "b": [True, "None"], "c": "\x1b"}),
    ('{"a"："你好，世界：“完”"，"b"：［1，2］}', {"a": "你好，世界：“完”", "b": [1, 2]}),
    ("｛“a”：“什么是“弹性工时”制度”，‘b’：‘好’｝", {"a": "什么是“弹性工时”制度", "b": "好"}),
    ('{a: "x", b: 2}', {"a": "x", "b": 2}),
    ('{"a": "one\r\n\ttwo\\nthree"}', {"a": "one\r\n\ttwo\nthree"}),
    ('{"a": "print("hi")\n"}', {"a": 'print("hi")\n'}),
    ('{"a": "f("x", "y")", "b": 1}', {"a": 'f("x", "y")', "b": 1}),
    ('{"a": "He said "stop", then left"}', {"a": 'He said "stop", then left'}),
    ('{"a": "say "hi"", "b": 1}', {"a": 'say "hi"', "b": 1}),
    ('{"a": ""年假"是什么"}', {"a": '"年假"是什么'}),
    ('{"a": "27" monitor", "b": 1}', {"a": '27" monitor', "b": 1}),
    ('{"a": "<a href="/x">y</a>"}', {"a": '<a href="/x">y</a>'}),
    ('{"a": "{"k": "v", "l": "w"}", "b": 1}', {"a": '{"k": "v", "l": "w"}', "b": 1}),
    (r'{"a": "C:\users\tom\new", "b": "x\ny"}', {"a": r"C:\users\tom\new", "b": "x\ny"}),
    (r'{"a": "\bfoo\d+\.txt"}', {"a": r"\bfoo\d+\.txt"}),
    (r'{"a": "\\nas\share\"}', {"a": "\\\\nas\\share\\"}),
    (r'{"a": "\frac{1}{2} \alpha"}', {"a": r"\frac{1}{2} \alpha"}),
    (r'{"a": "\ud83d\ude00",}', {"a": "😀"}),
    (json.dumps(json.dumps(json.dumps({"a": "x\n"}))), {"a": "x\n"}),
    (json.dumps("{'a': True}"), {"a": True}),
    (r"{\"a\": \"x\"}", {"a": "x"}),
    ('"{"a": "x"}"', {"a": "x"}),
    ('{}{"a": 1}', {"a": 1}),
    ('{"a": 1, "b": 2}\n{"b": 2, "a": 1}', {"a": 1, "b": 2}),
]

UNREADABLE = [
    '{"a": "x" "b": "y"}',
    '{"a": "x"; "b": "y"}',
    '{"a": "x"\n"b": 2, "c": "y"}',
    '{"a": "x" b: "y"}',
    '{"a": "x, "b": "y"}',
    '{"a": "x "y", "b": "z" w"}',
    '{"a": "say "hi", "b": 1}',
    '{"a": ["x" "y"]}',
    '{"a": ["x""y"]}',
    '{"a": ["say "x", "y" now"]}',
    '{"a": "x" + "y"}',
    '{"a": """x"""}',
    '{"a": "x”, "b": 1}',
    r'{"a": "it\'s"}',
    r'{"a": "\d \"x\""}',
    r'{"a": "C:\temp\"}',
    '{"folder": "x"}, "dry_run": true}',
    '{"folder": "x"} dry_run=true',
    '{"a": "x"}"}',
    '{"a": 1}{"a": 2}',
    '{"a": 1}{"a": true}',
    '{"a": 1}{"a": 2',
    '{"a": 1, "a": 2}',
    '{"a": 1, "a": true}',
    "{'a': 1, 'a': 2}",
    '{"a": NaN}',
    "{'a': -Infinity}",
    '{"a": 1e999}',
    '{"a": ' + "9" * 5000 + "}",
    '{"a": 1,000}',
    '{"a": 007}',
    '{"a": 2 + 3}',
    '{"a": [1, ...]}',
    '{"a": tomorrow}',
    '{"a": 1}, dry_run: yes',
    '{"a": 1}, dry_r',
    '{"a": }',
    r'{"a": "\ud800"}',
    '{"a": "\ud800"}',
    "{'\ud800': 1}",
    'Do not send {"a": 1}',
    '[{"a": 1}]',
    "12",
    '{"a":' * 5000 + "1" + "}" * 5000,
    '{"a":' * (NESTING + 1) + "1" + "}" * (NESTING + 1),
    json.dumps({"a": "好" * (ARGUMENT_BYTES // 3 + 1)}, ensure_ascii=False),
]


@pytest.mark.parametrize(("text", "meant"), REPAIRED)
def test_a_slip_with_one_reading_is_repaired_and_noted(text, meant):
    read = read_object(text)
    assert read.failure is None
    assert exactly(read.arguments) == exactly(meant)
    assert read.repairs


@pytest.mark.parametrize("text", UNREADABLE, ids=lambda text: ascii(text[:40]))
def test_text_without_a_single_reading_is_refused(text):
    failure = checker({}, additionalProperties=True).check(text).failure
    assert failure.kind == "invalid_arguments"
    assert failure.hint
    failure.message.encode()


INTEGER, NUMBER, STRING, BOOLEAN = ({"type": name} for name in ("integer", "number", "string", "boolean"))
INTEGERS = {"type": "array", "items": INTEGER}


@pytest.mark.parametrize(
    ("schema", "written", "meant"),
    [
        (INTEGER, '" -3 "', -3),
        (INTEGER, "3.0", 3),
        (INTEGER, '"3.0"', 3),
        (INTEGER, '"３"', 3),
        (INTEGER, '"9115000000000000333"', 9115000000000000333),
        (INTEGER, "9115000000000000333.0", 9115000000000000333),
        *(
            (INTEGER, written, REFUSED)
            for written in ("9.115e18", "2.00000000000000000001", '"2.5"', '"后天"', "false")
        ),
        *((INTEGER, written, REFUSED) for written in ('"007"', '"1,000"', '"1_000"', '""', '"²"', '"3 days"', "[3]")),
        (NUMBER, "3", 3),
        (NUMBER, '"19.99"', 19.99),
        (NUMBER, "0.1234567890123456789", 0.1234567890123456789),
        *((NUMBER, written, REFUSED) for written in ('"NaN"', '"1e999"', "true", '"0.1234567890123456789"')),
        (STRING, "9115000000000000333", "9115000000000000333"),
        (STRING, '" [1] "', " [1] "),
        (STRING, '"null"', "null"),
        *((STRING, written, REFUSED) for written in ("1.10", "true", '["a"]', '{"a": 1}', "null")),
        (BOOLEAN, '"False"', False),
        *((BOOLEAN, written, REFUSED) for written in ("0", '"no"', '"1"')),
        (INTEGERS, "\"['1', 2.0]\"", [1, 2]),
        *((INTEGERS, written, REFUSED) for written in ("1", '"1, 2"', '"[1, 2"', '"[1] or [2]"', "[1, null]")),
        ({"type": "object", "properties": {"n_a": INTEGER}}, r'"{\"nA\": \"1\"}"', {"n_a": 1}),
        ({"type": "object", "properties": {"n": INTEGER}}, '{"n": 1, "m": 2}', REFUSED),
        ({"type": "object"}, '{"m": "2"}', {"m": "2"}),
        ({"type": "object", "additionalProperties": INTEGER}, '{"m": "2"}', {"m": 2}),
        ({"type": "object", "patternProperties": {"^x": INTEGER}}, '{"x1": "2"}', {"x1": 2}),
        ({"type": "object", "patternProperties": {"^x": INTEGER}}, '{"y": 2}', REFUSED),
        ({"prefixItems": [INTEGER, STRING]}, '["1", 2]', [1, "2"]),
        ({"enum": ["a", "b"]}, '" a\\n"', "a"),
        ({"enum": ["a", " a"]}, '" a"', " a"),
        ({"enum": ["a", "b"]}, '"A"', REFUSED),
        ({"enum": [1, 2]}, '"2"', 2),
        ({"enum": [1, 2]}, "true", REFUSED),
        (STRING | {"format": "date"}, '"2026-02-03 "', "2026-02-03"),
        (STRING | {"format": "date"}, '"2026-02-30"', REFUSED),
        (STRING | {"format": "password"}, '" pw "', " pw "),
        (STRING | {"trim": True}, '"\\u3000a b "', "a b"),
        (STRING | {"trim": True}, '"  a\\n"', "  a\n"),
        (STRING | {"trim": True, "minLength": 1}, '" "', REFUSED),
        (INTEGER | {"maximum": 5}, '"6"', REFUSED),
        ({"type": ["integer", "string"]}, '"3"', "3"),
        ({"anyOf": [INTEGER, STRING]}, '"3"', "3"),
        ({"anyOf": [INTEGER, {"type": "null"}]}, '"3"', 3),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "3.0", 3),
        ({"anyOf": [INTEGER, {"type": "null"}]}, "2.00000000000000000001", REFUSED),
        ({"anyOf": [INTEGERS, {"type": "array", "items": STRING}]}, '["1", 2]', REFUSED),
        ({"allOf": [INTEGER, {"minimum": 2}]}, '"2"', 2),
        (False, "1", REFUSED),
    ],
)
def test_values_are_coerced_only_without_loss(schema, written, meant):
    checked = checker({"v": schema}, required=["v"]).check(f'{{"v": {written}}}')
    if meant is REFUSED:
        assert checked.failure.message.startswith("v")
    else:
        assert checked.failure is None
        assert exactly(checked.arguments) == exactly({"v": meant})
        assert bool(checked.repairs) == (exactly(json.loads(written)) != exactly(meant))


PURGE = checker({"folder": STRING, "dry_run": BOOLEAN | {"default": False}}, required=["folder"])


@pytest.mark.parametrize("key", ["dryRun", "dry-run", "DRY_RUN", " dry_run ", "dry_rnu"])
def test_a_respelt_key_is_mapped(key):
    assert PURGE.check({"folder": "x", key: True}).arguments == {"folder": "x", "dry_run": True}


@pytest.mark.parametrize(
    "extra", [{"dry": True}, {"no_dry_run": True}, {"x": None}, {"dry_run": False, "dryRun": True}]
)
def test_a_key_is_never_dropped(extra):
    assert "dry_run" in str(PURGE.check({"folder": "x", **extra}).failure)


def test_null_is_kept_where_allowed_and_otherwise_means_not_given():
    nullable = checker({"a": INTEGER | {"default": 5}, "b": {"type": ["integer", "null"], "default": 5}, "c": STRING})
    assert nullable.check('{"a": null, "b": null, "c": null}').arguments == {"a": 5, "b": None}


@pytest.mark.parametrize("empty", ["", " \n", "null", '""'])
def test_empty_arguments_pass_only_without_parameters(empty):
    assert checker({}).check(empty).failure is None
    assert checker({"scope": STRING | {"default": "all"}}).check(empty).failure


def test_cut_off_arguments_never_pass():
    assert "cut off" in checker({}).check("{}", cut_off=True).failure.message


def test_defaults_are_fresh_and_only_filled_where_they_fit():
    listed = checker({"tags": {"type": "array", "default": []}, "day": STRING | {"default": None}})
    listed.check("{}").arguments["tags"].append(1)
    assert listed.check("{}").arguments == {"tags": []}
    exclusive = checker({"a": INTEGER, "b": INTEGER | {"default": 1}}, maxProperties=1)
    assert exclusive.check('{"a": 2}').arguments == {"a": 2}


def test_python_values_become_json_and_are_not_changed():
    given = {"ids": ("1", 2), "day": datetime.date(2026, 1, 2), "inner": {"n": "3"}}
    before = copy.deepcopy(given)
    mixed = checker({"ids": INTEGERS, "day": STRING, "inner": {"properties": {"n": INTEGER}}})
    assert mixed.check(given).arguments == {"ids": [1, 2], "day": "2026-01-02", "inner": {"n": 3}}
    assert given == before
    for unfit in (float("nan"), object(), "\ud800"):
        assert checker({"v": {}}).check({"v": [unfit]}).failure


def pet(kind, **fields):
    return {"type": "object", "properties": {"kind": {"const": kind}, **fields}, "required": ["kind"]}


PETS = checker(
    {"pet": {"$ref": "#/$defs/pet"}},
    **{
        "$id": "https://example.com/pets",
        "$defs": {
            "pet": {"oneOf": [{"$ref": "#/$defs/cat"}, {"$ref": "#/$defs/狗"}]},
            "cat": pet("cat", lives=INTEGER | {"default": 9}, friend={"$ref": "#/$defs/pet"}),
            "狗": pet("dog", tag=STRING, friend={"$ref": "#/$defs/pet"}),
        },
    },
)


def test_a_union_is_fitted_by_the_branch_that_it_can_be():
    checked = PETS.check({"pet": {"kind": "dog", "tag": 7, "friend": {"kind": "cat"}}})
    assert checked.arguments == {"pet": {"kind": "dog", "tag": "7", "friend": {"kind": "cat", "lives": 9}}}
    assert PETS.check({"pet": {"kind": "dog", "lives": 3}}).failure
    assert "pet.colour: no such field" in PETS.check({"pet": {"kind": "dog", "colour": "red"}}).failure.message
    assert 'pet.lives: got "many"' in PETS.check({"pet": {"kind": "cat", "lives": "many"}}).failure.message


def test_a_refusal_names_the_field_what_came_what_is_wanted_and_an_example():
    row = {"type": "object", "properties": {"n": INTEGER | {"minimum": 10, "maximum": 20}}}
    rows = checker({"rows": {"items": row}, "unit": {"enum": ["celsius"]}, "day": {"format": "date"}}, required=["day"])
    failure = rows.check({"rows": [{"n": 10}, {"n": 99}], "unit": "celcius"}).failure
    assert "rows[1].n: got 99, but wanted an integer, at least 10, at most 20." in failure.message
    assert "day: missing" in failure.message
    for hint in ('{"n":10}', "Did you mean 'celsius'?", '{"day":"2030-01-31"}'):
        assert hint in failure.hint


def test_rules_between_fields_are_enforced_and_named():
    paired = checker({"a": INTEGER, "b": INTEGER}, **{"not": {"required": ["a", "b"]}})
    assert "'not'" in paired.check({"a": 1, "b": 2}).failure.message
    either = checker({"a": INTEGER, "b": INTEGER}, anyOf=[{"required": ["a"]}, {"required": ["b"]}])
    assert either.check({"a": 1, "b": "2"}).arguments == {"a": 1, "b": 2}
    assert "with b" in either.check({}).failure.message


@pytest.mark.parametrize(
    "given",
    [
        {"pin": 987654},
        {"pin": "987654 and more"},
        {"PIN": ["987654"]},
        {"pni_": "987654", "pin": "1"},
        {"card": {"code": "987654x"}},
        {"card": '{"code": 987654'},
        {"card": [{"code": 987654}]},
        {"vault": {"n": "987654"}},
        {"vault": {"n": 987654.5}},
        '{"pin": "987654" "x"}',
    ],
)
def test_no_repair_or_refusal_quotes_a_secret(given):
    declared = {
        "pin": {"type": "string", "secret": True, "maxLength": 8, "required": False},
        "card": {"properties": {"code": {"type": "integer", "secret": True}}, "required": False},
        "vault": {"properties": {"n": "integer"}, "secret": True, "required": False},
    }
    checked = ArgumentChecker(normalise(declared, role="input")).check(given)
    assert checked.repairs or checked.failure
    assert "987654" not in f"{checked.repairs} {checked.failure}"


@pytest.mark.parametrize(("lives", "fits"), [("9", True), ("many", False)])
def test_a_deep_recursive_union_is_not_explored_branch_by_branch(lives, fits):
    value = {"kind": "cat", "lives": lives}
    for _ in range(NESTING - 3):
        value = {"kind": "dog", "friend": value}
    failure = PETS.check({"pet": value}).failure
    assert failure is None if fits else 'friend.lives: got "many"' in failure.message
