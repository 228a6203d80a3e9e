"""YAML as plain JSON data with line numbers, built from the parser's events so that limits apply as it is read."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from skilldeck.core import limits
from skilldeck.core.document import SourceDocument, join
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.sources.documents import read_text

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
# Narrower than YAML's own numbers: 007, 0x1F, 1_000, 12:30 and dates stay text.
_NUMBER = re.compile(
    r"[-+]?(?:(?P<whole>0|[1-9][0-9]{0,99})|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
)
_WIDE_COLON = re.compile(r"\s*(?:- )?[A-Za-z_][A-Za-z0-9_.-]* ?：")
WIDE_COLON_MEND = tr("Write ': ' (an ASCII colon and a space) in place of the full-width '：'.")
_HINTS = (
    (_WIDE_COLON, WIDE_COLON_MEND),
    (re.compile(r" *\t"), tr("Indent with spaces: YAML allows no tabs there.")),
    (re.compile(r"(.*:| *)[\u00a0\u3000]"), tr("Use plain spaces: this line has a full-width or no-break space.")),
    (re.compile(r"[^{]*\{[^}]*， *[A-Za-z_]+[:：]"), tr("Write ', ' between keys, in place of the full-width '，'.")),
    (re.compile("```"), tr("Remove the Markdown fence lines.")),
    (re.compile(r"""[^{\["']*[{\[][^"']*\$\{"""), tr('Inside { } or [ ], put a reference in quotes: {x: "${y}"}.')),
    (re.compile(r"[^:]*: +\{\{"), tr('Put a value that starts with {{ in quotes: "{{ text }}".')),
    (re.compile(r"\s*[A-Za-z_]+:[^\s/]"), tr("Put a space after the colon.")),
    (re.compile(r"""[^:]*: +[^\s{\["'].*:(?: |$)"""), tr("Put a value that holds ': ' in quotes.")),
)


def read_yaml(path: Path) -> SourceDocument:
    return parse_yaml(read_text(path, limits.MANIFEST_BYTES), str(path))


def parse_yaml(text: str, file: str = "", *, first_line: int = 1, large: bool = False) -> SourceDocument:
    """`first_line` is where the text starts in its file. `large` gives an API description wider limits."""
    builder = _Builder(YAML(typ="safe", pure=True).parse(text), file, first_line, large)
    try:
        return builder.document()
    except MarkedYAMLError as error:
        at = (error.problem_mark or error.context_mark).line
        source = text.split("\n")
        # The parser often stumbles a line after the slip.
        for suspect in (at, error.context_mark.line if error.context_mark else at, at - 1):
            for pattern, mend in _HINTS:
                if 0 <= suspect < len(source) and pattern.match(source[suspect][:500]):
                    raise builder.error(
                        suspect, tr("Not valid YAML: {problem}.", problem=error.problem), mend
                    ) from None
        raise builder.error(
            at, tr("Not valid YAML: {problem}.", problem=error.problem), tr("Check the indentation and the quotes.")
        ) from None
    except ReaderError as error:
        at = text.count("\n", 0, error.position)
        raise builder.error(
            at, tr("YAML allows no character U+{character:04X}.", character=error.character), tr("Remove it.")
        ) from None
    except (YAMLError, ValueError, AssertionError) as error:  # the last two: a wild escape or %YAML directive
        raise SkilldeckError(tr("Not valid YAML: {error}.", error=clip(str(error), 200)), file=file) from None


class _Anchored(NamedTuple):
    value: Any
    nodes: int
    height: int


class _Builder:
    def __init__(self, stream: Iterator[Any], file: str, first_line: int, large: bool) -> None:
        self.stream = stream
        self.file = file
        self.first_line = first_line
        self.lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}
        self.anchors: dict[str, _Anchored] = {}
        self.nodes = self.aliases = self.deepest = 0
        self.max_nodes = limits.YAML_NODES * (50 if large else 1)
        self.max_aliases = limits.YAML_ALIASES * (1000 if large else 1)
        self.max_path = 4000 if large else 1000
        self.max_depth = limits.NESTING * (4 if large else 1)

    def error(self, at: int, cause: str, mend: str) -> SkilldeckError:
        return SkilldeckError(cause, mend, file=self.file, line=at + self.first_line)

    def document(self) -> SourceDocument:
        data = None
        for event in self.stream:
            if isinstance(event, events.NodeEvent):
                value = self.node(event, "", 0)
                if value is not None and data is not None:
                    raise self.error(
                        event.start_mark.line, tr("A second YAML document starts here."), tr("Give it its own file.")
                    )
                data = data if value is None else value
        return SourceDocument(data, self.file, self.lines, self.spellings)

    def count(self, event: Any, nodes: int, depth: int) -> None:
        self.nodes += nodes
        self.deepest = max(self.deepest, depth)
        for what, number, limit in (
            ("values", self.nodes, self.max_nodes),
            ("aliases", self.aliases, self.max_aliases),
            (tr("levels of nesting"), depth, self.max_depth),
        ):
            if number > limit:
                raise self.error(
                    event.start_mark.line,
                    tr("The file is over the limit of {limit:,} {what}.", limit=limit, what=what),
                    tr("Simplify it."),
                )

    def node(self, event: Any, path: str, depth: int) -> Any:
        at = event.start_mark.line
        self.lines.setdefault(path, at + self.first_line)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                mend = tr("Define the anchor above it, or put text that starts with * in quotes.")
                raise self.error(
                    at, tr("The alias *{anchor} refers to nothing complete.", anchor=clip(event.anchor, 60)), mend
                )
            anchored = self.anchors[event.anchor]
            self.aliases += 1
            self.count(event, anchored.nodes, depth + anchored.height)
            return anchored.value
        if event.tag not in (None, "!") and not re.fullmatch("tag:yaml.org,2002:(str|map|seq)", event.tag):
            raise self.error(
                at,
                tr("The YAML tag {tag} is not supported.", tag=clip(event.tag, 60)),
                tr("Remove it, or quote the text."),
            )
        nodes_before, deepest_before, self.deepest = self.nodes, self.deepest, depth
        self.count(event, 1, depth)
        value: Any
        if isinstance(event, events.ScalarEvent):
            value = self.scalar(event, path)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.node(item, join(path, index), depth + 1) for index, item in enumerate(self.members())]
        else:
            value = self.mapping(path, depth + 1, flow=event.flow_style)
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(value, self.nodes - nodes_before, self.deepest - depth)
        self.deepest = max(self.deepest, deepest_before)
        return value

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def text(self, event: Any) -> str:
        """A scalar's text, with surrogate pairs from JSON-style escapes joined."""
        text: str = event.value
        self.count(event, len(text) // 100, 0)  # a long text counts as many values, or aliases could multiply it
        return text.encode("utf-16", "surrogatepass").decode("utf-16") if event.style == '"' else text

    def scalar(self, event: Any, path: str) -> Any:
        text = self.text(event)
        if event.style or event.tag:
            return text
        if text in _NULLS:
            return None
        if text in _BOOLEANS:
            self.spellings[path] = text
            return _BOOLEANS[text]
        if (number := _NUMBER.fullmatch(text)) and math.isfinite(float(text)):
            self.spellings[path] = text
            return int(text) if number["whole"] else float(text)
        if _WIDE_COLON.match(text) and (not path or event.start_mark.line + self.first_line > self.lines[path]):
            raise self.error(event.start_mark.line, tr("This reads as text, not as a key."), WIDE_COLON_MEND)
        return text

    def mapping(self, path: str, depth: int, *, flow: bool) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self.members():
            at = event.start_mark.line
            if not isinstance(event, events.ScalarEvent):
                raise self.error(
                    at, tr("A key must be text."), tr('Put a value that starts with {{ in quotes: "{{ text }}".')
                )
            key = self.text(event)
            if not event.style and _WIDE_COLON.match(key):
                raise self.error(
                    at, tr("The key {key!r} contains a full-width colon.", key=clip(key, 40)), WIDE_COLON_MEND
                )
            if len(path) + len(key) > self.max_path:
                raise self.error(
                    at,
                    tr("The keys down to here are over {max_path:,} characters long.", max_path=self.max_path),
                    tr("Shorten them."),
                )
            if key in own:
                first = self.lines[join(path, key)]
                raise self.error(
                    at,
                    tr("The key {key!r} is also on line {first}.", key=clip(key, 60), first=first),
                    tr("Keep one of the two."),
                )
            self.lines[join(path, key)] = at + self.first_line
            following = next(self.stream)
            value = self.node(following, join(path, key), depth)
            if key == "<<" and not event.style:
                for parent in value if isinstance(value, list) else [value]:
                    if not isinstance(parent, dict):
                        raise self.error(
                            at, tr("`<<` merges only keys with values."), tr("Give it an alias of a mapping.")
                        )
                    merged = parent | merged
            elif flow and value is None and following.value == "" and not event.style:
                mend = tr("Inside { }, put text that holds a comma in quotes, and a space after each colon.")
                raise self.error(at, tr("{key!r} reads as a key with no value.", key=clip(key, 60)), mend)
            else:
                own[key] = value
        return merged | own
