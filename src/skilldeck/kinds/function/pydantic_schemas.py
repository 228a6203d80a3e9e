"""Where pydantic's own JSON Schema would mislead."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

_WITHOUT_OFFSET = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?$"


class SchemaWriter(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        written = super().decimal_schema(schema)
        if "anyOf" in written:
            written["anyOf"][0]["title"] = "Decimal"  # `Hint` reads this, and then drops all titles = True
        return written

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        """The format `date-time` demands the offset that a NaiveDatetime forbids."""
        if self.mode == "validation" and schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": _WITHOUT_OFFSET}
        return super().datetime_schema(schema)
