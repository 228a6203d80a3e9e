from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.service import events_of, settled, until

WHERE = {"request": "Where is A-17?"}


def test_an_ask_calls_skills_and_is_on_record(shop):
    ann = shop.client("ann")
    response = ann.post("/v1/runs", json=WHERE | {"session": "s1"})
    run = response.json()
    assert (run["status"], run["user"], run["session"]) == ("done", "ann", "s1")
    assert "in transit" in run["output"]
    assert run["calls"][0]["arguments"] == {"order_id": "A-17", "events": 2} and run["calls"][0]["repairs"]
    assert ann.get(response.headers["location"]).json() == run


def test_runs_are_filtered_and_paged(shop):
    ann = shop.client("ann")
    ids = [ann.post("/v1/runs", json={"request": text}).json()["id"] for text in ("one", "break", "three")]

    def listed(**query):
        return [run["id"] for run in ann.get("/v1/runs", params=query).json()]

    assert listed(limit=2) == [ids[2], ids[1]]
    assert listed(before=ids[1]) == [ids[0]]
    assert listed(status="failed") == [ids[1]]


def test_a_stream_gives_every_event_in_order(shop):
    with shop.client("ann").stream("POST", "/v1/runs", json=WHERE | {"stream": True}) as response:
        events = list(events_of(response))
    assert response.headers["content-type"].startswith("text/event-stream")
    assert list(dict.fromkeys(event["type"] for event in events)) == ["start", "hand", "call", "result", "text", "end"]
    assert "".join(event["text"] for event in events) == events[-1]["run"]["output"]


def test_a_dropped_stream_loses_nothing(shop, model):
    ann = shop.client("ann")
    model.go.clear()
    with ann.stream("POST", "/v1/runs", json=WHERE | {"stream": True}) as response:
        run_id = next(event for event in events_of(response) if event["type"] == "text")["run_id"]
    with ann.stream("GET", f"/v1/runs/{run_id}/events") as response:
        model.go.set()
        again = list(events_of(response))
    with ann.stream("GET", f"/v1/runs/{run_id}/events") as response:
        afterwards = list(events_of(response))
    for events in (again, afterwards):
        assert events[-1]["run"]["status"] == "done"
        assert [event["type"] for event in events][:4] == ["start", "hand", "call", "result"]
        assert "".join(event["text"] for event in events) == events[-1]["run"]["output"]


def test_a_run_is_followed_from_another_server_on_the_same_store(serve, model):
    first, second = serve().client("ann"), serve().client("ann")
    model.go.clear()
    begun = first.post("/v1/runs", json=WHERE | {"wait": False})
    assert (begun.status_code, begun.json()["status"]) == (202, "running")
    with second.stream("GET", f"/v1/runs/{begun.json()['id']}/events") as response:
        events = events_of(response)
        next(event for event in events if event["type"] == "result")
        model.go.set()
        assert list(events)[-1]["run"]["status"] == "done"


def test_a_cancelled_run_can_be_resumed(shop, model):
    ann = shop.client("ann")
    model.go.clear()
    run_id = ann.post("/v1/runs", json=WHERE | {"wait": False}).json()["id"]
    assert ann.post(f"/v1/runs/{run_id}/resume").status_code == 409
    ann.post(f"/v1/runs/{run_id}/cancel").raise_for_status()
    settled(ann, run_id, "cancelled")
    model.go.set()
    assert ann.post(f"/v1/runs/{run_id}/resume").json()["status"] == "done"
    assert ann.post(f"/v1/runs/{run_id}/resume").json()["status"] == "done"


def test_an_idempotency_key_gives_one_run_however_often_it_is_sent(serve, model):
    clients, key = [serve().client("ann") for _ in range(2)], {"Idempotency-Key": "k1"}

    def send(number):
        answers = (clients[number % 2].post("/v1/runs", json={"request": "hi"}, headers=key) for _ in range(100))
        return next(answer for answer in answers if answer.status_code != 409).json()

    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(send, range(6)))
    assert {(run["id"], run["output"]) for run in runs} == {(runs[0]["id"], "You said: hi")}
    assert len(model.requests) == 1


