"""Whatever a manifest says holds for each kind of skill, through each door."""

import asyncio
import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from support import every_kind
from support.commands import write
from support.every_kind import RESULT, Backend, skill_id
from support.loopback import serving
from support.service import running, until

from skilldeck import Deck, SkilldeckError
from skilldeck.cli import skilldeck as command_line
from skilldeck.deck.inside import runtime_of
from skilldeck.integrations import ApprovalNeeded, Toolbox

ALL = ("function", "prompt", "preset", "workflow", "mcp", "openapi")
WITH_ATTEMPTS = ("function", "prompt", "preset", "mcp", "openapi")
WITH_A_MANIFEST = ("function", "prompt", "preset", "workflow")

# For each row: what the skill says, and the kinds that take it. Any other kind must refuse it when it is added.
KEYS = {
    "nothing": ({}, ALL),
    "permissions": ({"permissions": ["orders.read"]}, ALL),
    "approval": ({"approval": True}, ALL),
    "approval_rule": ({"approval": "order.startswith('large')", "approver": "finance"}, ALL),
    "check": ({"check": "code.py:is_own"}, WITH_A_MANIFEST),
    "overlaid": ({}, ALL),  # by `PROJECT`
    "rate_limit": ({"rate_limit": "1/day"}, ALL),
    "concurrency": ({"concurrency": 1}, ALL),
    "timeout": ({"timeout": 0.1, "retries": 0}, WITH_ATTEMPTS),
    "retries": ({"retries": 1}, WITH_ATTEMPTS),
    "hidden": ({"hidden": True}, WITH_A_MANIFEST),
    "model_fields": ({"model_fields": ["state"]}, WITH_A_MANIFEST),
    "output_schema": ({"output_schema": {"state": "integer"}}, WITH_A_MANIFEST),
    "secret": ({"order": {"secret": True}}, WITH_A_MANIFEST),
    "grounded": ({"order": {"grounded": True}}, WITH_A_MANIFEST),
}
REFUSED = [
    *itertools.product(["workflow"], [{"timeout": 1}, {"retries": 1}, {"effect": "read"}]),
    *itertools.product(["prompt", "preset"], [{"effect": "write"}]),
    *itertools.product(ALL[1:], [{"isolation": "process"}, {"dependencies": ["db"]}]),
    *itertools.product(["mcp", "openapi"], [{"hidden": True}, {"model_fields": ["state"]}]),
    *itertools.product(["mcp", "openapi"], [{"check": "code.py:is_own"}, {"approval": "code.py:is_own"}]),
    *itertools.product(ALL, [{"approval": "ordr == 'large'"}]),
    *itertools.product(ALL, [{"rate_limit": "often"}, {"concurrency": 0}]),
]
PROJECT = {
    "skilldeck.toml": """
        [rules."*_overlaid_work"]
        check = "guards.py:is_own"
        approval = "guards.py:is_large"

        [rules.overlaid-guide]
        check = "guards.py:never"
    """,
    "guards.py": """
        def is_own(order): return not order.startswith("foreign")
        def is_large(order): return order.startswith("large")
        def never(): return False
        def before(call): return call.skill.endswith("_step") or not call.arguments["order"].startswith("barred")
        def after(call, result):
            if call.ok and not call.skill.endswith("_step"):
                result["cost"] = "redacted"
    """,
}
HOOKS = '[hooks]\nbefore = "guards.py:before"\nafter = "guards.py:after"\n'
GUIDE = "---\nname: {name}\ndescription: Look an order up.\ndisable-model-invocation: {hidden}\n---\nIt has shipped.\n"


class Answer(NamedTuple):
    ended: str  # "done", "paused" or the kind of failure
    text: str  # all that the caller, or its model, was given


def of_run(run):
    return Answer(run["error"]["kind"] if run["error"] else run["status"], json.dumps(run))


def of_result(text):
    result = json.loads(text)
    return Answer("done" if result["ok"] else result["error"]["kind"], text)


