"""Where the values of one call came from: its `grounded` fields, and the values that only strangers gave."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Prepare, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.files import REFERENCE as FILE_REFERENCE
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Message, ToolResult, UserMessage
from skilldeck.core.skill import Skill
from skilldeck.engine import keys
from skilldeck.engine.results import references_in
from skilldeck.evidence.grounding import GroundedValue, grounded_values, refusal_of, trace_sources
from skilldeck.evidence.identifiers import identifiers_in
from skilldeck.evidence.text import Text, as_text
from skilldeck.execution.evidence import Evidence, untrusted_results_in
from skilldeck.registry.catalog import Catalog
from skilldeck.schema.fields import secret_values
from skilldeck.schema.refusal import field_name
from skilldeck.store.untrusted import untrusted_runs_behind

_MOST_ORIGINS = 50


class Findings(NamedTuple):
    sources: dict[str, str]
    refusal: Failure | None = None
    origins: tuple[ValueOrigin, ...] = ()  # with any of these, a person must approve the call


class CallOrigins:
    """For the call whose key is `key`. `messages` are what its model has read, if a model made it."""

    def __init__(
        self,
        evidence: Evidence,
        catalog: Catalog,
        key: str,
        messages: Sequence[Message],
        system_prompt: Callable[[], str],
    ) -> None:
        self._evidence = evidence
        self._journal = evidence.journal
        self._spec = evidence.journal.spec
        self._catalog = catalog
        self._key = key
        self._messages = messages
        self._system_prompt = system_prompt
        self._is_from_client = self._spec.from_model and keys.origin(key) == keys.DIRECT_CALL
        self._is_under_a_models_call = self._spec.from_model or keys.origin(key) != keys.DIRECT_CALL

    def examine(self, request: Prepare, skill: Skill, arguments: JsonObject, passed_whole: Sequence[str]) -> Findings:
        """`passed_whole` are the arguments that were given as references to stored results."""
        if self._key == keys.DIRECT_CALL and not self._is_from_client:
            return Findings({})
        sources: dict[str, str] = {}
        said = results = Text(())
        more_runs: list[str] = []
        if request.hand:
            said, results = self._read([arguments.get(name) for name in passed_whole])
            sources = trace_sources(skill.input_schema, arguments, said, results)
            more_runs = self._follow_references(as_text(request.arguments))
        grounded = grounded_values(skill.input_schema, arguments)
        unfounded = list(islice(self._unfounded(grounded, said, results), _MOST_ORIGINS))
        if unfounded and not self._is_from_client:
            return Findings(sources, refusal_of(unfounded, skill.input_schema, arguments))
        origins = [ValueOrigin(field_name(path), as_text(value), "unseen") for path, value, _ in unfounded]
        if self._has_untrusted_text(more_runs) and self._is_a_models_write(skill, arguments):
            strangers = self._evidence.strangers_words(self._catalog, more_runs)
            found = strangers.origins(arguments, lambda value: self._is_vouched_for(value, skill))
            origins += islice((each for each in found if self._is_up_to_a_model(each.value)), _MOST_ORIGINS)
        if not origins:
            return Findings(sources)
        secrets = secret_values(skill.input_schema, arguments)
        return Findings(sources, None, tuple(self._without_secrets(origin, secrets) for origin in origins))

    def opens_an_untrusted_file(self, skill: Skill, arguments: JsonObject) -> bool:
        """What it returns may then be the file's own text."""
        if not self._journal.has_untrusted or KINDS[skill.kind].interpreted:
            return False
        references = FILE_REFERENCE.findall(as_text(arguments))
        return bool(references) and any(map(self._evidence.strangers_words(self._catalog).hold, references))

    def _read(self, stored_results: Sequence[Any]) -> tuple[Text, Text]:
        """The user's words, and the instructions and results. No error counts: it may quote the invented value."""
        told = [message for message in self._messages if isinstance(message, UserMessage)]
        results = [message.content for message in self._messages if isinstance(message, ToolResult) and message.ok]
        results += [as_text(value) for value in stored_results]
        results += [message.text for message in told if message.instructs]
        return Text(message.text for message in told if not message.from_runtime), Text(json=results)

    def _follow_references(self, arguments: str) -> list[str]:
        """A stored result brings its untrusted text along, even into another conversation."""
        references = references_in(arguments)
        runs = untrusted_runs_behind(self._journal.store.database, self._spec, references) if references else []
        for run_id in runs:
            self._journal.note_untrusted(run_id)
        return runs

    def _has_untrusted_text(self, more_runs: Sequence[str]) -> bool:
        if self._journal.has_untrusted or more_runs:
            return True
        return any(untrusted_results_in(self._spec.history, self._catalog))

    def _is_a_models_write(self, skill: Skill, arguments: JsonObject) -> bool:
        if KINDS[skill.kind].as_called(skill, arguments).effect == "read":
            return False
        return self._is_under_a_models_call or bool(self._other_models_words.folded)

    def _unfounded(self, grounded: Iterable[GroundedValue], said: Text, results: Text) -> Iterator[GroundedValue]:
        for each in grounded:
            if not self._is_founded(each, said, results) and not self._evidence.is_in_an_answer(each.value):
                yield each

    def _is_founded(self, grounded: GroundedValue, said: Text, results: Text) -> bool:
        _, value, only_from_user = grounded
        evidence, is_own = self._evidence, keys.is_own_call(self._key)
        if is_own and said.holds_as_written(value):
            return True
        if is_own and not only_from_user and results.holds_as_written(value):
            return True
        if not self._is_up_to_a_model(value) or evidence.users_words.holds(value) or evidence.context.holds(value):
            return True
        if only_from_user:
            return self._is_settled(value)
        if self._is_from_client:  # what its model has read is not known here
            return True
        if results.holds(value) or Text([self._spec.instructions]).holds(value):
            return True
        is_from_the_workflow = not is_own and (said.holds(value) or not self._was_made_by_a_model(self._key))
        if is_from_the_workflow and not self._was_chosen_above(value):  # its author put it in the step, or in the goal
            return True
        if evidence.earlier_results.holds(value) or evidence.attached_text.holds(value) or self._is_settled(value):
            return True
        return not is_own and evidence.is_in_a_result_of_this_run(value)

    def _is_vouched_for(self, value: Any, skill: Skill) -> bool:
        evidence = self._evidence
        if evidence.users_words.holds(value) or evidence.context.holds(value):
            return True
        from_the_application = Text([self._spec.instructions, self._system_prompt()])
        if from_the_application.holds(value) or Text.of_value(skill.input_schema).holds(value):
            return True
        return self._is_settled(value) or evidence.is_in_a_trusted_result(value) or evidence.is_in_an_answer(value)

    def _is_up_to_a_model(self, value: Any) -> bool:
        """All is, under a model's call. A workflow that the application calls is its author's, but for its prompts."""
        return self._is_under_a_models_call or self._was_chosen_above(value)

    def _was_chosen_above(self, value: Any) -> bool:
        """Whether a model handed it to a skill that this call is within, or gave it as its answer to a step."""
        said = self._other_models_words
        if said.folded:  # a workflow may have put words of its own round the model's
            parts = [as_text(value), *(each.value for each in identifiers_in("", value))]
            if any(said.mention(part) is not None for part in parts):
                return True
        return any(self._was_made_by_a_model(key) and self._hands_on(call, value) for key, call in self._enclosing)

    def _is_settled(self, value: Any) -> bool:
        """Whether a skill that this call is within states it, or was approved with it."""
        for key, call in self._enclosing:
            if self._was_approved(key, call, value):
                return True
            skill = self._catalog.version(call.skill, call.version)
            is_stated = Text.of_value(KINDS[skill.kind].constants(skill)).holds(value)
            if (is_stated or Text.of_value(_defaults(skill)).holds(value)) and not self._was_chosen_above(value):
                return True
        return False

    def _was_approved(self, key: str, call: Prepared, value: Any) -> bool:
        """Whether an approver was shown it as a stranger's and left it in, or put it in themselves."""
        was_shown = any(Text([origin.value]).holds(value) for origin in call.origins)
        decided = self._evidence.step(keys.approve(key)) if call.approval else None
        if decided is None or decided.result.amended is None:
            return was_shown
        is_there_now = Text.of_value(decided.result.amended.arguments).holds(value)
        return is_there_now and (was_shown or not Text.of_value(call.arguments).holds(value))

    def _was_made_by_a_model(self, key: str) -> bool:
        return self._spec.from_model if key == keys.DIRECT_CALL else keys.origin(key) == key

    def _hands_on(self, call: Prepared, value: Any) -> bool:
        chosen = {name: each for name, each in call.arguments.items() if call.sources.get(name) != "default"}
        return Text.of_value(list(chosen.values())).holds(value)

    @cached_property
    def _other_models_words(self) -> Text:
        return self._evidence.models_words(keys.conversation_of(self._key))

    @cached_property
    def _enclosing(self) -> list[tuple[str, Prepared]]:
        if keys.is_own_call(self._key):
            return []
        steps = ((key, self._evidence.step(keys.prepare(key))) for key in keys.ancestors(self._key))
        return [(key, step.result) for key, step in steps if step]

    def _without_secrets(self, origin: ValueOrigin, own_secrets: Sequence[str]) -> ValueOrigin:
        """A mask knows a secret only whole, and both an excerpt and a value may hold part of one."""
        secrets = (*own_secrets, *self._journal.secrets)
        if not secrets:
            return origin
        whole = next((each for each in secrets if Text([each]).mention(origin.value) is not None), origin.value)
        return replace(origin, value=whole, excerpt="")


def _defaults(skill: Skill) -> list[Any]:
    fields = skill.input_schema.get("properties", {}).values()
    return [field["default"] for field in fields if isinstance(field, dict) and "default" in field]
