import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skilldeck.engine.workflow.expressions import expression, fill
from skilldeck.engine.workflow.sandbox import ExpressionError

DATA = {
    "hits": {"results": [{"id": "a", "score": 1.0}, {"id": "b", "score": 3, "new": True}], "items": [1], "none": None},
    "n": 2,
    "digits": "3",
    "big": 2**200,
    "订单": {"状态": "已发货"},
    "range": [5],
}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("${n}", 2),
        ("${ n }\n", 2),
        ("${hits.results[0].id}", "a"),
        ("${hits.results[-1].id}", "b"),
        ("${hits.results.0.score}", 1.0),
        ("${hits['results'][n - 1].id}", "b"),
        ("${hits.items}", [1]),
        ("${hits.items | length}", 1),
        ("${big}", 2**200),
        ("状态：${订单.状态}", "状态：已发货"),
        ("${n} of ${hits.items}, ${hits.none}${true}", "2 of [1], true"),
        ("$${n} costs $${n}", "${n} costs ${n}"),
        ("${ {'a': {'b': '}'}} }", {"a": {"b": "}"}}),
        ("${hits.results | map(attribute='id')}", ["a", "b"]),
        ("${hits.results | selectattr('score', '>', 2) | map(attribute='id') | join(', ')}", "b"),
        ("${hits.results | selectattr('new', 'defined') | length}", 1),
        ("${hits.typo | default(7)}", 7),
        ("${hits.none | default(7)}", 7),
        ("${hits.none == null and hits.none is none and hits.typo is not defined}", True),
        ("${'typo' not in hits}", True),
        ("${len(hits.results) < 3}", True),
        ("${1 < n <= 2 and not n > 5}", True),
        ("${'few' if n + 1 < 4 else 'many'}", "few"),
        ("${digits | int > 2}", True),
        ("${n == 'n/a'}", False),
        ("${hits.items == [1]}", True),
        ("${range[0] + range | length}", 6),
        ("${'[1]' | fromjson}", [1]),
        ("${订单 | tojson}", '{"状态":"已发货"}'),
        ({"a": ["${n}", 1, None], "${n}": "{{ n }}"}, {"a": [2, 1, None], "${n}": "{{ n }}"}),
    ],
)
def test_values(written, expected):
    value = fill(written, DATA)
    assert value == expected and type(value) is type(expected)


@pytest.mark.parametrize("written", ["n < 3", "${n < 3}", "${n} < 3", "${n} < ${n} + 1", "${hits.items | length} == 1"])
def test_a_condition_is_the_same_with_braces_or_without(written):
    assert expression(written)(DATA) is True
    assert expression(written)(DATA | {"n": 3, "hits": {"items": []}}) is ("+" in written)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("${hits.reslts}", "Did you mean 'results'"),
        ("${hits.reslts | length}", "Did you mean 'results'"),
        ("${[hits.keys]}", "no key 'keys'"),
        ("${hits.results | map(attribute='new')}", "no key 'new'"),
        ("${hits.results[2].id}", "no item 2 in a list of 2"),
        ("${hits.none.id}", "no 'id' in null"),
        ("${hits['none'].id}", "undefined"),
        ("${hits.typo == 1 and n in [2]}", "undefined"),
        ("${hits['none'].id != 1}", "undefined"),
        ("${[] | first}", "undefined"),
        ("${digits[0]}", "no 0 in text"),
        ("${digits > 2}", "cannot compare text with a number"),
        ("${digits == 3}", "`| int`"),
        ("${[digits] | select('gt', 2)}", "cannot compare"),
        ("${hits.none < 3}", "cannot compare null"),
        ("${hits.results < 3}", "cannot compare a list"),
        ("${big + 1}", "too large"),
        ("${1e308 * 10}", "finite"),
        ("${1 / 0}", "unable to calculate"),
        ("${hits.results.pop()}", "cannot take"),
        ("${hits.__class__}", "no key"),
        ("${[hits._data]}", "no key"),
        ("${'x' * 10**9}", "fuel"),
        ("${n | lenght}", "no filter 'lenght'"),
        ("${n is eevn}", "no test 'eevn'"),
        ("${n > 1 && n < 3}", "Write `and`"),
        ("${n +}", "not a valid expression"),
        ("${n", "never closed"),
        ("${}", "1 to 2,000"),
        ("${'${n}' == '2'}", "Remove the quotes"),
        ("${" + "(" * 40 + "1" + ")" * 40 + "}", "nested"),
    ],
)
def test_what_jinja_would_let_pass_is_an_error(written, said):
    data = copy.deepcopy(DATA)
    with pytest.raises(ExpressionError) as raised:
        fill(written, data)
    assert said in str(raised.value)
    assert data == DATA


PIECES = [
    "n",
    "hits",
    ".results",
    "[0]",
    "<",
    "==",
    " and ",
    " not ",
    " if ",
    " else ",
    "(",
    ")",
    "|",
    "length",
    "'",
    ",",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "${", "}", "{", "-", "1", " is ", "default", "%}", "}}"]), max_size=8))
def test_any_text_gives_data_or_a_clear_error(pieces):
    try:
        value = fill("${" + "".join(pieces) + "}", DATA)
    except ExpressionError as error:
        assert error.cause
    else:
        assert isinstance(value, str | int | float | list | dict | None)
