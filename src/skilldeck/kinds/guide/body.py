"""What a guide holds."""

from pathlib import Path

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Skill
from skilldeck.core.stored import Stored, from_stored_data

NAME = "guide"
SKILL_MD = "skill.md"  # in any case
STANDARD_FOLDERS = ("scripts", "references", "assets")


class GuideBody(Stored, frozen=True):
    instructions: str
    frontmatter: JsonObject  # every key but the name and description
    scripts: dict[str, str]  # the program that runs each bundled script


def body_of(skill: Skill) -> GuideBody:
    return from_stored_data(skill.body, GuideBody)


def is_guide(skill: Skill) -> bool:
    return skill.kind == NAME


def is_skill_md(path: Path) -> bool:
    return path.name.lower() == SKILL_MD
