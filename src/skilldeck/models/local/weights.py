"""From a local model's name to a GGUF file on this machine. Blocking, and safe to interrupt at any point."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

from filelock import FileLock, Timeout

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import Advance, progress

STARTER = "HuggingFaceTB/SmolLM3-3B"
_STARTER_FILE = "SmolLM3-3B-Q4_0.gguf"
_USUAL_QUANTISATION = "Q4_K_M"
_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(?:/(?P<file>.+\.gguf)|:(?P<quantisation>[\w.-]+))?")
_SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
_FORMS = "Name a model as local:PATH.gguf, local:owner/repo, local:owner/repo:Q4_K_M or local:owner/repo/file.gguf."

Finder = Callable[[Event], Path]


class Interrupted(Exception):
    """Nobody is waiting for the model any more."""


def cache_folder() -> Path:
    if chosen := os.environ.get("SKILLDECK_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skilldeck"


def finder(source: str) -> Finder:
    """Check the name now. The function returned does the slow part, and gives up when its event is set."""
    if not source or source == STARTER:
        return _starter
    path = Path(source).expanduser().absolute()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise SkilldeckError("This is not a GGUF file.", _FORMS, file=path)
        return lambda stop: path
    named = _HUB_NAME.fullmatch(source)
    if not named or named["repo"].endswith(".gguf") or (named["file"] and path.parent.is_dir()):
        raise SkilldeckError("There is no such file.", _FORMS, file=path)
    return partial(_from_hub, named["repo"], named["file"], named["quantisation"])


def _starter(stop: Event) -> Path:
    target = cache_folder() / "models" / _STARTER_FILE
    if target.exists():
        return target
    from skilldeck.models.local.convert import SHARDS, SOURCE_FILES, convert

    unfinished = target.with_suffix(".partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _alone(target, stop):
            if not target.exists():
                downloaded = {name: _download(STARTER, name, stop) for name in SOURCE_FILES}
                size = sum(downloaded[shard].stat().st_size for shard in SHARDS)
                try:
                    with _progress("Converting the model", size, stop) as advance:
                        convert(downloaded[SHARDS[0]].parent, unfinished, advance)
                    unfinished.replace(target)
                finally:
                    unfinished.unlink(missing_ok=True)
    except OSError as error:
        cause = f"Cannot write the model to {target.parent}: {error.strerror or error}."
        raise SkilldeckError(f"{cause} It needs 2 GB; set SKILLDECK_CACHE to use another folder.") from None
    return target


@contextmanager
def _alone(target: Path, stop: Event) -> Iterator[None]:
    lock = FileLock(target.with_suffix(".lock"))
    with suppress(Timeout):
        lock.acquire(timeout=0)
    if not lock.is_locked:
        with _progress("Waiting for another process to prepare the model", None, stop) as advance:
            while not lock.is_locked:
                advance(0)
                with suppress(Timeout):
                    lock.acquire(timeout=0.2)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _progress(label: str, total: int | None, stop: Event) -> Iterator[Advance]:
    with progress(label, total, "bytes" if total else "") as advance:

        def advance_or_stop(amount: int) -> None:
            if stop.is_set():
                raise Interrupted
            advance(amount)

        yield advance_or_stop


def _from_hub(repo: str, file: str | None, quantisation: str | None, stop: Event) -> Path:
    from huggingface_hub import list_repo_files, snapshot_download

    if file and not _SHARD.search(file):
        return _download(repo, file, stop)
    wanted = _SHARD.sub("", file) if file else quantisation or _USUAL_QUANTISATION
    with suppress(OSError):  # what is here already needs no network
        folder = Path(snapshot_download(repo, local_files_only=True))
        names = matching_files([path.relative_to(folder).as_posix() for path in folder.rglob("*")], wanted)
        if names and (not _SHARD.search(names[0]) or len(names) == int(names[0][-10:-5])):
            return folder / names[0]
    with _hub_errors(repo):
        offered = [name for name in list_repo_files(repo) if name.endswith(".gguf")]
    names = matching_files(offered, wanted) or (offered if len(offered) == 1 and not (file or quantisation) else [])
    if not names:
        choice = f"Name one of its files, as local:{repo}/FILE: {', '.join(offered)}." if offered else _FORMS
        raise SkilldeckError(f"{repo} has no GGUF file for {wanted}. {choice}")
    first, *_ = (_download(repo, name, stop) for name in names)
    return first


def matching_files(names: list[str], wanted: str) -> list[str]:
    """The first model whose name ends in `wanted`: one file, or all its shards."""
    ending = re.compile(rf"(?:^|[-_./]){re.escape(wanted)}\.gguf$", re.IGNORECASE)
    found = sorted(name for name in names if ending.search(_SHARD.sub(".gguf", name)) and "mmproj" not in name)
    return [name for name in found if _SHARD.sub("", name) == _SHARD.sub("", found[0])]


def _download(repo: str, name: str, stop: Event) -> Path:
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import tqdm

    if isinstance(cached := try_to_load_from_cache(repo, name), str):
        return Path(cached)

    class Bar(tqdm):
        """The hub reports progress only to a tqdm."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]
            self._shown = _progress(f"Downloading {name}", options.get("total"), stop)
            self.update = self._shown.__enter__()

        def __exit__(self, *exception: Any) -> None:
            self._shown.__exit__(None, None, None)

    # Only a signal to the main thread stops the hub's Xet downloader; its plain one stops at our word.
    xet_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        with _hub_errors(repo):
            return Path(hf_hub_download(repo, name, tqdm_class=Bar))
    finally:
        constants.HF_HUB_DISABLE_XET = xet_disabled


@contextmanager
def _hub_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except Interrupted:
        raise
    except Exception as error:  # the hub raises its own, its HTTP client's and its storage's
        reason = str(error).strip().partition("\n")[0]
        raise SkilldeckError(
            f"Cannot download {repo} from Hugging Face: {reason} Check the name, the network and free disk space. "
            "HF_ENDPOINT names a mirror, and HF_TOKEN opens a gated model."
        ) from None
