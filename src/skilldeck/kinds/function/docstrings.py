"""What a docstring says of a function, its parameters and its result: Google, NumPy or Sphinx style."""

import inspect
import re
from typing import NamedTuple

_HEADINGS = {
    "参数": "Args",
    "参数说明": "Args",
    "输入": "Args",
    "返回": "Returns",
    "返回值": "Returns",
    "输出": "Returns",
    "异常": "Raises",
}
_HEADING = re.compile(rf"^({'|'.join(_HEADINGS)}|Args|Returns|Raises) *[:：] *$", re.MULTILINE)
_UNDERLINED = re.compile(r"^(参数|返回值?)\n-+$", re.MULTILINE)
_WIDE_COLON = re.compile(r"^( +\w+(?: ?[(（][^)）\n]*[)）])?|:(?:param|returns?)[\w ]*)：", re.MULTILINE)
_SECTION = re.compile(r"^(\w[\w ]*: *$|-{3,}|:\w|@param)", re.MULTILINE)
_GOOGLE_SECTION = re.compile(
    r"^(Args|Arguments|Parameters|Params|Returns|Raises|Exceptions|Yields|Examples?): *(\n( .*)?$)*", re.MULTILINE
)
# Compiled only when it is needed, since that takes longer than importing most modules.
_WRAPPED_CHINESE = "(?<=[\u3000-\u9fff\uff00-\uffef])\n(?=[\u3000-\u9fff\uff00-\uffef])"


class Docstring(NamedTuple):
    description: str
    parameters: dict[str, str]
    returns: str


def read_docstring(text: str | None) -> Docstring:
    text = inspect.cleandoc(text or "")
    marked = _HEADING.sub(lambda found: f"{_HEADINGS.get(found[1], found[1])}:", text)
    marked = _UNDERLINED.sub(
        lambda found: "Parameters\n----------" if found[1] == "参数" else "Returns\n-------", marked
    )
    if not _SECTION.search(marked):
        return Docstring(_unwrapped(text), {}, "")

    import docstring_parser

    marked = _WIDE_COLON.sub(lambda found: found[1].replace("（", " (").replace("）", ")") + ": ", marked)
    try:
        parsed = docstring_parser.parse(f"\n{marked}")
    except docstring_parser.ParseError:
        return Docstring(_unwrapped(text), {}, "")
    gap = "\n\n" if parsed.blank_after_short_description else "\n"
    description = f"{parsed.short_description or ''}{gap}{parsed.long_description or ''}"
    if parsed.style is docstring_parser.DocstringStyle.GOOGLE:  # its parser drops prose after the first section
        description = re.sub(r"\n{3,}", "\n\n", _GOOGLE_SECTION.sub("", marked))
    parameters = {each.arg_name: _unwrapped(each.description) for each in parsed.params if each.description}
    returns = parsed.returns.description if parsed.returns else ""
    return Docstring(_unwrapped(description), parameters, _unwrapped(returns or ""))


def _unwrapped(text: str) -> str:
    """Joins lines that were broken only for width; paragraphs and lists keep theirs."""
    text = text.strip()
    if "\n" in text and not text.isascii():
        text = re.sub(_WRAPPED_CHINESE, "", text)
    return re.sub(r"(?<!\n)\n(?![\s*-]|\d+[.)])", " ", text)
