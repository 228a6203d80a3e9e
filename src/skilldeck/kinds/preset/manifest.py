"""The manifest of a preset."""

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.document import SourceDocument
from skilldeck.core.skill import Definition
from skilldeck.core.stored import stored_data
from skilldeck.core.translatable import tr
from skilldeck.kinds.preset.body import NAME, PresetBody
from skilldeck.sources.documents import convert
from skilldeck.sources.fields import CallFields, build_skill


class Preset(Record, frozen=True, forbid_unknown_fields=True):
    skill: str
    arguments: JsonObject = {}


class PresetManifest(CallFields, frozen=True, kw_only=True):
    preset: Preset


def read_manifest(document: SourceDocument) -> Definition:
    manifest = convert(document, PresetManifest)
    target = manifest.preset.skill
    for key in ("input_schema", "output_schema", "effect"):
        if document.data.get(key) is not None:
            raise document.error(
                key, tr("A preset takes its `{key}` from {target!r}.", key=key, target=target), tr("Remove it.")
            )
    body = stored_data(PresetBody(target, manifest.preset.arguments))
    return Definition(build_skill(document, manifest, kind=NAME, body=body, uses=(target,)))
