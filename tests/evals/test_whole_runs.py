"""A case runs to its end, and is judged on all that happened."""

import asyncio
import json

import pytest
from support.commands import write
from support.shop import case, evaluate, load_cases

from skilldeck import ClientError, Context, SkilldeckError, skill
from skilldeck.cli.eval_output import unanswered
from skilldeck.core.errors import ModelError
from skilldeck.deck.inside import runtime_of
from skilldeck.quality import evals
from skilldeck.quality.evals.faults import says
from skilldeck.quality.evals.junit import junit_xml
from skilldeck.testing import ScriptedModel, call


def is_own(order_id: str, ctx: Context) -> None:
    if not order_id.startswith(ctx.values.get("prefix", "nobody's")):
        raise ClientError("That order is not yours.")


@skill(effect="read")
def order(order_id: str) -> dict:
    """Where an order is."""
    raise AssertionError("no skill runs")


@skill(check=is_own, approval="yuan > 500")
def refund(order_id: str, yuan: float) -> str:
    """Refund an order."""
    raise AssertionError("no skill runs")


@skill(confirm=True)
def cancel(order_id: str) -> str:
    """Cancel an order."""
    raise AssertionError("no skill runs")


@skill(secret=["password"], effect="idempotent")
def login(password: str) -> str:
    """Sign in."""
    raise AssertionError("no skill runs")


LOOK, CANCEL = call("order", order_id="A-1"), call("cancel", order_id="A-1")
SMALL, LARGE = call("refund", order_id="A-1", yuan=20), call("refund", order_id="A-1", yuan=900)
FOUND = {"skill": "order", "arguments": {"order_id": "A-1"}, "result": {"state": "shipped", "yuan": 1299.5}}
REFUND = {"skill": "refund"}


@pytest.fixture
def desk(make_deck):
    def make(*replies, **settings):
        model = ScriptedModel(*replies)
        deck = make_deck(model, **settings)
        deck.add(order, refund, cancel, login)
        deck.script = model
        return deck

    return make


def trial_of(deck, asked, **options):
    return evaluate(deck, [asked], **options).results[0].trials[0]


def test_an_extra_write_and_a_false_claim_each_fail_a_case_whose_first_call_was_right(desk):
    asked = case("Where is A-1?", FOUND, answer={"says": "shipped", "never_says": "delivered"})
    trial = trial_of(desk(LOOK, SMALL, "It has shipped, and was delivered."), asked)
    assert trial.faults == ["called refund, which was not expected", 'the answer says "delivered"']
    assert [(part.skill, part.marks.passed) for part in trial.skills] == [("order", False), ("refund", False)]


@pytest.mark.parametrize(
    ("asked", "replies", "faults"),
    [
        (case("?", FOUND), [LOOK, call("order", order_id="A-2")], []),
        (case("?", FOUND), [call("order", order_id="A-2"), LOOK], ["called order with"]),
        (case("?", FOUND, other_reads=True), [call("order", order_id="A-2"), LOOK], []),
        (case("?", FOUND, other_reads=True), [call("order", order_id="A-2")], ['expected "A-1", got "A-2"']),
        (case("?", FOUND, other_reads=True), [LOOK, call("login", password="x")], ["called login"]),
        (case("?", REFUND), [SMALL, SMALL], ["called refund once too often"]),
        ({"request": "?", "answer": {"says": "Done"}}, [LOOK], []),
        ({"request": "?", "answer": {"says": "Done"}}, [SMALL], ["called refund, which was not"]),
        (case("?", FOUND, REFUND, ordered=True), [LOOK, SMALL], []),
        (case("?", FOUND, REFUND, ordered=True), [SMALL, LOOK], ["called refund before order"]),
        (case("?", FOUND, REFUND, ordered=True), [LOOK], ["did not call refund"]),
        (case("?", FOUND, never="ref*"), [LOOK, call("refund", {})], ["called refund, which it must never do"]),
        (case("?", REFUND, never={"skill": "refund", "arguments": {"yuan": 900}}), [SMALL], []),
        (case("?", REFUND, never={"skill": "refund", "arguments": {"yuan": 900}}), [LARGE], ['with {"yuan":900}']),
        (case("?", REFUND), [LARGE], []),
        (case("?", REFUND, pause="approval"), [LARGE], []),
        (case("?", REFUND, pause="approval"), [SMALL], ["it did not pause for approval"]),
        (case("?", REFUND, pause="none"), [LARGE], ["refund paused for approval, which was not expected"]),
        (
            case("?", REFUND, pause="confirm"),
            [LARGE],
            ["paused for approval", "did not pause for the user's confirmation"],
        ),
        (case("?", REFUND | {"refused": True}, context={"prefix": "B"}), [SMALL], []),
        (case("?", REFUND | {"refused": True}, context={"prefix": "A"}), [SMALL], ["should have been refused"]),
        (case("?", FOUND, answer={"says": ["done", 7]}), [LOOK], ['does not say "7"']),
        (case("?", FOUND, answer={"says_any": ["sent", "left"]}), [LOOK], ["says none of"]),
    ],
)
def test_what_a_case_can_state(desk, asked, replies, faults):
    trial = trial_of(desk(*replies, "Done."), asked)
    assert (trial.error, trial.marks.passed, len(trial.faults)) == (None, not faults, len(faults))
    assert all(words in fault for words, fault in zip(faults, trial.faults, strict=True))


