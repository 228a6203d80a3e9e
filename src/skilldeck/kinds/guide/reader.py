"""An Agent Skills folder as a skill of the kind "guide"."""

import dataclasses
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Definition, Origin, Reading, Skill
from skilldeck.core.stored import stored_data
from skilldeck.core.text import clip
from skilldeck.kinds.guide.body import NAME, STANDARD_FOLDERS, GuideBody, is_guide, is_skill_md
from skilldeck.kinds.guide.frontmatter import Frontmatter, read_frontmatter
from skilldeck.sources.code import Bundle, is_stray

MANIFEST_FILE = "skilldeck-manifest.json"  # beside the SKILL.md of an exported folder
NAME_LENGTH, DESCRIPTION_LENGTH = 64, 1024
STANDARD_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")

_UNDERSTOOD = (*STANDARD_KEYS, "author", "keywords", "triggers", "tags", "disable-model-invocation")
_RESERVED_IDS = (SYSTEM_PROMPT_ID, "find_skills", "call_skill", "read_result")
_PROGRAMS = {".py": "python", ".sh": "bash", ".bash": "bash", ".rb": "ruby", ".pl": "perl"}
_PROGRAMS |= dict.fromkeys((".js", ".mjs", ".cjs"), "node")
_SHEBANG = re.compile(rb"#! ?\S*/(?:env +)?(python|bash|sh|node|ruby|perl)[\d.]*\s")
_UNMISSED = re.compile(r"\..*|__pycache__|node_modules|.*\.pyc")
_FILE = {"file": {"type": "string", "description": "A bundled file to read. Leave it out to get the instructions."}}
_SCRIPT = {
    "script": {"type": "string", "description": "A bundled script to run, once the instructions say so."},
    "args": {"type": "array", "items": {"type": "string"}, "description": "The script's arguments."},
    "stdin": {"type": "string", "description": "The script's input."},
}


def read_guide(path: Path, restored: JsonObject) -> Reading:
    """`restored` is frontmatter that an export had to keep elsewhere."""
    written = read_frontmatter(path)
    fields = {key: value for key, value in (written.fields | restored).items() if value not in (None, "", {})}
    name = " ".join(str(fields.pop("name", "")).split())
    description = str(fields.pop("description", "")).strip()
    if not description:
        mend = "Say what the skill does and when to use it."
        raise SkilldeckError("`description` is missing.", mend, file=path, line=written.lines.get("description", 1))
    deviations = [f"{path}:{line}: {text}" for line, text in _deviations(written, path.parent)]
    warnings = [f"{path}:{line}: {text}" for line, text in written.problems] + deviations
    bundle = _bundled(path.parent, warnings)
    scripts = {
        file: program
        for file, content in bundle.files.items()
        if (program := _program_for(file, bundle.contents[content]))
    }
    skill_id = _id_for(name) or _id_for(path.parent.name) or "skill"
    metadata = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}
    skill = Skill(
        skill_id,
        description,
        kind=NAME,
        body=stored_data(GuideBody(written.body, fields, scripts)),
        name=name if name != skill_id else "",
        author=", ".join(_words(fields.get("author") or metadata.get("author"))),
        keywords=(*_words(fields.get("keywords")), *_words(fields.get("triggers"))),
        tags=_words(fields.get("tags")),
        input_schema={"type": "object", "properties": (_FILE if bundle.files else {}) | (_SCRIPT if scripts else {})},
        effect="read",
        retries=0,
        hidden=str(fields.get("disable-model-invocation")).lower() in ("true", "yes", "on", "1"),
        files=bundle.files,
        origin=Origin(str(path), {"": 1, "id": written.lines.get("name", 1)} | written.lines),
    )
    return Reading([Definition(skill, bundle.contents)], warnings, minor_warnings=set(deviations))


