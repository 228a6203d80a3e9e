"""Putting a Chat Completions message together from the fragments that real servers stream."""

from collections.abc import Callable, Collection
from itertools import groupby, pairwise
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.translatable import tr
from skilldeck.models.reader import OBJECT_ARGUMENTS
from skilldeck.models.wire import is_json, json_text

Count = Callable[[str], str]

_CALL_FIELDS = {"id", "index", "type", "function", "name", "arguments"}
_PROSE_FIELDS = {"reasoning", "reasoning_content", "reasoning_text", "thinking", "text", "summary"}


class OpaqueFields:
    """Fields that we do not know, such as reasoning and signatures, kept to be sent back."""

    def __init__(self, count: Count) -> None:
        self._count = count
        self._pieces: dict[str, list[Any]] = {}

    def add(self, fields: JsonObject, skip: Collection[str]) -> None:
        for key, value in fields.items():
            if value is not None and key not in skip:
                self._count(value if isinstance(value, str) else json_text(value))
                self._pieces.setdefault(key, []).append(value)

    def joined(self) -> JsonObject:
        return {key: _join(key, pieces) for key, pieces in self._pieces.items()}


def _join(key: str, pieces: list[Any]) -> Any:
    pieces = [piece for piece in pieces if piece] or pieces[:1]
    if len(pieces) == 1:
        return pieces[0]
    if all(isinstance(piece, str) for piece in pieces):
        # A signature may be said again in every chunk; prose may really repeat a word.
        if key not in _PROSE_FIELDS and len(set(pieces)) == 1:
            return pieces[0]
        return pieces[-1] if _each_says_all_so_far(pieces) else "".join(pieces)
    if all(isinstance(piece, list) for piece in pieces):
        items = [item for piece in pieces for item in piece]
        return [_join("", list(block)) for _, block in groupby(items, _block_of)]
    if all(isinstance(piece, dict) for piece in pieces):
        fields: dict[str, list[Any]] = {}
        for piece in pieces:
            for name, value in piece.items():
                fields.setdefault(name, []).append(value)
        return {name: _join(name, values) for name, values in fields.items()}
    return pieces[-1]


def _each_says_all_so_far(pieces: list[str]) -> bool:
    """As some of MiniMax's hosts stream reasoning. Two pieces may be like that by chance."""
    grows = all(later.startswith(earlier) for earlier, later in pairwise(pieces))
    return grows and len(set(pieces)) > 2


def _block_of(item: Any) -> object:
    """OpenRouter streams one block of `reasoning_details` as many items. Any other item stands alone."""
    if isinstance(item, dict) and item.get("type") in ("reasoning.text", "reasoning.summary"):
        return item["type"], item.get("index")
    return object()


class PartialCall:
    def __init__(self, index: object, count: Count) -> None:
        self.index = index
        self.id = ""
        self.name = ""
        self.pieces: list[str] = []
        self.fields = OpaqueFields(count)
        self.repairs: list[str] = []

    def looks_finished(self) -> bool:
        return bool(self.pieces) and self.pieces[-1].rstrip().endswith("}")

    def arguments(self, *, cut_off: bool) -> str:
        joined = "".join(self.pieces)
        # Nested arguments that were cut off can look like resent ones, so those stay as they are.
        if len(self.pieces) < 2 or cut_off or is_json(joined):
            return joined
        *earlier, last = self.pieces
        if last == "{}" and is_json("".join(earlier)):
            self.repairs.append(tr("dropped an empty {} that the stream sent after the arguments"))
            return "".join(earlier)
        if earlier[0] == "{}" and len(earlier) > 1:
            del earlier[0]
        if last.startswith("".join(earlier)) or all(b.startswith(a) for a, b in pairwise([*earlier, last])):
            self.repairs.append(tr("the stream sent the arguments more than once; kept the last"))
            return last
        return joined

    def rest(self) -> tuple[JsonObject, tuple[str, ...]]:
        return self.fields.joined(), tuple(dict.fromkeys(self.repairs))


class CallFragments:
    def __init__(self, offered: Collection[str], count: Count) -> None:
        self.calls: list[PartialCall] = []
        self._offered = offered
        self._count = count
        self._by_id: dict[str, PartialCall] = {}
        self._by_index: dict[object, PartialCall] = {}
        self._by_both: dict[tuple[str, object], PartialCall] = {}

    def add(self, fragment: JsonObject | None, *, streamed: bool) -> None:
        if not fragment:
            return
        function = fragment.get("function") or fragment
        call_id, index = str(fragment.get("id") or ""), fragment.get("index")
        name, arguments = function.get("name") or "", function.get("arguments")
        as_value = not isinstance(arguments, str | None)
        piece = json_text(arguments) if as_value else arguments or ""
        call = self._continued(call_id, index, name, piece) if streamed else None
        if call is None:
            if not (call_id or name or piece):
                return
            self._count(f"{call_id}{name}{{}}")
            call = PartialCall(index, self._count)
            self.calls.append(call)
        call.id = call.id or call_id
        call.name = name if name.startswith(call.name) else call.name + self._count(name)
        if piece:
            call.pieces.append(self._count(piece))
        if as_value:
            call.repairs.append(OBJECT_ARGUMENTS)
        call.fields.add(fragment, skip=_CALL_FIELDS)
        self._by_id[call_id] = self._by_index[index] = self._by_both[call_id, index] = call

    def _continued(self, call_id: str, index: object, name: str, piece: str) -> PartialCall | None:
        """The call that a fragment belongs to, or None if it starts one."""
        if not self.calls:
            return None
        at_index = self.calls[-1] if index is None else self._by_index.get(index)
        if call_id and call_id in self._by_id:
            call = self._by_both.get((call_id, index)) or self._by_id[call_id]
            if name and None not in (index, call.index) and index != call.index:
                return None  # two calls that share an id
        elif call_id:
            # A new id starts a call, unless it merely came late, or the server makes one up for every fragment.
            if at_index is None or at_index.looks_finished() or (at_index.id and (name or not piece)):
                return None
            call = at_index
        elif at_index is not None:
            call = at_index
        elif name or self.calls[-1].looks_finished():
            return None
        else:
            call = self.calls[-1]  # nameless, at an index that nothing started: only the numbering is off
        return call if self._same_name(call, name) else None

    def _same_name(self, call: PartialCall, name: str) -> bool:
        """Whether `name` repeats the call's name or is the next part of it."""
        if not name or not call.name or name == call.name:
            return True
        return not call.pieces and not (call.name in self._offered and name in self._offered)
