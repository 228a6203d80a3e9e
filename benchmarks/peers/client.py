"""One library doing one piece of work, in a process of its own. Prints its figures as JSON.

Usage: client.py LIBRARY URL HOME SKILLS TURNS CALLS REPEATS
"""

import asyncio
import json
import resource
import statistics
import sys
import time

SYSTEM = "You are a helpful assistant."
THINGS = (
    "order invoice parcel ticket refund contract shipment payment customer product coupon warehouse supplier account"
)
ASPECTS = "stock status history price owner address rating deadline balance category summary location tax weight risk"
PAIRS = [(thing, aspect) for aspect in ASPECTS.split() for thing in THINGS.split()]


def make_function(number):
    def function(item: str, limit: int = 5) -> dict:
        return {"item": item, "state": "in stock", "limit": limit}

    thing, aspect = PAIRS[number]
    function.__name__ = function.__qualname__ = f"skill_{number}"
    function.__doc__ = f"""Look up the {aspect} of one {thing}. Use when the user asks about its {aspect}.

    Args:
        item: The {thing}'s code, such as A-17.
        limit: How many entries to return.
    """
    return function


def skilldeck(url, home, functions, stream=False):
    from skilldeck import Deck, skill

    options = {"openai-chat": {"base_url": url, "stream": stream}}
    deck = Deck(home, "openai-chat:mock", models=options, limits={"turns": 500, "calls": 500})
    deck.add(*(skill(effect="read")(function) for function in functions))

    async def ask(text):
        return (await deck.aio.ask(text)).output

    return ask


def skilldeck_streaming(url, home, functions):
    return skilldeck(url, home, functions, stream=True)


def pydantic_ai(url, home, functions):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("mock", provider=OpenAIProvider(base_url=url, api_key="none"))
    agent = Agent(model, instructions=SYSTEM, tools=functions)

    async def ask(text):
        return (await agent.run(text)).output

    return ask


def openai_agents(url, home, functions):
    from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
    from openai import AsyncOpenAI

    set_tracing_disabled(True)
    model = OpenAIChatCompletionsModel("mock", AsyncOpenAI(base_url=url, api_key="none"))
    agent = Agent("assistant", instructions=SYSTEM, model=model, tools=[function_tool(each) for each in functions])

    async def ask(text):
        return (await Runner.run(agent, text, max_turns=50)).final_output

    return ask


def langchain(url, home, functions):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    agent = create_agent(ChatOpenAI(model="mock", base_url=url, api_key="none"), functions, system_prompt=SYSTEM)

    async def ask(text):
        state = await agent.ainvoke({"messages": [{"role": "user", "content": text}]}, {"recursion_limit": 100})
        return state["messages"][-1].content

    return ask


def bare(url, home, functions):
    """No validation, selection or record: the floor."""
    import httpx2

    client, by_name = httpx2.AsyncClient(), {function.__name__: function for function in functions}
    schema = {"type": "object", "properties": {"item": {"type": "string"}, "limit": {"type": "integer"}}}
    tools = [
        {"type": "function", "function": {"name": name, "description": function.__doc__, "parameters": schema}}
        for name, function in by_name.items()
    ]

    async def ask(text):
        messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": text}]
        while True:
            body = {"model": "mock", "messages": messages, "tools": tools}
            message = (await client.post(f"{url}/chat/completions", json=body)).json()["choices"][0]["message"]
            if not message.get("tool_calls"):
                return message["content"]
            messages.append(message)
            for call in message["tool_calls"]:
                result = by_name[call["function"]["name"]](**json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})

    return ask


async def main(library, url, home, skills, turns, calls, repeats):
    began = time.process_time()
    ask = globals()[library](url, home, [make_function(number) for number in range(skills)])
    times = []
    for repeat in range(1 + repeats):
        # Each request differs, so that no cache of whole requests can help.
        answer = await ask(f"{turns} {calls} What is the stock of order, invoice and parcel A-{repeat}?")
        assert answer == f"{turns * calls} results", answer
        times.append(time.process_time() - began)
        began = time.process_time()
    figures = {
        "first": times[0] * 1000,
        "later": statistics.mean(times[1 + repeats // 5 :]) * 1000,
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:4], *map(int, sys.argv[4:])))
