"""Decides what kind of place a source is, and reads it."""

import importlib.util
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Reading, Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.sources.files import read_file
from skilldeck.sources.folder import pack_folder, read_folder
from skilldeck.sources.options import refuse_options
from skilldeck.sources.packs import PACK_FILES, enrol, pack_of
from skilldeck.sources.source_file import File

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_GIT = re.compile(r"git\+\w+:|git@[^:/]+:|(file|ssh|git)://|https?://.*\.git/?([@#]|$)")
_PLUGIN = re.compile(r"([A-Za-z][\w-]+):(.*)", re.DOTALL)  # one letter would be a Windows drive


def read(source: str | Path, options: dict[str, Any], accounts: Accounts | None) -> Reading:
    if isinstance(source, Path) or os.path.lexists(source):
        reading = _read_path(Path(source), options, accounts)
    elif _GIT.match(source):
        from skilldeck.sources.git import read_git

        reading = read_git(source, lambda path: _read_path(path, options, None))
    elif source.startswith(("http://", "https://")):
        reader = next(kind.reader for kind in KINDS if kind.reader.reads_urls)
        reading = reader.read_url(source, options)
    elif named := _PLUGIN.fullmatch(source):
        refuse_options(options, tr("a {named}: source", named=named[1]))
        reading = _read_installed_pack(named[2]) if named[1] == "pack" else _read_by_plugin(named[1], named[2])
    elif not source.strip():
        raise SkilldeckError(tr("The path is empty."), tr("Name a file or a folder."))
    else:
        reading = _read_path(Path(source), options, accounts)
    refuse_duplicates(reading)
    return reading


def _read_path(path: Path, options: dict[str, Any], accounts: Accounts | None) -> Reading:
    path = Path(os.path.normpath(path.expanduser().absolute()))
    if not os.path.exists(path):  # noqa: PTH110 (unlike Path.exists, it answers for an overlong name)
        siblings = (each.name for each in path.parent.glob("*")) if os.path.isdir(path.parent) else ()  # noqa: PTH112
        raise SkilldeckError(tr("There is no such file or folder."), suggest(path.name, siblings), file=path)
    if path.is_dir() or path.name in PACK_FILES:
        refuse_options(options, path)
        return read_folder(path if path.is_dir() else path.parent)
    if not path.is_file():
        raise SkilldeckError(tr("This is not a regular file."), tr("Save it to a file first."), file=path)
    return enrol(read_file(File(path, accounts), options), pack_of(pack_folder(path)))


def _installed(group: str) -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=group)}


def _read_installed_pack(name: str) -> Reading:
    packs = _installed("skilldeck.packs")
    if name not in packs:
        mend = suggest(name, packs) or tr("The installed packs are: {names}.", names=", ".join(sorted(packs)))
        raise SkilldeckError(tr("No installed package provides the pack {name!r}.", name=name), mend)
    try:
        spec = importlib.util.find_spec(packs[name].module)
    except ImportError:
        spec = None
    if spec is None or not spec.submodule_search_locations:
        cause = tr(
            "The pack {name!r} points at {value}, which is not an importable package.",
            name=name,
            value=packs[name].value,
        )
        raise SkilldeckError(cause, tr("Reinstall it, or fix its entry point."))
    return read_folder(Path(next(iter(spec.submodule_search_locations))))


def _read_by_plugin(name: str, rest: str) -> Reading:
    plugins = _installed("skilldeck.sources")
    if name not in plugins:
        mend = suggest(name, [*plugins, "pack"]) or tr("Check the path, or install the plugin.")
        raise SkilldeckError(tr("There is no such file, and no plugin reads {name}: sources.", name=name), mend)
    try:
        reading = plugins[name].load()(rest)
    except SkilldeckError:
        raise
    except Exception as error:
        raise SkilldeckError(
            tr(
                "The source plugin {name!r} failed with {type}: {error}.",
                name=name,
                type=type(error).__name__,
                error=error,
            )
        ) from error
    if not isinstance(reading, Reading):
        raise SkilldeckError(
            tr("The source plugin {name!r} gave a {type}.", name=name, type=type(reading).__name__),
            tr("It must return a Reading."),
        )
    return reading


def refuse_duplicates(reading: Reading) -> None:
    seen: dict[str, Skill] = {}
    for definition in reading.definitions:
        skill = definition.skill
        if definition.review:  # an older version that an exported workflow pins
            continue
        first = seen.setdefault(skill.id, skill)
        if first != skill:  # sources may overlap, as a folder and a file within it do
            place = first.origin.file or tr("this source")
            if line := first.origin.line("id"):
                place = f"{first.origin.file}:{line}"
            cause = tr("The id {skill!r} is also defined at {place}.", skill=skill.id, place=place)
            raise SkilldeckError(
                cause, tr("Rename or remove one."), file=skill.origin.file, line=skill.origin.line("id")
            )
