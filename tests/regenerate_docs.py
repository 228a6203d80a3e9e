"""Writes the API and command references, and copies the English examples into the Chinese pages.

Run `uv run python tests/regenerate_docs.py` after you change a docstring, a command or an example of a guide.
"""

from functools import partial

from support.manual.api_page import api_page
from support.manual.commands_page import commands_page
from support.manual.pages import ROOT, TRANSLATIONS, with_examples_of

# Each page, and the function that gives its text.
GENERATED = {
    ROOT / "docs/reference/api.md": api_page,
    ROOT / "docs/reference/commands.md": commands_page,
    **{page: partial(with_examples_of, original, page) for page, original in sorted(TRANSLATIONS.items())},
}

if __name__ == "__main__":
    for page, generate in GENERATED.items():
        page.write_text(generate(), "utf-8")
