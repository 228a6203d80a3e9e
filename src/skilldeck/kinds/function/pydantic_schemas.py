"""Where pydantic's own JSON Schema would mislead."""

import dataclasses
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

_WITHOUT_OFFSET = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$"
_TIME_OF_DAY = r"^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?([Zz]|[+-]\d\d:\d\d)?$"


class SchemaWriter(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        written = super().decimal_schema(schema)
        if "anyOf" in written:
            written["anyOf"][0]["title"] = "Decimal"  # `Hint` reads this, and then drops all titles
        return written

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        """The format `date-time` demands the offset that a NaiveDatetime forbids."""
        if self.mode == "validation" and schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": _WITHOUT_OFFSET}
        return super().datetime_schema(schema)

    def time_schema(self, schema: Any) -> dict[str, Any]:
        """The format `time` demands an offset too, which a model would have to make up for "09:30"."""
        if self.mode == "validation" and not schema.get("tz_constraint"):
            return {"type": "string", "pattern": _TIME_OF_DAY, "examples": ["09:30"]}
        return super().time_schema(schema)

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        """pydantic leaves out the fields that a dataclass works out itself, and they would be cut from a result."""
        written = super().dataclass_schema(schema)
        if self.mode == "serialization" and "properties" in written and not _is_pydantics(schema["cls"]):
            for field in dataclasses.fields(schema["cls"]):
                if not field.init and field.repr and not field.name.startswith("_"):
                    written["properties"].setdefault(field.name, {})
        return written

    def model_schema(self, schema: Any) -> dict[str, Any]:
        """A `model_serializer` may add keys, and take some away."""
        written = super().model_schema(schema)
        if self.mode == "serialization" and schema["cls"].__pydantic_decorators__.model_serializers:
            written.pop("required", None)
            if "properties" in written:
                written["additionalProperties"] = True
        return written


def _is_pydantics(cls: type) -> bool:
    return "__pydantic_serializer__" in vars(cls)
