"""Each real framework against a model server on loopback. `start` runs it, and gives the answer or the waiting run."""

import asyncio
import json
import time

import pytest
from support.mock_provider import Turn

from skilldeck import skill
from skilldeck.integrations import ApprovalNeeded, Toolbox
from skilldeck.models.names import wire_name

STATUS = wire_name("查订单")
REQUEST = "What is the status of order A-17? Refund it."


def own_tool() -> str:
    """One of the application's own."""
    return "its own result"


class PydanticAI:
    def __init__(self, toolbox, url):
        self.ai = ai = pytest.importorskip("pydantic_ai")
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        from skilldeck.integrations.pydantic_ai import SkillToolset

        self.agent = ai.Agent(
            OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="k")),
            instructions="Be brief.",
            tools=[own_tool],
            toolsets=[SkillToolset(toolbox)],
            output_type=[str, ai.DeferredToolRequests],
        )

    def run(self, request, **options):
        return self.agent.run(request, **options)

    def follow_up(self, request):
        return self.start(request, message_history=self.result.all_messages())

    def start(self, request=REQUEST, **options):
        self.result = self.wait(self.run(request, **options))
        output = self.result.output
        return output if isinstance(output, str) else output.metadata[output.approvals[0].tool_call_id]["run"]

    def go_on(self):
        answers = self.ai.DeferredToolResults(approvals=dict.fromkeys(self.result.output.metadata, True))
        return self.start(None, message_history=self.result.all_messages(), deferred_tool_results=answers)


class StreamedPydanticAI(PydanticAI):
    def run(self, request, **options):
        async def watch(context, events):
            async for _ in events:
                pass

        return self.agent.run(request, event_stream_handler=watch, **options)


class OpenAIAgents:
    def __init__(self, toolbox, url):
        self.agents = pytest.importorskip("agents")
        self.agents.set_tracing_disabled(True)
        self.toolbox, self.url = toolbox, url

    async def run(self, agent, given):
        return await self.agents.Runner.run(agent, given)

    def follow_up(self, request):
        return self.start([*self.items, {"role": "user", "content": request}])

    def start(self, given=REQUEST):
        from openai import AsyncOpenAI

        from skilldeck.integrations.openai_agents import waiting_runs, with_skills

        agents = self.agents
        model = agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=self.url, api_key="k"))
        agent = agents.Agent("shop", instructions="Be brief.", model=model, tools=[agents.function_tool(own_tool)])
        result = self.wait(self.run(with_skills(agent, self.toolbox, given), given))
        self.items = result.to_input_list()
        return next(iter(waiting_runs(self.items)), result.final_output)

    def go_on(self):
        from skilldeck.integrations.openai_agents import resume

        try:
            return self.start(self.wait(resume(self.toolbox, self.items)))
        except ApprovalNeeded as waiting:
            return waiting.run.id


class StreamedOpenAIAgents(OpenAIAgents):
    async def run(self, agent, given):
        result = self.agents.Runner.run_streamed(agent, given)
        async for _ in result.stream_events():
            pass
        return result


class LangChain:
    streaming = False
    threads = 0

    def __init__(self, toolbox, url):
        chat = pytest.importorskip("langchain_openai").ChatOpenAI
        model = chat(model="m", base_url=url, api_key="k", streaming=self.streaming)
        from langchain.agents import create_agent
        from langgraph.checkpoint.memory import InMemorySaver

        from skilldeck.integrations.langchain import SkillMiddleware

        middleware = [SkillMiddleware(toolbox)]
        self.agent = create_agent(
            model, [own_tool], system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver()
        )

    def invoke(self, *arguments):
        return self.agent.invoke(*arguments)

    def follow_up(self, request):
        return self.start({"messages": [("user", request)]})

    def start(self, given=None):
        self.threads += given is None
        config = {"configurable": {"thread_id": str(self.threads)}}
        state = self.invoke(given or {"messages": [("user", REQUEST)]}, config)
        return state["__interrupt__"][0].value["run"] if "__interrupt__" in state else state["messages"][-1].text

    def go_on(self):
        from langgraph.types import Command

        return self.start(Command(resume=True))


class AsyncLangChain(LangChain):
    def invoke(self, *arguments):
        return self.wait(self.agent.ainvoke(*arguments))


class StreamedLangChain(LangChain):
    streaming = True


@pytest.fixture(
    params=[
        PydanticAI,
        StreamedPydanticAI,
        OpenAIAgents,
        StreamedOpenAIAgents,
        LangChain,
        AsyncLangChain,
        StreamedLangChain,
    ]
)
def framework(request, shop, provider):
    made = request.param(Toolbox(shop, user="u1", grants=["refunds"]), provider.url)
    with asyncio.Runner() as runner:  # one loop, as the SDKs keep their connections
        made.wait = runner.run
        yield made


