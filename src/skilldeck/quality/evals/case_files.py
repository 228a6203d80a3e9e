"""Cases in YAML and JSON Lines files."""

import dataclasses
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
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.quality.evals.case import Case, Expected
from skilldeck.quality.evals.case_checks import check_case, with_checked_arguments
from skilldeck.registry.catalog import Catalogs
from skilldeck.sources.documents import convert, read_text
from skilldeck.sources.json_reader import json_values
from skilldeck.sources.yaml_reader import read_yaml

T = TypeVar("T")

_YAML, _JSON = (".yaml", ".yml"), (".jsonl", ".json")
_SHAPE = tr("Write a list of cases, each with a `request` and its `calls` (`calls: []` if there should be none).")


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
                case = with_checked_arguments(catalogs, case, document)
            if case.id in places:
                cause = tr(
                    "The case at {places} has the same {value}.",
                    places=places[case.id],
                    value="id" if "id" in document.data else "request",
                )
                raise document.error("", cause, tr("Keep one, or give each its own `id`."))
            places[case.id] = f"{file}:{document.origin.line()}"
            cases.append(case)
        if len(cases) == before:
            raise SkilldeckError(tr("The file contains no case."), _SHAPE, file=file)
    return cases


def check_target(path: Path) -> None:
    """Cases go to a new file, since one that exists may hold cases that were written by hand."""
    if path.suffix.lower() not in (*_YAML, ".jsonl"):
        raise SkilldeckError(
            tr("Cases are written as YAML or JSON Lines."), tr("End the name in .yaml or .jsonl."), file=path
        )
    if path.exists():
        raise SkilldeckError(tr("The file exists."), tr("Choose another name, or delete it first."), file=path)


def write_cases(cases: Sequence[Case], path: Path) -> None:
    check_target(path)
    if not cases:
        raise SkilldeckError(tr("There are no cases to write."), tr("Confirm some with `skilldeck cases confirm`."))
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
        raise SkilldeckError(tr("The folder contains no .yaml or .jsonl file."), _SHAPE, file=path)
    return files


def _documents(file: Path) -> Iterator[SourceDocument]:
    if file.suffix.lower() in _JSON:
        for line, value in json_values(read_text(file, limits.DEFINITION_LIST_BYTES), file):
            yield SourceDocument(value, str(file), {"": line})
        return
    if file.suffix.lower() not in _YAML:
        raise SkilldeckError(tr("This is not a case file or folder."), tr("Give a .yaml or .jsonl file."), file=file)
    document = read_yaml(file)
    if isinstance(document.data, dict) and list(document.data) == ["cases"]:
        document = document.child("cases")
    if not isinstance(document.data, list | None):
        raise document.error("", tr("This is not a list of cases."), _SHAPE)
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
        raise document.error("", tr("This is not a case."), _SHAPE)
    if _depth(document.data) > limits.NESTING:
        raise document.error(
            "", tr("The case is nested more than {limit} deep.", limit=limits.NESTING), tr("Simplify it.")
        )
    if "query" in document.data:
        case = _from_berkeley(document)
    else:
        case = convert(dataclasses.replace(document, data=_spelt_out(document, document.data, "")), Case)
    return replace(case, id=case.id or case.question[:8])


def _spelt_out(document: SourceDocument, written: JsonObject, prefix: str) -> JsonObject:
    """A case or a turn, without its short forms."""
    part = dict(written)
    for at, call in enumerate(_as_list(part.get("calls"))):
        if isinstance(call, str):
            mend = tr(
                "Write `calls: [{{skill: {call}}}]`, with `arguments` beside `skill` to check them.",
                call=clip(call, 60),
            )
            raise document.error(f"{prefix}calls.{at}", tr("A call is not a bare name."), mend)
    if isinstance(part.get("calls"), list):
        part["calls"] = [_with_questions(call) for call in part["calls"]]
    if part.get("never") is not None:
        part["never"] = [{"skill": each} if isinstance(each, str) else each for each in _as_list(part["never"])]
    if part.get("pause") in ("none", False):
        part["pause"] = []
    elif part.get("pause") is not None:
        part["pause"] = [{"reason": each} if isinstance(each, str) else each for each in _as_list(part["pause"])]
    if isinstance(part.get("answer"), str | int | float | list):
        mend = tr("Write `answer: {says: …}`. It also takes `says_any`, `never_says` and `rubric`.")
        raise document.error(f"{prefix}answer", tr("`answer` is not the answer's text."), mend)
    if isinstance(part.get("answer"), dict):
        part["answer"] = {
            key: _texts(document, value, f"{prefix}answer.{key}") for key, value in part["answer"].items()
        }
    if isinstance(part.get("turns"), list) and not prefix:
        part["turns"] = [
            _spelt_out(document, turn, f"turns.{at}.") if isinstance(turn, dict) else turn
            for at, turn in enumerate(part["turns"])
        ]
    return part


def _with_questions(call: Any) -> Any:
    if not isinstance(call, dict) or call.get("asks") is None:
        return call
    return call | {"asks": [{"question": each} if isinstance(each, str) else each for each in _as_list(call["asks"])]}


def _texts(document: SourceDocument, value: Any, path: str) -> Any:
    """A number stands for its text, as it was written."""
    if isinstance(value, list):
        return [_texts(document, each, f"{path}.{at}") for at, each in enumerate(value)]
    return document.spellings.get(path, str(value)) if isinstance(value, int | float) else value


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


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
        raise document.error(
            "", tr("A row with a `query` needs `calls` or `tools`."), tr("Add one, even if it is empty.")
        )
    return Case(row.query, tuple(calls), row.id, system=row.system, offered=row.offered, until="calls")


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
