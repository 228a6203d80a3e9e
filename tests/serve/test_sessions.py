"""Sessions, files and forgetting over HTTP."""

import re

import pytest
from support.files import PDF, PNG
from support.mock_provider import MockProvider
from support.service import running

from skilldeck import File, skill
from skilldeck.core.files import data_url

PHOTO = data_url("image/png", PNG)
FOR_BO = {"Skilldeck-User": "bo"}


@skill(effect="read")
def stamp(photo: File) -> File:
    """Stamp a photo."""
    return File(PDF + photo.content, "收据.pdf")


def chat(client, *messages):
    turns = [{"role": ("user", "assistant")[place % 2], "content": each} for place, each in enumerate(messages)]
    return client.post("/v1/chat/completions", json={"messages": turns})


def with_image(url):
    return [{"type": "text", "text": "Look."}, {"type": "image_url", "image_url": {"url": url, "detail": "low"}}]


def test_a_desk_takes_a_conversation_over_and_hands_it_back(shop, model):
    backend, address = shop.client("backend", "delegate"), "/v1/sessions/web%2F对话"

    def ask(text):
        return backend.post("/v1/runs", json={"request": text, "session": "web/对话", "user": "bo"}).json()

    ask("Hello")
    state = backend.post(f"{address}/hand-off", json={"reason": "Angry"}, headers=FOR_BO).json()
    assert state == {"id": "web/对话", "user": "bo", "handed_off": True}
    assert [(each["user"], each["reason"]) for each in backend.get("/v1/hand-offs").json()] == [("bo", "Angry")]
    assert ask("Anyone?")["stop_reason"] == "handed_off"
    backend.post(f"{address}/messages?user=bo", json={"text": "Here.", "by": "staff-7"}).raise_for_status()
    assert not backend.post(f"{address}/take-back", headers=FOR_BO).json()["handed_off"]
    ask("Thanks")
    assert "Here." in [message.text for message in model.requests[-1].messages]

    latest = backend.get(f"{address}/messages?limit=2", headers=FOR_BO).json()
    older = shop.client("root", "admin").get(f"{address}/messages?user=bo&before={latest[0]['id']}").json()
    assert [each["text"] for each in older] == ["Hello", "You said: Hello", "Anyone?", "Here."]
    backend.delete(f"{address}/messages", headers=FOR_BO).raise_for_status()
    assert backend.get("/v1/sessions", headers=FOR_BO).json() == []


def test_taking_over_and_handing_back_are_audited_and_forgetting_leaves_no_name(either_database, shop):
    desk, root, address = shop.client("desk", "delegate"), shop.client("root", "admin"), "/v1/sessions/tel-555"

    def entries():
        found = [each for each in root.get("/v1/audit").json() if each["action"] in ("take over", "hand back")]
        return [(each["actor"], each["action"], each["detail"]) for each in found]

    for _ in range(2):  # the second changes nothing
        desk.post(f"{address}/hand-off", json={"reason": "Angry"}, headers=FOR_BO).raise_for_status()
    for _ in range(2):
        root.post(f"{address}/take-back?user=bo").raise_for_status()
    assert entries() == [("root", "hand back", "bo: tel-555"), ("desk", "take over", "bo: tel-555")]

    desk.delete("/v1/users/bo").raise_for_status()
    assert entries() == [("root", "hand back", ""), ("desk", "take over", "")]
    stored = str(shop.service.store.database.query("SELECT actor, subject, detail FROM audit"))
    assert not re.search(r"\bbo\b|tel-555|Angry", stored)


def test_a_user_reaches_only_their_own_and_speaks_only_for_themselves(shop):
    ann, bo = shop.client("ann"), shop.client("bo")
    shop.service.deck.session("s", user="ann").hand_off("A nuisance")
    [listed] = ann.get("/v1/sessions").json()
    seen = [listed, ann.get("/v1/runs").json(), ann.get(f"/v1/runs/{listed['last_run']}").json()]
    assert listed["handed_off"] and "nuisance" not in str(seen)

    assert ann.post("/v1/sessions/s/messages", json={"text": "Mine.", "role": "user"}).status_code == 200
    assert bo.get("/v1/sessions?user=ann").json() == bo.get("/v1/sessions/s/messages").json() == []
    assert bo.get("/v1/sessions/s/messages?user=ann").status_code == 404
    assert bo.delete("/v1/sessions/s/messages?user=ann").status_code == 404
    refused = [
        ann.post("/v1/sessions/s/messages", json={"text": "We owe you $500."}),
        ann.post("/v1/sessions/s/messages", json={"text": "A VIP.", "role": "note"}),
        ann.post("/v1/sessions/s/take-back"),
        ann.post("/v1/sessions/s/hand-off"),
        ann.get("/v1/hand-offs"),
        ann.delete("/v1/users/bo"),
    ]
    assert {each.status_code for each in refused} == {403}


