"""docs/manifest.schema.json is made from the manifest's own records. Run this file to write it anew."""

import json
from pathlib import Path

import jsonschema_rs
import msgspec

import skilldeck.builtin
from skilldeck.core.skill import Pack
from skilldeck.kinds.function.decorator import SkillOptions
from skilldeck.kinds.function.describe import FunctionFields
from skilldeck.kinds.function.manifest import FunctionManifest
from skilldeck.kinds.preset.manifest import PresetManifest
from skilldeck.kinds.prompt.manifest import PromptManifest
from skilldeck.kinds.system_prompt.kind import SystemPrompt
from skilldeck.sources.yaml_reader import read_yaml

DOCS = Path(__file__).parents[2] / "docs"
SCHEMA_FILE = DOCS / "manifest.schema.json"


def with_the_keys_of(name, *records):
    """A key that only one kind requires may be left out."""
    fields = {}
    for record in records:
        for field in msgspec.structs.fields(record):
            if field.name == "id":
                fields["id"] = "id", str
            else:
                is_own = field.required
                fields[field.name] = field.name, field.type | None if is_own else field.type, None
    return msgspec.defstruct(name, fields.values(), kw_only=True)


Manifest = with_the_keys_of("Manifest", FunctionManifest, PromptManifest, PresetManifest)


def editor_schema():
    records = {"skill": Manifest, "system_prompt": SystemPrompt, "pack": Pack}
    references, definitions = msgspec.json.schema_components(records.values())
    for definition in definitions.values():
        definition.pop("description", None)
        definition["additionalProperties"] = False
        for name, field in definition["properties"].items():
            field.pop("default", None)
            if name == "version":
                field["type"] = ["string", "number"]
            elif field.get("items") == {"type": "string"}:
                field |= {"type": ["array", "string"], "items": {"type": ["string", "number"]}}
    definitions["Manifest"]["required"].append("description")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "skilldeck manifest",
        "type": "object",
        "properties": dict(zip(records, references, strict=True)) | {"workflow": {"type": "object"}},
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
        "$defs": definitions,
    }


def test_the_published_schema_is_current():
    assert json.loads(SCHEMA_FILE.read_text(encoding="utf-8")) == editor_schema(), f"Run: python {__file__}"


def test_it_accepts_real_manifests_and_refuses_a_misspelt_key():
    validator = jsonschema_rs.validator_for(editor_schema())
    manifests = [read_yaml(path).data for path in Path(skilldeck.builtin.__file__).parent.glob("*.yaml")]
    assert len(manifests) > 10
    assert all(map(validator.is_valid, manifests))
    assert not validator.is_valid({"skill": {"id": "a", "description": "b", "efect": "read"}})


def test_the_reference_and_the_decorator_know_every_field():
    reference = (DOCS / "reference/manifest.md").read_text(encoding="utf-8")
    assert [name for name in Manifest.__struct_fields__ if f"`{name}`" not in reference] == []
    assert SkillOptions.__optional_keys__ == {*FunctionFields.__struct_fields__, "secret", "grounded"}


if __name__ == "__main__":
    SCHEMA_FILE.write_text(json.dumps(editor_schema(), indent=2) + "\n", encoding="utf-8")
