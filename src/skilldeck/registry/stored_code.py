"""Storing a version's files, with no credential in plain text."""

from collections.abc import Container

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Definition
from skilldeck.core.translatable import tr
from skilldeck.registry.registry import Registry
from skilldeck.sources.credentials import mask_credentials
from skilldeck.sources.own_modules import PROJECT_FOLDER
from skilldeck.sources.unpacking import modules_of
from skilldeck.store.vault import HOW_TO_SET

_FIX = tr("Read it from the environment instead.")


def store_files(registry: Registry, definition: Definition, stored_already: Container[str]) -> list[str]:
    """Gives a warning for each module that holds a credential."""
    contents = {key: file for key, file in definition.contents.items() if key not in stored_already}
    warnings = []
    for name, content_digest in modules_of(definition.skill).items():
        if content_digest not in contents:
            continue
        masked = mask_credentials(contents[content_digest])
        if masked.lines:
            warnings.append(_warning(name, masked.lines[0], can_encrypt=registry.database.vault.can_encrypt))
            registry.tables.add_encrypted_file(content_digest, contents.pop(content_digest), masked.source)
    registry.tables.add_files(contents)
    return warnings


def _warning(name: str, line: int, *, can_encrypt: bool) -> str:
    """Raises for a skill's own file that cannot be encrypted, since no other copy of it is sure to be there."""
    relative = name.removeprefix(f"{PROJECT_FOLDER}/")
    found = tr("Line {line} of {relative} seems to hold a credential.", line=line, relative=relative)
    if can_encrypt:
        return tr(
            "{found} The file is stored encrypted, and a rollback would bring that value back. {fix}",
            found=found,
            fix=_FIX,
        )
    if relative == name:
        raise SkilldeckError(
            tr("{found} There is no key to encrypt the file with.", found=found),
            tr("{fix} Or: {how_to_set}", fix=_FIX, how_to_set=HOW_TO_SET),
        )
    return tr(
        "{found} With no key to encrypt the file, a rollback cannot restore it. {fix} Or: {how_to_set}",
        found=found,
        fix=_FIX,
        how_to_set=HOW_TO_SET,
    )
