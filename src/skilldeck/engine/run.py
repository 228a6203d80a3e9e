"""The top of the engine. Beginning a run and resuming it are the same thing."""

import asyncio

from skilldeck.core.effects import Host, Prepare, Recall, Recollection, Remember, Select
from skilldeck.core.kind import Kinds
from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.run import Ending, RunSpec
from skilldeck.engine import keys
from skilldeck.engine.agent import HANDED_OFF, Agent
from skilldeck.engine.call import call_skill
from skilldeck.engine.scope import Scope
from skilldeck.engine.typed import typed_answer


async def run(host: Host, spec: RunSpec, kinds: Kinds) -> Ending:
    """Raises `Paused` when a person is needed."""
    scope = Scope(host, spec.limits, kinds, spec.reminder, caller=spec.caller)
    if spec.kind == "ask":
        return await _ask(scope, spec)
    if spec.kind == "reply":  # its hand and its reply are in the journal from the start
        hand = await host.perform(keys.SELECT, Select(spec.request, spec.only, spec.tags))
        return await Agent(scope, keys.TOP, hand, earlier=Recollection()).act_once(spec.request)
    _, outcome = await call_skill(scope, keys.DIRECT_CALL, Prepare(spec.request, spec.arguments, spec.version))
    if outcome.failure:
        return Ending("failed", failure=outcome.failure)
    return Ending("done", outcome.value)


async def _ask(scope: Scope, spec: RunSpec) -> Ending:
    host = scope.host
    earlier = await host.perform(keys.RECALL, Recall()) if spec.session or spec.history else None
    hand = await host.perform(keys.SELECT, Select(spec.request, spec.only, spec.tags, earlier))
    agent = Agent(scope, keys.TOP, hand, earlier=earlier)

    async def remember() -> None:
        if spec.session:
            await host.perform(keys.REMEMBER, Remember(agent.conversation, hand.listed))

    try:
        ending = await agent.answer(UserMessage(spec.request, attachments=spec.attachments))
        if spec.output_schema is not None:
            ending = await typed_answer(scope, agent, spec, ending)
    except (asyncio.CancelledError, Exception):
        await remember()  # what was done before the stop was still done, and the next request must know
        raise
    # A request that no model could be reached for will be sent again.
    was_answered = any(isinstance(message, Reply) for message in agent.conversation.messages)
    if was_answered or ending.stop_reason == HANDED_OFF.stop_reason:
        await remember()
    return ending
