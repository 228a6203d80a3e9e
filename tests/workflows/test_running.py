import asyncio
import json

import pytest

from skilldeck import ClientError, skill
from skilldeck.testing import ScriptedModel, call

WEEKLY_REPORT = """
steps:
  - skill: get_events
    output_var: events
  - skill: analyze_trend
    input:
      events: ${events}
    output_var: analysis
    on_empty_events:
      skill: fallback_policy
  - skill: summary_report
    input:
      analysis: ${analysis}
  - skill: format_markdown
"""


@skill(effect="read")
def echo(value: object) -> object:
    """Give the value back."""
    return value


@skill(effect="read")
def double(n: int) -> int:
    """Double a number."""
    if n < 0:
        raise ClientError("It is negative.", "Give another.")
    return n * 2


@skill(effect="read")
def nothing() -> str:
    """Take nothing."""
    return "nothing"


def called(run):
    return [each.skill for each in run.calls[1:]]


@pytest.mark.parametrize(
    ("arguments", "report", "second"),
    [({}, "# 2 events", "analyze_trend"), ({"week": 9}, "# quiet", "fallback_policy")],
)
def test_the_weekly_report_runs_as_written(deck, flow, arguments, report, second):
    def get_events(week: int = 1) -> list[str]:
        """Events."""
        return ["a", "b"] if week == 1 else []

    def analyze_trend(events: list[str]) -> dict[str, str]:
        """Trend."""
        return {"trend": f"{len(events)} events"}

    def fallback_policy() -> dict[str, str]:
        """Fallback."""
        return {"trend": "quiet"}

    def summary_report(analysis: dict[str, str]) -> str:
        """Summary."""
        return analysis["trend"]

    def format_markdown(text: str, level: int = 1) -> str:
        """Markdown."""
        return f"{'#' * level} {text}"

    added = flow(WEEKLY_REPORT, get_events, analyze_trend, fallback_policy, summary_report, format_markdown)
    run = deck.call("flow", arguments)
    assert not added.warnings
    assert (run.output, run.turns) == (report, [])
    assert called(run) == ["get_events", second, "summary_report", "format_markdown"]
    assert list(deck.get("flow").input_schema["properties"]) == ["week"]
    assert deck.call("flow", {"wheek_of": 1}).error.kind == "invalid_arguments"
    assert len(run.notes) == (second == "fallback_policy")


def test_what_a_skill_returns_is_never_evaluated(deck, flow):
    flow(
        """
        input_schema: { text: string }
        steps:
          - { skill: echo, input: { value: "${text}" }, output_var: a }
          - { skill: echo, input: { value: "<${a}>" } }
          - echo
        """,
        echo,
    )
    assert deck.call("flow", {"text": "${1/0} {{ 1/0 }}"}).output == "<${1/0} {{ 1/0 }}>"


@pytest.mark.parametrize(
    ("value", "target", "expected"),
    [
        ({"a": 1, "b": 2, "c": 3}, "pair", [1, 2]),
        ({"value": 1, "c": 3}, "echo", 1),
        ({"c": 3}, "echo", {"c": 3}),
        ({"title": "t", "c": 3}, "titled", [{"title": "t", "c": 3}, ""]),
        ([1], "echo", [1]),
        ({"c": 3}, "nothing", "nothing"),
        (5, "nothing", "nothing"),
    ],
)
def test_a_step_with_no_input_gets_the_previous_output(deck, flow, value, target, expected):
    def pair(a: int, b: int) -> list:
        """Two."""
        return [a, b]

    def titled(report: dict, title: str = "") -> list:
        """One required."""
        return [report, title]

    flow(f"steps: [{{value: {json.dumps(value)}}}, {target}]", pair, titled, echo, nothing)
    assert deck.call("flow").output == expected


@pytest.mark.parametrize("value", [None, "", [], {}, 0, False, " ", [0]])
@pytest.mark.parametrize("given", ["input: { value: '${x}' }", ""])
def test_what_counts_as_empty(deck, flow, value, given):
    flow(
        f"""
        steps:
          - {{ value: {json.dumps(value)}, output_var: x }}
          - skill: echo
            {given}
            on_empty_value: nothing
            output_var: y
        output: ["${{y}}"]
        """,
        echo,
        nothing,
    )
    assert deck.call("flow").output == ["nothing" if json.dumps(value) in ("null", '""', "[]", "{}") else value]


