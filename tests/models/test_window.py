"""Staying within a model's context window, through a whole deck."""

import json

import pytest
from support.mock_provider import Turn, error

from skilldeck import skill
from skilldeck.testing import ScriptedModel, call

TOLD = "This model's maximum context length is {window} tokens."
UNTOLD = "Your input exceeds the context window of this model."


def small_model(server, window, answer, said=TOLD):
    """Counts four characters as a token. Gives the list of the requests that it took."""
    taken = []

    def respond(body):
        if len(json.dumps(body, ensure_ascii=False)) // 4 > window:
            return error(400, said.format(window=window))
        taken.append(body)
        return answer(body)

    server.add(*[respond] * 200)
    return taken


@pytest.fixture
def open_deck(make_deck, server):
    return lambda **options: make_deck("vllm:m", models={"vllm": {"base_url": server.url, **options}})


@pytest.mark.parametrize("said", [TOLD, UNTOLD])
@pytest.mark.parametrize(
    "turn", [Turn("Fine. " * 500), Turn("Fine.", reasoning="Hm so " * 500)], ids=["text", "thought"]
)
def test_a_session_goes_on_past_the_window_and_keeps_its_ids(open_deck, server, said, turn):
    taken = small_model(server, 4000, lambda body: turn, said)
    deck = open_deck()
    requests = ["The trip went badly. " * 20 + "My booking is ZX-41.", *["Go on."] * 14]
    assert {deck.ask(request, session="s").status for request in requests} == {"done"}
    assert "ZX-41" in json.dumps(taken[-1])
    assert len(server.requests) - len(taken) == 1  # the window is learnt once


def test_a_window_that_is_set_is_never_overrun(open_deck, server):
    taken = small_model(server, 4000, lambda body: Turn("Fine. " * 500))
    deck = open_deck(context_tokens=4000)
    runs = [deck.ask("Go on.", session="s") for _ in range(10)]
    assert len(server.requests) == len(taken) == 10
    assert any("compacted" in note.text for run in runs for note in run.notes)


@pytest.mark.parametrize(
    ("read", "written", "is_asked_again"), [(3990, 10, True), (900, 3100, False), (3100, 10, False)]
)
def test_a_reply_that_its_request_left_no_room_for_is_an_overflow(open_deck, server, read, written, is_asked_again):
    server.add("Fine. " * 500, Turn("The first half", finish="length", usage=(read, written, 0)), "All of it.")
    deck = open_deck(context_tokens=4000)
    deck.ask("Hello.", session="s")
    run = deck.ask("Go on.", session="s")
    assert (run.output == "All of it.") is is_asked_again
    assert ("Fine. " * 400 in json.dumps(server.requests[-1])) is not is_asked_again


def test_results_within_one_run_are_cut_and_no_write_is_made_again(open_deck, server):
    filed = []

    def file_report(week: int) -> str:
        """File a week's report."""
        filed.append(week)
        return f"Week {week}. " + "Sales rose. " * 250

    def next_week(body):
        done = sum(message["role"] == "tool" for message in body["messages"])
        return Turn(calls=[("file_report", {"week": done + 1})]) if done < 8 else "All filed."

    taken = small_model(server, 4000, next_week)
    deck = open_deck()
    deck.add(file_report)
    run = deck.ask("File weeks 1 to 8.")
    assert (run.output, filed) == ("All filed.", list(range(1, 9)))
    assert all(text in json.dumps(taken[-1]) for text in ("File weeks 1 to 8.", "Week 1.", "Week 8."))
    assert "the end of 8 results" in run.turns[-1].notes[-1]
    assert len(run.calls[0].result) > 3000


def test_a_long_result_is_shortened_to_suit_the_window(open_deck, server):
    server.add(Turn(calls=[("report", {})]), "Done.")
    deck = open_deck(context_tokens=4000)
    deck.add(skill(lambda: "Sales rose. " * 500, id="report", effect="read"))
    deck.ask("Report.")
    assert "result://" in server.requests[1]["messages"][-1]["content"]


def test_a_hand_too_large_for_the_window_is_cut_and_that_is_told(open_deck, server):
    taken = small_model(server, 1500, lambda body: "Hi.")
    deck = open_deck(context_tokens=1500)
    deck.add(*(skill(lambda: 1, id=f"s{number}", description="Does a thing. " * 60) for number in range(9)))
    run = deck.ask("Hello.")
    assert (run.status, 0 < len(taken[0]["tools"]) < 9) == ("done", True)


def test_a_request_that_can_never_fit_says_what_to_do_and_the_session_goes_on(open_deck, server):
    small_model(server, 1000, lambda body: "Hi.")
    deck = open_deck()
    run = deck.ask("word " * 2000, session="s")
    assert (run.status, len(server.requests), "`context_tokens`" in run.error.message) == ("failed", 1, True)
    assert deck.ask("Hello.", session="s").output == "Hi."


def compact(make_deck, server, *summaries, **light):
    """Gives what the main model is told of the compacted exchanges."""
    server.add(*summaries)
    model = ScriptedModel(*["Noted. " * 170] * 5)
    models = {"vllm": {"base_url": server.url, **light}}
    deck = make_deck(model, light_model="vllm:light", models=models, limits={"history_tokens": 1500})
    for request in ["我的行程很糟糕。" * 50 + "订单号是ZX-41。", *["Go on."] * 4]:
        deck.ask(request, session="s")
    return model.requests[-1].messages[0].text


def test_a_summary_is_made_from_whole_messages_and_gets_the_ids_that_it_dropped(make_deck, server):
    told = compact(make_deck, server, "A bad trip.")
    assert "订单号是ZX-41" in server.requests[0]["messages"][0]["content"]
    assert all(text in told for text in ("A bad trip.", "ZX-41"))


def test_a_light_model_with_a_small_window_reads_in_parts(make_deck, server):
    told = compact(make_deck, server, *(f"Part {letter}." for letter in "abcdefghij"), context_tokens=1200)
    prompts = [body["messages"][0]["content"] for body in server.requests]
    assert all(text in "".join(prompts) for text in ("ZX-41", "Noted. " * 70))
    assert ("Part a." in prompts[1], "Part a." in told) == (True, False)


@pytest.mark.parametrize("finish", ["length", "refusal"])
def test_an_unfinished_summary_does_not_stand_for_the_history(make_deck, server, finish):
    told = compact(make_deck, server, Turn("The user began by", finish=finish))
    assert ("began by" in told, "ZX-41" in told) == (False, True)


def test_an_unfinished_summary_does_not_stand_for_a_result(make_deck, server):
    server.add(Turn("Sales fell in", finish="length"))
    model = ScriptedModel(call("report"), "Done.")
    deck = make_deck(model, light_model="vllm:light", models={"vllm": {"base_url": server.url}})
    deck.add(skill(lambda: "Sales rose. " * 2000, id="report"))
    deck.ask("Report.")
    assert "Sales rose." in model.requests[1].messages[-1].content
