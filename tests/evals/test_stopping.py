"""An eval can be stopped from anywhere, and is then never taken for a whole one."""

import asyncio

import pytest
from support.mock_provider import MockProvider
from support.shop import calls_then_answers, case, load_cases, save_cases

from skilldeck import SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.models.wrapper import Wrapper
from skilldeck.quality import evals
from skilldeck.testing import call

CASES = [case(f"Weather on day {day}?", ("weather", {"city": "Oslo"})) for day in range(5)]


class SilentOnDayThree(Wrapper):
    def __init__(self):
        super().__init__(calls_then_answers(lambda request: call("weather", city="Oslo")))
        self.is_silent = asyncio.Event()

    async def reply(self, request, on_text):
        if "day 3" in request.messages[0].text and not self.is_silent.is_set():
            self.is_silent.set()
            await asyncio.Future()
        return await super().reply(request, on_text)


def test_another_process_stops_it_in_the_middle_of_a_reply_and_it_goes_on_later(either_database, shop, make_deck):
    model = SilentOnDayThree()
    deck = shop(model)
    runtime, other, cases = runtime_of(deck), runtime_of(make_deck()).database, load_cases(deck, CASES)

    async def stop_it():
        evaluation = evals.Evaluation(runtime.ports, cases)
        running = asyncio.create_task(evaluation.run())
        await model.is_silent.wait()
        stopped = await asyncio.to_thread(evals.stop_eval, other, evaluation.id)
        with pytest.raises(evals.EvalStopped):
            await asyncio.wait_for(running, 60)
        return stopped

    stopped = asyncio.run(stop_it())
    assert (stopped.status, stopped.done, stopped.tallies[0].passed.count, stopped.verdicts) == ("stopped", 3, 3, [])
    assert (evals.accuracy_history(runtime.registry), runtime.registry.verdicts("scripted")) == ([], {})
    assert evals.find_baseline(other, "last", ["scripted"], cases) is None
    with pytest.raises(SkilldeckError, match="no baseline: it is stopped at 3 of 5"):
        evals.find_baseline(other, stopped.id, ["scripted"], cases)

    whole = asyncio.run(evals.Evaluation(runtime.ports, cases).run())
    assert (whole.id, whole.status, whole.tallies[0].passed.count) == (stopped.id, "done", 5)
    assert evals.stop_eval(other, whole.id).status == "done"
    assert evals.list_evals(other)[0].tallies == whole.tallies


def test_whoever_has_lost_an_eval_cannot_touch_it_once_it_is_resumed(shop):
    deck = shop(calls_then_answers(lambda request: call("weather", city="Oslo")))
    runtime, cases = runtime_of(deck), load_cases(deck, CASES)
    first = evals.Evaluation(runtime.ports, cases)
    evals.stop_eval(runtime.database, first.id)
    second = evals.Evaluation(runtime.ports, cases)
    with pytest.raises(evals.EvalStopped):
        asyncio.run(first.run())
    report = evals.get_eval(runtime.database, second.id)
    assert (report.id, report.status, report.done) == (first.id, "running", 0)


def test_an_eval_whose_model_cannot_load_says_so_later(shop, cli):
    class Missing(Wrapper):
        async def load(self):
            raise SkilldeckError("The model's file is missing.")

    deck = shop(Missing(calls_then_answers(None)))
    evaluation = evals.Evaluation(runtime_of(deck).ports, load_cases(deck, CASES))
    with pytest.raises(SkilldeckError):
        asyncio.run(evaluation.run())
    shown = cli("eval", "--show", evaluation.id).stdout
    assert "It is not finished" in shown and "The model's file is missing." in shown


def test_cases_that_lack_a_grant_are_counted_by_reason_and_can_be_given_it(make_deck, cli, tmp_path):
    @skill(permissions=["pay"])
    def refund() -> str:
        """Refund the last order."""

    deck = make_deck(calls_then_answers(lambda request: call("refund") if request.tools else "I cannot."))
    deck.add(refund)
    written = [*(case(f"Refund {n}", ("refund", {})) for n in range(2)), case("Refund a stranger")]
    ports, cases = runtime_of(deck).ports, load_cases(deck, written)

    report = asyncio.run(evals.Evaluation(ports, cases).run())
    [obstacle] = report.results[0].obstacles
    assert (obstacle.cases, obstacle.lacks_grants, report.tallies[0].passed.total) == (2, ["pay"], 1)
    assert "2: refund needs the grant pay" in cli("eval", "--show", report.id).stdout
    assert "1/1, 2 could not run" in cli("eval", "--list").stdout

    # The last case is about a caller who may not refund, so it must stay without.
    report = asyncio.run(evals.Evaluation(ports, cases, evals.EvalOptions(needed_grants=True)).run())
    assert (report.given_grants, report.tallies[0].not_run, report.tallies[0].passed.count) == (["pay"], 0, 3)

    save_cases(tmp_path, written[:2])
    with MockProvider() as server:
        cli.environment = server.env
        result = cli.json("eval", "--model", "openai-chat:a", "--fail-under", "0.5", code=1)
    assert result["failures"] == ["2 cases could not run on openai-chat:a."]
