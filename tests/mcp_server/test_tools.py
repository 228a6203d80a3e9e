import asyncio
import base64
import json

import httpx2
import pytest
from mcp import MCPError, types
from pydantic import BaseModel
from support.commands import write

from skilldeck import ClientError, Context, skill
from skilldeck.execution.media import keep_media


class Parcel(BaseModel):
    order: str
    asked_by: str


@skill(effect="read", permissions=["orders.read"])
def order_status(order: str, ctx: Context) -> Parcel:
    """Look up where an order is."""
    if order == "none":
        raise ClientError("There is no such order.", "Ask for the number.")
    return Parcel(order=order, asked_by=ctx.user_id)


@skill(effect="read")
def parcels(count: int) -> list[Parcel]:
    """List parcels."""
    return [Parcel(order=str(at), asked_by="") for at in range(count)]


@skill(id="天气", effect="read")
def weather(city: str) -> str | None:
    """查询城市的天气。"""
    return f"{city}：晴" if city else None


@skill(hidden=True)
def internal() -> str:
    """For workflows alone."""
    return "ran"


@pytest.fixture(autouse=True)
def skills(deck):
    deck.add(order_status, parcels, weather, internal)


def error_of(result):
    assert result.is_error
    return json.loads(result.content[0].text)["error"]


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


def test_a_small_deck_lists_what_the_caller_may_use(session, mode):
    async def work(client):
        return client.protocol_version, (await client.list_tools()).tools

    revision, tools = session(work)
    assert revision == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
    assert [tool.title or tool.name for tool in tools] == ["order_status", "parcels", "天气"]
    assert tools[2].name.isascii()
    assert list(tools[0].input_schema["properties"]) == ["order"]
    assert tools[0].output_schema["required"] == ["order", "asked_by"]
    assert tools[0].annotations.read_only_hint
    assert session(names, "clerk") == [tool.name for tool in tools[1:]]


def test_calls_are_repaired_recorded_and_fit_their_output_schemas(session, deck, mode):
    async def work(client):
        chinese = (await names(client))[2]
        calls = [("order_status", {"order": "A-17"}), ("parcels", {"count": "1"})]
        return [
            await client.call_tool(*call) for call in (*calls, (chinese, {"city": "北京"}), (chinese, {"city": ""}))
        ]

    status, listed, sunny, nothing = session(work)
    assert status.structured_content == json.loads(status.content[0].text) == {"order": "A-17", "asked_by": "u1"}
    boxed = (lambda value: {"result": value}) if mode == "legacy" else (lambda value: value)
    assert listed.structured_content == boxed([{"order": "0", "asked_by": ""}])
    assert "北京：晴" in sunny.content[0].text
    assert (nothing.is_error, nothing.structured_content) == (False, {"result": None})
    run = deck.trace(listed.meta["skilldeck/run"])
    assert (run.user, run.calls[0].arguments) == ("u1", {"count": 1})
    assert run.calls[0].repairs


def test_failures_are_results_that_a_model_can_act_on(session):
    async def work(client):
        return [await client.call_tool("order_status", given) for given in ({"order": "none"}, None)]

    missing, invalid = map(error_of, session(work))
    assert missing == {"kind": "client", "message": "There is no such order.", "hint": "Ask for the number."}
    assert invalid["kind"] == "invalid_arguments"


def test_nothing_off_the_shelf_runs(session, deck):
    deck.disable("parcels")

    async def work(client):
        for name in ("internal", "parcels", "nonesuch", "order_status@1.0.0"):
            with pytest.raises(MCPError, match="no skill named") as raised:
                await client.call_tool(name, {})
            assert raised.value.code == types.INVALID_PARAMS
            assert error_of(await client.call_tool("call_skill", {"skill": name}))["kind"] == "unknown_skill"
        return await client.call_tool("order_status", {"order": "A-17"})

    assert error_of(session(work, "clerk"))["kind"] == "permission"
    assert [deck.trace(run.id).calls[0].status for run in deck.runs()] == ["refused"] * 9


def test_a_large_deck_is_reached_through_two_tools(session, deck):
    for number in range(300):
        deck.add(skill(id=f"filler_{number}", description=f"Reads gauge {number}.", effect="read")(lambda: 0))

    async def work(client):
        found = await client.call_tool("find_skills", {"query": "where is my order"})
        ids = [each["skill"] for each in found.structured_content["skills"]]
        called = await client.call_tool("call_skill", {"skill": "order_status", "arguments": {"order": "A-17"}})
        return await names(client), ids, called, await client.call_tool("find_skills", {})

    listed, found, called, empty = session(work)
    assert listed == ["find_skills", "call_skill"]
    assert found[0] == "order_status"
    assert called.structured_content["order"] == "A-17"
    assert error_of(empty)["kind"] == "invalid_arguments"
    _, found, called, _ = session(work, "clerk")
    assert "order_status" not in found
    assert called.is_error


