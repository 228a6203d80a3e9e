"""The fields that an author may set on a skill, shared by manifests, workflows and the decorator."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.document import SourceDocument, join
from skilldeck.core.errors import FailureKind, SkilldeckError
from skilldeck.core.rates import parse_rates
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Sample, SideEffect, Skill
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.schema.normalise import SchemaProblem, normalise
from skilldeck.sources.confirm import check_confirm

_VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z.+_-]{0,63}")
_WORD_LISTS = ("keywords", "tags", "permissions", "dependencies", "model_fields", "models")


class CommonFields(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What every kind of manifest may say. A reader extends it with the keys of its own kind."""

    id: str
    description: str = ""
    version: str = ""
    name: str = ""
    author: str = ""
    keywords: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    input_schema: JsonObject | None = None
    output_schema: JsonObject | None = None
    model_fields: tuple[str, ...] = ()
    permissions: tuple[str, ...] = ()
    timeout: Annotated[float, Meta(gt=0, le=31_536_000)] | None = None
    rate_limit: str | None = None
    concurrency: Annotated[int, Meta(ge=1)] | None = None
    approval: bool | int | str = False
    check: str = ""
    approver: str = ""
    second_person: bool = False
    confirm: bool | str | dict[str, str] = False
    expires_in: Annotated[float, Meta(gt=0, le=31_536_000)] | None = None
    final: bool = False
    repeatable: bool = False
    untrusted: bool = False
    pinned: bool = False
    hidden: bool = False
    models: tuple[str, ...] = ()
    samples: tuple[Sample, ...] = ()


class CallFields(CommonFields, frozen=True, kw_only=True):
    """What may stand under `skill:`, whatever is behind it."""

    effect: SideEffect = "write"
    retries: Annotated[int, Meta(ge=0, le=100)] = 3


def build_skill(document: SourceDocument, fields: CommonFields, **particular: Any) -> Skill:
    """The skill that `fields`, converted from `document`, declare. `particular` gives `kind`, `body` and the like."""
    values = {name: getattr(fields, name) for name in fields.__struct_fields__ if name in _SKILL_FIELDS}
    values.update({name: _words(values[name]) for name in _WORD_LISTS if values.get(name)})
    values.update({name: values[name].strip() for name in ("id", "description", "name", "author", "version")})
    if problem := id_problem(values["id"]):
        raise document.error("id", *problem)
    check_version(document, values["version"])
    problem = None if fields.rate_limit is None else rate_problem(fields.rate_limit)
    if problem:
        raise document.error("rate_limit", *problem)
    values |= _rules(document, fields, particular)
    if fields.pinned and fields.hidden:
        raise document.error(
            "pinned", tr("A hidden skill is never offered, so it cannot be pinned."), tr("Keep one of the two.")
        )
    for index, sample in enumerate(fields.samples):
        if sample.error is not None and sample.error not in get_args(FailureKind):
            mend = tr("Write one of: {names}.", names=", ".join(get_args(FailureKind)))
            raise document.error(
                f"samples.{index}.error", tr("{error!r} is not a kind of failure.", error=sample.error), mend
            )
    for key, role in _SCHEMA_ROLES.items():
        if (declared := getattr(fields, key)) is not None and key not in particular:
            with schema_errors(document, key):
                values[key] = normalise(declared, role=role)
    skill = Skill(origin=document.origin, **values | particular)
    with errors_at(document, "confirm"):
        check_confirm(skill)
    return skill


_SCHEMA_ROLES: dict[str, Literal["input", "output"]] = {"input_schema": "input", "output_schema": "output"}
_SKILL_FIELDS = frozenset(Skill.__struct_fields__) - {"files", *_SCHEMA_ROLES}


def _rules(document: SourceDocument, fields: CommonFields, particular: JsonObject) -> JsonObject:
    rules: JsonObject = {}
    if fields.approval is not False or fields.check:
        from skilldeck.sources.rules import read_approval, read_check

        with errors_at(document, "approval"):
            rules["approval"] = read_approval(fields.approval)
        with errors_at(document, "check"):
            rules["check"] = fields.check and read_check(fields.check)
    for key in ("approver", "second_person"):
        if getattr(fields, key) and not (rules | particular).get("approval"):
            cause = tr("`{key}` says who may approve, but no call of this skill needs approval.", key=key)
            raise document.error(key, cause, tr("Add `approval`: true, an expression or a function."))
    return rules


def _words(written: tuple[str, ...]) -> tuple[str, ...]:
    """YAML reads `a, b` and `[文档，检索]` as one item each."""
    words = (word.strip() for item in written for word in re.split("[,，、]", item))
    return tuple(dict.fromkeys(word for word in words if word))


def id_problem(skill_id: str) -> tuple[str, str] | None:
    """The cause and the mend, if this cannot be a skill's id."""
    if skill_id == SYSTEM_PROMPT_ID:
        return tr("The id {skill_id!r} is kept for the system prompt.", skill_id=skill_id), tr("Choose another.")
    if not 0 < len(skill_id) <= 128 or not skill_id.isprintable() or "@" in skill_id or "," in skill_id:
        return tr("{skill_id!r} cannot be an id.", skill_id=clip(skill_id, 60)), tr(
            "Use 1 to 128 printable characters, without @ or a comma."
        )
    return None


def rate_problem(rate: str) -> tuple[str, str] | None:
    """The cause and the fix, if this cannot be a `rate_limit`."""
    try:
        parse_rates(rate)
    except ValueError:
        cause = tr("The rate limit {rate!r} is not understood.", rate=clip(rate, 60))
        return cause, tr("Write calls per second, minute, hour or day, such as `10/minute` or `3/hour per user`.")
    return None


def check_version(document: SourceDocument, version: str) -> None:
    if version and not _VERSION.fullmatch(version):
        mend = tr("Write one such as 1.2.0, or leave it out to have it numbered.")
        raise document.error("version", tr("{version!r} cannot be a version.", version=clip(version, 60)), mend)


@contextmanager
def schema_errors(document: SourceDocument, key: str) -> Iterator[None]:
    """Gives a problem in the schema under `key` its file and line."""
    try:
        yield
    except SchemaProblem as problem:
        path = join(key, problem.path) if problem.path else key
        raise document.error(path, tr("`{path}`: {cause}", path=path, cause=problem.cause), problem.mend) from None


@contextmanager
def errors_at(document: SourceDocument, path: str) -> Iterator[None]:
    """Gives an error that names no file the place of `path`."""
    try:
        yield
    except SkilldeckError as error:
        if error.file:
            raise
        raise document.error(path, error.cause, error.mend) from error.__cause__
