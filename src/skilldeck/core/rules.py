"""A skill's rules as data: how one is written, and what it decided about a call."""

from typing import Literal

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.text import pattern
from skilldeck.core.translatable import joined, tr

RuleKey = Literal["check", "approval"]
RULE_KEYS: tuple[RuleKey, ...] = ("check", "approval")
# How a rule is given: as "file.py:name" or "package.module:name", as a function passed to `@skill`, or as neither.
RuleForm = Literal["entry", "decorator", "expression"]
# "broke": it could not be worked out. "skipped": it is a function, and this host runs none of the application's code.
RuleResult = Literal["passed", "refused", "asks", "broke", "skipped"]

DECORATOR_PREFIX = "@"  # no expression or entry begins so


class Ruling(Record, frozen=True):
    """What one rule decided about one call."""

    key: RuleKey
    rule: str  # as the skill or the settings give it
    result: RuleResult
    detail: str = ""  # why it broke


class Approvers(Record, frozen=True):
    """Who may approve a call."""

    grants: tuple[str, ...] = ()  # they need all of these
    second_person: bool = False  # and must not be the one who asked

    def cover(self, other: "Approvers") -> bool:
        """Whether whoever may approve under these rules may also under the other's."""
        return set(self.grants) >= set(other.grants) and self.second_person >= other.second_person


class Amendment(Record, frozen=True):
    """A call as its approver has changed it, validated again."""

    arguments: JsonObject
    fingerprint: str  # as in `Prepared`
    changes: JsonObject  # only the arguments that differ, with secrets masked


def form_of(rule: str) -> RuleForm:
    if rule.startswith(DECORATOR_PREFIX):
        return "decorator"
    # An expression has a colon only within brackets or quotes.
    is_entry = pattern(r"(.+\.py|[\w.]+):[\w.]+").fullmatch(rule)
    return "entry" if is_entry else "expression"


def ruling_note(ruling: Ruling) -> str:
    """For a trace. A rule that simply let the call pass needs none."""
    subject = (
        tr("the check `{rule}`", rule=ruling.rule)
        if ruling.key == "check"
        else tr("the approval rule `{rule}`", rule=ruling.rule)
    )
    endings = {
        "passed": "",
        "refused": tr("refused it"),
        "asks": tr("asks for a person"),
        "broke": tr("could not be worked out: {detail}", detail=ruling.detail),
        "skipped": tr("was not run"),
    }
    return joined(" ", [subject, endings[ruling.result]]) if endings[ruling.result] else ""