def test_selection_repair_grounding_shortening_and_the_record(framework, shop, provider):
    def read_more(body):
        last = [message for message in body["messages"] if message["role"] == "tool"][-1]
        reference = json.loads(last["content"])["result"]["reference"]
        return Turn(calls=[("read_result", {"reference": reference, "search": "line 1999"})])

    provider.add(
        Turn(calls=[(STATUS, {"order": "B-99"}), ("own_tool", {})]),
        Turn(calls=[(STATUS, "{'order': 'A-17', 'lines': '2000',}")]),
        read_more,
        Turn(calls=[("call_skill", {"skill": "filler_9"})]),
        "It has shipped.",
    )
    assert framework.start() == "It has shipped."
    offered = {tool["function"]["name"] for tool in provider.requests[0]["tools"]}
    assert {STATUS, "refund", "own_tool", "find_skills"} <= offered and not {"filler_9", "read_result"} & offered
    assert "read_result" in {tool["function"]["name"] for tool in provider.requests[2]["tools"]}
    assert all(text in json.dumps(provider.requests[0]) for text in ("Be brief.", "Never promise a date."))
    told = [message["content"] for message in provider.requests[-1]["messages"] if message["role"] == "tool"]
    assert "its own result" in told and "says line 1999" in told[3], told
    found, page, repaired, invented = (shop.trace(run.id).calls[0] for run in shop.runs(user="u1"))
    assert (invented.status, page.ok, found.skill, found.ok) == ("refused", True, "filler_9", True)
    assert (repaired.arguments, repaired.version) == ({"order": "A-17", "lines": 2000}, "1.0.0") and repaired.repairs


def test_cut_off_arguments_never_run(framework, shop, provider):
    provider.add(Turn(calls=[("refund", '{"order": "A-1')], finish="length"), "Sorry.")
    assert framework.start() == "Sorry."
    assert shop.trace(shop.runs()[0].id).calls[0].status == "refused"


@pytest.mark.parametrize(("decision", "told", "ran"), [("approve", "refunded", ["A-17"]), ("deny", "denied", [])])
def test_a_call_waits_for_the_decks_decision(framework, shop, provider, refunds, decision, told, ran):
    provider.add(Turn(calls=[("refund", {"order": "A-17"})]), "Done.")
    run_id = framework.start()
    assert (framework.go_on(), shop.trace(run_id).status, refunds) == (run_id, "paused", [])
    getattr(shop, decision)(run_id)
    assert (framework.go_on(), refunds, len(shop.runs())) == ("Done.", ran, 1)
    assert told in provider.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def done(shop):
    """What the writes `note` and `pay` have done. The first note is slow, and paying 13 fails after the payment."""
    log = []

    @skill(pinned=True)
    def note(text: str) -> str:
        """Write a note."""
        time.sleep(0 if log else 0.2)
        log.append(text)
        return "noted"

    @skill(pinned=True)
    def pay(amount: int) -> int:
        """Pay an amount."""
        log.append(amount)
        if amount == 13:
            raise KeyError("receipt")
        return len(log)

    shop.add(note, pay)
    return log


def last_told(provider):
    return json.loads(provider.requests[-1]["messages"][-1]["content"])


def test_a_replys_writes_run_in_order_and_equal_ones_once(framework, provider, done):
    provider.add(Turn(calls=[("note", {"text": "first"}), ("pay", {"amount": 5}), ("pay", {"amount": 5})]), "Done.")
    assert (framework.start(), done) == ("Done.", ["first", 5])


def test_a_write_does_not_overtake_one_that_waits(framework, shop, provider, refunds, done):
    provider.add(Turn(calls=[("refund", {"order": "A-17"}), ("pay", {"amount": 5})]), "Done.")
    run_id = framework.start()
    assert done == []
    shop.approve(run_id)
    assert (framework.go_on(), refunds) == ("Done.", ["A-17"])
    if isinstance(framework, PydanticAI):  # which cannot put a call off
        assert done == [] and "did not run" in last_told(provider)["error"]["message"]
    else:
        assert done == [5] and last_told(provider)["ok"]


def test_a_replys_questions_are_asked_together(framework, shop, provider, refunds):
    provider.add(Turn(calls=[("refund", {"order": "A-17"}), ("refund", {"order": "A-18"})]), "Done.")
    framework.start()
    for run in shop.runs(status="paused"):
        shop.approve(run.id)
    if isinstance(framework, LangChain):
        from langgraph.types import Command

        waiting = framework.agent.get_state({"configurable": {"thread_id": "1"}}).interrupts
        answer = framework.start(Command(resume={each.id: True for each in waiting}))
    else:
        answer = framework.go_on()
    assert (answer, refunds) == ("Done.", ["A-17", "A-18"])


