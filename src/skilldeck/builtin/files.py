"""Listing, reading and moving the files of one folder."""

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from skilldeck.builtin.confinement import confined, existing_file, is_private, opened_text, refuse_binary, relative
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError

MAX_LISTED = 1000
MAX_VISITED = 100_000
MAX_CHARACTERS = 100_000


def list_files(files_root: Path, folder: str = ".", pattern: str = "*", recursive: bool = False) -> JsonObject:
    start = confined(files_root, folder)
    if not start.is_dir():
        raise ClientError(f"There is no folder {folder!r}.", 'Pass "." to see the top folder.')
    if "/" in pattern:
        raise ClientError("The pattern matches names, not paths.", "Use folder and recursive to say where to look.")
    entries = _reachable(Path(files_root).resolve(), start, recursive)
    matches = (path for path in islice(entries, MAX_VISITED) if fnmatchcase(path.name.lower(), pattern.lower()))
    found = list(islice(matches, MAX_LISTED + 1))
    return {
        "files": [
            {"path": relative(files_root, path), "bytes": path.stat().st_size}
            for path in found[:MAX_LISTED]
            if path.is_file()
        ],
        "folders": [relative(files_root, path) for path in found[:MAX_LISTED] if path.is_dir()],
        "truncated": len(found) > MAX_LISTED or next(entries, None) is not None,
    }


def _reachable(root: Path, start: Path, recursive: bool) -> Iterator[Path]:
    for place, folders, names in os.walk(start):
        for name in sorted((*folders, *names)):
            path = Path(place, name)
            real = Path(os.path.realpath(path)) if path.is_symlink() else path
            if real.is_relative_to(root) and not any(map(is_private, (name, *real.relative_to(root).parts))):
                yield path
        folders[:] = sorted(name for name in folders if recursive and not is_private(name))


def read_file(path: str, files_root: Path, offset: int = 0, encoding: str = "utf-8") -> JsonObject:
    file = existing_file(files_root, path)
    with opened_text(file, encoding) as stream:
        for start in range(0, offset, MAX_CHARACTERS):  # characters differ in size, so there is no seeking to one
            if not stream.read(min(MAX_CHARACTERS, offset - start)):
                break
        text = stream.read(MAX_CHARACTERS)
        has_more = bool(stream.read(1))
    refuse_binary(file, encoding, text)
    return {"text": text} | ({"next_offset": offset + MAX_CHARACTERS} if has_more else {})


def move_file(source: str, destination: str, files_root: Path) -> JsonObject:
    file = existing_file(files_root, source)
    if Path(files_root, source).is_symlink():
        raise ClientError(f"{source!r} is a link, and links are not moved.", "Name the file that it points to.")
    target = confined(files_root, destination)
    if target.is_dir() or destination.endswith(("/", "\\")):
        target = confined(files_root, str(target / file.name))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(exist_ok=False)  # claims the name in one step, so that nothing is ever overwritten
    except (FileExistsError, NotADirectoryError):
        cause = f"{relative(files_root, target)!r}, or a file in place of its folder, already exists."
        raise ClientError(cause, "Nothing was moved. Choose another name.") from None
    try:
        file.replace(target)
    except OSError:
        target.unlink()
        raise
    return {"source": relative(files_root, file), "destination": relative(files_root, target)}