def test_a_fallback_gets_the_inputs_that_it_declares_and_others_are_not_worked_out(deck, flow):
    def answer(question: str, passage: str) -> str:
        """From a passage."""
        return passage

    def general_qa(question: str) -> str:
        """From nothing."""
        return f"general: {question}"

    flow(
        """
        input_schema: { hits: array }
        steps:
          - skill: answer
            input: { question: why, passage: "${hits[0]}" }
            on_empty_hits: { skill: general_qa }
        """,
        answer,
        general_qa,
    )
    assert [deck.call("flow", {"hits": hits}).output for hits in ([], ["p"])] == ["general: why", "p"]


def test_when_and_else(deck, flow):
    flow(
        """
        input_schema: { n: integer, label: { type: string, required: false } }
        steps:
          - { skill: double, when: n > 2, output_var: doubled }
          - { skill: echo, input: { value: many }, when: "${n} >= 3", else: nothing, output_var: word }
        output: ["${doubled}", "${word}", "${label}", "${input.n}"]
        """,
        double,
        echo,
        nothing,
    )
    assert deck.call("flow", {"n": 3}).output == [6, "many", None, 3]
    run = deck.call("flow", {"n": 1})
    assert run.output == [None, "nothing", None, 1]
    assert run.notes[0].text == "double: `n > 2` is false, so it is skipped"


@pytest.mark.parametrize(("kind", "expected"), [("退款", 2), (200, 4), (True, 6), (None, 8), ("other", "nothing")])
def test_routing(deck, flow, kind, expected):
    flow(
        """
        input_schema: { ticket: object }
        steps:
          - route: ${ticket.kind}
            cases:
              退款: [{ value: 1 }, double]
              200: { value: 4 }
              true: { value: 6 }
              null: { value: 8 }
            default: nothing
        """,
        double,
        nothing,
    )
    run = deck.call("flow", {"ticket": {"kind": kind}})
    assert run.output == expected
    assert ("default runs" in run.notes[0].text) == (kind == "other")


@pytest.mark.parametrize(
    ("case", "value", "fits"),
    [
        *(("True", True, True), ("no", False, True), ("~", None, True), ("2.0", 2, True), ("1.10", 1.1, True)),
        *(("1.10", "1.1", False), ("True", "true", False), ("True", 1, False), ("1", True, False)),
    ],
)
def test_a_case_may_spell_its_value_in_any_of_yamls_ways(deck, flow, case, value, fits):
    flow(
        "input_schema: { x: object }\nsteps: [{ route: x.v, cases: { "
        + case
        + ": { value: 1 } }, default: { value: 0 } }]"
    )
    assert deck.call("flow", {"x": {"v": value}}).output == fits


def test_a_route_with_no_fitting_case_fails(deck, flow):
    flow("steps: [{ route: 1 + 1, cases: { 1: nothing } }]", nothing)
    assert "No case fits '2'" in deck.call("flow").error.message


def test_for_each_keeps_order_and_its_bound(deck, flow):
    active, peaks = set(), []

    @skill(effect="read")
    async def slow(n: int) -> int:
        """Later items finish sooner."""
        active.add(n)
        peaks.append(len(active))
        await asyncio.sleep(0.05 / (n + 1))
        active.remove(n)
        return n

    flow("steps: [{ for_each: range(12), as: n, when: n != 5, concurrency: 3, steps: [slow, double] }]", slow, double)
    run = deck.call("flow")
    assert run.output == [n * 2 for n in range(12) if n != 5]
    assert max(peaks) == 3
    assert "1 of 12 items" in run.notes[0].text


def test_a_failed_item_stops_the_loop_unless_it_is_handled(deck, flow):
    flow("steps: [{ for_each: [1, -1, 2, 3, 4], skill: double, concurrency: 2 }]", double)
    run = deck.call("flow")
    assert (run.error.kind, run.error.hint) == ("client", "Give another.")
    assert run.error.message == "Item 2 of 5: flow (line 3) failed in double. It is negative."
    assert sorted(each.arguments["n"] for each in run.calls[1:]) == [-1, 1, 2]
    flow("steps: [{ for_each: [1, -1, 2], skill: double, on_error: continue }]")
    assert deck.call("flow").output == [2, None, 4]


