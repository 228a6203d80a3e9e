"""The manifest of a function."""

from pathlib import Path

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.skill import Definition
from skilldeck.core.stored import stored_data
from skilldeck.kinds.function.describe import FunctionFields
from skilldeck.kinds.function.entry import CodeEntry
from skilldeck.sources.code import Bundle
from skilldeck.sources.documents import convert
from skilldeck.sources.fields import build_skill, errors_at


class FunctionManifest(FunctionFields, frozen=True, kw_only=True):
    entry: str | None = None


def read_manifest(document: SourceDocument) -> Definition:
    manifest = convert(document, FunctionManifest)
    bundle = Bundle(Path(document.file).parent)
    declared = build_skill(document, manifest)
    for index, pattern in enumerate(manifest.files):
        with errors_at(document, f"files.{index}"):
            bundle.add_matching(pattern)
    particular: JsonObject = {"files": bundle.files}
    if manifest.entry is not None:
        with errors_at(document, "entry"):
            entry = CodeEntry(manifest.entry, bundle)
            particular["body"] = stored_data(entry.body)
            if manifest.input_schema is None:
                derived = entry.schemas(declared.dependencies)
                particular |= {key: schema for key, schema in derived.items() if getattr(manifest, key) is None}
    return Definition(replace(declared, **particular), bundle.contents)
