"""The top of the engine. Beginning a run and resuming it are the same thing."""

import asyncio

from skilldeck.core.effects import Host, Paused, Prepare, Recall, Recollection, Remember, Select
from skilldeck.core.kind import Kinds
from skilldeck.core.messages import UserMessage
from skilldeck.core.run import Ending, RunSpec
from skilldeck.engine.agent import Agent
from skilldeck.engine.call import call_skill
from skilldeck.engine.scope import Scope


async def run(host: Host, spec: RunSpec, kinds: Kinds) -> Ending:
    """Raises `Paused` when a person is needed."""
    scope = Scope(host, spec.limits, kinds, spec.reminder)
    if spec.kind == "ask":
        return await _ask(scope, spec)
    if spec.kind == "reply":  # its hand and its reply are in the journal from the start
        hand = await host.perform("select", Select(spec.request, spec.only, spec.tags))
        return await Agent(scope, "", hand, earlier=Recollection()).act_once(spec.request)
    _, outcome = await call_skill(scope, "call", Prepare(spec.request, spec.arguments, spec.version))
    return Ending("failed", failure=outcome.failure) if outcome.failure else Ending("done", outcome.value)


def is_own_turn(key: str) -> bool:
    """Whether a step is a reply in the run's own conversation, and not within a skill that it called."""
    return key.startswith("turn/") and key.count("/") == 2


async def _ask(scope: Scope, spec: RunSpec) -> Ending:
    host = scope.host
    earlier = await host.perform("recall", Recall()) if spec.session or spec.history else None
    hand = await host.perform("select", Select(spec.request, spec.only, spec.tags, earlier))
    agent = Agent(scope, "", hand, earlier=earlier)

    async def remember() -> None:
        if spec.session and len(agent.conversation.messages) > 1:
            await host.perform("remember", Remember(agent.conversation, tuple(dealt.skill for dealt in hand.skills)))

    try:
        ending = await agent.answer(UserMessage(spec.request))
    except (asyncio.CancelledError, Paused):
        await remember()  # what was done before the stop was still done, and the next request must know
        raise
    await remember()
    return ending
