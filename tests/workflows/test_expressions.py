import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skilldeck.engine.workflow.errors import ExpressionError
from skilldeck.engine.workflow.expressions import expression, fill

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
        ("${digits.zfill(3) ~ '订单-7'.removeprefix('订单')}", "003-7"),
        ("${'a.b.pdf'.rsplit('.', maxsplit=1) + 'a=b'.partition('=')}", ["a.b", "pdf", "a", "=", "b"]),
        ("${(' 3 ' | int) + ('1.5 ' | float)}", 4.5),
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
        ("${hits.results[:1] | map(attribute='id')}", ["a"]),
        ("${hits.results[n - 1:][0].id}", "b"),
        ("${订单.状态[::-1]}", "货发已"),
        ("${6 / n}", 3),
        ("${['a', hits.none, true] | join('-')}", "a--true"),
        ("${hits.none ~ 'a' ~ hits.none | string ~ hits.none | upper ~ hits.none | trim}", "a"),
        ("${'%s|%.2f' | format(hits.none, n) ~ '{}{a}'.format(hits.none, a=1)}", "|2.001"),
        ("${'a-b'.replace('a', hits.none) ~ ','.join([1, hits.none]) ~ 'b' | replace('b', hits.none)}", "-b1,"),
        ("${'%(none)s!' | format(hits)}", "!"),
        ("item${'s' if n < 2}", "item"),
        ("${digits in [3, '3'] and 'n/a' not in [1, 2] and n in [2.0]}", True),
        ("${hits.results | map(attribute='new') | select('defined')}", [True]),
        ("${hits.results | map(attribute='new') | map('default', 0)}", [0, True]),
        ("${hits.results | map(attribute='new', default=0)}", [0, True]),
        ("${[hits.typo, n] | select('defined') | first}", 2),
        ("${hits.typo | default(hits.other) | default(n)}", 2),
        ("${hits.new if 'new' in hits else hits.get('new', 1)}", 1),
        ("${(hits.results | groupby('id'))[1].list | length}", 1),
        ("${[[1, 'a'], [0, 'b'], [1, 'c']] | groupby(0) | last}", [1, [[1, "a"], [1, "c"]]]),
        ("${[{'a': 1, 'b': 2}, {'a': 1, 'b': 1}] | sort(attribute='a,b') | map(attribute='b')}", [1, 2]),
        ("${['b', 'A', 'a'] | unique | sort}", ["A", "b"]),
        ("${[2, null, 1] | min}", 1),
        ("${['a', 'B'] | max}", "B"),
        ("${range(5) | select('odd') | chain([5]) | batch(2, 0)}", [[1, 3], [5, 0]]),
        ("${range(5) | slice(3, 9)}", [[0, 1], [2, 3], [4, 9]]),
        ("${ {'b': 1, 'a': 2} | dictsort | zip('xy')}", [[["a", 2], "x"], [["b", 1], "y"]]),
        ("${ {1: 'a', 2: 'b'}[n] ~ {1: 2} }", 'b{"1":2}'),
        ("${ {n: 1} }", {"2": 1}),
        ("${2.55 | round(precision=1) ~ 'a b'.split()[1].upper()}", "2.5B"),
        ("${n is divisibleby 2 and digits is startingwith('3')}", True),
        (r"${'\u4e2d\n\d\''}", "中\n\\d'"),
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
        ("${digits is odd}", "tests a number"),
        ("${digits.zfill(10 ** 12)}", "operations"),
        ("${hits.reslts | length}", "Did you mean 'results'"),
        ("${[hits.keys]}", "no key 'keys'"),
        ("${hits.results | map(attribute='new')}", "no key 'new'"),
        ("${hits.results[2].id}", "no item 2 in a list of 2"),
        ("${hits.none.id}", "no 'id' in null"),
        ("${hits['none'].id}", "no 'id' in null"),
        ("${hits.typo == 1 and n in [2]}", "no key 'typo'"),
        ("${hits['none'].id != 1}", "no 'id' in null"),
        ("${[] | first}", "no item 0 in a list of 0"),
        ("${digits[0]}", "no 0 in text"),
        ("${digits > 2}", "cannot compare text with a number"),
        ("${digits == 3}", "`| int`"),
        ("${[digits] | select('gt', 2)}", "cannot compare"),
        ("${hits.none < 3}", "cannot compare null"),
        ("${hits.results < 3}", "cannot compare a list"),
        ("${hits.results | rejectattr('di', 'eq', 'defined')}", "no key 'di'"),
        ("${hits.results | selectattr('di', 'in', ['a']) | first | default(0)}", "no key 'di'"),
        ("${hits.results | sort(attribute='di') | default([])}", "no key 'di'"),
        ("${hits.results | unique(attribute='di') if n in [2]}", "no key 'di'"),
        ("${[[hits.typo], hits.get('a')]}", "no key 'typo'"),
        ("${dict(a=hits.typo, b='default')}", "no key 'typo'"),
        ("${digits in [1, 2, 3]}", "`| int`"),
        ("${3 not in ['3']}", "`| int`"),
        ("${3 in {'3': 1}}", "`| int`"),
        ("${ {'3': 1}.get(3) }", "`| int`"),
        ("${[3] | select('in', [digits])}", "`| int`"),
        ("${[digits] == [3]}", "`| int`"),
        ("${[digits].count(3)}", "`| int`"),
        ("${[digits, 20] | max}", "cannot compare text with a number"),
        ("${[digits, 20] | sort}", "cannot compare text with a number"),
        ("${hits.results[:digits]}", "whole numbers"),
        ("${hits.none[:3]}", "given null"),
        ("${lenght(hits)}", "no function 'lenght'"),
        ("${9 ** 9 ** 9}", "too large"),
        ("${n" + " | abs" * 200 + "}", "nested"),
        ("${big + 1}", "too large"),
        ("${1e308 * 10}", "finite"),
        ("${1 / 0}", "divides by zero"),
        ("${hits.results.pop()}", "no method 'pop'"),
        ("${hits.__class__}", "no key"),
        ("${[hits._data]}", "no key"),
        ("${'x' * 10**9}", "1,000,000 operations"),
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


