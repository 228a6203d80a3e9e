"""A workflow that computes for long gives way to others now and then."""

import asyncio

import pytest

from skilldeck.engine.workflow import effort

HEAVY = "${range(300000) | length}"


@pytest.fixture
def stretches(monkeypatch):
    """The operations spent between one rest and the next."""
    spent = [0]
    spend, sleep = effort.Budget.spend, asyncio.sleep

    def counted(budget, operations):
        spent[-1] += operations
        spend(budget, operations)

    async def noted(seconds):
        await sleep(seconds)
        if seconds == effort._REST_SECONDS:
            spent.append(0)

    monkeypatch.setattr(effort.Budget, "spend", counted)
    monkeypatch.setattr(asyncio, "sleep", noted)
    return spent


@pytest.mark.parametrize(
    "step",
    [
        f'{{for_each: "${{range(6)}}", value: "{HEAVY}"}}',
        f'{{for_each: "${{range(6)}}", value: "{HEAVY}", concurrency: 6}}',
        f'{{for_each: "${{range(6)}}", when: "item < {HEAVY}", value: 300000}}',
        '{for_each: "${range(6)}", skill: inner, input: {}, concurrency: 3}',
    ],
)
def test_long_expressions_never_follow_each_other_without_a_rest(deck, flow, stretches, step):
    flow(f'steps: [{{value: "{HEAVY}"}}]', id="inner")
    flow(f"steps: [{step}]")
    assert deck.call("flow").output == [300000] * 6
    assert 300_000 < max(stretches) < 400_000


def test_a_light_workflow_never_rests(deck, flow, stretches):
    flow('steps: [{for_each: "${range(100)}", value: "${item + 1}"}]')
    assert deck.call("flow").output == list(range(1, 101))
    assert len(stretches) == 1
