"""What a conversation holds that a value can have come from. All of it is read from the record, and only when asked.

Journals are the source, not messages. They hold each result whole, with the steps of workflows, whatever the model
was shown and whatever a summary has since replaced.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.errors import NotFound
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.file_types import IMAGES, PDF, is_text
from skilldeck.core.files import Attachment
from skilldeck.core.kind_table import KINDS
from skilldeck.core.messages import Message, ToolResult, UserMessage
from skilldeck.engine import keys
from skilldeck.evidence.strangers import StrangersWords, UntrustedText
from skilldeck.evidence.text import Text, as_text, readable
from skilldeck.registry.catalog import Catalog
from skilldeck.schema.fields import leaves
from skilldeck.store.files import read_files
from skilldeck.store.journal import Journal
from skilldeck.store.runs import Step
from skilldeck.store.untrusted import attachments_of, untrusted_runs

RUNS_LOOKED_BACK = 500


@dataclass
class RecordedCall:
    run: str
    key: str
    prepared: Prepared
    is_untrusted: bool  # by its own mark, or by that of a preset or workflow that it is a step of
    outcome: Outcome

    @cached_property
    def arguments(self) -> Text:
        return Text.of_value(self.prepared.arguments)

    @cached_property
    def result(self) -> Text:
        """An error's words count only against a value, since they may quote one that was made up."""
        outcome = self.outcome
        if outcome.failure and self.is_untrusted:
            return Text([outcome.failure.message, outcome.failure.hint, outcome.failure.detail])
        return Text(()) if outcome.failure else Text.of_value(outcome.value)

    @property
    def is_own_work(self) -> bool:
        """Whether its result is neither a model's words nor another result passed on."""
        kind = KINDS[self.prepared.kind]
        return not kind.interpreted and not kind.internal


