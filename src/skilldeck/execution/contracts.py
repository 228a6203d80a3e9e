"""A skill's schemas, compiled once and enforced on what goes in and what comes out."""

from functools import cached_property
from typing import Any

import msgspec

from skilldeck.core import limits
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import Failure, SkilldeckError, final_failure
from skilldeck.core.files import REFERENCE_PREFIX, File, take_files_out
from skilldeck.core.kind_table import KINDS
from skilldeck.core.plain import to_plain
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.schema.arguments import ArgumentChecker
from skilldeck.schema.fields import has_secrets, secret_values
from skilldeck.schema.output import OutputChecker

_CACHED = 2048
_UNUSABLE = tr("The skill ran, but its result is unusable")


def over_the_limit(size: str) -> Failure:
    message = tr(
        "{unusable}: {size} is over the limit of {limit:,} bytes.",
        unusable=_UNUSABLE,
        size=size,
        limit=limits.RESULT_BYTES,
    )
    return Failure("limit", message, tr("Ask for less at a time."))


class Contract:
    def __init__(self, skill: Skill) -> None:
        self.skill = skill
        self.arguments = ArgumentChecker(skill.input_schema, KINDS[skill.kind].default_depth(skill))
        self.takes_secrets = has_secrets(skill.input_schema)

    @cached_property
    def _output(self) -> OutputChecker | None:
        return OutputChecker(self.skill.output_schema) if self.skill.output_schema else None

    def check_result(self, returned: Any, files: list[File] | None = None) -> Outcome:
        """The result as plain JSON data, which is what a replay will see too. The files in it are put into `files`."""
        try:
            plain = to_plain(returned)
            encoded = msgspec.json.encode(plain)
            if files is not None and REFERENCE_PREFIX.encode() in encoded:
                files += take_files_out(plain)
                encoded = msgspec.json.encode(plain)
        except (ValueError, TypeError, RecursionError, SkilldeckError) as error:
            return Outcome(
                failure=final_failure(
                    "invalid_output", tr("{unusable}: it is not JSON data.", unusable=_UNUSABLE), ascii(error)
                )
            )
        if len(encoded) > limits.RESULT_BYTES:
            return Outcome(failure=over_the_limit(tr("{count:,} bytes", count=len(encoded))))
        value = msgspec.json.decode(encoded)
        if self._output is None or self.skill.output_schema is None:
            return Outcome(value)
        kind = KINDS[self.skill.kind]
        if value is None and kind.may_give_nothing:
            return Outcome(value)
        if failure := self._output.check(kind.part_to_check(value)):
            # Worded as a refusal, it would invite a write to be repeated.
            failure = final_failure(
                failure.kind, tr("{unusable}. {message}", unusable=_UNUSABLE, message=failure.message)
            )
        # An invalid value is kept for the trace. Nothing passes it on.
        return Outcome(value, failure, secrets=secret_values(self.skill.output_schema, value))


class Contracts:
    def __init__(self) -> None:
        self._compiled: dict[tuple[str, str], Contract] = {}

    def of(self, skill: Skill) -> Contract:
        contract = self._compiled.get((skill.id, skill.version))
        # Inherited schemas follow their source, so one version's may change.
        if contract is None or (skill.uses and contract.skill is not skill and contract.skill != skill):
            if len(self._compiled) >= _CACHED:
                self._compiled.clear()
            contract = self._compiled[skill.id, skill.version] = Contract(skill)
        return contract
