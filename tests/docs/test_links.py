import re

import pytest
from support.manual.pages import PAGES, TRANSLATIONS, Block, name_of, parts_of, prose_of


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", sorted([*TRANSLATIONS, *TRANSLATIONS.values()]), ids=name_of)
def test_a_guide_names_each_file_in_its_text(page):
    """A git host does not show a block's title."""
    titles = {part.title for part in parts_of(page) if isinstance(part, Block) and part.title}
    assert [title for title in titles if f"`{title}`" not in prose_of(page)] == []
