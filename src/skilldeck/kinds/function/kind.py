"""The kind `function`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.document import SourceDocument
from skilldeck.core.kind import CodeAtHand, Flaw, Implementation, Kind
from skilldeck.core.reader import Reader, SourceFile
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import Reading, Skill
from skilldeck.core.stored import stored_data
from skilldeck.kinds.function.body import FunctionBody

_DEFINITION_KEYS = frozenset({"function", "parameters", "input_schema", "inputSchema"})


class FunctionReader(Reader):
    """Manifests with an `entry` or with nothing behind them, .py files, and lists of function definitions."""

    skill_key = "entry"
    unclaimed_suffixes = (".json", ".jsonl", ".ndjson")

    def manifest_keys(self) -> Sequence[str]:
        from skilldeck.kinds.function.manifest import FunctionManifest

        return FunctionManifest.__struct_fields__

    def read_manifest(self, document: SourceDocument) -> Reading:
        from skilldeck.kinds.function.manifest import read_manifest

        return Reading([read_manifest(document)])

    def claims(self, file: SourceFile) -> bool:
        if file.suffix in self.unclaimed_suffixes:
            describes_an_api = "swagger" in file.top_keys  # that has `parameters` too
            return not describes_an_api and not _DEFINITION_KEYS.isdisjoint(file.top_keys)
        return file.suffix == ".py"

    def finds_skills_in(self, file: SourceFile) -> bool | None:
        if file.suffix == ".py":
            from skilldeck.kinds.function.python_file import uses_decorator

            return uses_decorator(file.path)
        if file.suffix in self.unclaimed_suffixes:
            from skilldeck.kinds.function.definitions import lists_definitions

            return lists_definitions(file.path) or None
        return None

    def read_file(self, file: SourceFile, options: dict[str, Any]) -> Reading:
        from skilldeck.sources.options import refuse_options

        refuse_options(options, file.path)
        if file.suffix == ".py":
            from skilldeck.kinds.function.python_file import read_python

            return read_python(file.path)
        from skilldeck.kinds.function.definitions import read_definitions

        return read_definitions(file.text, file.path)


class FunctionKind(Kind[FunctionBody]):
    name = "function"
    body_type = FunctionBody
    reader = FunctionReader()
    default_timeout = 5.0
    timeout_when_absent = 5.0
    result_needs_describing = True
    lint_rules = {"function-mismatch": "error"}

    def runner(self, resources: Resources) -> Runner:
        from skilldeck.kinds.function.runner import FunctionRunner

        return FunctionRunner(resources, self.default_timeout)

    def default_depth(self, skill: Skill) -> int:
        return 1  # a model argument must know which of its fields the call named

    def implementation(self, skill: Skill) -> Implementation:
        body = self.body(skill)
        if body.entry:
            return "stored"
        return "object" if body.object else "none"

    def changed_code(self, skill: Skill) -> str:
        body = self.body(skill)
        if not body.entry or not body.source:
            return ""
        from skilldeck.sources.code import source_digest

        return "" if source_digest(body.entry) in (None, body.source) else body.entry

    def unstored_code(self, skill: Skill) -> Mapping[str, bytes]:
        body = self.body(skill)
        if not body.entry or not body.source:
            return {}
        from skilldeck.sources.code import module_source

        source = module_source(body.entry)
        return {} if source is None else {body.entry.partition(":")[0].replace(".", "/") + ".py": source}

    def portable(self, skill: Skill) -> Skill:
        body = self.body(skill)
        for source in self.unstored_code(skill).values():
            if digest(source) == body.source:
                body = replace(body, source=digest(source.replace(b"\r\n", b"\n")))
                return replace(skill, body=stored_data(body))
        return skill

    def behaviour(self, skill: Skill, stored_file: Callable[[str], bytes]) -> object:
        from skilldeck.kinds.function.unworded import unworded

        return skill.body, {name: unworded(name, stored_file(content)) for name, content in skill.files.items()}

    def facts(self, skill: Skill) -> Mapping[str, str]:
        return {"entry": self.body(skill).entry}

    def lint(self, skill: Skill, code: CodeAtHand) -> Iterable[Flaw]:
        from skilldeck.kinds.function.lint import check_function

        return check_function(skill, self.body(skill).entry, code)


KIND = FunctionKind()
