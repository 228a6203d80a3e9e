"""The corpus of broken replies, end to end: through a deck, the Chat adapter and a strict server on loopback."""

import json
from pathlib import Path

import pytest
from support.mock_provider import MockProvider, corpus_reply

from skilldeck import skill

CORPORA = sorted((Path(__file__).parent / "data").glob("broken_replies*.jsonl"))
CASES = {case["id"]: case for corpus in CORPORA for case in map(json.loads, corpus.read_bytes().splitlines())}


def pieces(text):
    return [text[start : start + 3] for start in range(0, len(text), 3)] if isinstance(text, str) else [text]


def as_stream(reply):
    """A whole message, sent three characters at a time."""
    message = reply["message"]
    deltas = [{"role": "assistant"}]
    deltas += [
        {field: piece} for field in ("reasoning_content", "content") for piece in pieces(message.get(field) or "")
    ]
    for index, call in enumerate(message.get("tool_calls", ())):
        parts = [call | {"function": {"name": call["function"]["name"], "arguments": ""}}]
        parts += [{"function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": reply["finish_reason"]}]
    return {"chunks": [{"choices": [{"index": 0, **choice}]} for choice in choices]}


def recording(tool, ran):
    def record(**arguments):
        ran.append({"name": tool["name"], "arguments": arguments})
        return "recorded"

    return skill(record, id=tool["name"], description=tool["description"], input_schema=tool["parameters"])


def with_defaults(call, tools):
    properties = next(tool["parameters"]["properties"] for tool in tools if tool["name"] == call["name"])
    defaults = {name: field["default"] for name, field in properties.items() if "default" in field}
    return call | {"arguments": defaults | call["arguments"]}


@pytest.fixture
def play(make_deck):
    def play(case, *, streamed=False, **options):
        reply, ran = case["reply"], []
        # A case about streams has only its chunks, which a server may send even to a request for none.
        reply = as_stream(reply) if streamed and "message" in reply else reply
        with MockProvider(corpus_reply(reply), "The end.") as server:
            options |= {"base_url": server.url, "stream": streamed, "retries": 0}
            deck = make_deck("openai-chat:mock", models={"openai-chat": options})
            deck.add(*(recording(tool, ran) for tool in case["tools"]))
            run = list(deck.stream(case["request"]))[-1].run if streamed else deck.ask(case["request"])
        assert server.rejections == []
        return run, ran, server.requests

    return play


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("case", CASES.values(), ids=list(CASES))
def test_a_broken_reply_is_handled_first_time(play, case, streamed):
    run, ran, requests = play(case, streamed=streamed)
    expect = case["expect"]
    expected = [with_defaults(call, case["tools"]) for call in expect["calls"]]
    assert json.dumps(ran, sort_keys=True) == json.dumps(expected, sort_keys=True)
    assert run.status == "done"
    if expect["then"] == "answer":
        assert len(requests) == 1
        assert run.output == case["reply"]["message"]["content"].rpartition("</think>")[2].strip()
        return
    first, second = requests
    assert second["messages"][: len(first["messages"])] == first["messages"]
    results = [json.loads(message["content"]) for message in second["messages"] if message["role"] == "tool"]
    if expect["then"] == "results":
        assert [result["ok"] for result in results] == [True] * len(ran)
    elif results:
        assert [result["ok"] for result in results] == [False]
    else:  # a broken call written as text has no id to answer
        assert "Nothing was run" in second["messages"][-1]["content"]
    assert expect.get("echo", "") in json.dumps(second, ensure_ascii=False)


def test_a_repair_is_noted(play):
    run, _, _ = play(CASES["type_lossless-1"])
    assert run.calls[0].repairs == ['days: read "3" as 3']


def test_a_recovery_is_noted(play):
    run, _, _ = play(CASES["leak_hermes-1"])
    assert run.turns[0].notes == ["recovered 2 calls written as text"]


def test_recovery_can_be_turned_off(play):
    case = CASES["leak_hermes-1"]
    run, ran, _ = play(case, recover_calls=False)
    assert (ran, run.output) == ([], case["reply"]["message"]["content"])


def test_an_unfinished_written_call_gets_feedback_and_the_run_goes_on(play):
    case = CASES["leak_mistral-1"]
    message = {"role": "assistant", "content": case["reply"]["message"]["content"][:-6]}
    run, ran, requests = play(case | {"reply": {"message": message, "finish_reason": "length"}})
    assert (ran, run.output) == ([], "The end.")
    assert "Nothing was run" in requests[1]["messages"][-1]["content"]


def part(arguments, index=0, call_id=None, name=None):
    fields = {"index": index, "id": call_id, "function": {"arguments": arguments} | ({"name": name} if name else {})}
    return {"delta": {"tool_calls": [{key: value for key, value in fields.items() if value is not None}]}}


def opening(arguments, index=0, call_id="a", name="get_weather"):
    return part(arguments, index, call_id, name)


OSLO, PUNE = '{"city": "Oslo"}', '{"city": "Pune"}'
FURTHER_STREAMS = {
    "new ids, no index": ([opening(OSLO, None), opening(PUNE, None, "b")], ["Oslo", "Pune"]),
    "one id, two indexes": ([opening(OSLO), opening(PUNE, 1)], ["Oslo", "Pune"]),
    "no ids, one index": ([opening(OSLO, 0, ""), opening(PUNE, 0, "")], ["Oslo", "Pune"]),
    "interleaved by id alone": (
        [opening(OSLO[:9], None), opening(PUNE[:9], None, "b"), part(OSLO[9:], None, "a"), part(PUNE[9:], None, "b")],
        ["Oslo", "Pune"],
    ),
    "id and name in each chunk": ([opening(OSLO[:9]), opening(OSLO[9:])], ["Oslo"]),
    "resent at the end": ([opening(OSLO[:9]), part(OSLO[9:]), opening(OSLO)], ["Oslo"]),
    "a repeated fragment is text": ([opening('{"city": "'), part("Wa"), part("Wa"), part('"}')], ["WaWa"]),
    "an empty object first": ([opening("{}"), part(OSLO)], ["Oslo"]),
    "no delta": ([{}, opening(OSLO), {"delta": None}], ["Oslo"]),
    "a control token in the name": ([opening(OSLO, name="get_weather<|channel|>commentary")], ["Oslo"]),
    "the second call is cut off": ([opening(OSLO), opening(PUNE[:-3], 1, "b")], ["Oslo"]),
    "null arguments": ([opening(None)], []),
}


@pytest.mark.parametrize(("choices", "cities"), FURTHER_STREAMS.values(), ids=list(FURTHER_STREAMS))
def test_further_streams_of_the_same_kinds(play, choices, cities):
    chunks = [{"choices": [{"index": 0, **choice}]} for choice in [*choices, {"delta": {}, "finish_reason": "stop"}]]
    run, ran, _ = play(CASES["stream_control-1"] | {"reply": {"chunks": chunks}}, streamed=True)
    assert ([call["arguments"]["city"] for call in ran], run.output) == (cities, "The end.")
