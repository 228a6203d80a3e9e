"""The deck of the command line, which has the built-in pack."""

from pathlib import Path

import skilldeck
from skilldeck.cli.output import say
from skilldeck.core.data import digest
from skilldeck.core.skill import Skill
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import runtime_of
from skilldeck.host.runtime import Runtime
from skilldeck.sources import read_source

_PACK = Path(skilldeck.__file__).parent / "builtin"


def open_deck(home: str | None) -> Deck:
    is_new = home and not Path(home).expanduser().exists()
    deck = Deck(home)
    runtime = runtime_of(deck)
    if is_new:
        say(f"Made a new home at {runtime.project.home}.", err=True)
    if "files_root" not in runtime.dependencies:
        deck.provide("files_root", runtime.project.root)
    _register_builtin_pack(runtime)
    return deck


def _register_builtin_pack(runtime: Runtime) -> None:
    """On a home's first use, and again when an upgrade has changed the pack."""
    marker = runtime.project.home / "builtin"
    files = sorted(file for file in _PACK.iterdir() if file.suffix in (".py", ".yaml"))
    stamp = digest([runtime.registry.identity(), *(digest(file.read_bytes()) for file in files)])
    if not marker.exists() or marker.read_text() != stamp:
        definitions = read_source(_PACK).definitions
        runtime.add([each for each in definitions if _is_still_ours(runtime, each.skill.id)], actor="skilldeck")
        marker.write_text(stamp)


def _is_still_ours(runtime: Runtime, skill_id: str) -> bool:
    """A built-in skill that the user removed, replaced or rolled back stays so."""
    status = runtime.registry.status_of(skill_id)
    if status is None:
        return True
    if status.active_version is None or status.rolled_back:
        return False
    return is_built_in(runtime.registry.get(skill_id))


def is_built_in(skill: Skill) -> bool:
    return Path(skill.origin.file).parent.parts[-2:] == _PACK.parts[-2:]
