"""The files that are stored with a version, and what can be learnt of code without running it."""

import ast
import os
import re
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skilldeck.core import limits
from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.masking import CREDENTIAL_FILE
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.sources.loader import local_folder, split_entry
from skilldeck.sources.own_modules import PROJECT_FOLDER, own_modules
from skilldeck.sources.running_code import file_of

_BY_PRODUCTS = re.compile(r"\..*|__pycache__|node_modules|.*\.(pyc|(db|sqlite3?|duckdb)(-\w+)?)", re.IGNORECASE)


def is_stray(relative: Path) -> bool:
    """Whether a file is one that a pattern must not sweep up: hidden, a credential, a database or a cache."""
    return any(CREDENTIAL_FILE.fullmatch(part) or _BY_PRODUCTS.fullmatch(part) for part in relative.parts)


class Bundle:
    """The files of one version: `files` is for `Skill.files`, and `contents` for `Definition.contents`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.files: dict[str, str] = {}
        self.contents: dict[str, bytes] = {}
        self._size = 0
        self._count = 0  # without the project's modules, which have a limit of their own
        self._trees: dict[Path, ast.Module] = {}

    def add(self, path: Path) -> bytes:
        """Store one file. `path` starts with `root`."""
        name = self.name_of(path)
        if name not in self.files:
            try:
                self._size += path.stat().st_size
                self._count += not name.startswith(f"{PROJECT_FOLDER}/")
                if self._count > limits.STORED_FILES or self._size > limits.STORED_FILE_BYTES:
                    most = tr(
                        "{files} files or {megabytes} MiB",
                        files=limits.STORED_FILES,
                        megabytes=limits.STORED_FILE_BYTES // 2**20,
                    )
                    mend = tr("Store less, and reach large data through a dependency.")
                    raise SkilldeckError(
                        tr("With {name}, the skill is over the limit of {most}.", name=name, most=most), mend
                    )
                content = path.read_bytes()
            except OSError as error:
                raise SkilldeckError(
                    tr("{name} cannot be read: {cause}.", name=name, cause=error.strerror), tr("Check the file.")
                ) from None
            self.files[name] = digest(content)
            self.contents[self.files[name]] = content
        return self.contents[self.files[name]]

    def name_of(self, path: Path) -> str:
        plain = Path(os.path.normpath(path))
        if "\0" in str(plain) or any(len(os.fsencode(part)) > 255 for part in plain.parts):
            raise SkilldeckError(
                tr("{plain!r} cannot be the name of a file.", plain=clip(plain.name, 60)), tr("Correct the path.")
            )
        if not (plain.is_relative_to(self.root) and Path(os.path.realpath(path)).is_relative_to(self.root)):
            mend = tr("Move it into that folder, or install it as a package.")
            raise SkilldeckError(
                tr("{plain} leads outside the skill's folder, {root}.", plain=plain, root=self.root), mend
            )
        return plain.relative_to(self.root).as_posix()

    def add_matching(self, pattern: str) -> None:
        """Store a named file, or all that a folder or glob pattern holds but for strays."""
        named = self.root / pattern.replace("\\", "/")
        name = self.name_of(named)
        if named.is_file():
            if CREDENTIAL_FILE.fullmatch(named.name) or CREDENTIAL_FILE.fullmatch(named.resolve().name):
                mend = tr("Credentials are never stored: provide it as a dependency.")
                raise SkilldeckError(tr("{name} looks like a credential.", name=name), mend)
            self.add(named)
            return
        try:
            matches = named.rglob("*") if named.is_dir() else self.root.glob(re.sub(r"\*\*$", "**/*", name))
            kept = sorted(path for path in matches if path.is_file() and self._is_wanted(path))
        except ValueError as error:
            raise SkilldeckError(
                tr("{pattern!r} is not a valid pattern: {error}.", pattern=pattern, error=error)
            ) from None
        if not kept:
            mend = tr("Paths start at the skill's folder, and patterns skip hidden files, credentials and databases.")
            raise SkilldeckError(tr("No file matches {pattern!r}.", pattern=pattern), mend)
        for path in kept:
            self.add(path)
            if path.suffix == ".py":
                self.add_code(path)

    def _is_wanted(self, path: Path) -> bool:
        return not (is_stray(path.relative_to(self.root)) or is_stray(Path(path.resolve().name)))

    def add_code(self, file: Path) -> ast.Module:
        """Store a module and, transitively, the project's modules that it imports. Gives its syntax tree."""
        file = self.root / self.name_of(file)
        waiting = [file]
        outside: set[str] = set()
        while waiting:
            if (path := waiting.pop()) not in self._trees:
                self._trees[path] = tree = parse_python(self.add(path), path)
                packages = (folder / "__init__.py" for folder in path.parents if self.root in folder.parents)
                waiting += [found for found in (*packages, *self._imports(tree, path, outside)) if found.is_file()]
        try:
            for name, module in own_modules(self.root, outside).items():
                self.files[name] = module.digest
                self.contents[module.digest] = module.source
        except OSError as error:
            raise SkilldeckError(
                tr("{filename} cannot be read: {cause}.", filename=error.filename, cause=error.strerror),
                tr("Check the file."),
            ) from None
        return self._trees[file]

    def _imports(self, tree: ast.Module, importer: Path, outside: set[str]) -> Iterator[Path]:
        """The local files that it may import. Every other name is added to `outside`."""
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names, level = [alias.name for alias in node.names], 0
            elif isinstance(node, ast.ImportFrom):
                names, level = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names], node.level
            else:
                continue
            if level > len(importer.relative_to(self.root).parts):
                mend = tr("Import the module by its full name, as in `from shop import rates`.")
                raise SkilldeckError(
                    tr("This import reaches above the skill's folder."), mend, file=importer, line=node.lineno
                )
            for name in names:
                parts = name.split(".")
                folder = importer.parents[level - 1] if level else local_folder(self.root, importer, parts[0])
                if folder is None:
                    outside.add(name)
                else:
                    yield from _files_along(folder, parts)


