import asyncio
import json
import re
import shlex
import sys

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from support.commands import write

SKILLS = '''
    import os, subprocess, sys
    from pathlib import Path
    from skilldeck import skill

    print("noise on import")

    @skill(effect="read", timeout=60, permissions=["loud"])
    def noisy() -> dict[str, str]:
        """Print in every way, and read stdin."""
        print("noise from print")
        os.write(1, b"noise from the descriptor")
        child = "import sys; print('noise from a child', repr(sys.stdin.read()))"
        subprocess.run([sys.executable, "-c", child], check=True)
        return {"read": sys.stdin.read()}

    @skill(approval=True, timeout=60)
    def note(file: str) -> str:
        """Append a line."""
        with Path(file).open("a") as opened:
            opened.write("line")
        return "noted"
'''


@pytest.fixture
def stdio(cli, tmp_path, mode):
    cli("add", write(tmp_path, {"skills.py": SKILLS}) / "skills.py")

    def run(work, *flags, **options):
        async def connected():
            arguments = ["-m", "skilldeck", "mcp", "--home", str(tmp_path / ".skilldeck"), *flags]
            with (tmp_path / "stderr").open("w") as log:
                transport = stdio_client(StdioServerParameters(command=sys.executable, args=arguments, cwd="/"), log)
                async with Client(transport, mode=mode, **options) as client:
                    return await work(client)

        return asyncio.run(connected())

    return run


async def approve(context, params):
    return types.ElicitResult(action="accept", content={"approve": True})


def test_a_skill_can_neither_write_to_the_protocol_nor_read_it(stdio, cli, tmp_path):
    unparsed = []

    async def hear(message):
        if isinstance(message, Exception):
            unparsed.append(message)

    async def work(client):
        listed = {tool.name for tool in (await client.list_tools()).tools}
        return listed, await client.call_tool("noisy"), await client.call_tool("note", {"file": str(tmp_path / "out")})

    listed, noisy, noted = stdio(
        work, "--grant", "loud", "--user", "u1", message_handler=hear, elicitation_callback=approve
    )
    assert {"noisy", "note", "calculate"} <= listed
    assert (noisy.structured_content, noted.is_error, unparsed) == ({"read": ""}, False, [])
    log = (tmp_path / "stderr").read_text()
    assert all(text in log for text in ("on import", "from print", "from the descriptor", "from a child ''"))
    assert "Traceback" not in log
    assert [run["user"] for run in cli.json("runs")] == ["u1", "u1"]


def test_the_command_that_the_model_is_told_works_across_a_restart(stdio, cli, tmp_path):
    async def work(client):
        assert len((await client.list_tools()).tools) == 2
        return await client.call_tool("call_skill", {"skill": "note", "arguments": {"file": str(tmp_path / "out")}})

    flags = ("--max-tools", "5", "--no-approval-forms")
    hint = json.loads(stdio(work, *flags, elicitation_callback=approve).content[0].text)["error"]["hint"]
    assert not (tmp_path / "out").exists()
    cli(*shlex.split(re.search("`skilldeck (approve .*?)`", hint)[1]))
    assert "noted" in stdio(work, *flags).content[0].text
    assert (tmp_path / "out").read_text() == "line"


def test_it_ends_with_its_input_and_refuses_bad_options(cli):
    assert cli("mcp").stdout == ""
    refused = cli("mcp", "--skills", "calculat", code=2)
    assert (refused.stdout, "calculate" in refused.stderr) == ("", True)


@pytest.mark.parametrize("mode", ["auto"])
def test_only_the_named_skills_are_served(stdio):
    async def work(client):
        return (await client.list_tools()).tools, await client.call_tool("call_skill", {"skill": "get_current_date"})

    tools, other = stdio(work, "--skills", "calculate,note")
    assert ([tool.name for tool in tools], other.is_error) == (["calculate", "note"], True)