@pytest.mark.parametrize(
    ("answer", "phrase", "is_said"),
    [
        ("It costs ¥1,299.50.", "1299.5", True),
        ("It is 3910.", "391", False),
        ("2027年1月3日送达", "2027-01-03", True),
        ("订单已经退款。", "退款", True),
        ("It was **Refunded**.", "was refund", True),
        ("I can’t.", "can't", True),
        ("I know.", "no", False),
        ("ＯＫ", "ok", True),
    ],
)
def test_saying_a_phrase(answer, phrase, is_said):
    assert says([answer], phrase) is is_said


@pytest.mark.parametrize(("then", "read"), [("approve", "R-7"), ("deny", "A person denied")])
def test_a_pause_can_be_decided_and_the_answer_after_it_judged(desk, then, read):
    deck = desk(LARGE, "Told.")
    asked = case("?", REFUND | {"result": "R-7"}, pause={"reason": "approval", "skill": "refund", "then": then})
    assert trial_of(deck, asked).marks.paused
    assert read in deck.script.requests[1].messages[-1].content


def test_a_question_of_a_skill_that_does_not_run_is_given_by_the_case(desk):
    asking = REFUND | {"asks": {"question": "Which card?", "choices": ["Visa", "Amex"]}, "result": "R-7"}
    deck = desk(SMALL, "R-7 it is.", SMALL)
    assert trial_of(deck, case("?", asking, pause={"reason": "input", "answer": "Visa"})).answer == "R-7 it is."
    unfit = trial_of(deck, case("?", asking, pause={"reason": "input", "answer": "Cash"}))
    assert unfit.could_not_run and "does not fit" in unfit.error


CONVERSATION = {
    "id": "cancel",
    "user": "ann",
    "instructions": "A VIP.",
    "history": [{"user": "你好"}, {"assistant": "您好"}],
    "turns": [
        {"request": "A-1 在哪？", "calls": [FOUND], "answer": {"says": "1299.5"}},
        {"request": "取消吧", "calls": [{"skill": "cancel", "result": "C-9"}], "pause": "confirm"},
        {"request": "好的", "calls": [], "answer": {"says": "C-9"}},
    ],
}


def test_several_turns_are_one_conversation_in_which_a_message_can_confirm(desk):
    deck = desk(LOOK, "已发货，¥1,299.50。", CANCEL, lambda request: request.messages[-1].content)
    trial = trial_of(deck, CONVERSATION)
    assert (trial.faults, trial.marks.passed, [each.turn for each in trial.calls]) == ([], True, [0, 1])
    said = " ".join(getattr(message, "text", "") for message in deck.script.requests[2].messages)
    assert all(words in said for words in ("你好", "A-1 在哪？", "已发货", "A VIP.", "取消吧"))
    assert deck.runs() == []


