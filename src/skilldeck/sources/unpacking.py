"""Putting the files that are stored with a version back on disk."""

from collections.abc import Callable
from pathlib import Path

from skilldeck.core.data import digest
from skilldeck.core.skill import Skill


def unpack(home: Path, stored_file: Callable[[str], bytes], skill: Skill) -> Path:
    """A folder that holds the version's stored files. Skills that store the same files share it."""
    folder = home / "code" / digest(skill.files)
    if folder.exists():
        return folder
    import shutil
    import tempfile

    folder.parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent))
    for name, content_digest in skill.files.items():
        content = stored_file(content_digest)
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
        if content.startswith(b"#!"):  # modes are not stored, and one script may run another
            (draft / name).chmod(0o755)
    try:
        draft.rename(folder)
    except OSError:
        shutil.rmtree(draft)  # another process has just unpacked the same files
    return folder
