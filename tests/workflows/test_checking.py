import re

import pytest
from typing_extensions import TypedDict

from skilldeck import SkilldeckError, skill
from skilldeck.kinds.workflow.diagram import as_mermaid, as_text, outline


class Hit(TypedDict):
    id: str


class Hits(TypedDict):
    results: list[Hit]
    total: int


def search(query: str, top_k: int = 5) -> Hits:
    """Search."""
    return {"results": [{"id": "7"}], "total": 1}


def count(things: list) -> int:
    """Count."""
    return len(things)


def add(a: int, b: int) -> int:
    """Add."""
    return a + b


@skill(hidden=True)
def unseen() -> int:
    """Hidden."""
    return 1


SKILLS = search, count, add, unseen
SEARCH = "steps:\n  - { skill: search, input: { query: q }, output_var: hits }\n  - "


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("{ skill: count, inptu: {} }", "Did you mean 'input'"),
        ("{ skill: count, input: { things: '${hist}' } }", "'hist' is not defined here. Did you mean 'hits'"),
        ("{ skill: count, input: { things: '${own}' }, output_var: own }", "'own' is not defined"),
        ("{ skill: count, when: 'hits.total <' }", "not a valid expression"),
        ("{ skill: count, when: '{{ hits }}' }", "write ${ }"),
        ("{ skill: count, when: '' }", "`when` is empty"),
        ("{ skill: count, goal: x }", "both `skill` and `goal`"),
        ("{ output_var: x }", "does nothing"),
        ("{ skill: count, concurrency: 2 }", "goes with `for_each`"),
        ("{ skill: count, for_each: hits.results, concurrency: 0 }", ">= 1"),
        ("{ skill: count, output_var: '${x}' }", "cannot name a variable"),
        ("{ skill: count, on_empty: add }", "on_empty_NAME"),
        ("{ skill: count, input: {}, on_empty_hit: add }", "Did you mean 'hits'"),
        ("{ skill: '${hits}' }", "cannot be computed"),
        ("{ route: hits.total }", "needs `cases`"),
        ("{ route: hits.total, cases: { 1: add, default: add } }", "beside `cases`"),
        ("{ goal: x }", "needs `skills`"),
        ("{ goal: x, skills: [add@1] }", "active version"),
        ("{ prompt: 'Sum up {{ hits }}' }", "Write ${hits}"),
        ("{ prompt: x, output_schema: { a: strng } }", "string"),
        ("{ steps: [] }", "has no steps"),
        ("{ parallel: [{ value: 1, output_var: a }, { value: '${a}' }] }", "'a' is not defined"),
        ("{ parallel: [{ value: 1, output_var: a }, { value: 2, output_var: a }] }", "Two branches set 'a'"),
        ("{ steps: [{ for_each: [1], steps: { value: 1, output_var: a } }, { value: '${a}' }] }", "'a' is not defined"),
        ("{ value: '${error}' }", "'error' is not defined"),
        ("skill：count", "full-width"),
        ("{ skill: count, args: {} }", "Did you mean 'input'?"),
        ("{ skill: count, approval: true }", "on the skill that the step calls"),
        ("{ skill: count, when: hits == 已发货 }", "put it in quotes: '已发货'"),
        ("7", "is not a step"),
    ],
)
def test_what_is_wrong_whatever_is_registered_is_refused_when_read(flow, step, said):
    with pytest.raises(SkilldeckError) as raised:
        flow(SEARCH + step)
    assert said in str(raised.value)
    assert (raised.value.file.endswith("flow.yaml"), raised.value.line) == (True, 5)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("cuont", "There is no skill 'cuont'"),
        ("count@9", "There is no skill 'count@9'"),
        ("{ goal: x, skills: [nope] }", "There is no skill 'nope'"),
        ("{ goal: x, skills: [unseen] }", "is hidden"),
        ("{ skill: count, input: { stuff: [] } }", "no parameter 'stuff'"),
        ("{ skill: add, input: { a: 1 } }", "`input` lacks 'b'"),
        ("{ skill: add, input: { a: 1, b: two } }", "does not fit the parameter 'b'"),
        (
            "{ skill: count, input: { things: '${hits.total}' } }",
            "needs an array for 'things', and would get an integer",
        ),
        ("{ skill: count, input: { things: '${hits.reslts}' } }", "Did you mean 'results'"),
        ("{ value: '${hits.results.id}' }", "is an array, so it has no 'id'"),
        ("{ value: 1, when: 'hits.totl > 1' }", "Did you mean 'total'"),
        ("{ for_each: '${hits}', skill: count }", "Did you mean its `results`"),
        ("{ for_each: hits.results, value: '${item.ids}' }", "Did you mean 'id'"),
        ("{ skill: search, input: { query: 1.10 } }", "Put it in quotes"),
        ("{ steps: [unseen, count] }", "would get an integer"),
        ("{ steps: [unseen, add] }", "lacks 'a', 'b'"),
        ("{ steps: [{ value: { a: 1 } }, add] }", "lacks 'b'"),
        ("{ skill: unseen, on_empty_thing: unseen }", "neither a parameter of unseen nor a variable"),
        ("{ skill: unseen, on_empty_hits: add }", "has no input 'a', 'b'"),
    ],
)
def test_a_mismatch_is_a_warning_when_added_and_refused_before_the_first_step(deck, flow, step, said):
    warning = flow(SEARCH + step, *SKILLS).warnings[0]
    assert said in warning and "flow.yaml:5:" in warning
    run = deck.call("flow")
    assert warning.replace(" Did you mean 'count'?", "") in run.error.message  # other ids are for the author alone
    assert len(run.calls) == 1