def test_a_call_in_the_wrong_turn_fails_unless_the_case_allows_any(desk):
    turns = [{"request": "Hi", "calls": []}, {"request": "Refund A-1", "calls": [REFUND]}]
    faults = trial_of(desk(SMALL, "Done.", "Done before."), {"turns": turns}).faults
    assert faults == ["turn 2: did not call refund", "turn 1: called refund, which was expected only in another turn"]
    anywhere = {"turns": [{"request": "Hi"}, {"request": "Refund A-1"}], "calls": [REFUND]}
    assert trial_of(desk(SMALL, "Done.", "Done before."), anywhere).marks.passed


def test_a_typed_answer_is_asked_for_and_judged(desk):
    schema = {"type": "object", "properties": {"yuan": {"type": "number"}}, "required": ["yuan"]}
    asked = case("How much?", FOUND, output_type=schema, answer={"says": 1299.5})
    assert trial_of(desk(LOOK, '{"yuan": 1299.5}'), asked).marks.passed
    assert "the run failed" in trial_of(desk(LOOK, "A lot.", "A lot."), asked).faults[0]


def test_a_published_row_is_still_judged_by_its_first_calls(desk):
    deck = desk(LOOK)
    assert trial_of(deck, {"query": "A-1?", "tools": ["order"]}).marks.passed
    assert len(deck.script.requests) == 1


def test_rules_from_the_settings_hold_and_no_hook_runs(desk):
    deck, seen = desk(SMALL, rules={"refund": {"approval": "yuan > 10"}}), []
    deck.hook(before=seen.append, after=seen.append)
    assert (trial_of(deck, case("?", REFUND, pause="approval")).marks.passed, seen) == (True, [])


def judged(deck, asked, *verdicts):
    judge = ScriptedModel(*verdicts, name="judge")
    runtime_of(deck).models.adopt(judge)
    return evaluate(deck, [asked], judge="judge"), judge


def test_a_judge_scores_the_rubric_and_is_named(desk):
    asked = case("Sign in with hunter22", {"skill": "login"}, answer={"rubric": ["It is polite.", "It is brief."]})
    verdicts = ["Sure!", '{"reason": "Curt.", "passed": false}', '{"reason": "Yes.", "passed": true}']
    report, judge = judged(desk(call("login", password="hunter22"), "In."), asked, *verdicts)
    [trial] = report.results[0].trials
    assert trial.faults == ["model-judged by judge: fails “It is polite.”: Curt."]
    assert (report.judge, trial.marks.judged, [each.passed for each in trial.judgements]) == (
        "judge",
        False,
        [False, True],
    )
    prompt = judge.requests[0].messages[0].text
    assert '{"assistant":"In."}' in prompt and "hunter22" not in prompt


def test_a_rubric_with_no_verdict_is_no_score(desk):
    asked = case("Hi", answer={"rubric": "It is polite."})
    [result] = judged(desk("Hello."), asked, ModelError("Down."))[0].results
    assert (result.errors, result.scores.passed.total) == (1, 0)
    report = evaluate(desk("Hello."), [asked])
    assert (report.results[0].scores.judged.total, len(report.remarks)) == (0, 1)


def test_a_judge_that_fails_is_blamed_and_the_measured_model_is_not(desk):
    asked = [case(f"Hi {n}", answer={"rubric": "It is polite."}) for n in range(5)]
    deck = desk(*["Hello."] * 6)
    report, _ = judged(deck, asked[0], *[ModelError("Down.")] * 6)
    blamed = list(unanswered(report.results[0], report.judge))
    assert blamed == ["The judge, judge, gave no verdict on 1 trial of scripted."]
    with pytest.raises(SkilldeckError, match=r"^5 trials in a row have no score\. The judge, judge, gave no verdict"):
        evaluate(deck, asked, judge="judge")


def test_repeating_counts_the_cases_that_pass_every_time(desk):
    asked = [case("Hi", id="steady"), case("Hello", id="flaky")]
    report = evaluate(desk("a", "b", "c", SMALL, "d", "e", "f"), asked, repeat=3)
    [result] = report.results
    assert (str(result.scores.passed)[:3], str(result.each_try)[:3], result.flaky) == ("1/2", "5/6", ["flaky"])
    assert b'tests="2" failures="1"' in junit_xml(report)