def test_an_idempotency_key_belongs_to_one_user_and_one_request(shop):
    ann, bob, key = shop.client("ann"), shop.client("bob"), {"Idempotency-Key": "k1"}
    assert ann.post("/v1/skills/nothing/calls", headers=key).status_code == 404  # which does not use the key up
    first = ann.post("/v1/skills/echo/calls", json={"arguments": {"text": "a"}}, headers=key).json()
    assert ann.post("/v1/skills/echo/calls", json={"arguments": {"text": "b"}}, headers=key).status_code == 409
    other = bob.post("/v1/skills/echo/calls", json={"arguments": {"text": "a"}}, headers=key).json()
    assert (other["user"], other["id"] == first["id"]) == ("bob", False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"request": "hi", "rights": ["admin"]}', "unknown field `rights`"),
        (b'{"request": "hi", "model": "openai:costly"}', "does not offer"),
        (b'{"request": " "}', "empty"),
        (b'{"request": 3}', "$.request"),
        (b'{"request": "\\ud800"}', "not what this route takes"),
        (b'{"request": "\xff"}', "not what this route takes"),
        (b"{", "not what this route takes"),
    ],
)
def test_a_bad_request_is_told_its_cause(shop, content, cause):
    response = shop.client("ann").post("/v1/runs", content=content)
    assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert shop.service.deck.runs() == []


def test_limits_of_size_and_nesting(serve):
    ann = serve(max_request_bytes=300_000).client("ann")
    large = ann.post("/v1/runs", json={"request": "x" * 300_000})
    assert (large.status_code, large.json()["error"]["message"]) == (413, "The body is over 300,000 bytes.")
    assert ann.post("/v1/runs", content=iter([b" " * 200_000] * 2)).status_code == 413
    for depth in (500, 100_000):
        nested = b'{"arguments": {"text": %s}}' % (b"[" * depth + b"]" * depth)
        response = ann.post("/v1/skills/echo/calls", content=nested)
        assert response.status_code == 400 or response.json()["error"]["kind"] == "invalid_arguments"


def test_the_rate_limit_is_each_users_own(serve):
    shop = serve(requests_per_minute=3)
    ann, nobody = shop.client("ann"), shop.client()
    assert [ann.get("/v1/me").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert 0 < int(shop.client("ann").get("/v1/me").headers["retry-after"]) <= 20
    assert [nobody.get("/v1/me").status_code for _ in range(4)] == [401, 401, 401, 429]
    assert shop.client("bob").get("/v1/me").status_code == nobody.get("/healthz").status_code == 200


def test_runs_in_flight_are_limited(serve, model):
    ann = serve(max_runs=1).client("ann")
    model.go.clear()
    assert [ann.post("/v1/runs", json=WHERE | {"wait": False}).status_code for _ in range(2)] == [202, 503]
    model.go.set()
    until(lambda: ann.post("/v1/runs", json=WHERE).status_code == 200)


def test_metrics_count_runs_and_take_no_label_from_a_caller(shop):
    ann = shop.client("ann")
    ann.post("/v1/runs", json=WHERE)
    ann.post("/v1/runs", json={"request": "Where is X-0?"})
    for path in ("/v1/runs/invented", "/invented", "/v1/skills/invented"):
        ann.get(path)
    text = ann.get("/metrics").text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert samples["skilldeck_runs_total", "ask", "done"] == 2
    assert samples["skilldeck_calls_total", "internal", "order_status"] == 1
    assert samples["skilldeck_model_tokens_total", "input"] == 1600
    assert samples["skilldeck_http_requests_total", "GET", "/v1/runs/{run_id}", "404"] == 1
    assert samples["skilldeck_runs_in_flight",] == 0
    assert "invented" not in text


def test_a_wrong_method_or_field_is_told_the_right_ones(shop):
    ann = shop.client("ann")
    assert ann.put("/v1/runs").json()["error"]["mend"] == "This path takes GET, POST."
    for body in ({}, WHERE | {"speaker": "bob"}):
        assert "request (required), session, model" in ann.post("/v1/runs", json=body).json()["error"]["mend"]
