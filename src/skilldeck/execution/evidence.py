"""What a conversation holds that a value can have come from. All of it is read from the record, and only when asked.

Journals are the source, not messages. They hold each result whole, with the steps of workflows, whatever the model
was shown and whatever a summary has since replaced.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, takewhile
from typing import Any

from skilldeck.core.errors import NotFound
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.file_types import IMAGES, PDF, is_text
from skilldeck.core.files import Attachment
from skilldeck.core.messages import Message, ToolResult, UserMessage
from skilldeck.engine import keys
from skilldeck.evidence.strangers import StrangersWords, UntrustedText
from skilldeck.evidence.text import Text, as_text
from skilldeck.execution.call_index import CallIndex
from skilldeck.registry.catalog import Catalog
from skilldeck.schema.fields import leaves
from skilldeck.store.files import read_files
from skilldeck.store.journal import Journal
from skilldeck.store.runs import Step
from skilldeck.store.untrusted import attachments_of, untrusted_runs

RUNS_LOOKED_BACK = 500


class Evidence:
    """Of one run's conversation. Its methods may read the store, and may be called from several threads."""

    def __init__(self, journal: Journal, *, trusts_attachments: bool) -> None:
        self.journal = journal
        self._trusts_attachments = trusts_attachments
        self._spec = journal.spec
        self._store = journal.store
        self._indexes: dict[str, CallIndex] = {}
        self._indexing = threading.Lock()
        self._strangers: StrangersWords | None = None

    @cached_property
    def context(self) -> Text:
        return Text(as_text(leaf) for _, leaf in leaves(self._spec.context, ()))

    @cached_property
    def users_words(self) -> Text:
        """In the whole conversation. An application that calls a skill itself is the user of that call."""
        spec = self._spec
        said = [each.text for each in self._earlier_messages if isinstance(each, UserMessage) and not each.from_runtime]
        if spec.kind != "call":
            return Text([*said, spec.request])
        return Text() if spec.from_model else Text.of_value(spec.arguments)

    @cached_property
    def earlier_results(self) -> Text:
        results = (each for each in self._earlier_messages if isinstance(each, ToolResult) and each.ok)
        return Text(json=(each.content for each in results))

    @cached_property
    def attached_text(self) -> Text:
        return Text(folded="\0".join(each.text.folded for each in self._attachments))

    def step(self, key: str) -> Step | None:
        """Of this run."""
        if self._holds_its_steps():
            return self.journal.steps.get(key)
        return self._store.runs.step(self._spec.id, key)

    def models_words(self, apart_from: str) -> Text:
        """What the models that this run's skills asked have said, but for the one in the conversation `apart_from`."""
        if self._holds_its_steps():
            replies = self._own_index().replies
        else:
            replies = CallIndex(self._spec.id, self._store.runs.replies(self._spec.id)).replies
        return Text(json=[step.result.text for step in replies if not keys.is_turn_of(step.key, apart_from)])

    def strangers_words(self, catalog: Catalog, more_runs: Sequence[str] = ()) -> StrangersWords:
        noted = untrusted_runs(self._store.database, self._spec.scope, RUNS_LOOKED_BACK)
        sources = [each for index in self._indexes_of([*noted, *more_runs]) for each in reversed(index.untrusted)]
        for result in untrusted_results_in(self._spec.history, catalog):  # they may be in no journal of ours
            sources.append(UntrustedText(ValueOrigin("", "", "result", result.name), Text(json=[result.content])))
        if not self._trusts_attachments:
            sources += self._attachments
        strangers = self._strangers
        if strangers is None or len(strangers.sources) != len(sources):
            strangers = self._strangers = StrangersWords(sources)
        return strangers

    def is_in_a_result_of_this_run(self, value: Any) -> bool:
        index = self._own_index()
        texts = chain((call.result for call in reversed(index.trusted)), (each.text for each in index.untrusted))
        return any(text.holds(value) for text in texts)

    def is_in_a_trusted_result(self, value: Any) -> bool:
        """A skill that gives back what it was handed does not vouch for it."""
        if self._trusts_attachments and self.attached_text.holds(value):
            return True
        calls = (call for index in self._indexes_of(self._runs_of_the_session) for call in reversed(index.trusted))
        return any(call.result.holds(value) and call.arguments.mention(as_text(value)) is None for call in calls)

    def is_in_an_answer(self, value: Any) -> bool:
        """What a user answers to a skill's question is their own words too."""
        answers = [answer for index in self._indexes_of(self._runs_of_the_session) for answer in index.answers]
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

    def _holds_its_steps(self) -> bool:
        """A Temporal activity's journal does not."""
        return any(key in self.journal.steps for key in keys.FIRST_STEPS)

    def _indexes_of(self, other_runs: Sequence[str]) -> Iterator[CallIndex]:
        """This run's, and then theirs."""
        yield self._own_index()
        yield from (self._stored_index(run_id) for run_id in dict.fromkeys(other_runs) if run_id != self._spec.id)

    def _stored_index(self, run_id: str) -> CallIndex:
        if run_id not in self._indexes:
            self._indexes[run_id] = CallIndex(run_id, self._store.runs.steps(run_id))
        return self._indexes[run_id]

    def _own_index(self) -> CallIndex:
        """Only new steps are read, or a workflow's loop would cost the square of its length."""
        if not self._holds_its_steps():
            return self._stored_index(self._spec.id)
        steps = self.journal.steps
        with self._indexing:
            index = self._indexes.setdefault(self._spec.id, CallIndex(self._spec.id))
            while True:
                with suppress(RuntimeError):  # the loop's thread has recorded a step meanwhile
                    newest = list(takewhile(lambda step: step.key not in index.seen, reversed(steps.values())))
                    break
            index.add(reversed(newest))
            return index


def untrusted_results_in(messages: Sequence[Message], catalog: Catalog) -> Iterator[ToolResult]:
    for message in messages:
        if isinstance(message, ToolResult) and message.name:
            skill = catalog.find(message.name)
            if skill and skill.untrusted:
                yield message
