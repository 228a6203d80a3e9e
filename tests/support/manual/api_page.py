"""docs/reference/api.md: the public names, with the signatures, docstrings and field comments of the source."""

import ast
import importlib
import inspect
import pkgutil
import re
import textwrap

from support.surface import UNPINNED

_INTRODUCTION = """\
# Python API

<!-- Generated from the source by tests/regenerate_docs.py. Do not edit. -->
<!-- fmt:off -->

Most programs need only [`Deck`](#deck), [`skill`](#skill) and [`Run`](#run). For worked examples, see
[the tutorial](../tutorial.md).
"""

# A heading, a note, and its names: a module for all that it exports, or "module:name".
_SECTIONS = (
    ("The deck", "Import `Deck` from `skilldeck`. The others come from its methods, or describe their options.", (
        "skilldeck:Deck",
        "skilldeck.host.specs:RunOptions",
        "skilldeck.host.specs:AskOptions",
        "skilldeck.deck.session:Session",
    )),
    ("Writing skills", "Import these from `skilldeck`. [Manifests](manifest.md) explains each of the `SkillOptions`.", (
        "skilldeck:skill",
        "skilldeck.kinds.function.decorator:SkillOptions",
        *(f"skilldeck:{name}" for name in ("Context", "File", "ClientError", "PermissionDenied", "TransientError")),
        "skilldeck:NeedsInput",
    )),
    ("What the deck returns", "`Run`, `Event`, `Skill` and `SkilldeckError` can be imported from `skilldeck`.", (
        *(f"skilldeck.core.run:{name}" for name in ("Run", "RunSummary", "Call", "Turn", "Pending", "PendingCall")),
        "skilldeck.core.errors:Failure",
        "skilldeck.core.run:Update",
        "skilldeck.core.sessions:SessionSummary",
        "skilldeck.core.sessions:SessionMessage",
        "skilldeck.registry.changes:Added",
        "skilldeck.registry.releases:Release",
        "skilldeck.registry.releasing:Rollout",
        "skilldeck.replay.report:ReplayReport",
        "skilldeck",
    )),
    ("Testing", "Import these from `skilldeck.testing`.", ("skilldeck.testing",)),
    ("Other loops", "Import these from `skilldeck.integrations`. See [other loops](integrations.md).", (
        "skilldeck.integrations",
    )),
    ("Plugins", "Import these from `skilldeck.plugins`. See [plugins](integrations.md).", ("skilldeck.plugins",)),
)  # fmt: skip
_WIDTH = 88
_MADE_BY_THE_DECK = ("Session", "ApprovalNeeded")


def api_page():
    parts, described = [_INTRODUCTION], set()
    for heading, note, places in _SECTIONS:
        parts.append(f"## {heading}\n\n{note}\n")
        for member in (member for place in places for member in _members(place)):
            if member not in described:
                described.add(member)
                parts += _class(member) if inspect.isclass(member) else _function(member, f"### {member.__name__}")
    return "\n".join(part for part in parts if part)


def _members(place):
    if ":" in place:
        return [pkgutil.resolve_name(place)]
    module = importlib.import_module(place)
    return [getattr(module, name) for name in module.__all__]


def _class(kind):
    yield f"### {kind.__name__}\n"
    own_bases = [base for base in kind.__mro__ if base.__module__.startswith("skilldeck.")]
    maker = next((vars(base)["__init__"] for base in own_bases if _has_own_init(base)), None)
    if maker and kind.__name__ not in _MADE_BY_THE_DECK:
        yield _code(_signature(maker, kind.__name__))
    yield _prose(kind.__doc__)
    bases = [base for base in getattr(kind, "__orig_bases__", kind.__bases__) if _is_record(base)]
    for base in bases:
        yield f"It also has the fields of `{base.__name__}`.\n"
    yield _code("\n".join(_fields(kind)))
    for name, member in vars(kind).items():
        function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
        if inspect.isfunction(function) and _is_public(kind, name):
            yield from _function(function, f"#### {kind.__name__}.{name}", isinstance(member, property))


def _has_own_init(kind):
    return any(isinstance(node, ast.FunctionDef) and node.name == "__init__" for node in _parse(kind).body)


def _is_record(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("skilldeck.") and any(_fields(kind))


def _is_public(kind, name):
    return not name.startswith("_") and name not in UNPINNED.get(kind.__name__, ())


def _function(function, heading, is_property=False):
    yield heading + "\n"
    name = function.__name__
    yield _code(f"{name}: {ast.unparse(_parse(function).returns)}" if is_property else _signature(function, name))
    yield _prose(function.__doc__)


def _parse(member):
    return ast.parse(textwrap.dedent(inspect.getsource(member))).body[0]


def _signature(function, name):
    node = _parse(function)
    parameters = [each for each in _parameters(node.args) if each not in ("self", "cls")]
    returns = "" if node.name == "__init__" else f" -> {_annotation(node.returns)}"
    start = f"async {name}" if isinstance(node, ast.AsyncFunctionDef) else name
    line = f"{start}({', '.join(parameters)}){returns}"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{start}(", *(f"    {each}," for each in parameters), f"){returns}"])


def _parameters(arguments):
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    for place, (argument, default) in enumerate(zip(positional, defaults, strict=True), 1):
        yield _parameter(argument, default)
        if place == len(arguments.posonlyargs):
            yield "/"
    if arguments.vararg or arguments.kwonlyargs:
        yield "*" + (_parameter(arguments.vararg) if arguments.vararg else "")
    yield from map(_parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        yield "**" + _parameter(arguments.kwarg)


def _parameter(argument, default=None):
    text = argument.arg + (f": {_annotation(argument.annotation)}" if argument.annotation else "")
    if default is None:
        return text
    value = ast.unparse(default)
    return f"{text} = {'...' if value.startswith('_') else value}"


def _annotation(node):
    """Without the quotes that put off an import."""
    text = ast.unparse(node)
    return text if "Literal[" in text else text.replace("'", "")


def _fields(kind):
    lines = textwrap.dedent(inspect.getsource(kind)).splitlines()
    for node in _parse(kind).body:
        is_field = isinstance(node, ast.AnnAssign) and "ClassVar" not in ast.unparse(node.annotation)
        if is_field and _is_public(kind, node.target.id):
            field = f"{node.target.id}: {_annotation(node.annotation)}"
            above, beside = lines[node.lineno - 2].strip(), lines[node.end_lineno - 1].partition("  # ")[2]
            comment = beside or (above.removeprefix("# ") if above.startswith("# ") else "")
            if comment and len(field + comment) > _WIDTH - 4:
                yield from (f"# {line}" for line in textwrap.wrap(comment, _WIDTH - 2))
                comment = ""
            yield f"{field}  # {comment}" if comment else field


def _code(text):
    """A `py` block is highlighted as Python, but is no example and so is not run."""
    return text and f"```py\n{text}\n```\n"


def _prose(docstring):
    text, _, arguments = inspect.cleandoc(docstring or "").partition("\nArgs:\n")
    listed = re.sub(r"^(\w+): ", r"- `\1`: ", textwrap.dedent(arguments), flags=re.MULTILINE)
    return "\n".join(f"{part.strip()}\n" for part in (text, listed) if part)
