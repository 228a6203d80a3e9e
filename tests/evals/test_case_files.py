import json
from decimal import Decimal

import pytest
from support.commands import write

from skilldeck.core.errors import SkilldeckError
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.evals import read_cases, write_cases
from skilldeck.quality.evals.matching import wrong_arguments

GOOD = """
    cases:
      - request: 巴黎天气？
        calls:
          - skill: weather
            arguments: { city: { $one_of: [巴黎, Paris] }, note: "007" }
      - id: 12
        history: [{ user: "yes" }, { assistant: "a: b" }]
        request: 42
        calls: []
"""


@pytest.mark.parametrize("name", ["copy.yaml", "copy.jsonl"])
def test_what_is_written_reads_back_the_same(shop, tmp_path, name):
    runtime = runtime_of(shop())
    cases = read_cases(
        runtime.catalogs, [write(tmp_path, {"evals/a.yaml": "\ufeff" + GOOD.replace("\n    ", "\r\n")}) / "evals"]
    )
    assert (cases[1].id, cases[1].request) == ("12", "42")
    write_cases(cases, tmp_path / name)
    assert read_cases(runtime.catalogs, [tmp_path / name]) == cases
    with pytest.raises(SkilldeckError, match="exists"):
        write_cases(cases, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text", "line", "words"),
    [
        ("a.yaml", "- request: Hi\n", 1, "`calls` is missing"),
        ("a.yaml", "- request: Hi\n  cals: []\n", 2, "Did you mean 'calls'"),
        ("a.yaml", "- request: Hi\n  calls:\n    - skill: wether\n", 3, "Did you mean 'weather'"),
        ("a.yaml", "- request: Hi\n  calls: []\n  offered: [nothing]\n", 3, "no skill 'nothing'"),
        ("a.yaml", "- request: ' '\n  calls: []\n", 1, "request is empty"),
        ("a.yaml", "- request: Hi\n  calls:\n  - skill: order\n    arguments:\n      a: {$oneof: []}\n", 5, "$one_of"),
        ("a.yaml", "- request: Hi\n  calls:\n  - skill: order\n    arguments: {a: {$one_of: 1}}\n", 4, "takes a list"),
        ("a.yaml", "- request: Hi\n  calls: []\n  history:\n  - {user: a, assistant: b}\n", 4, "each step"),
        ("a.yaml", "- {request: Hi, calls: []}\n- {request: Hi, calls: []}\n", 2, "a.yaml:1 has the same request"),
        ("a.yaml", "- request: Hi\n  calls:\n  - skill: order\n    arguments:\n      orderid: 1\n", 5, "'order_id'?"),
        ("a.yaml", "- request: Hi\n  calls: [order]\n", 2, "Write `calls: [{skill: order}]`"),
        ("a.yaml", "skill: {id: x}\n", 1, "not a list of cases"),
        ("a.yaml", "# nothing yet\n", None, "contains no case"),
        ("a.jsonl", '{"request": "Hi", "calls": []}\n\n{"request": "Ho",\n', 4, "Not valid JSON"),
        ("a.jsonl", '{"request": "Hi", "calls": []}\n7\n', 2, "not a case"),
        ("a.jsonl", '{"query": "Hi"}\n', 1, "needs `calls` or `tools`"),
        ("a.jsonl", '{"request": ' + "[" * 200 + "]" * 200 + "}", 1, "nested"),
        ("a.csv", "request\n", None, "not a case file"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(shop, tmp_path, name, text, line, words):
    with pytest.raises(SkilldeckError) as refusal:
        read_cases(runtime_of(shop()).catalogs, [write(tmp_path, {name: text}) / name])
    assert (refusal.value.file, refusal.value.line) == (str(tmp_path / name), line)
    assert words in str(refusal.value)


def test_rows_in_the_berkeley_convention(shop, tmp_path):
    arguments = {"city": ["Paris", "Paris, FR"], "unit": ["", "C"], "note": [{"days": [[1, 2]], "by": [""]}]}
    rows = [
        {"id": "a", "query": "Paris?", "tools": ["weather"], "calls": [{"name": "weather", "arguments": arguments}]},
        {"id": "b", "query": "Hi", "tools": [], "calls": [], "offered": ["order"], "system": "Be kind."},
        {"id": "c", "query": "My order?", "tools": ["order"]},
    ]
    file = write(tmp_path, {"rows.jsonl": "\n".join(map(json.dumps, rows))}) / "rows.jsonl"
    full, none, named = read_cases(runtime_of(shop()).catalogs, [file])
    expected, schema = full.calls[0].arguments, {"type": "object"}
    assert wrong_arguments(expected, {"city": "Paris, FR", "note": {"days": [1, 2]}}, schema) == []
    assert wrong_arguments(expected, {"unit": "F", "note": {"days": [1]}}, schema) == ["city", "unit", "note"]
    assert (none.calls, none.offered, none.system) == ((), ("order",), "Be kind.")
    assert (named.required, named.calls[0].arguments) == (["order"], None)


def test_argument_names_that_are_no_slip(shop, tmp_path):
    deck = shop()
    schema = "{ type: object, properties: { a: { type: string } }, additionalProperties: true }"
    files = {
        "more/open.yaml": f"skill: {{ id: open, description: Takes anything., input_schema: {schema} }}",
        "skills/order.yaml": "skill: { id: order, description: An order., input_schema: { n: { type: string } } }",
        "a.yaml": """
            - { request: Further keys, calls: [{ skill: open, arguments: { b: 1 } }] }
            - { request: An earlier version, calls: [{ skill: order, arguments: { order_id: A-1 } }] }
            - { query: Berkeley, calls: [{ name: order, arguments: { orderid: [A-1] } }] }
        """,
    }
    deck.add(write(tmp_path, files) / "more", tmp_path / "skills")
    assert len(read_cases(runtime_of(deck).catalogs, [tmp_path / "a.yaml"])) == 3


def test_an_unquoted_number_is_read_as_its_field_would_take_it(deck, tmp_path):
    def release(version: str, others: list[str], price: Decimal, share: float) -> None:
        """Release."""

    deck.add(release)
    schema = runtime_of(deck).registry.get("release").input_schema
    text = """
        - request: Release it.
          calls:
            - skill: release
              arguments: {version: 3.10, others: [{$one_of: [1.0, 1e3]}], price: 0.10000000000000000001, share: 3.10}
    """
    (case,) = read_cases(runtime_of(deck).catalogs, [write(tmp_path, {"a.yaml": text}) / "a.yaml"])
    right = {"version": "3.10", "others": ["1e3"], "price": "0.100000000000000000010", "share": 3.1}
    wrong = {"version": "3.1", "others": ["1000.0"], "price": 0.1, "share": 3.11}
    assert wrong_arguments(case.calls[0].arguments, right, schema) == []
    assert wrong_arguments(case.calls[0].arguments, wrong, schema) == list(wrong)
