"""An answer's Markdown as HTML. Whoever can steer the model writes it, so it can run nothing and load nothing."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup

_LONGEST = 100_000  # characters; a longer answer is shown as it was written
_SCHEMES = ("http://", "https://", "mailto:")
_OPENING = ("Ps", "Pi", "Sc")  # Unicode's categories of opening brackets, opening quotes and currency signs


def as_html(text: str) -> Markup:
    if len(text) > _LONGEST:
        return Markup('<p class="prose">{}</p>').format(text)
    if text.startswith(("{", "[")):  # a typed answer, or the result of a `final` skill
        with suppress(msgspec.DecodeError, RecursionError):
            return Markup("<pre><code>{}</code></pre>").format(msgspec.json.format(text, indent=2))
    return Markup(_markdown.render(text))


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays text, so none can lead into the console itself."""
        return url.lower().startswith(_SCHEMES)


class _Renderer(RendererHTML):
    """Each method renders the tokens of its name."""

    def link_open(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        return _link_to(tokens[index].attrs["href"])

    def image(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        """As a link, because loading it would send its address, and whatever that contains, to another host."""
        token = tokens[index]
        address = token.attrs["src"]
        return _link_to(address) + str(Markup("{}</a>").format(token.content or address))

    def heading_open(self, *_: object) -> str:
        """An answer's headings are no part of the page's outline."""
        return '<p class="title">'

    def heading_close(self, *_: object) -> str:
        return "</p>"

    def table_open(self, *_: object) -> str:
        return '<div class="scroll" tabindex="0"><table>'

    def table_close(self, *_: object) -> str:
        return "</table></div>"

    def td_open(self, tokens: Sequence[Token], index: int, *_: object) -> str:
        """The content policy allows no inline style."""
        token = tokens[index]
        side = str(token.attrs.get("style", "left")).removeprefix("text-align:")
        return f'<{token.tag} class="{side}">'

    th_open = td_open


def _link_to(address: object) -> str:
    """The title shows where it really leads."""
    return str(Markup('<a href="{0}" title="{0}" target="_blank" rel="noopener noreferrer">').format(address))


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark's rule, corrected for figures and for Chinese."""
    start, first = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    before = state.src[start - 1] if start else " "
    after = state.src[state.pos : state.pos + 1] or " "
    is_in_a_figure = before.isdigit() and after.isdigit()  # 2*3*4, or the masked 138****1234
    # Chinese has no spaces, so CommonMark sees no bold in **注意：**请 or in 共**¥20**.
    is_chinese_bold = state.src[start : state.pos] == "**" and (_is_wide(before) or _is_wide(after))
    for delimiter in state.delimiters[first:]:
        if is_in_a_figure:
            delimiter.open = delimiter.close = False
        elif is_chinese_bold:
            delimiter.open |= unicodedata.category(after) in _OPENING
            delimiter.close |= unicodedata.category(before).startswith("P")
    return True


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


_markdown = _Markdown("js-default", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_markdown.disable("reference")  # or a line such as "[1]: https://…" would vanish
_markdown.inline.ruler.at("emphasis", _emphasis)
