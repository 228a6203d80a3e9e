"""The `skill` and `system_prompt` documents of a YAML manifest."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Definition, Skill
from skilldeck.core.text import suggest
from skilldeck.kinds.function.entry import Entry
from skilldeck.sources.code import Bundle
from skilldeck.sources.documents import Document, convert
from skilldeck.sources.fields import FunctionFields, build_skill, check_version, errors_at

_TEMPLATE_BUILTINS = {"range", "dict", "namespace", "loop"}
# Keys that would be silently ignored on the other kinds.
_ONLY_FOR = {
    "model": "prompt",
    "regenerations": "prompt",
    "files": "function",
    "dependencies": "function",
    "isolation": "function",
}


class Preset(Record, frozen=True, forbid_unknown_fields=True):
    skill: str
    arguments: JsonObject = {}


class Manifest(FunctionFields, frozen=True, kw_only=True):
    entry: str | None = None
    prompt: str | None = None
    model: str | None = None
    regenerations: Annotated[int, Meta(ge=0, le=10)] | None = None
    preset: Preset | None = None


class SystemPrompt(Record, frozen=True, forbid_unknown_fields=True):
    text: str
    version: str = ""


def read_manifest(document: Document) -> Definition:
    """`document` is what stands under `skill`."""
    manifest = convert(document, Manifest)
    if not manifest.description.strip():
        raise document.error("description", "`description` is missing.", "Say what the skill does and when to use it.")
    behind = [key for key in ("entry", "prompt", "preset") if getattr(manifest, key) is not None]
    if len(behind) > 1:
        raise document.error(behind[1], f"A skill cannot have both `{behind[0]}` and `{behind[1]}`.", "Keep one.")
    kind = "function" if behind in ([], ["entry"]) else behind[0]
    for key, its_kind in _ONLY_FOR.items():
        if document.data.get(key) and kind != its_kind:
            raise document.error(key, f"`{key}` is for a {its_kind} skill, and this is a {kind}.", "Remove it.")
    if manifest.prompt is not None:
        return Definition(_prompt(document, manifest, manifest.prompt))
    if manifest.preset is not None:
        return Definition(_preset(document, manifest, manifest.preset))
    return _function(document, manifest)


def _function(document: Document, manifest: Manifest) -> Definition:
    bundle = Bundle(Path(document.file).parent)
    declared = build_skill(document, manifest)
    for index, pattern in enumerate(manifest.files):
        with errors_at(document, f"files.{index}"):
            bundle.add_matching(pattern)
    particular: JsonObject = {"files": bundle.files}
    if manifest.entry is not None:
        with errors_at(document, "entry"):
            entry = Entry(manifest.entry, bundle)
            particular["body"] = entry.body
            if manifest.input_schema is None:
                derived = entry.schemas(declared.dependencies)
                particular |= {key: schema for key, schema in derived.items() if getattr(manifest, key) is None}
    return Definition(replace(declared, **particular), bundle.contents)


def _prompt(document: Document, manifest: Manifest, template: str) -> Skill:
    import minijinja

    if document.data.get("effect") and manifest.effect != "read":
        raise document.error("effect", "A prompt skill changes nothing, so its effect is `read`.", "Remove `effect`.")
    if not template.strip():
        raise document.error("prompt", "`prompt` is empty.", "Write what the model should do.")
    body = {"template": template, "model": manifest.model, "regenerations": manifest.regenerations}
    body = {key: value for key, value in body.items() if value is not None}
    skill = build_skill(document, manifest, kind="prompt", effect="read", body=body)
    environment = minijinja.Environment()
    try:
        environment.add_template("prompt", template)
    except minijinja.TemplateError as error:
        cause = f"Line {error.line} of the prompt is not a valid template: {error.detail or error.message}."
        raise document.error("prompt", cause, "Write an input as {{ name }}.") from None
    inputs = skill.input_schema.get("properties", {})
    for name in sorted(environment.undeclared_variables_in_template("prompt") - inputs.keys() - _TEMPLATE_BUILTINS):
        mend = suggest(name, inputs) or "Declare it in `input_schema`."
        raise document.error("prompt", f"The prompt uses {name!r}, which is not one of the skill's inputs.", mend)
    for name in inputs.keys() - environment.undeclared_variables_in_template("prompt"):
        if re.search(rf"\{{{re.escape(name)}\}}", template):
            raise document.error(
                "prompt", f"The input {name!r} would never reach the model.", f"Write {{{{ {name} }}}}."
            )
    return skill


def _preset(document: Document, manifest: Manifest, preset: Preset) -> Skill:
    for key in ("input_schema", "output_schema", "effect"):
        if document.data.get(key) is not None:
            raise document.error(key, f"A preset takes its `{key}` from {preset.skill!r}.", "Remove it.")
    body = {"skill": preset.skill, "arguments": preset.arguments}
    return build_skill(document, manifest, kind="preset", body=body, uses=(preset.skill,))


def read_system_prompt(document: Document) -> Definition:
    prompt = convert(document, SystemPrompt)
    check_version(document, prompt.version)
    body = {"text": prompt.text.strip()}
    return Definition(
        Skill(SYSTEM_PROMPT_ID, "The system prompt.", prompt.version, "system_prompt", body, origin=document.origin)
    )
