"""The manifest of a prompt skill."""

import re
from typing import Annotated

from msgspec import Meta

from skilldeck.core.document import SourceDocument
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.stored import stored_data
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.kinds.prompt.body import NAME, PromptBody
from skilldeck.sources.documents import convert
from skilldeck.sources.fields import CallFields, build_skill

_TEMPLATE_BUILTINS = {"range", "dict", "namespace", "loop"}


class PromptManifest(CallFields, frozen=True, kw_only=True):
    prompt: str
    model: str | None = None
    regenerations: Annotated[int, Meta(ge=0, le=10)] | None = None


def read_manifest(document: SourceDocument) -> Definition:
    manifest = convert(document, PromptManifest)
    if document.data.get("effect") and manifest.effect != "read":
        raise document.error(
            "effect", tr("A prompt skill changes nothing, so its effect is `read`."), tr("Remove `effect`.")
        )
    if not manifest.prompt.strip():
        raise document.error("prompt", tr("`prompt` is empty."), tr("Write what the model should do."))
    body = stored_data(PromptBody(manifest.prompt, manifest.model))
    if manifest.regenerations is not None:  # part of the content as written, even where it is the default
        body["regenerations"] = manifest.regenerations
    skill = build_skill(document, manifest, kind=NAME, effect="read", body=body)
    _check_template(document, manifest.prompt, skill)
    return Definition(skill)


def _check_template(document: SourceDocument, template: str, skill: Skill) -> None:
    import minijinja

    environment = minijinja.Environment()
    try:
        environment.add_template("prompt", template)
    except minijinja.TemplateError as error:
        cause = tr(
            "Line {line} of the prompt is not a valid template: {detail}.",
            line=error.line,
            detail=error.detail or error.message,
        )
        raise document.error("prompt", cause, tr("Write an input as {{ name }}.")) from None
    inputs = skill.input_schema.get("properties", {})
    for name in sorted(environment.undeclared_variables_in_template("prompt") - inputs.keys() - _TEMPLATE_BUILTINS):
        mend = suggest(name, inputs) or tr("Declare it in `input_schema`.")
        raise document.error(
            "prompt", tr("The prompt uses {name!r}, which is not one of the skill's inputs.", name=name), mend
        )
    for name in inputs.keys() - environment.undeclared_variables_in_template("prompt"):
        if re.search(rf"\{{{re.escape(name)}\}}", template):
            raise document.error(
                "prompt",
                tr("The input {name!r} would never reach the model.", name=name),
                tr("Write {example}.", example=f"{{{{ {name} }}}}"),
            )
