"""The SKILL.md of an exported skill or pack, within what the standard's reference validator accepts."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Pack, Skill
from skilldeck.core.text import clip
from skilldeck.kinds.guide.body import body_of
from skilldeck.kinds.guide.reader import DESCRIPTION_LENGTH
from skilldeck.registry.card import card_of
from skilldeck.schema.describe import for_model

_COMPATIBILITY_LENGTH = 500
_NEEDS_SKILLDECK = "Needs a shell with the skilldeck command."
_RESULT = (
    "It prints one JSON object, with the result in `output`, or the cause of a failure in `error`. Exit code 3 means "
    "that a person must approve the call: stop, and give them the run's `id`."
)


class HowToRun(NamedTuple):
    source: str  # the exported folder, from the skill's own
    pins: bool  # some versions are pinned, and drafts have no version numbers


def of_guide(skill: Skill, name: str) -> tuple[str, JsonObject]:
    """The text, and the frontmatter that it could not hold as it was written."""
    written: JsonObject = {"name": skill.name or skill.id, "description": skill.description} | body_of(
        skill
    ).frontmatter
    fields: JsonObject = {"name": name, "description": clip(skill.description, DESCRIPTION_LENGTH)}
    for key in ("license", "compatibility", "allowed-tools"):
        if key in written:
            value = written[key]
            fields[key] = " ".join(map(_as_text, value)) if isinstance(value, list) else _as_text(value)
    if "compatibility" in fields:
        fields["compatibility"] = clip(fields["compatibility"], _COMPATIBILITY_LENGTH)
    if isinstance(written.get("metadata"), dict):
        fields["metadata"] = {key: _as_text(value) for key, value in written["metadata"].items()}
    changed = {key: value for key, value in written.items() if fields.get(key) != value}
    return _document(fields, body_of(skill).instructions), changed


def of_skill(skill: Skill, name: str, usage: HowToRun) -> str:
    directions = KINDS[skill.kind].directions(skill)
    fields = {
        "name": name,
        "description": clip(skill.description.strip() or skill.id, DESCRIPTION_LENGTH),
        "compatibility": "" if directions else _NEEDS_SKILLDECK,
        "metadata": {"version": skill.version} | ({"author": skill.author} if skill.author else {}),
    }
    parts = [f"# {skill.name or skill.id}", skill.description.strip()]
    if skill.pack and skill.pack.guide:
        parts += ["## Rules", skill.pack.guide]
    parts += ["## Input", _schema(skill.input_schema)]
    if skill.output_schema:
        parts += ["## Output", _schema(skill.output_schema)]
    if directions:
        how, template = directions
        parts += ["## How to use it", how, _fenced(template, "jinja")]
    else:
        parts += ["## How to use it", *_calling(skill, usage)]
    return _document(fields, "\n\n".join(parts))


def of_pack(pack: Pack, name: str, skills: Mapping[str, Skill]) -> str:
    """`skills` are by their folders."""
    summaries = {place: " ".join(skill.description.split()) for place, skill in skills.items()}
    share = max(DESCRIPTION_LENGTH // (len(skills) + 1), 40)
    each = "; ".join(clip(summary, share).rstrip(".。") for summary in summaries.values())
    description = f"The {pack.id} skills: {each}." if each else f"The {pack.id} skills."
    listing = "\n".join(f"- [{skill.id}]({place}/SKILL.md): {summaries[place]}" for place, skill in skills.items())
    parts = (f"# {pack.id}", pack.guide, "## Skills", "Read a skill's page before you use it.", listing)
    fields = {"name": name, "description": clip(description, DESCRIPTION_LENGTH)}
    return _document(fields, "\n\n".join(filter(None, parts)))


def _calling(skill: Skill, usage: HowToRun) -> Iterator[str]:
    source = f'"{usage.source}"'
    words = ["skilldeck", "call", shlex.quote(skill.id), *(() if usage.pins else ("--draft", source))]
    call = " ".join([*words, "--json", "--args", shlex.quote(to_json(_example(skill)))])
    yield "Run this with your own arguments, and with the path of this file's folder in place of FOLDER."
    yield _fenced(f"skilldeck add {source}\n{call}" if usage.pins else call, "sh")
    yield _RESULT
    if skill.effect == "write":
        yield "It changes things. If its outcome is unknown, do not run it again without asking."
    if skill.permissions:
        flags = " ".join(f"--grant {shlex.quote(permission)}" for permission in skill.permissions)
        yield f"It needs permission. Add `{flags}` only if the user allows that."
    if skill.dependencies:
        yield f"The project must provide {', '.join(skill.dependencies)} under `[dependencies]` in skilldeck.toml."
    if card_of(skill).code != "stored":
        yield "Its code is not in this folder. The project must name it under `[bindings]` in skilldeck.toml."


def _example(skill: Skill) -> JsonObject:
    if sample := next((sample for sample in skill.samples if sample.error is None), None):
        return sample.input
    return {name: f"<{name}>" for name in skill.input_schema.get("required", ())}


def _schema(schema: JsonObject) -> str:
    return _fenced(json.dumps(for_model(schema), ensure_ascii=False, indent=2), "json")


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def _document(fields: JsonObject, body: str) -> str:
    lines = []
    for key, value in fields.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {_scalar(inner)}: {_scalar(text)}" for inner, text in value.items())]
        elif value:
            lines.append(f"{key}: {_scalar(value)}")
    return "\n".join(["---", *lines, "---", "", body, ""])


def _scalar(text: str) -> str:
    """Written by hand, as the validator takes any `---`, even in quotes, for the end of the frontmatter."""
    if re.fullmatch(r"[^\W\d_]\w*(-\w+)*", text) and text.lower() not in ("true", "false", "null", "yes", "no"):
        return text
    quoted = re.sub("-(?=--)", r"\\x2d", json.dumps(text, ensure_ascii=False))
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)
