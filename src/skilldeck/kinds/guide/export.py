"""Skills and packs as Agent Skills folders, which other agents can use and `add` takes back unchanged."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.errors import Conflict, NotFound, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import credentials_mask
from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Origin, Pack, Skill
from skilldeck.core.stored import stored_json
from skilldeck.core.text import suggest
from skilldeck.kinds.guide import export_text
from skilldeck.kinds.guide.body import is_guide
from skilldeck.kinds.guide.exported import Exported, GuideFacts, files_folder
from skilldeck.kinds.guide.reader import MANIFEST_FILE, NAME_LENGTH, standard_name
from skilldeck.registry.card import card_of
from skilldeck.registry.catalog import Catalog
from skilldeck.schema.fields import secret_values

Files = dict[str, bytes]


class Folder(View, frozen=True, kw_only=True):
    """One folder that was written."""

    id: str
    path: str
    skills: list[str]
    warnings: list[str]


def export(catalog: Catalog, names: Sequence[str], destination: Path) -> list[Folder]:
    """Write a folder for each skill or pack, by default for every skill. If one cannot be written, none is."""
    subjects = [_subject(catalog, name) for name in dict.fromkeys(names)] or list(catalog.registry.skills())
    taken: set[str] = set()
    targets = [destination / _free_name(subject.id, taken) for subject in subjects]
    for target in targets:
        if target.is_symlink() or target.exists():
            raise Conflict("This already exists, and is never overwritten.", "Export to another folder.", file=target)
    destination.mkdir(parents=True, exist_ok=True)
    folders = []
    with tempfile.TemporaryDirectory(dir=destination, prefix=".export-") as draft:
        for subject, target in zip(subjects, targets, strict=True):
            files, skills = _whole_folder(catalog, subject, target.name)
            _ask_their_kinds(catalog, skills)
            _refuse_credentials(catalog, subject.id, skills, files)
            for name, content in files.items():
                path = Path(draft, target.name, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                if content.startswith(b"#!"):
                    path.chmod(path.stat().st_mode | 0o111)
            ids = list(dict.fromkeys(skill.id for skill in skills))
            warnings = [warning for skill in skills for warning in _warnings(catalog, skill)]
            folders.append(Folder(id=subject.id, path=str(target), skills=ids, warnings=warnings))
        for target in targets:
            shutil.move(Path(draft, target.name), destination)
    return folders


def _subject(catalog: Catalog, name: str) -> Skill | Pack:
    """`name` is "id", "id@version", a pack's id, or "pack:id" where a skill has the same one."""
    skill_id, _, version = name.partition("@")
    if catalog.exists(skill_id) and skill_id != SYSTEM_PROMPT_ID:
        return catalog.registry.get(skill_id, version or None)
    skills = list(catalog.registry.skills())
    packs = {skill.pack.id: skill.pack for skill in skills if skill.pack}
    if pack := packs.get(name.removeprefix("pack:")):
        return pack
    mend = suggest(name, [*packs, *(skill.id for skill in skills)]) or "`skilldeck list` shows the skills."
    raise NotFound(f"There is no skill or pack {name!r}.", mend)


def _free_name(text: str, taken: set[str]) -> str:
    name = standard_name(text)
    if not name or name in taken:
        name = standard_name(f"{name[: NAME_LENGTH - 7] or 'skill'}-{digest([text, len(taken)])[:6]}")
    taken.add(name)
    return name


