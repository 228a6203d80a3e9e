"""The pages of releases: the list, what one changed, and what going back to it would change."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from msgspec.structs import replace

from skilldeck.registry.diff import Diff
from skilldeck.serve.api import releases, skills
from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.console.rendering import page

router = APIRouter()

_PAGE = 50
_OFFERED_FOR_COMPARING = 200
_DIFFS_IN_FULL = 30  # beyond them, each skill has a link to its own

Count = Annotated[int, Query(ge=0, le=1_000_000)]


class ShownDiff(NamedTuple):
    diff: Diff
    shown_above: dict[str, str]  # each file that is left out, and the skill under which its change is shown


@router.get("/releases")
def release_list(request: Request, service: TheService, token: Caller, skip: Count = 0) -> Response:
    require(token, "admin")
    found = releases.list_releases(service, skip + _PAGE + 1)[skip:]
    return page(request, "releases", releases=found[:_PAGE], skip=skip, more=skip + _PAGE if found[_PAGE:] else 0)


@router.get("/releases/{name}")
def release_page(request: Request, service: TheService, token: Caller, name: str, old: str = "") -> Response:
    require(token, "admin")
    release = releases.get_release(service, name)
    changes = releases.compare_releases(service, name, old or None)
    updated = [change for change in changes if change.change == "updated"][:_DIFFS_IN_FULL]
    diffs = _without_repeats(
        [skills.compare_versions(service, token, each.id, each.old_version, each.new_version) for each in updated]
    )
    others = [each.name for each in releases.list_releases(service, _OFFERED_FOR_COMPARING) if each != release]
    return page(request, "release", release=release, old=old, others=others, changes=changes, diffs=diffs)


def _without_repeats(diffs: list[Diff]) -> dict[str, ShownDiff]:
    """Skills often share a file, and its change is worth reading only once."""
    first_with: dict[tuple[str, str], str] = {}
    shown = {}
    for diff in diffs:
        files, shown_above = {}, {}
        for file, patch in diff.files.items():
            first = first_with.setdefault((file, patch), diff.id)
            if first == diff.id:
                files[file] = patch
            else:
                shown_above[file] = first
        shown[diff.id] = ShownDiff(replace(diff, files=files), shown_above)
    return shown


@router.get("/releases/{name}/plan")
def rollback_plan(request: Request, service: TheService, token: Caller, name: str) -> Response:
    require(token, "admin")
    plan = releases.roll_back_release(service, token, name, releases.ReleaseRollback(dry_run=True))
    return page(request, "rollback_plan", plan=plan)
