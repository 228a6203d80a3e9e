"""What the application knows, typed answers and progress, on the command line."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from support.commands import write
from support.mock_provider import MockProvider, Turn

SKILLS = """
    from skilldeck import Context, skill

    @skill(effect="read", isolation="process")
    def tenant(ctx: Context) -> str:
        "Name the tenant."
        ctx.progress("Looking\\x1b[2J it up", 0.5)
        return ctx.values["tenant"]
"""


def test_ask_takes_instructions_context_and_a_schema_and_shows_progress(cli, deck, tmp_path, monkeypatch):
    files = write(tmp_path, {"skills.py": SKILLS, "shape.json": '{"type": "object", "required": ["tenant"]}'})
    deck.add(files / "skills.py")
    options = ["--instructions", "A VIP.", "--context", '{"tenant": "cn"}', "--output-schema", "@shape.json"]
    with MockProvider(Turn(calls=[("tenant", {})]), '{"tenant": "cn"}') as provider:
        for name, value in provider.env.items():
            monkeypatch.setenv(name, value)
        done = cli("ask", "Whose?", "--model", "openai:m", *options)

    assert done.stdout == '{\n  "tenant": "cn"\n}\n'
    assert "… 50% Looking\\x1b[2J it up\n" in done.stderr
    assert "A VIP." in str(provider.requests[0]["input"]) and '"cn' in str(provider.requests[1]["input"][-1])
    assert "--context" in cli("call", "tenant", "--context", "[1]", code=2).stderr


def test_the_mcp_server_gives_its_context_to_every_call(cli, deck, tmp_path):
    deck.add(write(tmp_path, {"skills.py": SKILLS}) / "skills.py")
    arguments = ["-m", "skilldeck", "mcp", "--context", '{"tenant": "cn"}']

    async def called():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path)) as client:
            return await client.call_tool("tenant", {})

    assert "cn" in asyncio.run(called()).content[0].text