def test_an_empty_list_may_have_a_fallback(deck, flow):
    text = "input_schema: { ns: array }\nsteps: [{ for_each: ns, skill: double, on_empty_ns: nothing }]"
    flow(text, double, nothing)
    assert [deck.call("flow", {"ns": ns}).output for ns in ([], [1])] == ["nothing", [2]]


def test_branches_run_at_once_and_their_variables_remain(deck, flow):
    barrier = asyncio.Barrier(2)

    @skill(effect="read")
    async def meet(n: int) -> int:
        """Wait for the other."""
        await barrier.wait()
        return n

    flow(
        """
        steps:
          - parallel:
              left: { skill: meet, input: { n: 1 }, output_var: a }
              right: [{ skill: meet, input: { n: 2 } }, double]
            output_var: both
          - parallel: [{ value: "${a}" }, { value: "${both}" }]
        """,
        meet,
        double,
    )
    assert deck.call("flow").output == [1, {"left": 1, "right": 4}]


def test_on_error_reads_the_failure_but_not_its_detail(make_deck, flow):
    @skill(effect="read")
    def broken() -> str:
        """Fail."""
        raise KeyError("inner-workings")

    model = ScriptedModel([call("flow"), call("bare")], "done")
    deck = make_deck(model)
    flow("steps: [{ skill: broken, on_error: { value: '${error}' } }]", broken, to=deck)
    flow("steps: [broken]", id="bare", to=deck)
    run = deck.ask("go")
    assert run.calls[0].result["kind"] == "internal"
    assert "inner-workings" in run.calls[1].error.detail
    assert "inner-workings" not in str(model.requests[1].messages)


def test_steps_run_with_the_callers_grants(deck, flow):
    @skill(permissions=["pay"])
    def pay() -> str:
        """Pay."""
        return "paid"

    flow("steps: [pay]", pay)
    assert deck.call("flow").error.kind == "permission"
    assert deck.call("flow", grants=["pay"]).output == "paid"


def test_nesting_and_pinned_versions(deck, flow):
    first = flow("steps: [double]", double, id="inner").version
    flow("steps: [double, double]", id="inner")
    flow(f"steps: [inner@{first}, {{ skill: inner, version: {first} }}, inner]")
    run = deck.call("flow", {"n": 1})
    assert run.output == 16
    assert run.calls[2].key.startswith(run.calls[1].key + "/")
    assert deck.get("flow").effect == "read"


def test_the_result_is_held_to_the_output_schema(deck, flow):
    flow("output_schema: { total: integer }\nsteps: [{ value: { total: x } }]")
    assert deck.call("flow").error.kind == "invalid_output"


AUTONOMOUS = """
input_schema: { n: integer }
steps:
  - goal: Double ${n}.
    skills: [double]
    output_schema: { n: integer }
  - double
"""


def test_a_model_plans_an_autonomous_step(make_deck, flow):
    model = ScriptedModel(call("echo", value=1), call("double", n=4), "It is eight.", '{"n": 8}')
    deck = make_deck(model)
    flow(AUTONOMOUS, double, echo, to=deck)
    run = deck.call("flow", {"n": 4})
    assert run.output == 16
    assert [tool.name for tool in model.requests[0].tools] == ["double"]
    assert model.requests[0].messages[0].text.startswith("Double 4.")
    assert run.calls[1].status == "refused"
    assert any("asked again for the format" in note.text for note in run.notes)


def test_a_goal_fails_if_its_format_stays_wrong_or_nothing_can_be_offered(make_deck, flow):
    deck = make_deck(ScriptedModel("eight", "eight!"))
    flow(AUTONOMOUS, double, to=deck)
    assert deck.call("flow", {"n": 4}).error.kind == "invalid_output"
    deck.disable("double")
    assert deck.call("flow", {"n": 4}).error.kind == "unavailable"


def test_a_prompt_step_sends_its_text_as_it_is(make_deck, flow):
    model = ScriptedModel("fine")
    deck = make_deck(model)
    flow("input_schema: { t: string }\nsteps: [{ prompt: 'Sum up: ${t}' }]", to=deck)
    assert deck.call("flow", {"t": "<{{ 1/0 }}>"}).output == "fine"
    assert (model.requests[0].messages[0].text, model.requests[0].tools) == ("Sum up: <{{ 1/0 }}>", ())
