"""The agent loop: ask the model, run its calls, hand back the results, until it answers."""

from itertools import groupby

from msgspec.structs import asdict, replace

from skilldeck.core.effects import (
    AskModel,
    Conversation,
    Grow,
    Outcome,
    Paused,
    Prepare,
    Prepared,
    Recollection,
    Shorten,
)
from skilldeck.core.errors import Failure
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.model_fields import only_fields
from skilldeck.core.run import Ending
from skilldeck.core.selection import Hand
from skilldeck.core.text import count_tokens
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.call import call_skill
from skilldeck.engine.repeats import Repeats
from skilldeck.engine.results import (
    already_made_text,
    answer_text,
    failure_text,
    final_output,
    success_text,
    with_amendments,
    with_answers,
    with_report,
)
from skilldeck.engine.scope import CallerLeft, Scope, side_by_side

HANDED_OFF = Ending("done", "", "handed_off")

_INTERRUPTED = failure_text(
    Failure("cancelled", tr("The run was stopped before this call finished. It may or may not have taken effect."))
)
_NOT_BEGUN = failure_text(Failure("cancelled", tr("The run stopped before it came to this call, which has not run.")))
_WAITING = failure_text(
    Failure(
        "permission",
        tr("This call was put to a person, and goes no further until they decide."),
        tr("Do not make it again, unless the user says that it was cancelled. Tell the user that it waits."),
    )
)


class Agent:
    """One conversation over one hand. `key` is its place in the journal."""

    def __init__(
        self, scope: Scope, key: str, hand: Hand, *, earlier: Recollection | None = None, model: str | None = None
    ) -> None:
        self._scope = scope
        self._key = key
        self._hand = hand
        self._earlier = earlier
        self._model = model
        self._messages: list[Message] = [hand.introduction] if hand.introduction else []
        if earlier and earlier.notice:
            self._messages.append(UserMessage(earlier.notice, from_runtime=True))
        self._repeats = Repeats()
        self._turns = self._calls = self._tokens = 0
        self._request = ""

    @property
    def conversation(self) -> Conversation:
        return Conversation(tuple(self._messages), self._earlier)

    async def answer(self, message: UserMessage) -> Ending:
        """May be called again, to go on with the same conversation under the same limits."""
        limits = self._scope.limits
        self._request = self._request or message.text
        self._messages.append(message)
        while self._turns < limits.turns:
            key = keys.turn(self._key, self._turns)
            ask = AskModel(self.conversation, self._hand, self._model, within=self._scope.within)
            reply = await self._scope.host.perform(keys.model(key), ask)
            if reply.failure:
                return Ending("failed", failure=reply.failure)
            if reply.handed_off:
                return HANDED_OFF
            self._messages.append(reply)
            self._turns += 1
            self._calls += len(reply.calls)
            self._tokens += reply.usage.input_tokens + reply.usage.output_tokens
            if not reply.calls and not reply.feedback:
                return _final(reply)

            stop = self._reason_to_stop(reply)
            finals = await self._run_calls(key, reply, stop.failure if stop else None)
            if stop:
                return stop
            if finals and self._key == keys.TOP:
                return self._end_with(finals, reply)
            if reply.calls and self._hand.may_grow:
                await self._grow(key)
            if follow_up := reply.feedback or self._scope.reminder:
                self._messages.append(UserMessage(follow_up, from_runtime=True))
        return over_limit("turns", limits.turns)

    async def answer_again(self, correction: UserMessage) -> Ending:
        """The last answer becomes a draft, which is not shown as part of the conversation."""
        draft = self._messages[-1]
        if isinstance(draft, Reply):
            self._messages[-1] = replace(draft, feedback=correction.text)
        return await self.answer(correction)

    def _end_with(self, finals: list[tuple[Prepared, Outcome]], reply: Reply) -> Ending:
        """The history holds the answer as if the model had given it, and so only the fields that a model may see."""
        seen = [
            only_fields(done.value, call.model_fields) if call.model_fields else done.value for call, done in finals
        ]
        self._messages.append(Reply(answer_text(final_output(seen)), model=reply.model))
        return Ending("done", final_output([done.value for _, done in finals]), "final")

    async def act_once(self, request: str) -> Ending:
        """One turn of a loop that runs elsewhere. The output is what its model should read of each call."""
        self._request = request
        key = keys.turn(self._key, 0)
        reply = await self._scope.host.perform(keys.model(key), AskModel(self.conversation, self._hand))
        self._calls = len(reply.calls)
        stop = self._reason_to_stop(reply)
        await self._run_calls(key, reply, stop.failure if stop else None)
        return stop or Ending("done", list(map(asdict, self._messages)))

    async def _grow(self, turn_key: str) -> None:
        """The tools stay as they are, so that a provider's cache holds. Further definitions come in a message."""
        additions = await self._scope.host.perform(keys.grow(turn_key), Grow(self._hand, self.conversation))
        self._hand = self._hand.joined_by(additions)
        if additions.introduction:
            self._messages.append(additions.introduction)

    def _reason_to_stop(self, reply: Reply) -> Ending | None:
        limits = self._scope.limits
        if reply.finish == "refusal":  # a filter may have stopped it in the middle of a call
            return _final(reply)
        if self._calls > limits.calls:
            return over_limit("calls", limits.calls)
        if self._tokens > limits.tokens:
            return over_limit("tokens", limits.tokens)
        if self._repeats.ignores_warning(reply.calls):
            failure = Failure("repeated", tr("The model kept making the same call after it was told to stop."))
            return Ending("limit", stop_reason="repeating", failure=failure)
        return None

    async def _run_calls(self, key: str, reply: Reply, refusal: Failure | None) -> list[tuple[Prepared, Outcome]]:
        """Neighbouring reads run side by side, and everything else in order. Gives the `final` calls that succeeded."""
        finals: dict[int, tuple[Prepared, Outcome]] = {}
        conversation = self.conversation
        # Every call has a result from the start, so that the history is whole wherever the run is stopped.
        first = len(self._messages)
        results = [ToolResult(call.id, call.name, _NOT_BEGUN, ok=False) for call in reply.calls]
        self._messages += results

        async def run(position: int, call: ToolCall) -> None:
            refused = refusal or call.refusal or self._repeats.warning(call)
            request = Prepare(
                call.name, call.arguments, None, call.id, call.repairs, call.cut_off, self._hand, conversation, refused
            )
            self._messages[first + position] = ToolResult(call.id, call.name, _INTERRUPTED, ok=False)
            try:
                call_key = keys.model_call(key, position)
                prepared, outcome = await call_skill(self._scope, call_key, request)
                result = await _result_for_model(self._scope, call_key, request, prepared, outcome, self._request)
            except CallerLeft:
                raise
            except Paused as pause:
                content = failure_text(pause.ended_by) if pause.ended_by else _WAITING
                self._messages[first + position] = ToolResult(call.id, call.name, content, ok=False)
                raise
            self._messages[first + position] = results[position] = result
            if prepared.final and not outcome.failure:
                finals[position] = prepared, outcome

        reads = {dealt.skill for dealt in self._hand.skills if dealt.effect == "read"}
        for is_read, group in groupby(enumerate(reply.calls), lambda numbered: numbered[1].name in reads):
            if is_read:
                await side_by_side([run(*numbered) for numbered in group])
            else:
                for numbered in group:
                    await run(*numbered)
        self._repeats.note(reply.calls, results)
        return [finals[position] for position in sorted(finals)]


