"""Values from the runs that a draft could hold. Any may be a customer's, so each needs its author's word."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Literal

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.masking import Mask
from skilldeck.core.run import Call, View
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.quality.freeze.origins import parts

# How the draft would hold it: as an argument's constant or default, the wording of a template, a prompt's example,
# the value that picks a loop's items, or a key of a table.
Use = Literal["constant", "default", "wording", "example", "when", "key"]

_FIELD_NAME = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*(?:\d[^\W\d]*)?")  # with one digit at most, as in line_2


class Constant(View, frozen=True, kw_only=True):
    name: str  # by which it is accepted, such as "send_email.to"
    use: Use
    value: Any
    accepted: bool


class Constants:
    def __init__(self, accepted: Collection[str], calls: Iterable[Call], mask: Mask) -> None:
        self._accepted = accepted
        self._mask = mask
        self._passed = {part for call in calls for _, part in parts(call.arguments) if isinstance(part, str)}
        self.offered: dict[str, Constant] = {}

    def may_hold(self, place: str, use: Use, value: Any) -> bool:
        """`place` names an argument or a step. Where it is False, the value is listed for the author to accept."""
        name = first = place if use in ("constant", "default") else f"{place}:{use}"
        value, number = self._mask(value, every_key=True), 1
        while name in self.offered and self.offered[name].value != value:
            number += 1
            name = f"{first}{number}"
        self.offered[name] = Constant(name=name, use=use, value=value, accepted=name in self._accepted)
        return name in self._accepted

    def may_hold_keys(self, place: str, keys: Iterable[str | int]) -> bool:
        """A field's name belongs to the skill. But a table may be keyed by data, as in {"ann@example.com": …}."""
        data = [key for key in keys if isinstance(key, str) and (key in self._passed or not _FIELD_NAME.fullmatch(key))]
        return not data or self.may_hold(place, "key", data)

    def refuse_unknown(self) -> None:
        for name in self._accepted:
            if name not in self.offered:
                known = tr("Its values are: {offered}.", offered=", ".join(self.offered) or tr("none"))
                raise SkilldeckError(
                    tr("The draft has no value {name!r} to accept.", name=name), suggest(name, self.offered) or known
                )


def is_nobodys(value: Any, schema: JsonObject) -> bool:
    """Whether the value says nothing that the skill's own definition does not."""
    if value is None or isinstance(value, bool) or value in ("", [], {}):
        return True
    if isinstance(value, list) and isinstance(schema.get("items"), dict):
        return all(is_nobodys(item, schema["items"]) for item in value)
    options = [each for each in schema.get("anyOf", ()) if isinstance(each, dict)]
    return any(value in each.get("enum", ()) or value == each.get("const") for each in (schema, *options))