class Evidence:
    """Of one run's conversation. Its methods may read the store."""

    def __init__(self, journal: Journal, *, trusts_attachments: bool) -> None:
        self.journal = journal
        self._trusts_attachments = trusts_attachments
        self._spec = journal.spec
        self._store = journal.store
        self._ended: dict[tuple[str, str], RecordedCall] = {}
        self._journals: dict[str, list[Step]] = {}  # of other runs
        self._strangers = StrangersWords(())

    @cached_property
    def context(self) -> Text:
        return Text(as_text(leaf) for _, leaf in leaves(self._spec.context, ()))

    @cached_property
    def users_words(self) -> Text:
        """In the whole conversation. An application that calls a skill itself is the user of that call."""
        spec = self._spec
        said = [each.text for each in self._earlier_messages if isinstance(each, UserMessage) and not each.from_runtime]
        if spec.kind != "call":
            said.append(spec.request)
        elif not spec.from_model:
            said.append(readable(as_text(spec.arguments)))
        return Text(said)

    @cached_property
    def earlier_results(self) -> Text:
        results = (each for each in self._earlier_messages if isinstance(each, ToolResult) and each.ok)
        return Text(json=(each.content for each in results))

    @cached_property
    def attached_text(self) -> Text:
        return Text(folded="\0".join(each.text.folded for each in self._attachments))

    def steps(self) -> dict[str, Step]:
        """Of this run. A Temporal activity holds none of them itself."""
        held = dict(self.journal.steps)
        if any(key in held for key in keys.FIRST_STEPS):
            return held
        return {step.key: step for step in self._store.runs.steps(self._spec.id)} | held

    def own_calls(self) -> list[RecordedCall]:
        return self._ended_calls(self._spec.id, list(self.steps().values()))

    def models_words(self, before: str) -> Text:
        """What the models that this run's skills asked have said, apart from the one in the conversation `before`."""
        said = []
        for key, step in self.steps().items():
            if step.kind == "model" and not keys.is_own_turn(key) and not keys.is_turn_of(key, before):
                said.append(readable(step.result.text))
        return Text(said)

    def strangers_words(self, catalog: Catalog, more_runs: Sequence[str] = ()) -> StrangersWords:
        noted = untrusted_runs(self._store.database, self._spec.scope, RUNS_LOOKED_BACK)
        sources = [
            UntrustedText(ValueOrigin("", "", "result", call.prepared.skill, call.run, call.key), call.result)
            for call in self._calls_of([*noted, *more_runs])
            if call.is_untrusted
        ]
        sources += self._brought_results(catalog)
        if not self._trusts_attachments:
            sources += self._attachments
        if [each.origin for each in sources] != [each.origin for each in self._strangers.sources]:
            self._strangers = StrangersWords(sources)
        return self._strangers

    def is_in_a_trusted_result(self, value: Any) -> bool:
        """A skill that gives back what it was handed does not vouch for it."""
        if self._trusts_attachments and self.attached_text.holds(value):
            return True
        return any(
            call.result.holds(value) and call.arguments.mention(as_text(value)) is None
            for call in self._calls_of(self._runs_of_the_session)
            if call.is_own_work and not call.is_untrusted
        )

    def is_in_an_answer(self, value: Any) -> bool:
        """What a user answers to a skill's question is their own words too."""
        steps = (step for _, steps in self._journals_of(self._runs_of_the_session) for step in steps)
        answers = [step.result.answer for step in steps if step.kind == "approve" and step.result.answer is not None]
        return Text.of_value(answers).holds(value)

    @cached_property
    def _earlier_messages(self) -> Sequence[Message]:
        spec = self._spec
        if not spec.takes_turns or spec.brings_history:
            return spec.history
        exchanges = self._store.sessions.between(spec, 0, 2**62).values()
        return [*spec.history, *(message for exchange in exchanges for message in exchange.conversation.messages)]

    @cached_property
    def _runs_of_the_session(self) -> list[str]:
        spec = self._spec
        if not spec.session:
            return []
        listed = self._store.runs.newest(RUNS_LOOKED_BACK, user=spec.user or "", session=spec.session)
        return [run.spec.id for run in listed]

    @cached_property
    def _attachments(self) -> list[UntrustedText]:
        if not self.journal.has_untrusted:
            return []
        found: dict[Attachment, str] = {}
        for run_id in untrusted_runs(self._store.database, self._spec.scope, RUNS_LOOKED_BACK):
            with suppress(NotFound):  # it has just been pruned
                found |= dict.fromkeys(attachments_of(self._store.runs.get(run_id).spec), run_id)
        return [self._text_of(attachment, run_id) for attachment, run_id in found.items()]

    def _text_of(self, attachment: Attachment, run_id: str) -> UntrustedText:
        """A model reads images and PDFs itself. Any other file that is not text reaches it only through a skill."""
        parts = [attachment.name, attachment.reference]
        if is_text(attachment.mime_type):
            files = read_files(self._store.database, self._spec.user, [attachment.reference])
            parts += [file.content.decode(errors="replace") for file in files.values()]
        origin = ValueOrigin("", "", "attachment", attachment.name, run_id)
        return UntrustedText(origin, Text(parts), is_unread=attachment.mime_type in (*IMAGES, PDF))

    def _brought_results(self, catalog: Catalog) -> Iterator[UntrustedText]:
        """Those of untrusted skills in a history that the caller brought, which may be in no journal of ours."""
        for result in untrusted_results_in(self._spec.history, catalog):
            yield UntrustedText(ValueOrigin("", "", "result", result.name), Text(json=[result.content]))

    def _calls_of(self, earlier_runs: Sequence[str]) -> Iterator[RecordedCall]:
        """Within each run, the newest first."""
        for run_id, steps in self._journals_of(earlier_runs):
            yield from reversed(self._ended_calls(run_id, steps))

    def _journals_of(self, earlier_runs: Sequence[str]) -> Iterator[tuple[str, list[Step]]]:
        """This run's, and then theirs."""
        yield self._spec.id, list(self.steps().values())
        for run_id in dict.fromkeys(earlier_runs):
            if run_id != self._spec.id:
                if run_id not in self._journals:
                    self._journals[run_id] = self._store.runs.steps(run_id)
                yield run_id, self._journals[run_id]

    def _ended_calls(self, run_id: str, steps: Sequence[Step]) -> list[RecordedCall]:
        prepared = {keys.parent(step.key): step.result for step in steps if step.kind == "prepare"}
        marked = {key for key, call in prepared.items() if call.untrusted}
        calls = []
        for step in steps:
            if step.kind in ("invoke", "conclude") and step.result.is_final:
                key = keys.parent(step.key)
                if (run_id, key) not in self._ended:
                    is_untrusted = key in marked or not marked.isdisjoint(keys.ancestors(key))
                    self._ended[run_id, key] = RecordedCall(run_id, key, prepared[key], is_untrusted, step.result)
                calls.append(self._ended[run_id, key])
        return calls


def untrusted_results_in(messages: Sequence[Message], catalog: Catalog) -> Iterator[ToolResult]:
    for message in messages:
        if isinstance(message, ToolResult) and message.name:
            skill = catalog.find(message.name)
            if skill and skill.untrusted:
                yield message