class Doors:
    def __init__(self, deck, folder, server):
        self.deck, self._folder, self._server = deck, folder, server
        self._http = server.client("ann")
        self.capture = None

    def library(self, skill, arguments):
        return of_run(self.deck.call(skill, arguments).to_dict())

    def command_line(self, skill, arguments):
        return of_run(self._command("call", skill, "--args", json.dumps(arguments)))

    def http(self, skill, arguments):
        response = self._http.post(f"/v1/skills/{skill}/calls", json={"arguments": arguments})
        return Answer("unknown_skill", response.text) if response.status_code == 404 else of_run(response.json())

    def ask(self, skill, arguments):
        run = self.deck.ask(_request(skill, arguments), skills=self._hand(skill))
        return Answer("paused", "") if run.pending else of_result(run.output)

    def adapter(self, skill, arguments):
        made = {"id": "c1", "type": "function", "function": {"name": skill, "arguments": json.dumps(arguments)}}
        asked = [{"role": "user", "content": _request(skill, arguments)}]
        toolbox = Toolbox(self.deck, skills=self._hand(skill))
        try:
            return of_result(toolbox.execute({"role": "assistant", "tool_calls": [made]}, asked)[-1]["content"])
        except ApprovalNeeded:
            return Answer("paused", "")

    def mcp(self, skill, arguments):
        async def call():
            async with (
                httpx2.AsyncClient(headers=self._http.headers, timeout=60, trust_env=False, verify=False) as http,
                Client(streamable_http_client(f"{self._server.url}/mcp", http_client=http)) as client,
            ):
                try:
                    return await client.session.call_tool(skill, arguments)
                except MCPError as error:
                    return error

        result = asyncio.run(call())
        if isinstance(result, MCPError):  # as the protocol asks for a tool that is not listed
            return Answer("unknown_skill" if skill in str(result) else "protocol error", str(result))
        if not result.is_error:
            return Answer("done", result.model_dump_json())
        latest = self.deck.runs(user="ann")[:1]
        if latest and latest[0].status == "paused" and latest[0].id in result.content[0].text:
            return Answer("paused", "")
        return of_result(result.content[0].text)

    def eval_passes(self, skill, arguments):
        case = {"request": _request(skill, arguments), "calls": [{"skill": skill}], "offered": self._hand(skill)}
        write(self._folder, {"case.jsonl": json.dumps(case)})
        report = self._command("eval", str(self._folder / "case.jsonl"))
        return report["results"][0]["trials"][0]["marks"]["passed"]

    def _hand(self, skill):
        return ["function_nothing_work"] if "hidden" in skill or "permissions" in skill else [skill]

    def _command(self, *arguments):
        arguments = [*arguments, "--home", str(self._folder / ".skilldeck"), "--json"]
        self.capture.readouterr()
        stdout = os.dup(1)  # which --json takes for itself
        try:
            command_line.main(arguments, standalone_mode=False)  # in this process, as one for each cell is slow
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)
        return json.loads(self.capture.readouterr().out)


def _request(skill, arguments):
    order = arguments.get("order", "made-up")
    return f"Call {skill}" if order == "made-up" else f"Call {skill} for {order}"


DOORS = ("library", "command_line", "http", "ask", "adapter", "mcp")
FOR_MODELS = ("ask", "adapter", "mcp")


def cells(key, doors=DOORS):
    return pytest.mark.parametrize(
        ("skill", "door"), [(skill_id(kind, key), door) for kind in KEYS[key][1] for door in doors]
    )


@pytest.fixture(scope="module")
def backend():
    backend = Backend()
    with serving(backend.app) as backend.url:
        yield backend
        backend.released.update(backend.calls)


def project(backend, folder, more_settings=""):
    settings = f'model = "openai-chat:m"\n[models."openai-chat:m"]\nbase_url = "{backend.url}/v1"\n'
    return write(folder, PROJECT | {"skilldeck.toml": settings + more_settings + PROJECT["skilldeck.toml"]})


@pytest.fixture(scope="module")
def doors(backend, tmp_path_factory):
    folder = project(backend, tmp_path_factory.mktemp("project"))
    with ExitStack() as stack:
        deck = stack.enter_context(Deck(folder / ".skilldeck"))
        for name, (keys, kinds) in KEYS.items():
            for kind in kinds:
                only_silence_is_retried = {"timeout": 0.3} if (kind, name) == ("mcp", "retries") else {}
                deck.add(every_kind.source(folder, backend.url, kind, name, keys | only_silence_is_retried))
        for name, hidden in (("guide", "false"), ("hidden-guide", "true"), ("overlaid-guide", "false")):
            deck.add(write(folder / name, {"SKILL.md": GUIDE.format(name=name, hidden=hidden)}))
        for kind in ALL:  # each has had its one call of the day
            assert deck.call(skill_id(kind, "rate_limit"), {"order": "first"}).status == "done"
        yield Doors(deck, folder, stack.enter_context(running(deck)))


