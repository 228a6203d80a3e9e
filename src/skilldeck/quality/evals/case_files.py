"""Cases in YAML and JSON Lines files."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from ruamel.yaml import YAML

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, Record, to_json
from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import clip, suggest
from skilldeck.host.specs import names, request_text
from skilldeck.quality.evals.case import Case, Expected
from skilldeck.quality.evals.matching import as_written, form_problems
from skilldeck.registry.catalog import Catalogs
from skilldeck.schema.shape import Document as Schema
from skilldeck.schema.shape import Shape
from skilldeck.sources.documents import convert, read_text
from skilldeck.sources.json_reader import json_values
from skilldeck.sources.yaml_reader import read_yaml

T = TypeVar("T")

_YAML, _JSON = (".yaml", ".yml"), (".jsonl", ".json")
_SHAPE = "Write a list of cases, each with a `request` and its `calls` (`calls: []` if there should be none)."
_MOST_CALLS = 100


class _BerkeleyCall(Record, frozen=True):
    name: str
    arguments: JsonObject = {}


class _BerkeleyRow(Record, frozen=True):
    """The convention of the Berkeley Function Calling Leaderboard: each argument lists its acceptable values."""

    query: str
    id: str = ""
    tools: tuple[str, ...] | None = None
    calls: tuple[_BerkeleyCall, ...] | None = None
    offered: tuple[str, ...] | None = None
    system: str = ""


def read_cases(catalogs: Catalogs, paths: Iterable[str | Path]) -> list[Case]:
    """The cases of files and folders, checked against the deck."""
    cases: list[Case] = []
    places: dict[str, str] = {}
    for file in (file for path in paths for file in _files(Path(path))):
        before = len(cases)
        for document in _documents(file):
            case = _case(document)
            check_case(catalogs, case, document)
            if "query" not in document.data:  # published sets have such slips, and are scored as they stand
                calls = (_checked_call(catalogs, call, document, f"calls.{at}") for at, call in enumerate(case.calls))
                case = replace(case, calls=tuple(calls))
            if case.id in places:
                cause = f"The case at {places[case.id]} has the same {'id' if 'id' in document.data else 'request'}."
                raise document.error("", cause, "Keep one, or give each its own `id`.")
            places[case.id] = f"{file}:{document.origin.line()}"
            cases.append(case)
        if len(cases) == before:
            raise SkilldeckError("The file holds no case.", _SHAPE, file=file)
    return cases


def check_case(catalogs: Catalogs, case: Case, document: SourceDocument) -> None:
    """A skill that is disabled or awaits review is fine here: it is a failure to measure, not a slip of the pen."""
    if len(case.calls) > _MOST_CALLS:
        raise document.error("calls", f"A case may expect at most {_MOST_CALLS} calls.", "Split it.")
    named = {f"calls.{at}.skill": call.skill for at, call in enumerate(case.calls)}
    named |= {f"offered.{at}": skill for at, skill in enumerate(case.offered or ())}
    path = "request"
    try:
        request_text(case.request)
        names(case.tags, "tags")
        names(case.grants, "grants")
        for path in named:
            catalogs.registry.history(named[path])
    except SkilldeckError as error:
        raise document.error(path, error.cause, error.mend) from None
    for at, call in enumerate(case.calls):
        for name, value in (call.arguments or {}).items():
            for problem in form_problems(value, f"calls.{at}.arguments.{name}"):
                raise document.error(*problem)


def _checked_call(catalogs: Catalogs, call: Expected, document: SourceDocument, path: str) -> Expected:
    """A name that any stored version takes is fine, since a case may be written for one that is not active."""
    if not call.arguments:
        return call
    unknown, known = list(call.arguments), dict[str, Shape]()
    released = (entry.version for entry in reversed(catalogs.registry.history(call.skill)))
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
        mend = suggest(name, known) or f"It takes {', '.join(known) or 'nothing'}."
        raise document.error(f"{path}.arguments.{name}", f"{call.skill} has no parameter {name!r}.", mend)
    return replace(call, arguments=as_written(call.arguments, roots, document.spellings, f"{path}.arguments"))


def write_cases(cases: Sequence[Case], path: Path) -> None:
    """To a new file, since one that exists may hold cases that were written by hand."""
    if path.suffix.lower() not in (*_YAML, ".jsonl"):
        raise SkilldeckError("Cases are written as YAML or JSON Lines.", "End the name in .yaml or .jsonl.", file=path)
    if path.exists():
        raise SkilldeckError("The file exists.", "Choose another name, or delete it first.", file=path)
    if not cases:
        raise SkilldeckError("There are no cases to write.", "Confirm some with `skilldeck cases confirm`.")
    text = as_yaml(cases) if path.suffix.lower() in _YAML else "".join(to_json(case) + "\n" for case in cases)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def as_yaml(cases: Sequence[Case]) -> str:
    YAML().dump({"cases": msgspec.json.decode(to_json(cases))}, stream := io.StringIO())
    return stream.getvalue()


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("[!.]*") if file.suffix.lower() in (*_YAML, ".jsonl"))
    if not files:
        raise SkilldeckError("The folder holds no .yaml or .jsonl file.", _SHAPE, file=path)
    return files


def _documents(file: Path) -> Iterator[SourceDocument]:
    if file.suffix.lower() in _JSON:
        for line, value in json_values(read_text(file, limits.DEFINITION_LIST_BYTES), file):
            yield SourceDocument(value, str(file), {"": line})
        return
    if file.suffix.lower() not in _YAML:
        raise SkilldeckError("This is not a case file or folder.", "Give a .yaml or .jsonl file.", file=file)
    document = read_yaml(file)
    if isinstance(document.data, dict) and list(document.data) == ["cases"]:
        document = document.child("cases")
    if not isinstance(document.data, list | None):
        raise document.error("", "This is not a list of cases.", _SHAPE)
    lines, spellings = _by_item(document.lines), _by_item(document.spellings)
    for at, value in enumerate(document.data or ()):
        yield SourceDocument(value, document.file, lines[str(at)], spellings[str(at)])


def _by_item(by_path: Mapping[str, T]) -> defaultdict[str, dict[str, T]]:
    """In one pass, where `SourceDocument.child` would take one for each case."""
    items: defaultdict[str, dict[str, T]] = defaultdict(dict)
    for path, value in by_path.items():
        item, _, rest = path.partition(".")
        items[item][rest] = value
    return items


def _case(document: SourceDocument) -> Case:
    if not isinstance(document.data, dict):
        raise document.error("", "This is not a case.", _SHAPE)
    if _depth(document.data) > limits.NESTING:
        raise document.error("", f"The case is nested more than {limits.NESTING} deep.", "Simplify it.")
    calls = document.data.get("calls")
    if "query" not in document.data and isinstance(calls, str | list):
        for at, call in enumerate([calls] if isinstance(calls, str) else calls):
            if isinstance(call, str):
                mend = f"Write `calls: [{{skill: {clip(call, 60)}}}]`, with `arguments` beside `skill` to check them."
                raise document.error(f"calls.{at}", "A call is not a bare name.", mend)
    case = _from_berkeley(document) if "query" in document.data else convert(document, Case)
    return replace(case, id=case.id or case.question[:8])


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [
        item
        for each in level
        if isinstance(each, dict | list)
        for item in (each.values() if isinstance(each, dict) else each)
    ]:
        depth += 1
    return depth


def _from_berkeley(document: SourceDocument) -> Case:
    row = convert(document, _BerkeleyRow)
    if row.calls is not None:
        calls = [Expected(call.name, _acceptable(call.arguments)) for call in row.calls]
    elif row.tools is not None:
        calls = [Expected(name) for name in row.tools]
    else:
        raise document.error("", "A row with a `query` needs `calls` or `tools`.", "Add one, even if it is empty.")
    return Case(row.query, tuple(calls), row.id, system=row.system, offered=row.offered)


def _acceptable(value: Any) -> Any:
    """Every object, at any depth, maps its keys to lists of acceptable values. "" there means it may be left out."""
    if isinstance(value, list):
        return [_acceptable(item) for item in value]
    if not isinstance(value, dict):
        return value
    listed = {key: choices if isinstance(choices, list) else [choices] for key, choices in value.items()}
    return {
        key: {"$one_of": _acceptable(choices)} | ({"$optional": True} if "" in choices or not choices else {})
        for key, choices in listed.items()
    }
