"""Reading files to lint. Whatever `add` would refuse becomes a finding, and the rest is still read."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.skill import Definition, Reading, Skill
from skilldeck.core.translatable import tr
from skilldeck.quality.lint.rules import Finding, finding, finding_of
from skilldeck.registry.links import check_links, inherit
from skilldeck.registry.registry import Registry
from skilldeck.sources import read_source
from skilldeck.sources.folder import read_folder


def read_leniently(sources: Iterable[str]) -> tuple[Reading, list[Finding]]:
    """Raises only for a source that is not there at all."""
    whole, findings = Reading(), []
    by_id: dict[str, Definition] = {}
    for source in sources:
        path, broken = Path(source).expanduser().absolute(), list[SkilldeckError]()
        exists = bool(source) and _exists(path)
        try:
            reading = read_folder(path.resolve(), broken) if exists and path.is_dir() else read_source(source)
        except SkilldeckError as error:
            if not (exists and (path.is_file() or error.line)):
                raise
            reading, broken = Reading(), [error]
        findings += [finding_of(error, "unreadable") for error in broken]
        whole.warnings += reading.warnings
        for definition in reading.definitions:
            skill = definition.skill
            first = by_id.setdefault(skill.id, definition).skill
            if not _same_place(first, skill):
                message = tr(
                    "The id is also defined at {file}:{line}.", file=first.origin.file, line=first.origin.line("id")
                )
                findings.append(finding(skill, "duplicate-id", "id", message, tr("Rename or remove one.")))
    whole.definitions = list(by_id.values())
    return whole, findings


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _same_place(one: Skill, other: Skill) -> bool:
    """A file may be named twice, or both by itself and by its folder."""
    return one is other or (
        Path(one.origin.file).resolve() == Path(other.origin.file).resolve() and one.origin.lines == other.origin.lines
    )


def linked(skills: Mapping[str, Skill], registry: Callable[[], Registry]) -> tuple[list[Skill], list[Finding]]:
    """The skills with what presets and workflows inherit, and the links that are broken.

    What a link names is looked for among `skills`, and then in the registry.
    """

    def lookup(reference: str) -> Skill | None:
        skill_id, _, version = reference.partition("@")
        try:
            return skills.get(reference) or registry().get(skill_id, version or None)
        except NotFound:
            return None

    findings = [
        finding_of(problem, "broken-link", skill.id)
        for skill in skills.values()
        if skill.uses
        for problem in _link_problems(skill, skills, registry())
    ]
    return [inherit(skill, lookup) for skill in skills.values()], findings


def _link_problems(skill: Skill, together: Mapping[str, Skill], registry: Registry) -> list[SkilldeckError]:
    try:
        return check_links(skill, together, registry)
    except SkilldeckError as error:
        return [error]