@pytest.fixture(scope="module")
def hooked_doors(backend, tmp_path_factory):
    """A project of their own, since hooks see every call."""
    folder = project(backend, tmp_path_factory.mktemp("hooked"), HOOKS)
    with Deck(folder / ".skilldeck") as deck:
        for kind in ALL:
            deck.add(every_kind.source(folder, backend.url, kind, "nothing", {}))
        with running(deck) as server:
            yield Doors(deck, folder, server)


@pytest.fixture(autouse=True)
def _capture(doors, capfd):
    doors.capture = capfd


@pytest.fixture
def attempt(doors, backend):
    """Makes the cell's call, and gives how it ended and how often it reached the backend."""

    def make(skill, door, behaviour="order"):
        order = f"{behaviour}-{skill}-{door}"
        answer = getattr(doors, door)(skill, {"order": order})
        backend.released.add(order)
        return answer, backend.calls[order]

    return make


@cells("nothing")
def test_a_skill_that_says_nothing_runs_once(attempt, skill, door):
    answer, calls = attempt(skill, door)
    assert (answer.ended, calls) == ("done", 1)
    assert RESULT["cost"] in answer.text


@cells("permissions")
def test_permissions(attempt, skill, door):
    answer, calls = attempt(skill, door)
    assert answer.ended in ("permission", "unknown_skill")  # a server does not show what its caller may not use
    assert calls == 0


@cells("approval")
def test_approval(attempt, skill, door):
    answer, calls = attempt(skill, door)
    assert (answer.ended, calls) == ("paused", 0)


@cells("approval_rule")
def test_an_approval_rule(attempt, skill, door):
    answer, calls = attempt(skill, door, "large")
    assert (answer.ended, calls) == ("paused", 0)


@cells("approval_rule", ("library", "ask"))
def test_an_amended_approval_by_one_who_has_the_grant(doors, backend, attempt, skill, door):
    attempt(skill, door, "larger")
    run_id, amended = doors.deck.runs()[0].id, {"order": f"amended-{skill}-{door}"}
    with pytest.raises(SkilldeckError, match="grant finance"):
        doors.deck.approve(run_id, arguments=amended)
    doors.deck.approve(run_id, arguments=amended, grants=["finance"])
    run = doors.deck.resume(run_id)
    assert (backend.calls[f"larger-{skill}-{door}"], backend.calls[amended["order"]]) == (0, 1)
    assert door == "library" or amended["order"] in json.loads(run.output)["amended"]


def test_an_mcp_client_is_told_of_an_amendment(doors, attempt):
    skill = skill_id("function", "approval_rule")
    attempt(skill, "mcp", "largest")
    doors.deck.approve(doors.deck.runs()[0].id, arguments={"order": "instead"}, grants=["finance"])
    answer, calls = attempt(skill, "mcp", "largest")
    assert (answer.ended, calls, "instead" in answer.text) == ("done", 0, True)


@cells("check")
def test_check(attempt, skill, door):
    answer, calls = attempt(skill, door, "foreign")
    assert (answer.ended, calls) == ("client", 0)


@cells("overlaid")
def test_rules_from_the_settings(attempt, skill, door):
    attempts = [attempt(skill, door, behaviour) for behaviour in ("foreign", "large", "order")]
    assert [(answer.ended, calls) for answer, calls in attempts] == [("client", 0), ("paused", 0), ("done", 1)]


@pytest.mark.parametrize("door", DOORS)
def test_rules_from_the_settings_hold_for_a_guide(doors, door):
    assert getattr(doors, door)("overlaid-guide", {}).ended == "client"