def test_a_write_is_made_once_for_each_message(framework, provider, done):
    pay = Turn(calls=[("pay", {"amount": 5})])
    provider.add(pay, pay, "Paid.", pay, "Paid again.", pay, "Paid in another chat.")
    framework.start()
    assert done == [5] and last_told(provider)["result"] == 1 and "already made" in last_told(provider)["note"]
    framework.follow_up(REQUEST)
    assert done == [5, 5]
    framework.start()
    assert done == [5, 5, 5]


def test_a_doubt_holds_in_its_own_chat_only(framework, shop, provider, done):
    provider.add(Turn(calls=[("pay", {"amount": 13})]), "Who knows?", Turn(calls=[("pay", {"amount": 14})]))
    framework.start()
    assert shop.trace(framework.follow_up("Try again.")).pending[0].reason == "outcome_unknown"
    provider.add(Turn(calls=[("pay", {"amount": 15})]), "Paid.")
    assert (framework.start(), done) == ("Paid.", [13, 15])


def test_a_skill_that_was_found_can_be_called_by_its_name(framework, shop, provider):
    shop.add(skill(lambda: "stripes", id="zebras", description="Tell about zebras.", effect="read"))
    provider.add(Turn(calls=[("find_skills", {"query": "zebras"})]), Turn(calls=[("zebras", {})]), "Stripes.")
    assert framework.start() == "Stripes."
    assert "zebras" not in json.dumps(provider.requests[0]) and last_told(provider)["result"] == "stripes"


@pytest.mark.parametrize(("skill_id", "result"), [("zebras", "stripes"), ("斑马", "stripes"), ("密码", None)])
def test_a_skill_that_was_not_offered_is_run_or_refused(framework, shop, provider, skill_id, result):
    needs = [] if result else ["admin"]
    shop.add(skill(lambda: "stripes", id=skill_id, description="Tell about zebras.", permissions=needs))
    provider.add(Turn(calls=[(wire_name(skill_id), {}), ("own_tool", {})]), "Stripes.")
    assert framework.start() == "Stripes."
    assert not any("about zebras" in json.dumps(request) for request in provider.requests)
    told = told_of_the_first_call(provider)
    if isinstance(framework, PydanticAI):
        assert "call_skill" in told and not shop.runs()
    elif result:
        assert json.loads(told)["result"] == result
    else:
        assert json.loads(told)["error"]["kind"] == "permission"


def told_of_the_first_call(provider):
    messages = provider.requests[-1]["messages"]
    call = next(each["tool_calls"][0] for each in messages if each.get("tool_calls"))
    return next(each["content"] for each in messages if each.get("tool_call_id") == call["id"])


@pytest.mark.parametrize("adapter", [OpenAIAgents, StreamedOpenAIAgents, LangChain])
def test_a_search_of_a_deck_that_is_offered_whole_is_refused_with_its_skills(adapter, deck, provider):
    deck.add(skill(lambda: "stripes", id="zebras", description="Tell about zebras.", effect="read"))
    provider.add(Turn(calls=[("find_skills", {"query": "zebras"})]), "Stripes.")
    framework = adapter(Toolbox(deck), provider.url)
    framework.wait = asyncio.run
    assert framework.start() == "Stripes."
    assert last_told(provider)["error"]["hint"] == "The skills are: zebras."
    assert [tool["function"]["name"] for tool in provider.requests[-1]["tools"]] == ["own_tool", "zebras"]


def test_openai_agents_still_fails_on_a_name_that_is_not_the_decks(shop, provider):
    framework = OpenAIAgents(Toolbox(shop), provider.url)
    framework.wait = asyncio.run
    provider.add(Turn(calls=[("nothing_of_ours", {})]))
    with pytest.raises(framework.agents.ModelBehaviorError, match="nothing_of_ours"):
        framework.start()


def test_openai_agents_stops_at_its_own_tool_by_a_qualified_name(shop):
    agents = pytest.importorskip("agents")
    from agents.testing import ScriptedModel, function_call

    from skilldeck.integrations.openai_agents import with_skills

    agents.set_tracing_disabled(True)
    tools = agents.tool_namespace(name="crm", description="Customers.", tools=[agents.function_tool(own_tool)])
    model = ScriptedModel([[function_call("own_tool", {}, call_id="a", namespace="crm")]])
    agent = agents.Agent("shop", model=model, tools=tools, tool_use_behavior={"stop_at_tool_names": ["crm.own_tool"]})
    result = asyncio.run(agents.Runner.run(with_skills(agent, Toolbox(shop), REQUEST), REQUEST))
    assert result.final_output == "its own result"


def test_a_yes_gets_the_skill_that_the_assistant_offered(framework, shop, provider):
    shop.add(skill(lambda: "stripes", id="zebras", description="Tell about zebras.", effect="read"))
    provider.add("Shall I tell you about zebras?", "Stripes.")
    framework.start()
    framework.follow_up("Yes, please.")
    offered = [[tool["function"]["name"] for tool in request["tools"]] for request in provider.requests]
    assert ["zebras" in names for names in offered] == [False, True]