async def _result_for_model(
    scope: Scope, key: str, request: Prepare, call: Prepared, outcome: Outcome, users_words: str
) -> ToolResult:
    """What the model should read of its call."""
    result = await _as_result(scope, key, request, call, outcome, users_words)
    if outcome.answers:
        result = replace(result, content=with_answers(result.content, outcome.answers))
    amended = sorted(each for each in scope.amendments if each == key or key in keys.ancestors(each))
    if amended:
        result = replace(result, content=with_amendments(result.content, [scope.amendments[each] for each in amended]))
    if outcome.already_made:
        return replace(result, content=already_made_text(result.content))
    return result


async def _as_result(
    scope: Scope, key: str, request: Prepare, call: Prepared, outcome: Outcome, users_words: str
) -> ToolResult:
    if outcome.failure and outcome.failure.shortened:
        report = Shorten(replace(call, model_fields=()), outcome.failure.detail, users_words)
        shown = await scope.host.perform(keys.shorten(key), report)
        content = with_report(outcome.failure, shown.content)
        return ToolResult(request.call_id, request.name, content, ok=False, shortened=shown.reference is not None)
    if outcome.failure:
        return ToolResult(request.call_id, request.name, failure_text(outcome.failure), ok=False)
    text = success_text(outcome.value)
    # A guide is instructions, and a page of a stored result is already as long as it may be.
    kind = scope.kinds[call.kind]
    kept_whole = kind.gives_instructions or kind.internal
    too_long = not kept_whole and count_tokens(text) > scope.limits.result_tokens
    if not too_long and not call.model_fields:
        return ToolResult(request.call_id, request.name, text, lasting=kind.gives_instructions)
    shown = await scope.host.perform(keys.shorten(key), Shorten(call, outcome.value, users_words))
    return ToolResult(request.call_id, request.name, shown.content, shortened=shown.reference is not None)


def over_limit(reason: str, limit: float, setting: str = "") -> Ending:
    setting = setting or reason
    message = tr("The run reached its limit of {limit:.10g} {setting}.", limit=limit, setting=setting)
    hint = tr("Raise `{setting}` under [limits] in skilldeck.toml.", setting=setting)
    return Ending("limit", stop_reason=reason, failure=Failure("limit", message, hint))


def _final(reply: Reply) -> Ending:
    if reply.finish == "length":
        hint = tr("Raise `max_output_tokens` for this model in skilldeck.toml.")
        cause = tr("The model's answer was cut off.")
        if reply.reasoning and not reply.text.strip():
            cause = tr("The model spent its whole output limit on thinking.")
        return Ending("limit", reply.text, "length", Failure("limit", cause, hint))
    if reply.finish == "refusal":
        return Ending("failed", reply.text, "refusal", Failure("model", tr("The model declined to answer.")))
    return Ending("done", reply.text)