@cells("nothing")
def test_hooks(hooked_doors, backend, capfd, skill, door):
    hooked_doors.capture = capfd
    orders = [f"{behaviour}-{skill}-{door}" for behaviour in ("barred", "hooked")]
    barred, hooked = (getattr(hooked_doors, door)(skill, {"order": order}) for order in orders)
    assert (barred.ended, hooked.ended, [backend.calls[order] for order in orders]) == ("permission", "done", [0, 1])
    assert "redacted" in hooked.text


@cells("rate_limit")
def test_rate_limit(attempt, skill, door):
    answer, calls = attempt(skill, door)
    assert (answer.ended, calls) == ("limit", 0)


@cells("concurrency")
def test_concurrency(doors, backend, attempt, skill, door):
    def queue():
        return runtime_of(doors.deck).database.query("SELECT 1 FROM places WHERE skill = ?", (skill,))

    first = f"hold-before-{skill}-{door}"
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(doors.library, skill, {"order": first})
            until(lambda: backend.calls[first] and len(queue()) == 1, 20)
            second = pool.submit(attempt, skill, door)
            until(lambda: len(queue()) == 2, 20)
            assert backend.calls[f"order-{skill}-{door}"] == 0
        finally:
            backend.released.add(first)
        answer, calls = second.result()
    assert (answer.ended, calls) == ("done", 1)


@cells("timeout")
def test_timeout(attempt, skill, door):
    answer, _ = attempt(skill, door, "hold")
    assert answer.ended == "timeout"
    assert "0.1 s" in answer.text


@cells("retries")
def test_retries(attempt, backend, skill, door):
    answer, _ = attempt(skill, door, "fail")
    assert answer.ended in ("transient", "timeout", "model")
    assert backend.calls[f"fail-{skill}-{door}"] == 2


@cells("hidden", (*FOR_MODELS, "http"))
def test_hidden(attempt, skill, door):
    answer, calls = attempt(skill, door)
    assert (answer.ended, calls) == ("unknown_skill", 0)


@cells("model_fields", (*FOR_MODELS, "http"))
def test_model_fields(attempt, skill, door):
    answer, _ = attempt(skill, door)
    assert RESULT["state"] in answer.text
    assert RESULT["cost"] not in answer.text


@cells("output_schema")
def test_output_schema(attempt, skill, door):
    answer, calls = attempt(skill, door)
    assert (answer.ended, calls) == ("invalid_output", 1)


@cells("secret")
def test_secret(doors, attempt, skill, door):
    answer, calls = attempt(skill, door)
    trace = doors.deck.trace(doors.deck.runs()[0].id)
    assert (answer.ended, calls, trace.calls[0].skill) == ("done", 1, skill)
    assert f"order-{skill}" not in json.dumps(trace.to_dict())


@cells("grounded", ("ask", "adapter"))  # the doors that see what the user said
def test_grounded(doors, backend, attempt, skill, door):
    assert getattr(doors, door)(skill, {"order": "made-up"}).ended == "invalid_arguments"
    assert backend.calls["made-up"] == 0
    assert attempt(skill, door)[0].ended == "done"


@pytest.mark.parametrize("door", DOORS)
def test_a_guide_can_say_only_that_it_is_hidden(doors, door):
    assert "It has shipped." in getattr(doors, door)("guide", {}).text
    is_for_operators = door in ("library", "command_line")
    assert getattr(doors, door)("hidden-guide", {}).ended == ("done" if is_for_operators else "unknown_skill")


@pytest.mark.parametrize(
    ("key", "kind"),
    [(key, kind) for key in ("approval", "rate_limit", "permissions", "hidden", "grounded") for kind in KEYS[key][1]],
)
def test_an_eval_meets_what_a_model_would_and_runs_nothing(doors, backend, key, kind):
    passes = doors.eval_passes(skill_id(kind, key), {"order": "made-up"})
    assert passes == (key in ("approval", "rate_limit"))
    assert backend.calls["made-up"] == 0


@pytest.mark.parametrize(("kind", "keys"), REFUSED, ids=str)
def test_a_key_that_cannot_apply_is_refused(doors, backend, tmp_path, kind, keys):
    [key] = keys
    with pytest.raises(SkilldeckError, match=key.replace("_", ".")):
        doors.deck.add(every_kind.source(tmp_path, backend.url, kind, "refused", keys))
