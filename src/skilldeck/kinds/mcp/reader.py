"""The tools of the servers in an `mcpServers` file, as skills."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from skilldeck.core.accounts import Accounts
from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import SkilldeckError, require_extra
from skilldeck.core.masking import Mask
from skilldeck.core.progress import progress
from skilldeck.core.skill import Definition, Origin, Pack, Reading, SideEffect, Skill
from skilldeck.core.stored import stored_data
from skilldeck.core.text import clip, suggest
from skilldeck.kinds.mcp.body import NAME, McpBody, body_of
from skilldeck.kinds.mcp.config import read_entries
from skilldeck.kinds.mcp.ordering import in_known_order
from skilldeck.kinds.remote import Background, skill_id
from skilldeck.schema.normalise import Role, SchemaProblem, normalise_full
from skilldeck.schema.slips import mended
from skilldeck.sources.options import refuse_options

if TYPE_CHECKING:
    from mcp.types import Tool

_GUIDE_CHARACTERS = 8000  # it goes with every request that offers one of the server's tools


def read_mcp_servers(
    path: Path, accounts: Accounts | None, *, trust: Iterable[str] = (), user: str | None = None, **options: Any
) -> Reading:
    """Starts each server, to list its tools as `user` sees them. One that fails is a warning, unless all do."""
    refuse_options(options, "an mcpServers file")
    require_extra("mcp", "mcp", "Adding MCP servers")
    from skilldeck.kinds.mcp.survey import list_all

    entries = read_entries(path)
    trusted = {trust} if isinstance(trust, str) else set(trust)
    for name in trusted - entries.keys():
        raise SkilldeckError(f"There is no server {name!r} to trust.", suggest(name, entries), file=path)
    with closing(Background()) as background, progress("Asking the MCP servers for their tools"):
        listings = background.submit(list_all(path, entries, accounts, user)).result()

    reading, taken = Reading(), set[str]()
    for name, listing in zip(entries, listings, strict=True):
        if isinstance(listing, str):
            reading.skip(path, f"Skipped the MCP server {name!r}. {listing}")
            continue
        launch = listing.launch
        for odd in launch.mask(sorted(listing.unreadable)):
            reading.warnings.append(f"Skipped {clip(odd, 200)!r} of {name!r}: it is not a tool by the protocol.")
        guide = launch.mask(listing.instructions.strip())
        if len(guide) > _GUIDE_CHARACTERS:
            reading.warnings.append(f"The instructions of {name!r} were cut to {_GUIDE_CHARACTERS:,} characters.")
        for tool in listing.tools:
            if tool.execution and tool.execution.task_support == "required":
                reading.warnings.append(f"Skipped {tool.name!r} of {name!r}: it runs only as an MCP task.")
                continue
            stem = tool.name if tool.name.startswith((f"{name}_", f"{name}-")) else f"{name}_{tool.name}"
            is_trusted = name in trusted or launch.policy.trusted
            body = McpBody(
                str(path),
                name,
                is_trusted,
                tool.name,
                upstream="",
                instructions=digest(guide) if guide else "",
                dependencies=launch.dependencies,
            )
            outline = Skill(
                skill_id(stem, taken, [name, tool.name]),
                "",
                kind=NAME,
                body=stored_data(body),
                tags=("mcp", name),
                dependencies=launch.dependencies,
                pack=Pack(name, clip(guide, _GUIDE_CHARACTERS)) if guide else None,
                untrusted=bool(tool.annotations and tool.annotations.open_world_hint),
                origin=Origin(str(path)),
            )
            outline = launch.policy.laid_over(outline)
            try:
                reading.definitions.append(Definition(described_by(tool, outline, launch.mask)))
            except SchemaProblem as problem:
                reading.warnings.append(f"Skipped {outline.id}, for its schema at `{problem.path}`: {problem.cause}")
    if not reading.definitions:
        raise SkilldeckError("No MCP server gave a tool.", "\n".join(reading.warnings), file=path)
    return reading


def described_by(tool: "Tool", skill: Skill, mask: Mask) -> Skill:
    """The skill, with what its server now says of it. Raises `SchemaProblem`."""
    body = body_of(skill)
    said = mask(_said(tool, skill))
    return replace(
        skill,
        name=said["title"],
        description=said["description"] or said["title"] or tool.name,
        input_schema=_sound(said["input"], "input"),
        output_schema=_sound(said["output"], "output") if said["output"] else None,
        effect=said["effect"] if body.trusted else "write",
        body=stored_data(replace(body, upstream=digest(said))),
    )


def _sound(schema: JsonObject, role: Role) -> JsonObject:
    try:
        return normalise_full(schema, role=role)
    except SchemaProblem:
        return normalise_full(mended(schema), role=role)


def is_unchanged(tool: "Tool", skill: Skill, mask: Mask) -> bool:
    known = body_of(skill).upstream
    if digest(mask(_said(tool, skill))) == known:
        return True
    try:
        return body_of(in_known_order(described_by(tool, skill, mask), skill)).upstream == known
    except SchemaProblem:
        return False


def _said(tool: "Tool", skill: Skill) -> JsonObject:
    hints = tool.annotations
    effect: SideEffect = "write"
    if hints and hints.read_only_hint:
        effect = "read"
    elif hints and hints.idempotent_hint:
        effect = "idempotent"
    return {
        "server": body_of(skill).server,
        "tool": tool.name,
        "title": tool.title or (hints.title if hints else None) or "",
        "description": (tool.description or "").strip(),
        "input": tool.input_schema,
        "output": tool.output_schema,
        "effect": effect,
    }
