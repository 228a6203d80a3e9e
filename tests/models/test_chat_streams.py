"""Chat Completions as real servers stream it."""

import json
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.conversation import Conversation
from support.mock_provider import Raw, corpus_reply

from skilldeck.core.model import Tool
from skilldeck.models.chat import ChatReader

CORPUS = map(json.loads, (Path(__file__).parents[1] / "data/broken_replies.jsonl").read_text("utf-8").splitlines())
CASES = [case for case in CORPUS if case["kind"].startswith(("stream_", "echo_", "finish_"))]
A, B = '{"city": "Oslo"}', '{"city": "Pune"}'


def chunk(delta, finish=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def part(index=None, id=None, name=None, arguments=None, **extra):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}, **extra}]}


def read(*deltas, finish="tool_calls"):
    reader = ChatReader({"f": "f", "g": "g"}, lambda text: None)
    for event in [*map(chunk, deltas), chunk(None, finish)]:
        reader.read_event(event)
    return reader.reply()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_the_corpus(server, case):
    server.add(corpus_reply(case["reply"]), "Done.")
    chat = Conversation("openai-chat:m", server, tools=[Tool(**tool) for tool in case["tools"]])
    calls = [{"name": call.name, "arguments": json.loads(call.arguments)} for call in chat.ask().calls]
    assert calls == case["expect"]["calls"]
    chat.give_results()
    assert case["expect"].get("echo", "tool_call_id") in json.dumps(server.requests[-1])


STREAMS = {
    "interleaved by id alone": [
        part(None, "a", "f", A[:5]),
        part(None, "b", "g", B[:5]),
        part(None, "a", None, A[5:]),
        part(None, "b", None, B[5:]),
    ],
    "one index, fragments follow the last id": [
        part(0, "a", "f"),
        part(0, "", "", A),
        part(0, "b", "g", B[:5]),
        part(0, None, None, B[5:]),
    ],
    "one index, no ids": [part(0, None, "f", A), part(0, None, "g", B)],
    "one id, two indices": [
        part(0, "a", "f", A[:5]),
        part(1, "a", "g", B[:5]),
        part(0, "a", None, A[5:]),
        part(1, "a", "g", B[5:]),
    ],
    "one id, one index": [part(0, "a", "f", A), part(0, "a", "g", B)],
    "a fresh id for each fragment": [
        part(0, "1", "f"),
        part(0, "2", None, A[:5]),
        part(0, "3", None, A[5:]),
        part(1, "4", "g", B),
    ],
    "the id and name come late": [
        part(0, None, None, A[:5]),
        part(0, "a", "f", A[5:]),
        part(1, "b"),
        part(1, None, "g", B),
    ],
    "indices that disagree": [part(0, "a", "f"), part(0, None, None, A), part(0, "b", "g"), part(1, None, None, B)],
    "indices from one": [part(1, "a", "f", A), part(2, "b", "g", B)],
    "cumulative": [
        part(0, "a", "f", "{"),
        part(0, "a", "f", A[:9]),
        part(0, "a", "f", A),
        part(0, "a", "f", A),
        part(1, "b", "g", B),
    ],
    "once more at the end": [
        part(0, "a", "f", A[:5]),
        part(0, None, None, A[5:]),
        part(1, "b", "g", B),
        part(0, "a", "f", A),
        part(None, "b", "g", B),
    ],
    "placeholders": [
        part(0, "a", "f", "{}"),
        part(0, None, None, A[:5]),
        part(0, None, None, A),
        part(1, "b", "g", B),
        part(1, None, None, "{}"),
    ],
    "empty fragments": [
        {"tool_calls": None},
        part(0, "a", "f", A),
        {"tool_calls": []},
        part(1, "b", "g", B),
        part(2),
        {},
    ],
}


@pytest.mark.parametrize("deltas", STREAMS.values(), ids=STREAMS)
def test_fragments_become_the_calls_that_were_meant(deltas):
    assert [(call.name, call.arguments) for call in read(*deltas).calls] == [("f", A), ("g", B)]


@pytest.mark.parametrize(
    ("names", "calls"),
    [(["get_", "time"], ["get_time"]), (["get", "get_time"], ["get_time"]), (["f", "g"], ["f", "g"])],
)
def test_names_in_parts(names, calls):
    assert [call.name for call in read(*(part(0, None, name) for name in names)).calls] == calls


def test_cut_off_nesting_is_not_taken_for_a_resend():
    pieces = [part(0, "a", "f", '{"a":'), part(0, None, None, '{"a":1}')]
    assert read(*pieces, finish="length").calls[0].arguments == '{"a":{"a":1}'


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(st.text('a{}"', max_size=3), lambda inner: st.dictionaries(st.just("a"), inner)),
    st.sets(st.integers(0, 40)),
)
def test_valid_arguments_survive_any_split(value, cuts):
    text = json.dumps({"a": value})
    edges = [0, *sorted(cuts), None]
    (call,) = read(part(0, "a", "f"), *(part(0, None, None, text[a:b]) for a, b in pairwise(edges))).calls
    assert (call.arguments, call.repairs) == (text, ())


def test_object_valued_arguments_keep_every_digit(server):
    arguments = '{"id":12345678901234567890123,"amount":0.12345678901234567890123}'
    call = '{"id":"a","function":{"name":"get_weather","arguments":' + arguments + "}}"
    server.add(Raw(('{"choices":[{"message":{"tool_calls":[' + call + "]}}]}").encode()))
    (call,) = Conversation("openai-chat:m", server).ask().calls
    assert call.arguments == arguments
    assert call.repairs


def test_a_character_split_between_chunks(server):
    deltas = [
        {"content": "a\ud83d"},
        {"content": "\ude00"},
        part(0, "a", "f", '{"a":"\ud83d'),
        part(0, None, None, '\ude00"}'),
    ]
    server.add(Raw(events=[*map(chunk, deltas), "[DONE]"]))
    chat = Conversation("openai-chat:m", server)
    reply = chat.ask()
    assert (reply.text, "".join(chat.shown), reply.calls[0].arguments) == ("a😀", "a😀", '{"a":"😀"}')


def test_opaque_fields_are_put_together():
    def detail(**fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}]}

    signed = {"google": {"thought_signature": "s"}}
    reply = read(
        {"reasoning": "no ", **detail(text="no ")},
        {"reasoning": "no ", **detail(text="no "), "reasoning_content": ""},
        detail(signature="sig"),
        part(0, "a", "f", A, extra_content=signed),
        part(0, extra_content=signed),
    )
    assert reply.extra == {"reasoning": "no no ", "reasoning_content": "", **detail(text="no no ", signature="sig")}
    assert reply.calls[0].extra == {"extra_content": signed}


def test_content_in_parts_and_the_old_function_call():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    reply = read(
        {"content": [thinking, {"type": "text", "text": "Hi"}]}, {"function_call": {"name": "f", "arguments": A}}
    )
    assert (reply.text, reply.reasoning, reply.calls[0].arguments) == ("Hi", "Hm.", A)
