"""Putting the files that are stored with a version back on disk. A credential in a module stays in memory."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.sources.credentials import mask_credentials
from skilldeck.sources.own_modules import PROJECT_FOLDER, import_root_of, module_name
from skilldeck.sources.running_code import file_of

_SHELL = re.compile(rb"#!.*\b(?:ba)?sh\r\n")
_log = logging.getLogger("skilldeck")
_unmasked: dict[Path, bytes] = {}  # the code of each module that lies on disk with its credentials masked
_checked: set[Path] = set()  # the folders whose masked modules are in `_unmasked`


def modules_of(skill: Skill) -> dict[str, str]:
    """The digests of the files that skilldeck imports, by name. An Agent Skill's scripts are run by other programs."""
    if not skill.files or KINDS[skill.kind].gives_instructions:
        return {}
    return {name: content for name, content in skill.files.items() if name.endswith(".py")}


def code_of(module: Path) -> bytes:
    """What to run for this file."""
    return _unmasked.get(module) or module.read_bytes()


def unpack(home: Path, stored_file: Callable[[str], bytes], skill: Skill) -> Path:
    """A folder that holds the version's stored files. Skills that store the same files share it."""
    folder = home.absolute() / "code" / digest(skill.files)
    if not folder.exists():
        _write(folder, stored_file, skill)
    if folder not in _checked:
        for name, content_digest in modules_of(skill).items():
            if digest((folder / name).read_bytes()) != content_digest:
                stored = stored_file(content_digest)
                _unmasked[folder / name] = stored if digest(stored) == content_digest else _from_source(skill, name)
        _checked.add(folder)
    return folder


def _write(folder: Path, stored_file: Callable[[str], bytes], skill: Skill) -> None:
    import shutil
    import tempfile

    folder.parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    modules = modules_of(skill)
    for name, content_digest in skill.files.items():
        content = stored_file(content_digest)
        if name in modules:
            content = mask_credentials(content).source
        elif name.endswith((".sh", ".bash")) or _SHELL.match(content):
            content = content.replace(b"\r\n", b"\n")  # as Git on Windows saves it; a shell would keep each \r
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
        if content.startswith(b"#!"):  # modes are not stored, and one script may run another
            (draft / name).chmod(0o755)
    try:
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft)  # another process has just unpacked the same files


def _from_source(skill: Skill, name: str) -> bytes:
    """For a module that this process cannot decrypt. One of the project's may have changed, but not the skill's own."""
    folder = Path(skill.origin.file).parent
    relative = name.removeprefix(f"{PROJECT_FOLDER}/")
    is_own = relative == name
    file = folder / name if is_own else _project_file(folder, relative)
    if file and file.is_file():
        source = file.read_bytes()
        if digest(source) == skill.files[name]:
            return source
        if not is_own:
            _log.warning("%s runs today's %s, since no key here decrypts the stored one.", skill.id, relative)
            return source
    raise SkilldeckError(
        f"{relative} holds a credential, and no key here decrypts the copy stored with {skill.id} {skill.version}.",
        "Give this process the deck's secret key, or read the credential from the environment and sync again.",
    )


def _project_file(folder: Path, relative: str) -> Path | None:
    module = module_name(relative)
    base = import_root_of(folder, module.partition(".")[0])
    return file_of(module) or (base / relative if base else None)