@pytest.mark.parametrize(
    "written",
    [
        "range(10 ** 12)",
        "[['x' * 1000] * 1000] * 1000",
        "range(100000) | join('x' * 100000)",
        "range(20000) | select('in', range(20000))",
        "range(200000) | sort | sort | sort",
        "('x' * 100000) | replace('x', 'y' * 100000)",
        "'a\\nb' | indent(10 ** 10)",
        "[1] | batch(10 ** 10, 0)",
        "[1] | slice(10 ** 10)",
        "'{:9999999999}'.format(1)",
    ],
)
def test_work_inside_a_filter_counts_towards_the_limit(written):
    with pytest.raises(ExpressionError, match="1,000,000 operations"):
        expression(written)({})


def test_a_hundred_thousand_rows_are_within_the_limit():
    rows = [{"n": n, "state": "open" if n % 2 else "shut"} for n in range(100_000)]
    total = expression("rows | selectattr('state', '==', 'open') | map(attribute='n') | sum")
    assert total({"rows": rows}) == sum(range(1, 100_000, 2))


@pytest.mark.parametrize(
    ("written", "required"),
    [
        ("a.x.y + 1", [("a", "x", "y")]),
        ("a.x in ['defined'] and a.y | default(1)", [("a", "x")]),
        ("'x' in a and a.x.y > a.z", [("a", "z")]),
        ("a.x is defined and a.x > b", [("a",), ("b",)]),
    ],
)
def test_only_the_keys_that_are_asked_about_may_be_absent_from_a_schema(written, required):
    assert list(expression(written).required_paths) == required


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
