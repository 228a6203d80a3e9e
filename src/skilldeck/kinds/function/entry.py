"""A manifest's `entry`: checked without running it, and imported only if the schema must come from the function."""

import ast
from collections.abc import Sequence
from pathlib import Path

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.kinds.function.body import FunctionBody
from skilldeck.kinds.function.describe import describe_function
from skilldeck.kinds.function.signature import PASSED_ALONG
from skilldeck.sources.code import Bundle, importing, parse_python, source_digest, top_level_names
from skilldeck.sources.loader import imports_for_reading, split_entry
from skilldeck.sources.parameters import is_context
from skilldeck.sources.running_code import module_origin


class CodeEntry:
    """Raises `SkilldeckError` if the file, module or function is missing. Stores a file's code in `bundle`."""

    def __init__(self, written: str, bundle: Bundle) -> None:
        place, name = split_entry(written.strip())
        self._bundle = bundle
        source = ""
        if place.endswith(".py"):
            place = bundle.name_of(bundle.root / place)
            file = bundle.root / place
            if not file.is_file():
                mend = suggest(place, (each.name for each in bundle.root.glob("*.py")))
                raise SkilldeckError(
                    tr("The entry's file {place} does not exist.", place=place),
                    mend or tr("Put it beside the manifest."),
                )
            tree: ast.Module | None = bundle.add_code(file)
        else:
            tree = _module_tree(place, name, bundle.root)
            source = source_digest(f"{place}:{name}") or ""
        self.body = FunctionBody(f"{place}:{name}", source=source)
        names = top_level_names(tree) if tree else {"*": ast.Pass()}
        if name.partition(".")[0] not in names and "*" not in names:
            raise SkilldeckError(
                tr("{place} has no function {name!r}.", place=place, name=name),
                suggest(name, names) or tr("Define it, or fix `entry`."),
            )
        self._node = names.get(name)

    def schemas(self, dependencies: Sequence[str]) -> JsonObject:
        """The `input_schema` and `output_schema` that the function's hints give, if it takes any input."""
        if isinstance(self._node, ast.FunctionDef | ast.AsyncFunctionDef) and not _takes_input(
            self._node, dependencies
        ):
            return {}
        entry = self.body.entry
        imports = imports_for_reading(self._bundle.root, split_entry(entry)[0], self._bundle.files)
        with importing(entry, self._bundle.root):
            function = imports.function(entry)
        described, _ = describe_function(function, "entry", dependencies)
        return {"input_schema": described.input_schema, "output_schema": described.output_schema}


def _module_tree(module: str, name: str, folder: Path) -> ast.Module | None:
    origin = module_origin(module)
    if origin is None:
        file = f"{module.replace('.', '/')}.py"
        mend = (
            tr("For the file beside the manifest, write {file}:{name}.", file=file, name=name)
            if (folder / file).is_file()
            else tr("Install it.")
        )
        raise SkilldeckError(tr("The entry's module {module!r} cannot be found.", module=module), mend)
    path = Path(origin)
    return parse_python(path.read_bytes(), path) if path.suffix == ".py" and path.is_file() else None


def _takes_input(function: ast.FunctionDef | ast.AsyncFunctionDef, dependencies: Sequence[str]) -> bool:
    rest, others = function.args.vararg, function.args.kwarg
    if rest and (rest.annotation or not PASSED_ALONG.fullmatch(rest.arg)):
        return True
    if others and others.annotation:
        return True
    parameters = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    return not all(each.arg in dependencies or is_context(each) for each in parameters)
