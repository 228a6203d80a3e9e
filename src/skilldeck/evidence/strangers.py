"""The identifying values in a call that only strangers' text can have supplied."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.text import pattern
from skilldeck.evidence.identifiers import Identifier, identifiers_in
from skilldeck.evidence.text import Text, as_text, squeezed
from skilldeck.schema.keywords import Path
from skilldeck.schema.refusal import field_name

_MOST_SEARCHED = 500  # each is a pass over all the text, so more are first looked up among its own words


class UntrustedText(NamedTuple):
    origin: ValueOrigin  # with no argument, value or excerpt yet
    text: Text
    is_unread: bool = False  # it holds more than its text, as an image does


class StrangersWords:
    """All the untrusted text of a conversation, the newest first."""

    def __init__(self, sources: Sequence[UntrustedText]) -> None:
        self.sources = sources
        self._whole = Text(folded="\0".join(source.text.folded for source in sources))
        self._unread = [replace(source.origin, source="unread") for source in sources if source.is_unread]

    def hold(self, value: str) -> bool:
        return self._whole.mention(value) is not None

    def origins(self, arguments: JsonObject, is_vouched_for: Callable[[Any], bool]) -> Iterator[ValueOrigin]:
        for path, leaf, identifiers in self._suspects(arguments):
            settled: list[str] = []  # a part of one of these needs no word of its own
            for value, part_of in identifiers:
                if any((part_of or value) in each for each in settled):
                    continue
                if not self._may_be_unread(value) and not self.hold(value):
                    continue
                if is_vouched_for(leaf) or (part_of and is_vouched_for(part_of)):
                    continue
                settled.append(value)
                if not is_vouched_for(value):
                    yield from self._origin(field_name(path), value)

    def _may_be_unread(self, value: str) -> bool:
        """A plain word in a field such as `reason_code` is far more likely the model's own."""
        return bool(self._unread) and len(value) >= 4 and pattern(r"[\d@.]").search(value) is not None

    def _origin(self, argument: str, value: str) -> Iterator[ValueOrigin]:
        for source in self.sources:
            excerpt = source.text.mention(value)
            if excerpt is not None:
                yield replace(source.origin, argument=argument, value=value, excerpt=excerpt)
                return
        yield from (replace(origin, argument=argument, value=value) for origin in self._unread[:1])

    def _suspects(self, arguments: JsonObject) -> list[tuple[Path, Any, list[Identifier]]]:
        found = [(path, leaf, identifiers_in(name, leaf)) for path, name, leaf in _values(arguments, (), "")]
        if self._unread or sum(len(identifiers) for _, _, identifiers in found) <= _MOST_SEARCHED:
            return found
        written = {_bare(each.value) for each in identifiers_in("", self._whole.folded)}
        written.update(
            map(_bare, self._whole.folded.replace('"', " ").split()), map(_bare, self._whole.folded.split('"'))
        )
        return [(path, leaf, [each for each in among if _bare(each.value) in written]) for path, leaf, among in found]


def _bare(value: str) -> str:
    return squeezed(value).lower()


def _values(value: Any, path: Path, name: str) -> Iterator[tuple[Path, str, Any]]:
    """Each string and number, with the name of its field. A key can be a value too, as in {account: amount}."""
    if isinstance(value, dict):
        for key, item in value.items():
            if path:
                yield path, "", key
            yield from _values(item, (*path, key), key)
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _values(item, (*path, position), name)
    elif value is not None and as_text(value):
        yield path, name, value
