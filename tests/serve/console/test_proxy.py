"""The console and the API below a path of a real nginx, in real Chromium."""

import json
from urllib.parse import urljoin

import httpx2
import pytest
from support.commands import write
from support.console import press, press_and_reload
from support.nginx import location, nginx
from support.oauth_server import crm_server
from support.servers import free_port
from support.service import events_of, running, settled

expect = pytest.importorskip("playwright.sync_api").expect

PREFIX = "/team/desk"
EVERY_RIGHT = ("call", "approve", "admin")


@pytest.fixture
def desk(shop):
    """The shop's address at the proxy, with a slash at its end."""
    with nginx(location(PREFIX, shop.url)) as host:
        yield f"{host}{PREFIX}/"


def sign_in(page, url, server, user):
    page.goto(f"{url}signin#{server.token(user, *EVERY_RIGHT, kind='link').secret}")
    page.wait_for_url(f"{url}skills")


def test_signing_in_leads_on_to_the_page_that_was_wanted_and_every_page_stays_below_the_path(
    open_page, desk, shop, tmp_path
):
    manifest = {"skill": {"id": "crm/回声", "description": "Echoes.", "entry": "shop.py:echo", "effect": "read"}}
    shop.service.deck.add(write(tmp_path / "shop", {"odd.yaml": json.dumps(manifest)}) / "odd.yaml")
    page, missing = open_page(desk), []
    page.on("response", lambda response: response.status == 404 and missing.append(response.url))
    page.goto("runs?status=failed")
    page.get_by_label("Token").fill(shop.token("root", *EVERY_RIGHT).secret)
    press(page, "Sign in")
    page.wait_for_url(f"{desk}runs?status=failed")

    for address in page.locator(".sidebar nav a").evaluate_all("links => links.map(link => link.href)"):
        assert page.goto(address).ok
    page.goto("./")
    page.get_by_role("link", name="crm/回声").click()  # nginx decodes its %2F
    expect(page.locator("h1")).to_contain_text("crm/回声")
    page.get_by_role("link", name="Access").click()
    press(page, "New sign-in link")
    page.locator("dialog[open]").get_by_label("User").fill("ann")
    press(page, "Create")
    expect(page.locator("dialog[open] pre")).to_contain_text(f"{desk}signin#sd_")
    assert missing == []


def test_next_never_leads_out_of_the_console(open_page, desk, shop):
    page = open_page(desk)
    for elsewhere in ("../other/", "/", shop.url.removeprefix("http:")):
        page.goto(f"signin?next={elsewhere}#{shop.token('ann', kind='link').secret}")
        page.wait_for_url(f"{desk}skills")


def test_an_answer_shows_before_it_has_ended(open_page, desk, shop, model):
    page = open_page(desk)
    sign_in(page, desk, shop, "ann")
    page.goto("playground")
    model.go.clear()
    page.locator("#composer textarea").fill("Hello there")
    page.keyboard.press("Enter")
    expect(page.locator(".answer").last).to_have_text("You")
    model.go.set()
    expect(page.locator(".answer").last).to_contain_text("You said: Hello there")


def test_the_api_names_its_addresses_as_the_client_has_them(desk, shop, model):
    headers = {"Authorization": f"Bearer {shop.token('ann').secret}"}
    with httpx2.Client(base_url=desk, headers=headers, timeout=60, trust_env=False) as client:
        model.go.clear()
        with client.stream("POST", "v1/runs", json={"request": "Hello there", "stream": True}) as streamed:
            first = next(event for event in events_of(streamed) if event["type"] == "text")
        model.go.set()
        chat = client.post("v1/chat/completions", json={"messages": [{"role": "user", "content": "Hi"}]})
        for response in (streamed, chat):
            address = urljoin(str(response.url), response.headers["Location"])
            assert address.startswith(f"{desk}v1/runs/") and client.get(address).status_code == 200
        assert (first["text"], client.get("openapi.json").json()["servers"]) == ("You ", [{"url": PREFIX}])

    direct = shop.client("ann")
    assert "servers" not in direct.get("/openapi.json").json()
    for prefix in ("//elsewhere.example", "https://elsewhere.example", '/"><b>'):
        response = direct.post("/v1/runs", json={"request": "Hi"}, headers={"X-Forwarded-Prefix": prefix})
        assert response.headers["Location"].startswith("/v1/runs/")


def test_decks_on_one_host_keep_their_own_sign_ins(open_page, shop, make_deck, tmp_path):
    with running(make_deck(home=tmp_path / "other")) as other:
        untold = f"location /b/ {{ proxy_pass {other.url}/; proxy_set_header Host $http_host; }}"  # of its prefix
        with nginx(location("", other.url), location("/a", shop.url), untold) as host:
            page = open_page(host)
            decks = {f"{host}/": (other, "cy"), f"{host}/a/": (shop, "ann"), f"{host}/b/": (other, "bob")}
            for url, (server, user) in decks.items():
                sign_in(page, url, server, user)
            for url, (_, user) in decks.items():
                page.goto(f"{url}insights")
                expect(page.locator(".who strong")).to_have_text(user)
            sessions = [cookie for cookie in page.context.cookies() if cookie["httpOnly"]]
            assert sorted(cookie["path"] for cookie in sessions) == ["/", "/a", "/b"]

            page.goto("/a/skills")
            press_and_reload(page, "Sign out")
            expect(page.locator("h1")).to_have_text("Sign in to skilldeck")
            page.goto("/b/skills")
            expect(page.locator(".who strong")).to_have_text("bob")


def test_a_user_comes_back_from_an_mcp_server_through_the_proxy(open_page, cli, deck, tmp_path):
    port = free_port()
    desk = f"http://127.0.0.1:{port}{PREFIX}/"
    with crm_server() as crm:
        servers = {"crm": {"url": crm.url, "headers": {"Authorization": f"Bearer {crm.key_for('admin')}"}}}
        deck.add(write(tmp_path, {"mcp.json": json.dumps({"mcpServers": servers})}) / "mcp.json")
        write(tmp_path, {"mcp.json": json.dumps({"mcpServers": {"crm": {"url": crm.url}}})})
        process = cli.start("serve", "--port", "0", "--url", desk, "--json")
        try:
            served = json.loads(process.stdout.read())
            headers = {"Authorization": "Bearer " + cli.json("token", "create", "ann")["secret"]}
            with (
                nginx(location(PREFIX, served["url"]), port=port),
                httpx2.Client(base_url=desk, headers=headers, timeout=60, trust_env=False) as ann,
            ):
                run = ann.post("v1/skills/crm_note/calls", json={"arguments": {"text": "hi"}}).json()
                page = open_page(desk)
                page.goto(crm.visit(run["pending"][0]["link"], "ann@crm"))
                assert page.locator("#signin img").evaluate("logo => logo.naturalWidth") > 0
                press_and_reload(page, "Connect")
                expect(page.locator("h1")).to_have_text("Connected")
                settled(ann, run["id"])
                page.goto(served["sign_in"])
                page.wait_for_url(f"{desk}skills")
        finally:
            process.kill()
            process.communicate()
        assert crm.notes == [("ann@crm", "hi")]
