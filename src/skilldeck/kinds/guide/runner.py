"""The three things that a call to a guide can ask for: its instructions, a bundled file, or a script's run."""

import posixpath
from collections.abc import Collection
from functools import partial
from pathlib import Path

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError, Failure, PermissionDenied, final_failure
from skilldeck.core.runner import Attempt, Runner
from skilldeck.core.skill import Context, Skill
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import tr
from skilldeck.execution.classify import Classified, Fault, Happened, rejection
from skilldeck.execution.threads import in_thread
from skilldeck.kinds.guide import scripts
from skilldeck.kinds.guide.body import body_of

SCRIPTS_REACH_FILES = "scripts.files"

_LISTED = 100


class GuideRunner(Runner):
    async def load(self, skill: Skill) -> Attempt:
        return partial(self._activate, skill)

    async def _activate(self, skill: Skill, arguments: JsonObject, context: Context) -> JsonObject:
        if arguments.get("args") or arguments.get("stdin"):
            raise ClientError(tr("`args` and `stdin` are for a script."), tr("Name it in `script`, or leave them out."))
        runnable = sorted(body_of(skill).scripts)
        lists = {"files": sorted(skill.files.keys() - set(runnable)), "scripts": runnable}
        shown = {key: _listed(names) for key, names in lists.items() if names}
        running = ", or with `script` and `args` to run one" if runnable else ""
        note = {"note": f"Call {skill.id} again with `file` to read one of these{running}."} if shown else {}
        return {"instructions": body_of(skill).instructions, **shown, **note}


class FileRunner(Runner):
    """Files come from the registry by name, so no path can lead anywhere else."""

    async def load(self, skill: Skill) -> Attempt:
        return partial(self._read, skill)

    async def _read(self, skill: Skill, arguments: JsonObject, context: Context) -> str:
        name = _among(skill.files, arguments["file"], tr("{skill} has no file", skill=skill.id))
        content = await in_thread(partial(self.resources.stored_file, skill.files[name]))
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise ClientError(
                tr("{name} is not UTF-8 text ({count:,} bytes).", name=name, count=len(content)),
                tr("Only a script can use it."),
            ) from None


class ScriptRunner(Runner):
    def needs_approval(self, skill: Skill) -> bool:
        return scripts.bubblewrap() is None

    async def load(self, skill: Skill) -> Attempt:
        return partial(self._run, skill, await in_thread(partial(self.resources.unpack, skill)))

    async def _run(self, skill: Skill, folder: Path, arguments: JsonObject, context: Context) -> JsonObject:
        programs, args = body_of(skill).scripts, arguments.get("args") or []
        name = _among(programs, arguments["script"], tr("{skill} has no script", skill=skill.id))
        if any("\0" in arg or len(arg.encode()) > 100_000 for arg in args):
            raise ClientError(
                tr("An argument holds a NUL character, or is over 100,000 bytes."), tr("Pass it in `stdin`.")
            )
        program = scripts.find_program(programs[name])
        if program is None:
            message = tr("{name} needs {programs}, which is not installed here.", name=name, programs=programs[name])
            raise Classified(Fault(final_failure("client", message), "no"))
        stdin = arguments.get("stdin") or ""
        workplace = self._workplace(context)
        finished = await scripts.run_script(program, folder, name, args, stdin, workplace)
        # A script that failed may have done half its work, unless its sandbox left it nothing to change.
        happened: Happened = "maybe" if workplace or self.needs_approval(skill) else "no"
        if finished.overflowed:
            message = tr(
                "{name} was stopped for printing over {output_bytes:,} bytes.",
                name=name,
                output_bytes=scripts.OUTPUT_BYTES,
            )
            printed = finished.stdout or finished.stderr
            failure = Failure(
                "client",
                tr("{message} It began: {printed}", message=message, printed=printed[:500]),
                tr("Ask it for less."),
                printed,
                shortened=True,
            )
            raise Classified(Fault(failure, happened))
        if finished.code:
            printed = "\n".join(filter(None, (finished.stdout.strip(), finished.stderr.strip())))
            raise Classified(
                rejection(
                    tr("{name} ended with exit code {code}. {printed}", name=name, code=finished.code, printed=printed),
                    happened,
                )
            )
        return {"stdout": finished.stdout} | ({"stderr": finished.stderr} if finished.stderr else {})

    def _workplace(self, context: Context) -> Path | None:
        root = self.resources.files_root
        if root is None or SCRIPTS_REACH_FILES not in context.grants:
            return None
        folder = root.resolve()
        if any(own.resolve().is_relative_to(folder) for own in (self.resources.project, self.resources.home)):
            message = tr("`files_root` holds the project or the deck's home, which no script may change.")
            raise PermissionDenied(message, tr("It must be set to a folder of its own."))
        return folder


def _listed(names: list[str]) -> list[str]:
    return names if len(names) <= _LISTED else [*names[:_LISTED], f"and {len(names) - _LISTED} more"]


def _among(names: Collection[str], given: str, lack: str) -> str:
    name = given if given in names else posixpath.normpath(given.replace("\\", "/"))
    if name not in names:
        hint = suggest(name, names) or tr("It has: {names}.", names=clip(", ".join(sorted(names)), 500))
        raise ClientError(tr("{lack} {name!r}.", lack=lack, name=clip(given, 200)), hint)
    return name
