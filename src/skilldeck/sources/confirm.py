"""Checking the words that an author gives under `confirm`."""

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.core.wording import LANGUAGES


def check_confirm(skill: Skill) -> None:
    words = skill.confirm
    if isinstance(words, bool):
        return
    if not isinstance(words, dict):
        words = {LANGUAGES[0]: words}
    if not words or not all(text.strip() for text in words.values()):
        raise SkilldeckError(tr("`confirm` is empty."), tr("Write `true`, or the question that the user should read."))
    for language, text in words.items():
        if language not in LANGUAGES:
            raise SkilldeckError(
                tr("`confirm` has no language {language!r}.", language=language),
                tr("They are {languages}.", languages=", ".join(LANGUAGES)),
            )
        _check_template(text, list(skill.input_schema.get("properties", {})))


def _check_template(text: str, parameters: list[str]) -> None:
    from skilldeck.engine.workflow.errors import ExpressionError  # few skills need the expression parser
    from skilldeck.engine.workflow.expressions import expressions_in

    try:
        used = {name for each in expressions_in(text) for name in each.variables}
    except ExpressionError as error:
        raise SkilldeckError(tr("`confirm`: {cause}", cause=error.cause), error.mend) from None
    if not parameters:  # a preset's are not known yet
        return
    for name in sorted(used.difference(parameters)):
        mend = suggest(name, parameters) or tr("Name one of its `input_schema`.")
        raise SkilldeckError(
            tr("`confirm` uses {name!r}, which is not one of the skill's parameters.", name=name), mend
        )
    for name in parameters:
        if name not in used and (f"{{{name}}}" in text or f"{{{{ {name} }}}}" in text):
            raise SkilldeckError(
                tr("`confirm` would show braces in place of {name!r}.", name=name),
                tr("Write {example}.", example=f"${{{name}}}"),
            )
