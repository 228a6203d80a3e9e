"""The rules by id, what they report, and how they are switched off."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import View
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr

Severity = Literal["error", "warning"]

ERRORS = ("unreadable", "duplicate-id", "broken-link", "function-mismatch", "no-description")
WARNINGS = (
    "vague-description",
    "bare-description",
    "long-description",
    "no-when",
    "no-returns",
    "no-vague-case",
    "unknown-skill",
    "hedging",
    "only-if-asked",
    "call-example",
    "too-many-parameters",
    "opaque-parameter",
    "undescribed-parameter",
    "unexplained-number",
    "open-to-invention",
    "confusable",
    "mixed-verbs",
    "too-many-pinned",
    "prompt-repeats-skill",
    "prompt-discourages-calls",
)
RULES = (*ERRORS, *WARNINGS)


class Finding(View, frozen=True, kw_only=True):
    skill: str  # empty for a file that does not load
    rule: str
    severity: Severity
    message: str
    rewrite: str  # <angle brackets> mark what only the author knows
    file: str | None
    line: int | None


def finding(skill: Skill, rule: str, path: str, message: str, rewrite: str) -> Finding:
    """`path` is the dotted place in the manifest."""
    return Finding(
        skill=skill.id,
        rule=rule,
        severity="error" if rule in ERRORS else "warning",
        message=message,
        rewrite=rewrite,
        file=skill.origin.file or None,
        line=skill.origin.line(path),
    )


def finding_of(error: SkilldeckError, rule: str, skill_id: str = "") -> Finding:
    rewrite = error.mend or tr("Correct the file.")
    return Finding(
        skill=skill_id,
        rule=rule,
        severity="error",
        message=error.cause,
        rewrite=rewrite,
        file=error.file,
        line=error.line,
    )


class Ignored:
    """Entries are "rule", or "skill:rule" where the skill may be a glob pattern and the rule `*`."""

    def __init__(self, entries: Iterable[str] = ()) -> None:
        self._patterns: dict[str, list[str]] = {}
        for entry in entries:
            skills, _, rule = entry.strip().replace("：", ":").rpartition(":")
            is_known = rule in RULES or (skills and rule == "*") or rule in _rules_of_kinds()
            if not is_known:
                known = dict.fromkeys((*RULES, *_rules_of_kinds()))
                mend = suggest(rule.lower(), known) or tr("The rules are {known}.", known=", ".join(known))
                raise SkilldeckError(tr("There is no lint rule {rule!r} to ignore.", rule=rule), mend)
            self._patterns.setdefault(rule, []).append(skills or "*")

    def __contains__(self, found: Finding) -> bool:
        patterns = (*self._patterns.get(found.rule, ()), *self._patterns.get("*", ()))
        return any(fnmatchcase(found.skill, pattern) for pattern in patterns)


def _rules_of_kinds() -> list[str]:
    return [rule for kind in KINDS for rule in kind.lint_rules]
