"""Dealing a hand: which of a caller's skills a model is offered for one request, and why."""

from collections.abc import Sequence

from msgspec.structs import replace

from skilldeck.core.selection import Hand, SelectionOptions
from skilldeck.selection.builder import CallerSkills, HandBuilder
from skilldeck.selection.index import Index


def deal(
    request: str,
    *,
    earlier_requests: Sequence[str],
    previous: Sequence[str],
    shelf: CallerSkills,
    index: Index,
    options: SelectionOptions,
) -> Hand:
    """`earlier_requests` are the session's, oldest first, and `previous` is its last hand."""
    # A small deck with nothing locked needs no search, and so pays for none of its imports.
    warnings: tuple[str, ...] = ()
    if shelf.locked:
        from skilldeck.selection.grants import missing_grants

        warnings = missing_grants(request, shelf, index)
    if len(shelf.usable) <= options.offer_all:
        table = HandBuilder(shelf, options.budget)
        if table.add_all((skill_id, "all usable skills fit") for skill_id in sorted(shelf.usable)):
            return Hand(skills=table.cards(), warnings=warnings)
    from skilldeck.selection.choice import Choice

    hand = Choice(request, shelf, index, options).hand(earlier_requests, previous)
    return replace(hand, warnings=(*warnings, *hand.warnings, *index.warnings))
