"""The rule that advice on which skills to call, and in what order, names only skills that exist."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence

from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.quality.lint.wording import pattern
from skilldeck.schema.keywords import descend

# Written as code is: in backticks, as snake_case or as camelCase. Not a part of a path, address or file name.
_NAME = re.compile(
    r"`([^\W\d][\w-]*)(?:\(\))?`"
    r"|(?<![A-Za-z0-9_./@$`-])([a-z][a-z0-9]*(?:(?:_[a-z0-9]+)+|(?:[A-Z][a-z0-9]+)+))(?![A-Za-z0-9_/@=`-]|\.\w)"
)
_ORDER_BEFORE = pattern(r"""
    (?:\b(?:call(?:ing)?|us(?:e|ing)|run(?:ning)?|invoke|try|then|first|next|finally|before|after|followed\ by
          |(?:start|begin|end|finish)\ with|returned\ by|order:)(?:\ the)?(?:\ skill|\ tool)?,?
       | 调用|[使改先再]用|执行|先|再|然后|接着|最后|顺序[：:为是] | →|-> | ^\s*\d+[.、)])\s*$
""")
_ORDER_AFTER = pattern(r"\s*(?:→|->|之[前后]|返回的|(?:first|returned|before)\b|,?\ then\b)")
_A_PLACE = pattern(r"\b(?:from|in|into|on|of|at|table|column|field|file|folder)\ $")  # "select from sales_2024 first"
_LISTED_AFTER = pattern(r"\s*(?:[,，、]|,?\ ?\b(?:and|or)\b|[和或与])\s*")
_LOOK_BACK = 30


def check_references(skills: Sequence[Skill], registered: Callable[[], Collection[str]]) -> Iterator[Finding]:
    """`registered` gives the deck's other ids. It is asked only about a name that is not among `skills`."""
    ids = {*RUNTIME_SKILLS, *(skill.id for skill in skills)}
    other_words: set[str] | None = None
    for skill, path, where, text in _advice(skills):
        names = list(dict.fromkeys(_names_to_call(text)))
        if ids.issuperset(names):
            continue
        if other_words is None:
            other_words = {word for each in skills for word in _words_of_schemas(each)}
        for name in names:
            if name in ids or name in other_words or name in registered():
                continue
            # Instructions tell of many things to run, so they count only where they also name a skill.
            if path == "body" and not any(each in ids or each in registered() for each in names):
                break
            rewrite = suggest(name, [*ids, *registered()]) or tr("Add that skill, or take its name out.")
            place = "description" if path == "description" else ""
            yield finding(
                skill,
                "unknown-skill",
                place,
                tr("{where} names {name!r}, and there is no such skill.", where=where, name=name),
                rewrite,
            )


def _advice(skills: Sequence[Skill]) -> Iterator[tuple[Skill, str, str, str]]:
    """Each text with its skill, its part of that skill, and what to call it. A pack's guide comes once."""
    packs = set()
    for skill in skills:
        if skill.hidden:
            continue
        yield skill, "description", tr("The description"), skill.description
        kind = KINDS[skill.kind]
        if kind.gives_instructions:
            yield skill, "body", tr("The text"), kind.text(skill)
        if skill.pack and skill.pack not in packs:
            packs.add(skill.pack)
            yield skill, "pack", tr("The guide of its pack {pack!r}", pack=skill.pack.id), skill.pack.guide


def _names_to_call(text: str) -> Iterator[str]:
    for line in text.splitlines():
        last_end = None  # of the previous name that counted
        for found in _NAME.finditer(line):
            start, end = found.span()
            is_listed = last_end is not None and _LISTED_AFTER.fullmatch(line, last_end, start)
            before = line[max(start - _LOOK_BACK, 0) : start]
            order_follows = _ORDER_AFTER.match(line, end) and not _A_PLACE.search(before)
            if is_listed or _ORDER_BEFORE.search(before) or order_follows:
                last_end = end
                yield found[1] or found[2]


def _words_of_schemas(skill: Skill) -> Iterator[str]:
    """Parameters, fields and their values look like ids too."""
    for schema in (skill.input_schema, skill.output_schema or {}):
        for _, part in descend(schema):
            yield from part.get("properties", ())
            yield from (value for value in part.get("enum", ()) if isinstance(value, str))
