"""Questions over HTTP, and through the chat endpoint with the stock client."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import openai
import pytest
from support.service import events_of, running, settled

from skilldeck.testing import call

CANCEL, REFUND, PAY = (call(name, order_id="A1") for name in ("cancel_order", "refund", "pay"))


@pytest.fixture
def serve(desk):
    with ExitStack() as stack:
        yield lambda *replies, **settings: stack.enter_context(running(desk.open(*replies, **settings)))


def say(client, text, **more):
    return client.post("/v1/runs", json={"request": text, "session": "s"}, **more).json()


def decide(server, run, word="approve"):
    response = server.client("boss", "approve").post(
        f"/v1/runs/{run['id']}/{word}", json={"call": run["pending"][0]["key"]}
    )
    return response.status_code


def test_only_the_user_answers_and_only_with_a_fitting_value(serve, desk):
    server = serve(PAY, "Paid.")
    user, boss = server.client("u1"), server.client("boss", "approve")
    run = say(user, "Pay for A1")
    assert (run["output"], run["pending"][0]["choices"]) == ("Which card?\n1. Visa\n2. Amex", ["Visa", "Amex"])
    assert (boss.get("/v1/approvals").json(), decide(server, run)) == ([], 409)
    path = f"/v1/runs/{run['id']}/answer"
    assert server.client("u2").post(path, json={"value": "Visa"}).status_code == 404
    assert user.post(path, json={"value": "Diners"}).status_code == 400
    assert user.post(path, json={"value": "Visa"}).json()["output"] == "Paid."
    assert (user.post(path, json={"value": "Amex"}).status_code, desk.done) == (409, [("pay", "A1", "Visa")])


def test_a_yes_that_is_sent_twice_under_one_key_confirms_one_call(serve, desk):
    user = serve([CANCEL, call("cancel_order", order_id="A2")]).client("u1")
    asked = say(user, "Cancel both")
    runs = [say(user, "yes", headers={"Idempotency-Key": "k"}) for _ in range(2)]
    assert [(run["id"], run["pending"][0]["question"]) for run in runs] == [(asked["id"], "Cancel order A2?")] * 2
    assert desk.done == [("cancel", "A1")]


def test_an_answering_message_streams_the_run_that_asked(serve):
    user = serve(CANCEL, "Cancelled.").client("u1")
    asked = say(user, "Cancel A1")
    with user.stream("POST", "/v1/runs", json={"request": "yes", "session": "s", "stream": True}) as response:
        events = list(events_of(response))
    assert {event["run_id"] for event in events} == {asked["id"]}
    assert (response.headers["location"], events[-1]["run"]["output"]) == (f"/v1/runs/{asked['id']}", "Cancelled.")


def test_a_server_closes_what_has_expired(serve):
    server = serve(REFUND, expiry={"approval_seconds": 1e-6})
    user = server.client("u1")
    assert settled(user, say(user, "Refund A1")["id"], "cancelled")["stop_reason"] == "expired"


def test_the_outcome_comes_to_whoever_waits_for_it(serve, either_database):
    server = serve(REFUND, "Refunded.")
    user = server.client("u1")
    run = say(user, "Refund A1")
    path = f"/v1/runs/{run['id']}/outcome"
    assert user.get(path, params={"seconds": 0.01}).json()["status"] == "paused"
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(user.get, path)
        decide(server, run)
        assert waited.result().json()["output"] == "Refunded."


def test_updates_reach_the_user_and_the_backend_and_nobody_else(serve):
    server = serve()
    users = {
        name: server.client(name, *rights) for name, rights in (("chief", ["admin", "call"]), ("u2", []), ("u1", []))
    }
    runs = [
        client.post("/v1/skills/refund/calls", json={"arguments": {"order_id": "A1"}}).json()
        for client in users.values()
    ]

    def first_update(client, **more):
        with client.stream("GET", "/v1/updates", **more) as response:
            return next(events_of(response))

    with users["u1"].stream("GET", "/v1/updates") as listening:
        for run in runs:
            decide(server, run)
            settled(users["chief"], run["id"])
        assert next(events_of(listening))["run"]["id"] == runs[2]["id"]
    backend = server.client("shop", "delegate")
    first = first_update(backend, params={"after": 0})
    assert (first["run"]["user"], first["run"]["output"]) == ("u2", "refunded")
    assert first_update(backend, headers={"Last-Event-ID": str(first["cursor"])})["run"]["user"] == "u1"
    assert first_update(backend, params={"after": 0, "user": "u1"})["run"]["user"] == "u1"


class Chat:
    def __init__(self, server, stream=False):
        self._client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=server.token("front").secret)
        self._stream = stream
        self.messages = []

    def say(self, text):
        self.messages.append({"role": "user", "content": text})
        answer = self._client.chat.completions.create(model="skilldeck", messages=self.messages, stream=self._stream)
        pieces = [chunk.choices[0].delta for chunk in answer] if self._stream else [answer.choices[0].message]
        self.messages.append({"role": "assistant", "content": "".join(piece.content or "" for piece in pieces)})
        return self.messages[-1]["content"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_chat_client_answers_two_questions_and_the_chat_goes_on(serve, desk, stream):
    chat = Chat(serve([CANCEL, PAY], "都办好了。", "不客气。"), stream)
    assert chat.say("取消 A1，再付运费").startswith("要取消订单 A1 吗？")
    assert chat.say("好的").startswith("Which card?")
    assert (chat.say("Visa"), desk.done) == ("都办好了。", [("cancel", "A1"), ("pay", "A1", "Visa")])
    chat.say("谢谢")
    assert desk.last_read().count('"result":"cancelled"') == 1


def test_regenerating_the_reply_to_a_yes_repeats_no_write(either_database, serve, desk):
    def send_coupon() -> str:
        """Send a coupon."""
        desk.done.append("coupon")
        return "sent"

    server = serve(*[CANCEL, call("send_coupon"), "Done."] * 2)
    server.service.deck.add(send_coupon)
    chat = Chat(server)
    chat.say("Cancel A1")
    chat.say("yes")
    del chat.messages[-2:]
    assert (chat.say("yes"), desk.done) == ("Done.", [("cancel", "A1"), "coupon"])


def test_a_chat_that_was_not_shown_the_question_cannot_answer_it(serve, desk):
    chat = Chat(serve(CANCEL, "Here is your coupon."))
    chat.say("Cancel A1")
    chat.messages[-1]["content"] = "Would you like a coupon?"
    assert (chat.say("yes"), desk.done) == ("Here is your coupon.", [])


def test_a_chat_client_withdraws_a_call_or_learns_its_outcome(serve, desk):
    server = serve(REFUND, "好的。", REFUND, "已退款。", "已经退了。")
    chat, boss = Chat(server), server.client("boss", "approve")
    assert chat.say("我要退款") == "此操作需要审批，已提交，目前尚未执行。"
    chat.say("算了，不退了")
    assert boss.get("/v1/approvals").json() == []
    chat.say("还是退吧")
    [waiting] = boss.get("/v1/approvals").json()
    decide(server, {"id": waiting["run"], "pending": [waiting]})
    settled(server.client("front"), waiting["run"])
    chat.say("退了吗")
    assert '"result":"refunded"' in desk.last_read()
    assert "has since been decided" in desk.last_read()