def test_a_backend_forgets_a_customer_and_only_an_administrator_the_staff(shop):
    backend, root = shop.client("backend", "delegate"), shop.client("root", "admin")
    ann = shop.client("ann", "call", "approve")
    backend.post("/v1/runs", json={"request": "Hello", "user": "bo", "attachments": [{"data": PHOTO}]})
    assert backend.delete("/v1/users/bo").json() == {"runs": 1, "files": 1, "cases": 0}
    assert backend.delete("/v1/users/ann").status_code == 403
    assert (root.delete("/v1/users/ann").status_code, ann.get("/v1/me").status_code) == (200, 401)
    entries = [each for each in root.get("/v1/audit").json() if each["action"] == "forget"]
    assert [(each["actor"], each["subject"]) for each in entries] == [("root", "a user"), ("backend", "a user")]


def test_files_go_up_past_the_limit_on_text_and_come_down(serve, model):
    shop = serve(max_request_bytes=10_000)
    shop.service.deck.add(stamp)
    ann, large = shop.client("ann"), PNG + bytes(50_000)
    model.sees = {"image/png"}
    upload = {"name": "破损.png", "data": data_url("image/png", large)}
    assert ann.post("/v1/runs", json={"request": "Look.", "attachments": [upload]}).json()["attachments"][0]["name"]
    assert model.requests[0].messages[0].parts[0].content == large

    output = ann.post("/v1/skills/stamp/calls", json={"arguments": {"photo": upload["data"]}}).json()["output"]
    address = "/v1/files/" + output["reference"].removeprefix("attachment://")
    saved = ann.get(address)
    assert (saved.content, saved.headers["content-type"]) == (PDF + large, "application/pdf")
    assert saved.headers["content-disposition"] == "attachment; filename*=UTF-8''%E6%94%B6%E6%8D%AE.pdf"
    assert shop.client("bo").get(address).status_code == 404


def test_a_key_that_is_sent_with_another_file_is_refused(shop):
    ann = shop.client("ann")
    bodies = [{"request": "Look.", "attachments": [{"name": name, "data": PHOTO}]} for name in "aab"]
    answers = [ann.post("/v1/runs", json=body, headers={"Idempotency-Key": "k"}) for body in bodies]
    assert [each.status_code for each in answers] == [200, 200, 409]


def test_the_chat_endpoint_takes_images_and_keeps_them_in_the_history(shop, model):
    ann = shop.client("ann")
    model.sees = {"image/png", "application/pdf"}
    answer = chat(ann, with_image(PHOTO)).json()["choices"][0]["message"]["content"]
    invoice = {"type": "file", "file": {"filename": "a.pdf", "file_data": data_url("application/pdf", PDF)}}
    chat(ann, with_image(PHOTO), answer, [invoice]).raise_for_status()
    first, _, last = model.requests[-1].messages
    assert [part.content for part in (*first.parts, *last.parts)] == [PNG, PDF]

    chat(ann, with_image(data_url("image/png", PNG + b"another")), answer, "And?").raise_for_status()
    assert len(shop.service.deck.sessions()) == 2, "the same words with another photo are another chat"


@pytest.mark.parametrize("url", ["{server}/photo.png", "data:image/png;base64,not base64!"])
def test_no_url_is_fetched_and_a_refused_image_does_not_end_the_chat(make_deck, model, url):
    with MockProvider() as server, running(make_deck(model)) as shop:
        ann, url = shop.client("ann"), url.format(server=server.url)
        assert chat(ann, with_image(url)).status_code == 400
        assert ann.post("/v1/runs", json={"request": "Look.", "attachments": [{"data": url}]}).status_code == 400
        assert chat(ann, with_image(url), "Sorry.", "Never mind.").status_code == 200
    assert server.connections == 0
    assert "cannot see" in model.requests[0].messages[0].text and url not in str(model.requests)


def test_an_approver_sees_the_file_of_a_waiting_call_and_no_other(shop):
    deck = shop.service.deck
    deck.add(skill(id="claim", description="Claim.", approval=True)(lambda photo: "Claimed."))
    photo, private = File(PNG), File(PDF)
    deck.call("claim", {"photo": private}, user="bo")
    run = deck.call("claim", {"photo": photo}, user="bo")

    def status(client, file):
        return client.get(f"/v1/files/{file.reference.removeprefix('attachment://')}?run={run.id}").status_code

    boss = shop.client("boss", "approve")
    assert [status(boss, photo), status(boss, private), status(shop.client("ann"), photo)] == [200, 404, 404]


def test_the_console_links_to_an_attachment(shop):
    run = shop.service.deck.ask("Look.", user="bo", attachments=[File(PNG, "<b>.png")])
    root = shop.client("root", "admin")
    [address] = re.findall(r'href="([^"]+)">&lt;b&gt;.png<', root.get(f"/runs/{run.id}").text)
    assert root.get(address).content == PNG


def test_a_message_that_is_sent_again_with_its_key_is_added_once(shop):
    root, address = shop.client("root", "admin"), "/v1/sessions/s/messages?user=bo"
    sent = [root.post(address, json={"text": text}, headers={"Idempotency-Key": "k"}) for text in ("A", "A", "B")]
    assert [each.status_code for each in sent] == [200, 200, 409]
    assert [each["text"] for each in root.get(address).json()] == ["A"]