@pytest.mark.parametrize(
    "step",
    [
        "{ skill: add, input: { a: '${hits.results[0].id}', b: '2' } }",
        "{ skill: search, input: { query: '${hits.total}', topK: null } }",
        "{ value: '${hits.undeclared}', when: false }",
        "{ value: '${hits.totl | default(0)}' }",
        "{ steps: [{ value: [1] }, { skill: unseen, when: false }, count] }",
        "{ steps: [{ value: [1], output_var: hits, when: true }, { skill: count, input: { things: '${hits}' } }] }",
        "{ steps: [{ skill: unseen, input: {}, when: false, else: { value: [] } }, count] }",
    ],
)
def test_no_false_alarms(deck, flow, step):
    assert not flow(SEARCH + step, *SKILLS).warnings
    assert deck.call("flow").status == "done"


def test_a_problem_goes_when_the_skill_comes(deck, flow):
    flow("steps: [count]")
    assert deck.call("flow", {"things": [1]}).status == "failed"
    deck.add(count)
    assert deck.call("flow", {"things": [1]}).output == 1


def test_cycles_are_refused(flow):
    flow("steps: [{ goal: x, skills: [flow] }]", id="other")
    with pytest.raises(SkilldeckError, match="is a cycle"):
        flow("steps: [{ value: 1, on_error: other }]")


def test_a_comment_makes_no_new_version(flow):
    assert flow("steps: [count]", count).version == flow("# why\n\nsteps:\n  - count").version


DRAWN = """
steps:
  - { skill: search, input: { query: q }, output_var: hits, on_error: continue }
  - route: hits.total
    cases:
      'a"]; <b>': unseen
    default:
      - { for_each: hits.results, concurrency: 2, skill: unseen, when: hits.total > 1, else: unseen }
"""


def test_diagrams(deck, flow, cli):
    flow(DRAWN, *SKILLS)
    drawn = deck.get("flow")
    assert as_text(drawn).splitlines() == [
        "flow",
        "├─ search(query=q) → hits",
        "│  └─ on error, continue",
        "└─ route on hits.total",
        '   ├─ a"]; <b>:',
        "   │  └─ unseen",
        "   └─ default:",
        "      └─ for each item in hits.results, 2 at once  when hits.total > 1",
        "         ├─ unseen",
        "         └─ else:",
        "            └─ unseen",
    ]
    chart = as_mermaid(drawn)
    assert 'n2 -->|"a#34;#93;#59; #60;b#62;"| n3' in chart
    assert len(re.findall(r"--> ?(\|.*\| )?n8$|\| n8$", chart, re.MULTILINE)) == 3  # every way out reaches the result
    assert outline(drawn)[1].to_dict()["line"] == 5
    assert cli("show", "flow", "--mermaid").stdout.strip() == chart


def test_an_unknown_skill_gets_a_suggestion_when_added_and_linted(flow, cli):
    assert "Did you mean 'count'?" in flow("steps: [cuont]", *SKILLS).warnings[0]
    assert "Did you mean 'count'?" in cli("lint", "flow.yaml", code=1).stdout


def test_a_variable_in_double_braces_gets_a_warning_and_still_runs(flow, deck, cli, caplog):
    flow("input_schema: {e: string}\nsteps: [{value: 'Hello {{ e }} {{ other }}'}]")
    [warning] = caplog.messages
    assert warning.endswith("flow.yaml:4: {{ e }} stays plain text. Write ${e}.")
    assert "Write ${e}." in cli("lint", ".").stderr
    assert deck.call("flow", {"e": "x"}).output == "Hello {{ e }} {{ other }}"
