import re

import pytest
from regenerate_docs import GENERATED
from support.manual.pages import ROOT, TRANSLATIONS, name_of, prose_of


@pytest.mark.parametrize("page", GENERATED, ids=name_of)
def test_the_page_is_up_to_date(page):
    assert page.read_text("utf-8") == GENERATED[page](), "Run `uv run python tests/regenerate_docs.py`."


def test_the_tutorial_and_every_guide_have_a_translation():
    originals = {ROOT / "docs/index.md", ROOT / "docs/tutorial.md", *ROOT.glob("docs/guides/*.md")}
    assert set(TRANSLATIONS.values()) == originals


@pytest.mark.parametrize("page", sorted(page for page in TRANSLATIONS if page.name != "index.md"), ids=name_of)
def test_a_translation_has_the_sections_of_its_original(page):
    def levels(each):
        return re.findall(r"^#+ ", prose_of(each), re.MULTILINE)

    assert levels(page) == levels(TRANSLATIONS[page])
