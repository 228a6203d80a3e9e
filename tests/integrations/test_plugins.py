import pytest
from support.commands import write

DISTRIBUTION = {
    "acme-1.dist-info/METADATA": "Name: acme\nVersion: 1",
    "acme-1.dist-info/entry_points.txt": """
        [skilldeck.models]
        acme = acme:open_model
        [skilldeck.sources]
        wiki = acme:read_page
        [skilldeck.packs]
        acme = acme.pack
        """,
    "acme/__init__.py": """
        from skilldeck import Skill
        from skilldeck.plugins import Definition, ModelError, Reading, Reply, ToolCall, ToolResult, Usage

        class Acme:
            name, busy = "acme", True

            async def load(self): ...

            async def close(self): ...

            async def reply(self, request, on_text):
                if self.busy:
                    self.busy = False
                    raise ModelError("Busy.", retryable=True, retry_after=0)
                if not request.tools:
                    return Reply("Ask first.")
                if isinstance(request.messages[-1], ToolResult):
                    return Reply("Done.", usage=Usage(7, 2))
                return Reply(calls=(ToolCall("a", "motto", "{}"), ToolCall("b", "leave", "{}")))

        class Crashing(Acme):
            async def reply(self, request, on_text):
                raise ConnectionError("no line")

        class Wordy(Acme):
            async def reply(self, request, on_text):
                return "Done."

        def open_model(model, options):
            return {"big": Acme, "crashing": Crashing, "wordy": Wordy}[model]()

        def read_page(page):
            skill = Skill(page, "A wiki page.", kind="prompt", effect="read", body={"template": f"Explain {page}."})
            return Reading([Definition(skill)])
        """,
    "acme/pack/__init__.py": "",
    "acme/pack/motto/SKILL.md": "---\nname: motto\ndescription: Our motto.\n---\nBe kind.",
}


def test_one_distribution_adds_a_model_a_source_and_a_pack(cli, tmp_path):
    cli.environment["PYTHONPATH"] = str(write(tmp_path / "site", DISTRIBUTION))
    cli("add", "pack:acme", "wiki:leave")
    run = cli.json("ask", "Our motto, and leave?", "--model", "acme:big", "--skills", "motto,leave")
    assert [each["result"] for each in run["calls"]] == [{"instructions": "Be kind."}, "Ask first."]
    assert (run["model"], run["output"], run["usage"]["input_tokens"]) == ("acme:big", "Done.", 7)


@pytest.mark.parametrize(
    ("model", "code", "told"),
    [("crashing", 1, "ConnectionError: no line"), ("wordy", 1, "must return a Reply"), ("other", 2, "KeyError")],
)
def test_a_faulty_model_is_named_with_no_traceback(cli, tmp_path, model, code, told):
    cli.environment["PYTHONPATH"] = str(write(tmp_path / "site", DISTRIBUTION))
    done = cli("ask", "Hello?", "--model", f"acme:{model}", code=code)
    assert f"The model acme:{model}" in done.stdout + done.stderr and told in done.stdout + done.stderr