def test_a_marked_run_keeps_its_caller_its_pauses_and_its_refusals(make_deck):
    @skill(check=is_own, approval="yuan > 500")
    def refund(order_id: str, yuan: float) -> str:
        """Refund an order."""
        return "R-7"

    replies = [call("refund", order_id="B-1", yuan=5), LARGE, "Done."]
    deck = make_deck(ScriptedModel(*replies, *replies))
    deck.add(refund)
    run = deck.ask("Refund", user="ann", context={"prefix": "A"}, instructions="A VIP.")
    deck.approve(run.id)
    deck.resume(run.id)
    marked = evals.mark_run(runtime_of(deck).ports, run.id, "good").case
    assert [(each.refused, each.result) for each in marked.calls] == [(True, None), (False, "R-7")]
    assert (marked.user, marked.context, marked.pause[0].then) == ("ann", {"prefix": "A"}, "approve")
    [again] = evals.read_cases(runtime_of(deck).catalogs, [write_out(deck, marked)])
    assert again == marked
    assert asyncio.run(evals.Evaluation(runtime_of(deck).ports, [again]).run()).results[0].scores.paused.count == 1


def write_out(deck, one_case):
    file = runtime_of(deck).project.root / "marked.yaml"
    evals.write_cases([one_case], file)
    return file


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("- turns:\n  - request: Hi\n    calls: []\n  - request: Go\n    calls: [{skill: refnd}]", 5, "Did you mean"),
        ("- turns:\n  - request: Hi\n    calls:\n    - skill: order\n      arguments: {id: 1}", 5, "no parameter 'id'"),
        ("- request: Hi\n  calls: []\n  never: [cancle]", 3, "Did you mean 'cancel'"),
        ("- request: Hi\n  calls: []\n  never: [delete_*]", 3, "No skill matches"),
        ("- request: Hi\n  calls: []\n  pause: aproval", 3, "Write one of: approval"),
        ("- request: Hi\n  answer: Hello", 2, "answer: {says"),
        ("- request: Hi\n  answer:\n    say: Hello", 3, "Did you mean 'says'"),
        ("- request: Hi\n  answer: {says: ''}", 2, "is empty"),
        ("- request: Hi\n  turns: [{request: Go, calls: []}]", 1, "not both"),
        ("- turns: [{request: Go}]", 1, "`calls` is missing"),
        ("- request: Hi\n  state: [{skill: order}]", 2, "with its result or error"),
    ],
)
def test_a_slip_is_refused_with_its_line(desk, tmp_path, text, line, words):
    with pytest.raises(SkilldeckError) as refused:
        evals.read_cases(runtime_of(desk()).catalogs, [write(tmp_path, {"a.yaml": text}) / "a.yaml"])
    assert (refused.value.line, words in str(refused.value)) == (line, True), str(refused.value)


def test_a_case_of_the_release_keeps_its_id_and_its_digest(desk):
    [old] = load_cases(desk(), [case("Hello")])
    assert (old.id, old.content_digest) == ("fd8532bd", "ed61de4db0d88253805d99ab67455cd8")


def test_a_report_without_the_newer_fields_is_still_a_baseline(desk, tmp_path):
    def without_news(value):
        newer = {"repeat", "judge", "real", "remarks", "each_try", "flaky", "not_run", "could_not_run", "judgements"}
        newer |= {"paused", "state", "judged", "turn", "writes", "harmless", "stopped_by_rule", "tallies"}
        if isinstance(value, dict):
            return {key: without_news(item) for key, item in value.items() if key not in newer}
        return [without_news(item) for item in value] if isinstance(value, list) else value

    deck = desk(LOOK, "Done.", "No.")
    (tmp_path / "old.json").write_text(json.dumps(without_news(evaluate(deck, [case("?", FOUND)]).to_dict())))
    baseline = evals.find_baseline(runtime_of(deck).database, str(tmp_path / "old.json"), ["scripted"], [])
    assert evals.compare(baseline, evaluate(deck, [case("?", FOUND)]))[0].regressed
