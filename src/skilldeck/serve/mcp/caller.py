"""Who is at the other end."""

from skilldeck.core.data import JsonObject, Record


class Caller(Record, frozen=True):
    user: str | None = None
    grants: tuple[str, ...] = ()
    may_approve: bool = False  # whether the person at this client may be asked for a decision
    name: str = ""  # for the audit record of a decision
    only: tuple[str, ...] | None = None  # serve only these skills
    tags: tuple[str, ...] = ()  # serve only skills with one of these
    context: JsonObject = {}  # what skills read as `ctx.values`