def _whole_folder(catalog: Catalog, subject: Skill | Pack, name: str) -> tuple[Files, list[Skill]]:
    """A pack's skills, and all that is called, go into folders of their own within."""
    is_pack = isinstance(subject, Pack)
    own = [subject] if isinstance(subject, Skill) else _members(catalog, subject)
    called = [used for skill in own for used in catalog.called_by(skill).values() if used]
    actives = [catalog.registry.get(used.id) for used in called]
    parts = {(skill.id, skill.version): skill for skill in (*(own if is_pack else ()), *called, *actives)}
    pins = any("@" in reference for skill in (*own, *called) for reference in skill.uses)

    files: Files = {}
    places: dict[str, Skill] = {}
    taken: set[str] = set()
    for part in parts.values():
        pinned = part.version != catalog.registry.active_version(part.id)
        part_name = _free_name(f"{part.id} {part.version}" if pinned else part.id, taken)
        places[place := f"references/{part_name}"] = part
        usage = export_text.HowToRun("FOLDER/../..", pins)
        inner = _skill_folder(catalog, part, part_name, usage, pinned=pinned)
        files |= {f"{place}/{file}": content for file, content in inner.items()}
    if isinstance(subject, Skill):
        usage = export_text.HowToRun("FOLDER", pins)
        return files | _skill_folder(catalog, subject, name, usage, includes=tuple(places)), [subject, *parts.values()]
    listed = {place: skill for place, skill in places.items() if skill in own and not skill.hidden}
    files["SKILL.md"] = export_text.of_pack(subject, name, listed).encode()
    return files | _manifest(Exported(1, includes=tuple(places))), list(parts.values())


def _members(catalog: Catalog, pack: Pack) -> list[Skill]:
    return [skill for skill in catalog.registry.skills() if skill.pack and skill.pack.id == pack.id]


def _skill_folder(
    catalog: Catalog,
    skill: Skill,
    name: str,
    usage: export_text.HowToRun,
    *,
    pinned: bool = False,
    includes: tuple[str, ...] = (),
) -> Files:
    folder = Path(files_folder(skill))
    files = {(folder / file).as_posix(): catalog.registry.file(content) for file, content in skill.files.items()}
    stored = catalog.registry.as_stored(skill.id, skill.version)
    exported = Exported(1, replace(stored, origin=Origin()), pinned=pinned, includes=includes)
    if not is_guide(skill):
        text = export_text.of_skill(catalog.version(skill.id, skill.version), name, usage)
        return files | {"SKILL.md": text.encode()} | _manifest(exported)
    text, changed = export_text.of_guide(skill, name)
    files["SKILL.md"] = text.encode()
    if pinned:
        return files | _manifest(exported)
    is_standard = not changed and not skill.pack and skill.id == name
    return files if is_standard else files | _manifest(Exported(1, guide=GuideFacts(skill.id, changed, skill.pack)))


def _manifest(exported: Exported) -> Files:
    return {MANIFEST_FILE: msgspec.json.format(stored_json(exported).encode()) + b"\n"}


def _warnings(catalog: Catalog, skill: Skill) -> Iterator[str]:
    if card_of(skill).code != "stored":
        yield f"{skill.id} has no stored code, so it runs only in a project that binds it."
    elif live_file := KINDS[skill.kind].live_file(skill):
        yield f"{skill.id} runs only where {live_file} exists. That file may hold keys, and was not copied."
    if skill.hidden:
        yield f"{skill.id} is hidden, but the standard has no such key: other agents will offer it to their models."
    for reference, used in catalog.called_by(skill).items():
        if used is None:
            yield f"{skill.id} calls {reference}, which is not registered."


def _ask_their_kinds(catalog: Catalog, skills: Iterable[Skill]) -> None:
    for skill in skills:
        kind = KINDS[skill.kind]
        try:
            kind.body(skill)  # refuses where the kind's plugin is not here to judge it
            kind.check_export(skill, catalog.find)
        except SkilldeckError as error:
            raise SkilldeckError(error.cause, f"{error.mend} Nothing was written.".strip()) from None


def _refuse_credentials(catalog: Catalog, subject: str, skills: Iterable[Skill], files: Files) -> None:
    """Credential files are never stored, but a key may have been typed into a definition or into code."""
    mend = "Take it out, provide it as a dependency, and export the new version. Nothing was written."
    for skill in skills:
        schema = catalog.version(skill.id, skill.version).input_schema
        defaults = {
            name: field.get("default") for name, field in schema["properties"].items() if isinstance(field, dict)
        }
        if secret_values(schema, {name: value for name, value in defaults.items() if value}):
            raise SkilldeckError(f"{skill.id} contains a value for a secret parameter.", mend)
    mask = credentials_mask({}, environment=True)
    for name, content in files.items() if mask else ():
        if mask(text := content.decode(errors="replace")) != text:
            raise SkilldeckError(f"{subject}: {name} would hold a credential from this environment.", mend)
