"""Sending files, and fetching those that skills returned."""

from collections.abc import Iterable
from typing import Annotated
from urllib.parse import quote

from fastapi import Path, Query, Response

from skilldeck.core.data import to_json
from skilldeck.core.errors import NotFound
from skilldeck.core.files import REFERENCE_PREFIX, File, from_data_url
from skilldeck.core.translatable import tr
from skilldeck.serve.api.routing import Body, Caller, Routes, TheService
from skilldeck.store.files import read_file
from skilldeck.store.store import Store
from skilldeck.store.tokens import Token

route = Routes("files")

Owner = Annotated[str | None, Query(description="Whose it is, for a token with the right `admin` or `delegate`.")]


class AttachedFile(Body, frozen=True, kw_only=True):
    """`data` is a data: URL, such as data:image/png;base64,… No other URL is taken."""

    data: str
    name: str | None = None


def uploaded(uploads: Iterable[AttachedFile]) -> list[File]:
    return [from_data_url(each.data, each.name) for each in uploads]


def owner_for(token: Token, user: str | None) -> str | None:
    """A delegate's token is the named user's already. With an empty name, an administrator gets what has no user."""
    if user == "" and token.is_admin:
        return None
    if user not in (None, token.user) and not token.is_admin:
        raise NotFound(tr("This token can access only its own user's sessions and files."), tr("Leave `user` out."))
    return user or token.user


def _owner_in(store: Store, token: Token, run_id: str, reference: str) -> str | None:
    """An approver sees a waiting call whole, and so the photo that it is about."""
    if "approve" in token.rights:
        waiting = [each.call for each in store.approvals.of_run(run_id) if each.decision is None]
        if any(reference in to_json(call.arguments) for call in waiting):
            return store.runs.get(run_id).spec.user
    return store.runs.get(run_id, token.reach).spec.user


@route("GET", "/files/{file_id}")
def get_file(
    service: TheService,
    token: Caller,
    file_id: Annotated[str, Path(description=f"What follows {REFERENCE_PREFIX} in the file's reference.")],
    user: Owner = None,
    run: Annotated[str | None, Query(description="In place of `user`, a run that holds it.")] = None,
) -> Response:
    """The content of a file that was attached, or that a skill returned."""
    reference = REFERENCE_PREFIX + file_id
    owner = owner_for(token, user) if run is None else _owner_in(service.store, token, run, reference)
    file = read_file(service.store.database, owner, reference)
    # As a download, so that no browser runs a file as a page of the console.
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}",
        "Content-Type": file.mime_type,
    }
    return Response(file.content, headers=headers)
