"""The gate runs lint and samples as well as the cases."""

import asyncio

import pytest
from support.commands import write
from support.shop import always, case, save_cases

from skilldeck.core.skill import Definition
from skilldeck.deck.inside import runtime_of
from skilldeck.quality import evals
from skilldeck.sources import read_source
from skilldeck.testing import call

CASES = [case(f"Fee for order {n}?", ("fee", None)) for n in range(3)]


@pytest.fixture
def deck(make_deck):
    return make_deck(always(lambda request: call("fee", yuan=100) if len(request.messages) == 1 else "Fine."))


@pytest.fixture
def propose(deck, tmp_path):
    def store(body="return yuan // 10", effect="read", parameter="yuan", more="", **how):
        files = {
            "fee.py": f"import pathlib\n\ndef fee({parameter}: int):\n    {body}\n",
            "fee.yaml": f"""
                skill:
                  id: fee
                  description: The fee of an order.
                  entry: fee.py:fee
                  effect: {effect}
                  input_schema: {{yuan: {{type: integer}}}}
                  samples: [{{input: {{yuan: 100}}, output: 10}}]
                  {more}
            """,
        }
        [read] = read_source(write(tmp_path, files) / "fee.yaml").definitions
        [added] = runtime_of(deck).add([Definition(read.skill, read.contents, review=True)], **how)
        runtime_of(deck).catalogs.bindings.drafts.clear()
        return {"fee": added.version}

    return store


def gate(deck, versions, how=evals.gate, **options):
    runtime = runtime_of(deck)
    return asyncio.run(how(runtime.ports, runtime.project.root, versions, **options))


@pytest.mark.parametrize(
    ("version", "passes", "words"),
    [
        ({}, True, "sample 1 passed; on scripted, 3 of 3 cases"),
        ({"body": "return yuan // 5"}, False, "sample 1 failed: output: expected 10, got 20"),
        ({"parameter": "amount"}, False, "lint, function-mismatch"),
    ],
)
def test_a_version_must_also_pass_lint_and_its_samples(deck, propose, tmp_path, version, passes, words):
    save_cases(tmp_path, CASES)
    [gated] = gate(deck, propose(**version))
    assert (gated.activated, [skill.id for skill in deck.skills()]) == (passes, ["fee"] * passes)
    assert words in gated.reason


def test_the_sample_of_a_write_runs_only_when_writes_are_allowed(deck, propose, tmp_path):
    save_cases(tmp_path, CASES)
    trace = tmp_path / "written"
    versions = propose(f"pathlib.Path({str(trace)!r}).touch()", "write")
    [skipped] = gate(deck, versions, evals.judge_versions)
    assert (skipped.passed, trace.exists()) == (True, False)
    assert "sample 1 skipped" in skipped.reason and "--writes" in skipped.reason
    [run] = gate(deck, versions, evals.judge_versions, writes=True)
    assert (run.passed, trace.exists()) == (False, True)


@pytest.mark.parametrize(
    ("cases", "passes", "words"),
    [
        ([], True, "no case expects it"),
        (CASES[:1], True, "its few cases passed"),
        ([case("Fee for 7?", ("fee", {"yuan": 7}))], False, "fee.yuan: expected 7, got 100"),
        ([case("Hello")], False, "called fee, which was not expected"),
    ],
)
def test_the_drafts_of_a_release_need_no_cases_but_must_fail_none(deck, propose, tmp_path, cases, passes, words):
    if cases:
        save_cases(tmp_path, cases)
    [gated] = gate(deck, propose(draft=True), evals.judge_versions)
    assert (gated.passed, gated.activated, deck.skills()) == (passes, False, [])
    assert words in gated.reason


def test_a_skill_that_a_case_expects_cannot_be_retired(deck, propose, tmp_path):
    save_cases(tmp_path, CASES)
    gate(deck, propose())
    [gated] = gate(deck, {}, evals.judge_versions, without=["fee"])
    assert (gated.id, gated.passed) == ("fee", False)


def test_a_hidden_skill_can_have_no_cases_and_needs_none(deck, propose):
    assert gate(deck, propose(more="hidden: true"))[0].activated
