"""Which pack a folder's skills belong to."""

import dataclasses
import itertools
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Pack, Reading
from skilldeck.sources.documents import convert, read_text
from skilldeck.sources.manifest import PACK_KEY, top_key

PACK_FILES = ("pack.yaml", "pack.yml")
GUIDE_FILE = "GUIDE.md"
_PROJECT_MARKS = (".git", "skilldeck.toml", ".skilldeck")


def pack_of(folder: Path) -> Pack | None:
    """That of the nearest pack.yaml within the project, so that a file is the same skill added alone or in a tree."""
    folder = folder.resolve()
    for holder in itertools.islice((folder, *folder.parents), 9):
        for name in PACK_FILES:
            if (holder / name).is_file():
                return _read_pack(holder / name)
        if holder == folder and (guide := _guide(folder, GUIDE_FILE)):
            return Pack(folder.name, guide)
        if any((holder / mark).exists() for mark in _PROJECT_MARKS):
            break
    return None


def _read_pack(path: Path) -> Pack | None:
    from skilldeck.sources.yaml_reader import read_yaml

    whole = read_yaml(path)
    if not isinstance(whole.data, dict) or PACK_KEY not in whole.data:
        return None  # another tool's file of that name
    top_key(whole)
    document = whole.child(PACK_KEY)
    pack = convert(document, Pack)
    guide = pack.guide.strip()
    if guide.endswith((".md", ".txt")) and len(guide.split()) == 1:
        if not (text := _guide(path.parent, guide)):
            raise document.error(
                "guide", f"The pack's folder contains no guide in {guide}.", "Write it, or remove `guide`."
            )
        return Pack(pack.id, text)
    return Pack(pack.id, guide or _guide(path.parent, GUIDE_FILE))


def _guide(folder: Path, name: str) -> str:
    path = folder / name
    is_inside = path.is_file() and path.resolve().is_relative_to(folder)
    return read_text(path, limits.MANIFEST_BYTES).strip() if is_inside else ""


def enrol(reading: Reading, pack: Pack | None) -> Reading:
    for position, each in enumerate(reading.definitions):
        if pack is not None and each.skill.id != SYSTEM_PROMPT_ID:
            reading.definitions[position] = dataclasses.replace(each, skill=replace(each.skill, pack=pack))
    return reading
