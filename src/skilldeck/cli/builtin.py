"""The deck of the command line: looking at it changes nothing, and only its own decks get the built-in pack."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

import skilldeck
from skilldeck.cli.output import say
from skilldeck.core.data import digest
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import runtime_of
from skilldeck.deck.runtime import Runtime
from skilldeck.host.project import find_project
from skilldeck.sources import read_source
from skilldeck.sources.checkout import is_built_in
from skilldeck.store.audit import has_acted
from skilldeck.store.opening import has_store

_PACK = Path(skilldeck.__file__).parent / "builtin"
_ACTOR = "skilldeck"

# Any other command may change skills or run them, and so starts a deck where there is none.
_ONLY_READ = frozenset(
    "list show search releases history diff export runs pending trace freeze replay lint test stats doctor".split()  # noqa: SIM905
)
_READING_OPTIONS = {
    "eval": ("history", "listing", "show"),
    **dict.fromkeys(("examples", "sync", "rollback"), ("dry_run",)),
}
_NEED_NO_SKILLS = frozenset(("approve", "deny", "answer", "cancel", "prune", "mark", "cases", "token"))


@contextmanager
def open_deck(home: str | None, context: click.Context) -> Iterator[Deck]:
    """As befits the command that is running."""
    name = context.find_root().invoked_subcommand or ""
    if _only_reads(name, context):
        with _to_look_at(home) as deck:
            yield deck
        return
    is_new = home and not Path(home).expanduser().exists()
    with Deck(home) as deck:
        runtime = runtime_of(deck)
        if is_new:
            say(f"Made a new home at {runtime.project.home}.", err=True)
        _stand_in_for_the_application(deck)
        if name not in _NEED_NO_SKILLS:
            _register_builtin_pack(runtime)
        yield deck


def _only_reads(name: str, context: click.Context) -> bool:
    if name == "cases":
        return context.params["action"] in ("list", "show", "export")
    if name == "choose":
        return not context.params["apply"]
    if name == "token":
        return context.info_name == "list"
    return name in _ONLY_READ or any(context.params[option] for option in _READING_OPTIONS.get(name, ()))


@contextmanager
def _to_look_at(home: str | None) -> Iterator[Deck]:
    """Where there is no deck yet, a throwaway one shows what the first `add` or `ask` would start with."""
    project = opened = find_project(home, {})
    database = project.settings.database
    is_stored = has_store(project.home, database)
    with ExitStack() as stack:
        if not is_stored or not project.home.is_dir():
            opened = replace(opened, home=Path(stack.enter_context(TemporaryDirectory(prefix="skilldeck-"))))
        if not is_stored:
            opened = replace(opened, settings=msgspec.structs.replace(project.settings, database=None))
        runtime = Runtime(opened, {}, only_reads=True)
        deck = stack.enter_context(Deck._around(runtime))
        if not is_stored:
            _register_builtin_pack(runtime)
            if home:
                say(f"There is no deck at {project.home} yet.", err=True)
        runtime.project = project
        _stand_in_for_the_application(deck)
        yield deck


def _stand_in_for_the_application(deck: Deck) -> None:
    """It would have the project's modules on its path, and say which files the built-in skills may reach."""
    runtime = runtime_of(deck)
    root = runtime.project.root
    sys.path += [str(folder) for folder in (root, root / "src") if folder.is_dir() and str(folder) not in sys.path]
    if "files_root" not in runtime.dependencies:
        deck.provide("files_root", runtime.project.root)


def _register_builtin_pack(runtime: Runtime) -> None:
    """In an empty deck, and again when an upgrade has changed the pack. An application's deck is left as it is."""
    marker = runtime.project.home / "builtin"
    files = sorted(file for file in _PACK.iterdir() if file.suffix in (".py", ".yaml"))
    stamp = digest([runtime.registry.identity(), *(digest(file.read_bytes()) for file in files)])
    if marker.exists() and marker.read_text() == stamp:
        return
    if runtime.registry.tables.is_unused() or has_acted(runtime.database, _ACTOR):
        definitions = read_source(_PACK).definitions
        runtime.add([each for each in definitions if _is_still_ours(runtime, each.skill.id)], actor=_ACTOR)
        marker.write_text(stamp)


def _is_still_ours(runtime: Runtime, skill_id: str) -> bool:
    """A built-in skill that the user removed, replaced or rolled back stays so."""
    status = runtime.registry.status_of(skill_id)
    if status is None:
        return True
    if status.active_version is None or status.rolled_back:
        return False
    return is_built_in(runtime.registry.get(skill_id))
