"""Skills from a git repository: one commit, fetched into a temporary folder."""

import dataclasses
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.progress import progress
from skilldeck.core.skill import Origin, Reading
from skilldeck.core.text import clip
from skilldeck.sources.checkout import git_environment, head_of

_SCHEMES = ("https", "http", "ssh", "git", "file")
_SECONDS = 300
_FORM = "Write git+https://host/team/repo.git, optionally with @ref and #subdirectory=folder."


def read_git(source: str, read_path: Callable[[Path], Reading]) -> Reading:
    source = re.sub(r"^(git@[^:/]+):", r"ssh://\1/", source.removeprefix("git+"))
    try:
        url = urlsplit(source)
    except ValueError:
        raise SkilldeckError("The git URL is not well formed.", _FORM) from None
    path, _, ref = url.path.rpartition("@") if "@" in url.path else (url.path, "", "HEAD")
    credentials, _, host = url.netloc.rpartition("@")
    shown = f"{url.scheme}://{host}{path}"
    if url.scheme not in _SCHEMES or host.startswith("-") or not re.fullmatch(r"\w[\w./+-]*", ref):
        raise SkilldeckError("The git URL, or the ref in it, is not well formed.", _FORM)
    fragment = parse_qs(url.fragment, keep_blank_values=True)
    if fragment.keys() - {"subdirectory"}:
        raise SkilldeckError("Only #subdirectory= may follow a git URL.", _FORM)
    subdirectory = fragment.get("subdirectory", [""])[0]

    with tempfile.TemporaryDirectory(prefix="skilldeck-git-") as scratch:
        checkout = Path(scratch).resolve() / (re.sub(r"[^\w-]", "_", Path(path).stem) or "repository")
        checkout.mkdir()
        with progress(f"Fetching {shown}"):
            failure = _fetch(f"{url.scheme}://{url.netloc}{path}", ref, checkout)
        if failure:
            for secret in credentials.split(":") if url.scheme != "ssh" else ():
                failure = failure.replace(secret, "***").replace(unquote(secret), "***") if secret else failure
            raise SkilldeckError(
                f"{shown} cannot be fetched: {clip(failure, 300)}", "Check the URL, the ref and your access."
            )
        commit = head_of(checkout)
        target = (checkout / subdirectory).resolve()
        if not target.is_relative_to(checkout) or not target.exists():
            raise SkilldeckError(f"{shown} has no folder {subdirectory!r}.", "Check #subdirectory=.")

        def relabel(text: str) -> str:
            return text.replace(str(checkout), shown)

        try:
            reading = read_path(target)
        except SkilldeckError as error:
            file = relabel(error.file or shown)
            raise SkilldeckError(relabel(error.cause), relabel(error.mend), file=file, line=error.line) from None
    if any(KINDS[each.skill.kind].live_file(each.skill) for each in reading.definitions):
        cause = "This file is read again whenever its skills run, so it cannot be added from git."
        raise SkilldeckError(cause, "Clone the repository, and add the file by its path.", file=relabel(str(target)))
    relabelled = Reading(warnings=[relabel(warning) for warning in reading.warnings], commit=commit)
    relabelled.unread = {relabel(file) for file in reading.unread}
    relabelled.minor_warnings = {relabel(warning) for warning in reading.minor_warnings}
    for each in reading.definitions:
        origin = Origin(relabel(each.skill.origin.file), each.skill.origin.lines)
        relabelled.definitions.append(
            dataclasses.replace(each, skill=msgspec.structs.replace(each.skill, origin=origin))
        )
    return relabelled


def _fetch(url: str, ref: str, folder: Path) -> str:
    """What went wrong, or nothing. Unlike `clone`, `fetch` takes a commit as well as a branch or tag."""
    environment = git_environment() | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": ":".join(_SCHEMES)}
    for arguments in (
        ["init", "--quiet"],
        ["fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref],
        ["-c", "core.autocrlf=false", "checkout", "--quiet", "--detach", "FETCH_HEAD"],
    ):
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SECONDS,
            )
        except FileNotFoundError:
            return "git is not installed."
        except subprocess.TimeoutExpired:
            return f"git did not finish in {_SECONDS} seconds."
        if done.returncode:
            return done.stderr.strip().partition("\n")[0] or "git failed."
    return ""