def test_a_packs_rules_are_given_once_and_model_fields_hold(session, deck, tmp_path):
    manifest = "skill: {id: %s, description: Look up., entry: 'code.py:row', model_fields: [name]}"
    files = {
        "pack.yaml": "pack: {id: crm, guide: Never quote prices.}",
        "code.py": "def row(): return {'name': 1, 'pay': 2}",
    }
    deck.add(write(tmp_path / "crm", files | {"a.yaml": manifest % "a", "b.yaml": manifest % "b"}))

    async def work(client):
        return (await client.list_tools()).tools[:2], await client.call_tool("a")

    (first, second), result = session(work)
    assert "Never quote prices." in first.description
    assert second.description.endswith("Follow the rules given with a.")
    assert result.structured_content == {"name": 1}
    assert "pay" not in result.content[0].text


def test_clients_hear_of_a_changed_deck(session, deck, mode):
    changed = asyncio.Event()

    async def hear(message):
        if isinstance(message, types.ToolListChangedNotification):
            changed.set()

    async def work(client):
        assert client.server_capabilities.tools.list_changed
        before = await names(client)
        if mode == "legacy":
            deck.disable("parcels")
            await changed.wait()
        else:
            async with client.listen(tools_list_changed=True) as events:
                deck.disable("parcels")
                await anext(aiter(events))
        return set(before) - set(await names(client))

    assert session(work, message_handler=hear) == {"parcels"}


def test_http_requests_need_a_caller_a_local_origin_and_their_own_session(endpoint):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}

    def post(method, params=None, **headers):
        headers = {"accept": "application/json, text/event-stream"} | headers
        return httpx2.post(
            endpoint, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}, headers=headers
        )

    boss = {"x-key": "boss"}
    assert post("initialize", hello).status_code == 401
    assert post("initialize", hello, **boss, origin="https://site.example").status_code == 403
    assert post("initialize", hello, **boss, host="site.example").status_code == 421
    own = {"mcp-session-id": post("initialize", hello, **boss).headers["mcp-session-id"]}
    assert post("ping", **own, **boss).status_code == 200
    assert post("ping", **own, **{"x-key": "clerk"}).status_code == 404


def test_an_image_of_a_remote_skill_is_passed_on_and_no_other_file_is(session, deck, tmp_path):
    kept = keep_media(tmp_path / ".skilldeck/media", b"picture", "image/png")
    kept = {name: kept[name] for name in ("mime_type", "bytes", "file")}  # as format 1 had it
    (tmp_path / "private").write_text("private")
    others = [
        kept | {"file": str(file)} for file in (tmp_path / "private", tmp_path / ".skilldeck/media/../../private")
    ]
    deck.add(skill(id="shot", description="Take one.", effect="read")(lambda: [kept, *others]))
    _, image = session(lambda client: client.call_tool("shot")).content
    assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", b"picture")


def test_a_guide_with_scripts_is_announced_as_a_write(deck, session, tmp_path):
    files = {f"{name}/SKILL.md": f"---\nname: {name}\ndescription: Guides.\n---\nGo." for name in ("plain", "scripted")}
    files["scripted/run.sh"] = "true"
    files["flow.yaml"] = "workflow: {id: flow, steps: [{skill: scripted, input: {script: run.sh}}]}"
    deck.add(write(tmp_path / "guides", files))
    hints = {tool.name: tool.annotations for tool in session(lambda client: client.list_tools()).tools}
    for name, harmless in (("plain", True), ("scripted", False), ("flow", False)):
        assert (hints[name].read_only_hint, hints[name].idempotent_hint) == (harmless, harmless)


def test_the_client_accepts_a_price_in_cents(deck, session):
    fields = {"price": {"type": "number", "multipleOf": 0.01}, "eggs": {"type": "integer", "multipleOf": 6}}

    @skill(effect="read", output_schema={"type": "object", "properties": fields})
    def quote() -> dict:
        """Quote a price."""
        return {"price": 19.99, "eggs": 12}

    deck.add(quote)
    assert session(lambda client: client.call_tool("quote", {})).structured_content == {"price": 19.99, "eggs": 12}
    [tool] = (tool for tool in session(lambda client: client.list_tools()).tools if tool.name == "quote")
    assert tool.output_schema["properties"]["eggs"]["multipleOf"] == 6