def standard_name(text: str) -> str:
    """The nearest name that the standard allows."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())
    return "-".join(words)[:NAME_LENGTH].rstrip("-")


def set_apart(reading: Reading, root: Path) -> None:
    """Trees hold copies of a SKILL.md, and namesakes. A copy is dropped, and a namesake gets an id of its own."""

    def claim(definition: Definition) -> tuple[bool, bool]:
        skill = definition.skill
        return is_guide(skill), is_guide(skill) and Path(skill.origin.file).parent.name != skill.id

    holders: dict[str, Skill] = {}
    seen: set[tuple[str, str]] = set()
    kept = []
    # An exported workflow's pinned versions come first, so that they never end up as the active ones.
    for each in sorted(reading.definitions, key=lambda each: (not each.review, claim(each))):
        skill, file = each.skill, Path(each.skill.origin.file)
        if is_skill_md(file) or file.name == MANIFEST_FILE:
            content = skill.content_digest(), skill.version
            if content in seen:
                continue
            seen.add(content)
        holder = skill if each.review else holders.setdefault(skill.id, skill)
        if holder is not skill and is_guide(skill):
            own_id = f"{skill.id[:120]}-{digest(file.relative_to(root).as_posix())[:6]}"
            reading.warnings.append(f"{file}: {holder.origin.file} is named {skill.id} too, so this one is {own_id}.")
            each = dataclasses.replace(each, skill=replace(skill, id=own_id, name=skill.name or skill.id))
        kept.append(each)
    reading.definitions = kept


def _id_for(name: str) -> str:
    plain = re.sub(r"[\s@,]+", "-", "".join(filter(str.isprintable, name))).strip("-")[:128]
    return plain.replace("_", "-") if plain in _RESERVED_IDS else plain


def _words(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    words = (word.strip() for item in items if isinstance(item, str) for word in re.split("[,，、]", item))
    return tuple(dict.fromkeys(filter(None, words)))


def _deviations(written: Frontmatter, folder: Path) -> Iterator[tuple[int, str]]:
    fields, name = written.fields, written.fields.get("name")

    def at(key: str, text: str) -> tuple[int, str]:
        return written.lines.get(key, 1), text

    if not name:
        yield at("name", "`name` is missing, so the folder's name is used.")
    elif name != standard_name(str(name)):
        yield at("name", f"Other agents want a name of up to {NAME_LENGTH} lowercase letters, digits and hyphens.")
    elif name != folder.name:
        yield at("name", f"The name {name!r} differs from the folder's.")
    if len(str(fields.get("description"))) > DESCRIPTION_LENGTH:
        yield at("description", f"The description is over {DESCRIPTION_LENGTH:,} characters long.")
    if unknown := [key for key in fields if key not in _UNDERSTOOD]:
        numbering = " Versions are numbered automatically." if "version" in unknown else ""
        yield at(unknown[0], f"Kept, with no effect: {clip(', '.join(unknown), 200)}.{numbering}")


def _bundled(folder: Path, warnings: list[str]) -> Bundle:
    """The folder's files, as many as fit. Those that the standard names come first."""
    bundle = Bundle(folder)
    room, left_out = limits.STORED_FILE_BYTES, 0
    passed_over: list[Path] = []
    for path in _files_in(bundle.root, passed_over):
        try:
            if len(bundle.files) == limits.STORED_FILES or path.stat().st_size > room:
                left_out += 1
                continue
            bundle.name_of(path).encode()  # refuses a link that leads outside, and a name that is not text
            if is_stray(path.resolve().relative_to(bundle.root)):
                passed_over.append(path)
            else:
                room -= path.stat().st_size
                bundle.add(path)
        except (SkilldeckError, OSError, UnicodeError) as error:
            warnings.append(f"{folder}: A file was left out: {getattr(error, 'cause', error)}")
    if left_out:
        most = f"{limits.STORED_FILES} files or {limits.STORED_FILE_BYTES // 2**20} MiB"
        warnings.append(f"{folder}: {left_out:,} of its files were left out, as a skill holds at most {most}.")
    if missed := [
        repr(path.relative_to(bundle.root).as_posix()) for path in passed_over if not _UNMISSED.fullmatch(path.name)
    ]:
        why = "Credentials, databases, linked folders and broken links are not bundled"
        warnings.append(f"{folder}: {why}: {clip(', '.join(missed), 300)}.")
    return bundle


def _files_in(root: Path, passed_over: list[Path]) -> Iterator[Path]:
    for place, folders, names in os.walk(root):
        folder = Path(place)
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        wanted = {name for name in folders if not is_stray(Path(name)) and not (folder / name).is_symlink()}
        passed_over += (folder / name for name in sorted(folders) if name not in wanted)
        folders[:] = sorted(wanted, key=lambda name: (name not in STANDARD_FOLDERS, name))
        for path in (folder / name for name in sorted(names)):
            if folder == root and (is_skill_md(path) or path.name == MANIFEST_FILE):
                continue
            if not is_stray(Path(path.name)) and path.is_file():
                yield path
            else:
                passed_over.append(path)


def _program_for(file: str, content: bytes) -> str | None:
    shebang = _SHEBANG.match(content)
    return _PROGRAMS.get(PurePosixPath(file).suffix.lower()) or (shebang[1].decode() if shebang else None)
