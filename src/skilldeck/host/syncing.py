"""Making a deck equal to its sources, as one process sees it."""

from msgspec.structs import replace

from skilldeck.execution.drift import stamped
from skilldeck.host.adding import bind, check_function_names, check_ids, check_rules, mismatches
from skilldeck.host.ports import Ports
from skilldeck.host.rivals import check_rivals
from skilldeck.host.source_set import SourceSet
from skilldeck.registry.releasing import Releasing, Rollout, Wanted


def sync(
    ports: Ports, sources: SourceSet, *, name: str | None = None, dry_run: bool = False, actor: str = ""
) -> Rollout:
    catalogs, definitions = ports.catalogs, sources.reading.definitions
    registry = catalogs.registry
    check_ids(definitions)
    remarks = [
        *check_rules(catalogs, definitions).values(),
        *check_function_names(catalogs, definitions).values(),
        *check_rivals(catalogs, definitions, own=sources.own(registry)).values(),
        *(warning for definition in definitions for warning in mismatches(catalogs, definition)),
    ]
    wanted = Wanted(stamped(definitions), sources.found_in, lambda: sources.gone(registry), sources.commit())
    rollout, added = Releasing(registry, actor).sync(wanted, name, dry_run=dry_run)
    if not dry_run:
        bind(catalogs, ports.index, definitions, added)
    return replace(rollout, warnings=[*sources.reading.warnings, *remarks, *rollout.warnings])
