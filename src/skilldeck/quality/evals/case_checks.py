"""Checking a case against the deck, so that a slip of the pen is not taken for the model's."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.host.specs import identifier, names, request_text
from skilldeck.quality.evals.case import Case, Expected, Forbidden, Turn
from skilldeck.quality.evals.matching import as_written, form_problems
from skilldeck.registry.catalog import Catalogs
from skilldeck.schema.shape import Document as Schema
from skilldeck.schema.shape import Shape

Part = TypeVar("Part", Case, Turn)
Named = TypeVar("Named", Expected, Forbidden)

_MOST_CALLS = 100
_MOST_TURNS = 100


def check_case(catalogs: Catalogs, case: Case, document: SourceDocument) -> None:
    """A skill that is disabled or awaits review is fine here: the eval says that the case could not run."""
    _check_shape(case, document)
    path = "request"
    try:
        for at, turn in enumerate(case.messages):
            path = f"turns.{at}.request" if case.turns else "request"
            request_text(turn.request)
        for path, given in (("tags", case.tags), ("grants", case.grants)):
            names(given, path)
        path = "user"
        if case.user is not None:
            identifier(case.user, path)
        for path, skill_id in _named_skills(case):  # noqa: B007
            _check_name(catalogs, skill_id)
    except SkilldeckError as error:
        raise document.error(path, error.cause, error.mend) from None
    for path, value in _expected_values(case):
        for problem in form_problems(value, path):
            raise document.error(*problem)


def with_checked_arguments(catalogs: Catalogs, case: Case, document: SourceDocument) -> Case:
    """Each argument must be one that its skill takes, and an unquoted number that it takes as text becomes that."""

    def checked(part: Part, prefix: str) -> Part:
        never = [_checked_call(catalogs, each, document, f"{prefix}never.{at}") for at, each in enumerate(part.never)]
        part = replace(part, never=tuple(never))
        if part.calls is None:
            return part
        calls = [_checked_call(catalogs, each, document, f"{prefix}calls.{at}") for at, each in enumerate(part.calls)]
        return replace(part, calls=tuple(calls))

    turns = tuple(checked(turn, f"turns.{at}.") for at, turn in enumerate(case.turns))
    return replace(checked(case, ""), turns=turns)


def _check_shape(case: Case, document: SourceDocument) -> None:
    if case.turns and case.request:
        raise document.error(
            "request", tr("A case has a `request` or `turns`, not both."), tr("Make it the first turn.")
        )
    if not case.turns and not case.request:
        raise document.error("request", tr("`request` is missing or empty."), tr("Add it, or give the case `turns`."))
    if case.turns and case.pause is not None:
        raise document.error(
            "pause", tr("In a case with `turns`, a pause belongs to one of them."), tr("Move it there.")
        )
    parts = [part for _, part in _parts(case)]
    judges_more = case.state or any(part.answer or part.never or part.pause is not None for part in parts)
    if not judges_more and all(part.calls is None for part in parts):
        mend = tr("Add it (`calls: []` if there should be none), or say what the `answer` must be.")
        raise document.error("calls", tr("`calls` is missing."), mend)
    if case.until == "calls" and (judges_more or case.turns):
        raise document.error(
            "until", tr("A case that stops at its calls can judge nothing else."), tr("Leave `until` out.")
        )
    if len(case.wanted) > _MOST_CALLS:
        raise document.error(
            "calls", tr("A case may expect at most {limit} calls.", limit=_MOST_CALLS), tr("Split it.")
        )
    if len(case.turns) > _MOST_TURNS:
        raise document.error("turns", tr("A case may have at most {limit} turns.", limit=_MOST_TURNS), tr("Split it."))
    for prefix, part in _parts(case):
        if part.ordered and not part.calls:
            raise document.error(
                f"{prefix}ordered", tr("There are no `calls` beside `ordered`."), tr("Put it beside them.")
            )


def _parts(case: Case) -> Iterator[tuple[str, Case | Turn]]:
    yield "", case
    yield from ((f"turns.{at}.", turn) for at, turn in enumerate(case.turns))


def _named_skills(case: Case) -> Iterator[tuple[str, str]]:
    for prefix, part in _parts(case):
        yield from ((f"{prefix}calls.{at}.skill", call.skill) for at, call in enumerate(part.calls or ()))
        yield from ((f"{prefix}never.{at}", call.skill) for at, call in enumerate(part.never))
        yield from ((f"{prefix}pause.{at}.skill", each.skill) for at, each in enumerate(part.pause or ()) if each.skill)
    yield from ((f"offered.{at}", skill) for at, skill in enumerate(case.offered or ()))
    yield from ((f"state.{at}.skill", each.skill) for at, each in enumerate(case.state) if each.skill)


def _check_name(catalogs: Catalogs, skill_id: str) -> None:
    if "*" not in skill_id:
        catalogs.registry.history(skill_id)
    elif not any(fnmatchcase(known, skill_id) for known in catalogs.current().cards()):
        raise SkilldeckError(
            tr("No skill matches {skill_id!r}.", skill_id=skill_id), tr("`skilldeck list` shows the skills.")
        )


def _expected_values(case: Case) -> Iterator[tuple[str, object]]:
    def of(arguments: JsonObject | None, path: str) -> Iterator[tuple[str, object]]:
        return ((f"{path}.arguments.{name}", value) for name, value in (arguments or {}).items())

    for prefix, part in _parts(case):
        for at, call in enumerate(part.calls or ()):
            yield from of(call.arguments, f"{prefix}calls.{at}")
        for at, forbidden in enumerate(part.never):
            yield from of(forbidden.arguments, f"{prefix}never.{at}")
    yield from ((f"state.{at}.result", each.result) for at, each in enumerate(case.state))


def _checked_call(catalogs: Catalogs, call: Named, document: SourceDocument, path: str) -> Named:
    """A name that any stored version takes is fine, since a case may be written for one that is not active."""
    if not call.arguments or (isinstance(call, Forbidden) and "*" in call.skill):
        return call
    unknown, known = list(call.arguments), dict[str, Shape]()
    released: list[str] = [entry.version for entry in reversed(catalogs.registry.history(call.skill))]
    roots = []
    current = catalogs.current().find(call.skill)  # which may be a draft
    for version in (current.version, *released) if current else released:
        roots.append(Schema(catalogs.registry.get(call.skill, version).input_schema).root)
        shapes = roots[-1].variants
        known = known or {name: field for shape in shapes for name, field in shape.properties.items()}
        unknown = [name for name in unknown if not any(shape.key(name) for shape in shapes)]
        if not unknown:
            break
    for name in unknown:
        mend = suggest(name, known) or tr("It takes {known}.", known=", ".join(known) or tr("nothing"))
        raise document.error(
            f"{path}.arguments.{name}", tr("{skill} has no parameter {name!r}.", skill=call.skill, name=name), mend
        )
    return replace(call, arguments=as_written(call.arguments, roots, document.spellings, f"{path}.arguments"))
