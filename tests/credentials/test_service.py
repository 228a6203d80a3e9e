"""Signing in to an MCP server, through `skilldeck serve`."""

import json
import re
from urllib.parse import urlsplit

import httpx2
import pytest
from support.service import running, settled

CALLBACK = "https://desk.example/oauth/callback"  # the proxy's address; the tests go to the server behind it
PAGE = {"Accept": "text/html"}


@pytest.fixture
def desk(make_deck, add_crm):
    with running(add_crm(make_deck(oauth_callback=CALLBACK))) as server:
        yield server


def pause(client):
    run = client.post("/v1/skills/crm_note/calls", json={"arguments": {"text": "hi"}}).json()
    assert run["status"] == "paused", run
    return run["id"], run["pending"][0]["link"]


def behind_the_proxy(url):
    return "{0.path}?{0.query}".format(urlsplit(url))


def test_a_browser_is_shown_whom_it_connects_and_the_run_goes_on(desk, make_deck, crm):
    ann = desk.client("<b>ann")
    run, link = pause(ann)
    back = behind_the_proxy(crm.visit(link, "ann@crm"))
    with running(make_deck(oauth_callback=CALLBACK)) as other:
        browser = other.client()
        asked = browser.get(back, headers=PAGE)
        assert "&lt;b&gt;ann" in asked.text and "<button" in asked.text
        assert browser.post(back, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert (ann.get(f"/v1/runs/{run}").json()["status"], len(crm.issued)) == ("paused", 2)
        assert "已连接" in browser.post(back, headers=PAGE | {"Accept-Language": "zh"}).text
        settled(ann, run)
    assert crm.notes == [("ann@crm", "hi")]


def test_a_backend_finishes_it_only_for_the_user_who_began_it(desk, crm):
    ann, backend = desk.client("ann"), desk.client("shop", "delegate")
    run, link = pause(ann)
    back = crm.visit(link, "ann@crm")
    assert desk.client("bob").post("/v1/sign-ins", json={"url": back}).status_code == 404
    assert backend.post("/v1/sign-ins", json={"url": back, "user": "bob"}).status_code == 404
    answer = backend.post("/v1/sign-ins", json={"url": back, "user": "ann"}).json()
    assert answer == {"ok": True, "server": "crm", "problem": "", "runs": [run]}
    settled(ann, run)


def test_an_unknown_or_declined_sign_in_gets_a_page_that_says_so(desk, crm):
    browser, ann = desk.client(), desk.client("ann")
    assert browser.get("/oauth/callback/x?state=1&code=2", headers=PAGE).status_code == 404
    run, link = pause(ann)
    assert "Not connected" in browser.get(behind_the_proxy(crm.visit(link, None)), headers=PAGE).text
    assert settled(ann, run, "failed")["error"]["kind"] == "denied"


def test_the_command_takes_the_callback_itself_and_knows_a_user_of_the_console(cli, deck, add_crm, crm):
    add_crm(deck)
    server = cli.start("serve", "--port", "0", "--user", "ann", "--json")
    try:
        served = json.loads(server.stdout.read())
        with httpx2.Client(base_url=served["url"], timeout=60, trust_env=False) as browser:
            browser.post("/signin", json={"secret": served["sign_in"].partition("#")[2]}).raise_for_status()
            browser.headers["X-CSRF-Token"] = re.search(r'"csrf" content="(\w+)"', browser.get("/skills").text)[1]
            run, link = pause(browser)
            assert "Connected" in browser.get(crm.visit(link, "ann@crm")).text
            settled(browser, run)
    finally:
        server.kill()
        server.communicate()
