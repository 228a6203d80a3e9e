"""Releases of the whole deck. They name commits and stored files, so they are for administrators."""

from skilldeck.host import syncing
from skilldeck.host.source_set import SourceSet
from skilldeck.registry.releases import Release, Releases, SkillChange
from skilldeck.registry.releasing import Releasing, Rollout
from skilldeck.serve.api.routing import Body, Caller, Name, Routes, TheService
from skilldeck.serve.api.runs import Limit

route = Routes("releases")


class SyncRequest(Body, frozen=True, kw_only=True):
    name: Name | None = None
    dry_run: bool = False


class ReleaseRollback(Body, frozen=True, kw_only=True):
    dry_run: bool = False


@route("GET", "/releases", "admin")
def list_releases(service: TheService, limit: Limit = 20) -> list[Release]:
    """Newest first."""
    return Releases(service.registry).newest(limit)


@route("POST", "/releases", "admin")
def sync(service: TheService, token: Caller, body: SyncRequest) -> Rollout:
    """Make the deck equal to the `sources` of the server's settings. This runs their code on the server."""
    sources = SourceSet(service.project, accounts=service.sign_ins.accounts)
    return syncing.sync(service.ports, sources, name=body.name, dry_run=body.dry_run, actor=token.user)


@route("GET", "/releases/{name}", "admin")
def get_release(service: TheService, name: str) -> Release:
    """By its name or its number."""
    return Releases(service.registry).get(name)


@route("GET", "/releases/{name}/diff", "admin")
def compare_releases(service: TheService, name: str, old: str | None = None) -> list[SkillChange]:
    """What it changed, by default against the release before."""
    return Releases(service.registry).compare(old, name)


@route("POST", "/releases/{name}/rollback", "admin")
def roll_back_release(service: TheService, token: Caller, name: str, body: ReleaseRollback) -> Rollout:
    """Bring the whole deck back to this release. The name "previous" means the one before the active release."""
    return Releasing(service.registry, token.user).roll_back(name, dry_run=body.dry_run)
