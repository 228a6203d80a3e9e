"""The manual's pages, and the blocks and marks in them."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])

# Each Chinese page and its original. Their examples are the same, so only the original's are run.
TRANSLATIONS = {page: ROOT / "docs" / page.relative_to(ROOT / "docs/zh") for page in ROOT.glob("docs/zh/**/*.md")}

# The example projects have tests of their own.
TESTED_PAGES = [page for page in PAGES if page not in TRANSLATIONS and not page.is_relative_to(ROOT / "examples")]

_BLOCK = r'^(?P<indent> *)(?P<fence>```+)(?P<language>\w*)(?: title="(?P<title>.+)")?\n(?P<text>(?s:.*?))^(?P=indent)(?P=fence)$'  # noqa: E501
_MARKS = "model|output|input|exit|let|serve|oauth|needs|run by"
_MARK = rf"^ *<!-- (?P<name>{_MARKS})(?=\s)(?P<argument>.*?)(?:-->|\n(?P<body>(?s:.*?))-->)"


@dataclass
class Block:
    line: int
    language: str
    title: str
    text: str


@dataclass
class Mark:
    line: int
    name: str
    argument: str
    text: str


def name_of(page):
    return str(page.relative_to(ROOT))


def parts_of(page):
    source = page.read_text("utf-8")
    parts = []
    for found in re.finditer(f"{_BLOCK}|{_MARK}", source, re.MULTILINE):
        line = source.count("\n", 0, found.start()) + 1
        if found["fence"]:
            parts.append(Block(line, found["language"], found["title"] or "", textwrap.dedent(found["text"])))
        else:
            parts.append(Mark(line, found["name"], found["argument"].strip(), textwrap.dedent(found["body"] or "")))
    return parts


def prose_of(page):
    return re.sub(_BLOCK, "", page.read_text("utf-8"), flags=re.MULTILINE)


def with_examples_of(original, translation):
    """The translation's text, with each block replaced by the one that a reader sees at that place in the original."""
    visible = re.sub(r"^<!--(?s:.*?)-->", "", original.read_text("utf-8"), flags=re.MULTILINE)
    blocks = [found[0] for found in re.finditer(_BLOCK, visible, re.MULTILINE)]
    text, places = re.subn(
        _BLOCK, lambda _: blocks.pop(0) if blocks else "", translation.read_text("utf-8"), flags=re.M
    )
    wanted = len(re.findall(_BLOCK, visible, re.MULTILINE))
    assert places == wanted, f"{name_of(translation)} has {places} blocks, and its original has {wanted}"
    return text
