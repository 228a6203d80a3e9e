"""From the values that an argument had to what the workflow says for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.text import clip
from skilldeck.core.translatable import joined, tr
from skilldeck.core.wording import language_in
from skilldeck.engine.workflow.expressions import Path, as_text
from skilldeck.quality.freeze.constants import Use, is_nobodys
from skilldeck.quality.freeze.draft import Draft, literal, portable
from skilldeck.quality.freeze.origins import (
    ABSENT,
    NUMBER,
    OriginFinder,
    Sample,
    at,
    is_distinctive,
    is_named,
    key_of,
    parts,
    spelt,
)
from skilldeck.quality.freeze.texts import gather_list, is_prose, split_text

# Text for a machine: a template of it is surer than asking a model to write it again.
_CODE = re.compile(r"sql|query|expression|formula|path|file|url|pattern|regex|command|code|filter", re.IGNORECASE)
_SQL = re.compile(r"\s*(select|with|insert|update|delete)\s", re.IGNORECASE)
_EXAMPLE_LENGTH = 600


@dataclass(frozen=True, slots=True)
class WorkflowInput:
    subject: str  # such as "send_email.body"
    place: str  # the same, but "send_email#2.body" in the second step that calls the skill
    name: str
    schema: JsonObject
    passed: bool = True  # false if every call left it to its default

    def within(self, key: str | int) -> "WorkflowInput":
        inner = self.schema.get("items") if isinstance(key, int) else self.schema.get("properties", {}).get(key)
        name = key if isinstance(key, str) else self.name
        schema = inner if isinstance(inner, dict) else {}
        return WorkflowInput(f"{self.subject}.{key}", f"{self.place}.{key}", name, schema, self.passed)


class Explainer:
    """Prompt steps that an argument needs are added to `steps`, before the step that is being written."""

    def __init__(self, draft: Draft, finder: OriginFinder, steps: list[JsonObject]) -> None:
        self._draft = draft
        self._finder = finder
        self._steps = steps

    def explain(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> Any:
        """A reference, an input, a template, a prompt step's output or a constant; ABSENT for the default."""
        values = [value for _, value in samples]
        said = _is_fixed_in_each_run(samples) and all(moment.said(value) for moment, value in samples)
        default = parameter.schema.get("default")
        if not said and all(to_json(value) == to_json(default) for value in values):
            return self._copied_default(parameter, samples)
        if said:
            return self._requested(parameter, samples)
        if found := self._from_results(parameter, samples):
            return found
        if self._can_be_taken_apart(parameter, samples):
            keys: Any = values[0] if isinstance(values[0], dict) else range(len(values[0]))
            inner = {key: self._part(parameter.within(key), [(m, value[key]) for m, value in samples]) for key in keys}
            return inner if isinstance(values[0], dict) else list(inner.values())
        if self._draft.holds_secret(values) and _is_fixed_in_each_run(samples):
            return self._draft.input(parameter.name, parameter.schema, samples)
        is_text = "enum" not in parameter.schema and all(isinstance(value, str) for value in values)
        return (is_text and self._composed(parameter, samples)) or self._chosen(parameter, samples, is_text)

    def _copied_default(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> Any:
        """The model may have copied the value from a result that will not always hold the default."""
        path = self._reference(parameter, samples) if parameter.passed else None
        if path is None or not is_named(path, parameter.name):
            return ABSENT
        message = tr("It equals both `{path}` and its default. The draft takes the result's value.", path=spelt(path))
        self._draft.flag(parameter.subject, message)
        self._draft.read.add(str(path[0]))
        return f"${{{spelt(path)}}}"

    def _requested(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> str:
        shared = self._draft.input_with({moment.run: value for moment, value in samples}, parameter.name)
        if shared not in (None, parameter.name) and not _varies(samples):
            message = tr(
                "It had the same value as the input `{shared}`, and now shares it. If they can differ, add one.",
                shared=shared,
            )
            self._draft.flag(parameter.subject, message)
        # What the skill does not require, the workflow need not.
        own_default = shared is None and parameter.schema.get("default") is not None
        default = parameter.schema["default"] if own_default else ABSENT
        return self._draft.input(parameter.name, parameter.schema, samples, default=default)

    def _part(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> Any:
        explained = self.explain(parameter, samples)
        return literal(samples[0][1]) if explained is ABSENT else explained

    def _reference(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> Path | None:
        path = self._finder.reference(samples, parameter.name)
        return path if path and self._may_hold_keys(parameter, path[1:]) else None

    def _may_hold_keys(self, parameter: WorkflowInput, keys: Sequence[str | int]) -> bool:
        return not self._draft.holds_secret(keys) and self._draft.constants.may_hold_keys(parameter.place, keys)

    def _from_results(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> str | None:
        draft, (moment, value) = self._draft, samples[0]
        confirmed = _varies(samples)
        path = self._reference(parameter, samples)
        named = path is not None and is_named(path, parameter.name)
        if path and (confirmed or named or is_distinctive(value) or type(value) is int):
            if not (confirmed or named or is_distinctive(value)):
                draft.flag(parameter.subject, tr("It equals `{path}`, which may be a coincidence.", path=spelt(path)))
            elif not confirmed and any(isinstance(step, int) for step in path):
                message = tr(
                    "It is `{path}`. Check that this item is always the one meant, and the only one.", path=spelt(path)
                )
                draft.flag(parameter.subject, message)
            draft.read.add(str(path[0]))
            needs_text = isinstance(value, str) and isinstance(at(moment.variables, path), float)
            return f"${{{spelt(path)}{' | string' * needs_text}}}"
        if derived := self._derivation(parameter, samples):
            if not confirmed and not isinstance(value, list):
                draft.flag(parameter.subject, tr("It equals `{derived}`, which may be a coincidence.", derived=derived))
            return f"${{{derived}}}"
        return None

    def _can_be_taken_apart(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> bool:
        moment, first = samples[0]
        if isinstance(first, dict):
            alike = all(isinstance(value, dict) and value.keys() == first.keys() for _, value in samples)
            return alike and self._may_hold_keys(parameter, list(first))
        if not all(isinstance(value, list) and len(value) == len(first) for _, value in samples):
            return False
        return any(is_distinctive(part) and self._finder.places(moment.variables, part) for _, part in parts(first))

    def _composed(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> str | None:
        """Text that the model put together: a template where its wording is settled, and else a prompt step."""
        splits: list[list[Any]] = [split_text(text, moment, self._draft, self._finder) for moment, text in samples]
        splits, joins = self._with_list(parameter, samples, splits)
        wording = splits[0][::2]
        settled = all(split[::2] == wording for split in splits)
        repeated = settled and len(samples) > 1
        has_data = bool(samples[0][0].variables)
        if has_data and not repeated and not _CODE.search(parameter.name) and is_prose(" ".join(wording)):
            return self.prompt(parameter, samples)
        if not settled or len(wording) == 1 or self._draft.holds_secret(wording):
            return None
        has_words = any(character.isalnum() for character in "".join(wording))
        if has_words and not self._draft.constants.may_hold(parameter.place, "wording", "…".join(wording)):
            return self._left_open(parameter, samples)
        template = [literal(text) for text in splits[0]]
        for position in range(1, len(template), 2):
            pieces = [(moment, split[position]) for (moment, _), split in zip(samples, splits, strict=True)]
            if not (reference := joins.get(position) or self._piece(parameter, pieces, position // 2 + 1)):
                return None
            if _SQL.match(wording[0]) and "".join(splits[0][:position:2]).count("'") % 2:
                reference = f"""{reference[:-1]} | string | replace("'", "''")}}"""
            template[position] = reference
            if template[position - 1].endswith("$"):  # or it would read as an escape
                template[position - 1] = template[position - 1].rstrip("$") + _dollars(template[position - 1])
        message = tr(
            "The model composed this text, and it is now a template. Only values within SQL quotes are escaped."
        )
        self._draft.flag(parameter.subject, message)
        return "".join(template)

    def _with_list(
        self, parameter: WorkflowInput, samples: Sequence[Sample], splits: list[list[Any]]
    ) -> tuple[list[list[Any]], dict[int, str]]:
        """Where a text spells out a whole list, as "12 + 30 + 44" may, that is one piece at any length."""
        gathered, separators = zip(*map(gather_list, splits), strict=True)
        if len(set(separators)) > 1 or not separators[0] or "$" in separators[0]:
            return splits, {}
        position = next(place for place, piece in enumerate(gathered[0]) if isinstance(piece, list))
        lists = [(moment, at(split, (position,))) for (moment, _), split in zip(samples, gathered, strict=True)]
        derived = None if self._draft.holds_secret(separators[0]) else self._derivation(parameter, lists)
        if not derived:
            return splits, {}
        has_words = any(character.isalnum() for character in separators[0])
        if has_words and not self._draft.constants.may_hold(parameter.place, "wording", separators[0]):
            return splits, {}
        return list(gathered), {position: f"${{{derived.removesuffix(' | list')} | join({to_json(separators[0])})}}"}

    def _derivation(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> str | None:
        derived = self._finder.derivation(samples)
        if derived is None or not self._may_hold_keys(parameter, derived.path[1:]):
            return None
        self._draft.read.add(str(derived.path[0]))
        return derived.expression

    def _piece(self, parameter: WorkflowInput, pieces: Sequence[Sample], number: int) -> str | None:
        if _is_fixed_in_each_run(pieces):
            if known := self._draft.input_with({moment.run: piece for moment, piece in pieces}):
                return f"${{{known}}}"
            if all(moment.said(piece) for moment, piece in pieces):
                schema = {"type": "string", "description": f"Value {number} in the text of {parameter.subject}."}
                if all(NUMBER.fullmatch(piece) for _, piece in pieces):
                    schema["pattern"] = f"^{NUMBER.pattern}$"
                return self._draft.input(f"{parameter.name}_part", schema, pieces)
        if path := self._reference(parameter, pieces):
            self._draft.read.add(str(path[0]))
            return f"${{{spelt(path)}}}"
        return None

    def _chosen(self, parameter: WorkflowInput, samples: Sequence[Sample], is_text: bool) -> Any:
        """A value that is in neither the request nor a result."""
        draft, (moment, value) = self._draft, samples[0]
        if not _is_fixed_in_each_run(samples):
            return self.prompt(parameter, samples)
        if _varies(samples):
            draft.flag(parameter.subject, tr("The model chose a different value in each run, so it is now an input."))
            return draft.input(parameter.name, parameter.schema, samples)
        recurs = len({each.run for each, _ in samples}) > 1
        use: Use = "constant" if recurs else "default"
        if not is_nobodys(value, parameter.schema) and not draft.constants.may_hold(parameter.place, use, value):
            return self._left_open(parameter, samples)
        if recurs:
            if is_text:
                draft.flag(parameter.subject, tr("The model wrote the same text in every run, and it is now fixed."))
            return literal(value)
        warning = (
            tr("If it worked the value out from a result, write that expression instead.") if moment.variables else ""
        )
        draft.flag(
            parameter.subject,
            joined(" ", [tr("The model chose it. It is now an input, with that value as its default."), warning]),
        )
        return draft.input(parameter.name, parameter.schema, samples, default=value)

    def _left_open(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> str:
        """In place of a value or a wording that the author has not accepted."""
        if not _is_fixed_in_each_run(samples):
            return self.prompt(parameter, samples)
        message = tr("What the model wrote may be a customer's and was not accepted, so it is an input.")
        self._draft.flag(parameter.subject, message)
        known = self._draft.input_with({moment.run: value for moment, value in samples}, parameter.name)
        if known != parameter.name:  # two parameters that were equal need not stay so
            known = self._draft.declare(parameter.name, parameter.schema, samples)
        return f"${{{known}}}"

    def prompt(self, parameter: WorkflowInput, samples: Sequence[Sample]) -> str:
        draft, (moment, example) = self._draft, samples[0]
        request, text = (clip(draft.mask(each), _EXAMPLE_LENGTH) for each in (moment.request, as_text(example)))
        how = f"Write in {'Chinese' if language_in(text) == 'zh' else 'the language of the data'}, and"
        if draft.constants.may_hold(parameter.place, "example", {"request": request, "text": text}):
            how = f"For the request «{request}» and other data, it was:\n«{text}»\n\nKeep that form and language, but"
        task = f"Write {parameter.place}. {parameter.schema.get('description', '')}".strip()
        opening = draft.mask(f"{task}\n\n{how} take every fact from the data below. Reply with nothing else.\n\n")
        data = [*(name for name, schema in draft.inputs.items() if not schema.get("secret")), *moment.variables]
        draft.read.update(data)
        name = draft.name(parameter.name)
        step = {"prompt": literal(opening) + "\n".join(f"{each}: ${{{each}}}" for each in data), "output_var": name}
        is_text = "enum" not in parameter.schema and all(isinstance(value, str) for _, value in samples)
        self._steps.append(step if is_text else step | {"output_schema": {"value": portable(parameter.schema)}})
        for each, value in samples:
            answers = draft.answers.setdefault(opening, {}).setdefault(each.run, [])
            answers.append(value if is_text else to_json({"value": value}))
        draft.read.add(name)
        draft.flag(parameter.subject, tr("The model composed this, so a prompt step now writes it. Review the prompt."))
        return f"${{{name}}}" if is_text else f"${{{name}.value}}"


def _dollars(text: str) -> str:
    return f"${{'{'$' * (len(text) - len(text.rstrip('$')))}'}}"


def _varies(samples: Sequence[Sample]) -> bool:
    return len({key_of(value) for _, value in samples}) > 1


def _is_fixed_in_each_run(samples: Sequence[Sample]) -> bool:
    return len({(moment.run, key_of(value)) for moment, value in samples}) == len({moment.run for moment, _ in samples})