def _files_along(folder: Path, parts: Iterable[str]) -> Iterator[Path]:
    for part in parts:
        if part == "*":  # a package's __all__ may name its submodules
            yield from folder.glob("*.py")
        package = folder / part / "__init__.py"
        yield package if package.is_file() else folder / f"{part}.py"
        folder /= part


def parse_python(source: bytes, file: Path) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source, str(file))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = tr("Not valid Python: {error}.", error=getattr(error, "msg", error))
        raise SkilldeckError(cause, tr("Correct the code."), file=file, line=getattr(error, "lineno", None)) from None


def top_level_names(tree: ast.Module) -> dict[str, ast.AST]:
    """What binds each name of a module, the last binding winning. "*" is there if it may bind others."""
    names: dict[str, ast.AST] = {}
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.setdefault("*" if node.name == "__getattr__" else node.name, node)
        elif isinstance(node, ast.alias):
            names.setdefault(node.asname or node.name.partition(".")[0], node)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.setdefault(node.id, node)
        else:
            waiting += ast.iter_child_nodes(node)
    return names


def source_digest(entry: str) -> str | None:
    source = module_source(entry)
    return None if source is None else digest(source)


def module_source(entry: str) -> bytes | None:
    """That of the module behind a `package.module:function` entry as it is now, if it has any."""
    place, _ = split_entry(entry)
    file = None if place.endswith(".py") else file_of(place)
    try:
        return file.read_bytes() if file else None
    except OSError:
        return None


@contextmanager
def importing(what: str, root: Path) -> Iterator[None]:
    """Turns a failure of the code that is imported to read its signatures into a message with its place."""
    try:
        yield
    except SkilldeckError as error:
        if error.file:
            raise
        raise _located(error, error.cause, error.mend, root) from None
    except (Exception, SystemExit) as error:
        cause = tr("Importing {what} failed with {type}: {error}.", what=what, type=type(error).__name__, error=error)
        mend = tr("Fix it, or write a manifest with an `input_schema`, so that the code is imported only when called.")
        raise _located(error, cause, mend, root) from error


def _located(error: BaseException, cause: str, mend: str, root: Path) -> SkilldeckError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(root)] or frames
    return (
        SkilldeckError(cause, mend, file=own[-1].filename, line=own[-1].lineno) if own else SkilldeckError(cause, mend)
    )
