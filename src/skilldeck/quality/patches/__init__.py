"""An edit of a skill's wording, as a patch for its source. No file is changed."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import View
from skilldeck.core.skill import Skill
from skilldeck.host.rivals import within_project
from skilldeck.quality.patches.python_source import patched_python
from skilldeck.quality.patches.yaml_source import as_yaml, patched_frontmatter, patched_manifest
from skilldeck.registry.changes import next_version
from skilldeck.registry.edits import differing_fields, reworded_parameters, source_wording, wording_of
from skilldeck.registry.registry import Registry
from skilldeck.sources.checkout import is_built_in

# Takes a file's text, the skill, the new values, and the version to state where the file states one.
# Gives None unless it has read the values back from its result.
Patcher = Callable[[str, Skill, JsonObject, str], str | None]

_BOM = "\ufeff"
_APPLY = "Run `git apply` with this patch in the project's folder, then commit and sync as usual."
_NO_EXAMPLES = "A SKILL.md has no place for examples, so they stay in this deck only."
_PARAMETERS = "Its parameters were reworded too. Copy their descriptions into the source yourself."
_NOTHING = "The source already says this."
_REMOTE = (
    "This skill comes from an MCP server or an API description, so there is no source to patch. "
    "To use the wording elsewhere, make the same edit there, or ask the owner of the server to adopt it."
)
_BUILT_IN = "This skill is built in, so there is no source to patch. Make the same edit in each deck that needs it."
_ELSEWHERE = "The source file is not on this server, so there is no patch. Copy these values into it."
_BY_HAND = "The source is written in a way that cannot be patched safely. Copy these values into it."


class SourcePatch(View, frozen=True, kw_only=True):
    """`diff` is empty where there is no patch. `advice` says what to do either way."""

    file: str
    diff: str = ""
    values: str  # what differs from the source, as YAML
    advice: list[str]


def source_patch(registry: Registry, skill: Skill) -> SourcePatch:
    """Against the file as it is today."""
    values = {name: getattr(skill, name) for name in differing_fields(source_wording(skill), wording_of(skill))}
    values = {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
    path, name = Path(skill.origin.file), within_project(skill.origin.file)
    if Path(name).is_absolute():  # it is in no project
        name = path.name
    shown = as_yaml(values)

    def advised(*advice: str, diff: str = "") -> SourcePatch:
        if reworded_parameters(skill):
            advice = (*(each for each in advice if each != _NOTHING), _PARAMETERS)
        return SourcePatch(file=name, diff=diff, values=shown, advice=list(advice))

    if not values:
        return advised(_NOTHING)
    if KINDS[skill.kind].upstream(skill):
        return advised(_REMOTE)
    if is_built_in(skill):
        return advised(_BUILT_IN)
    before = _text_of(path)
    if before is None:
        return advised(_ELSEWHERE)
    patcher = _patcher_for(path)
    remarks = []
    if patcher is patched_frontmatter and values.pop("examples", None) is not None:
        remarks.append(_NO_EXAMPLES)
    if not values:
        return advised(*remarks)
    version = next_version([row.version for row in registry.tables.versions(skill.id) if row.state != "draft"])
    after = patcher and _in_its_own_form(before, lambda text: patcher(text, skill, values, version))
    if after is None:
        return advised(_BY_HAND, *remarks)
    if after == before:
        return advised(_NOTHING, *remarks)
    return advised(_APPLY, *remarks, diff=_unified(name, before, after))


def _patcher_for(path: Path) -> Patcher | None:
    patchers: dict[str, Patcher] = {
        ".py": patched_python,
        ".md": patched_frontmatter,
        ".yaml": patched_manifest,
        ".yml": patched_manifest,
    }
    return patchers.get(path.suffix.lower())


def _text_of(path: Path) -> str | None:
    """Bytes that are not UTF-8 become surrogates."""
    try:
        if path.is_absolute() and path.is_file() and path.stat().st_size <= limits.STORED_FILE_BYTES:
            return path.read_bytes().decode(errors="surrogateescape")
    except OSError:
        pass
    return None


def _in_its_own_form(text: str, change: Callable[[str], str | None]) -> str | None:
    """`change` sees plain line ends and no byte order mark. The file keeps its own."""
    if re.search("[\udc80-\udcff]", text):
        return None
    mark = _BOM if text.startswith(_BOM) else ""
    line_end = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    changed = change(text.removeprefix(mark).replace(line_end, "\n"))
    return None if changed is None else mark + changed.replace("\n", line_end)


def _unified(name: str, before: str, after: str) -> str:
    """With no `diff --git` line, so that git takes the path from the folder where it is run."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))  # git ends lines only at \n
    end = "\t" if " " in name else ""
    lines = difflib.unified_diff(old, new, f"a/{name}{end}", f"b/{name}{end}")
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
