"""The manual as a site, in a real browser."""

import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from support.loopback import serving
from support.manual.pages import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built strictly, so that any warning fails."""
    pytest.importorskip("zensical")
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "zensical.toml", folder)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    built = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert built.returncode == 0, re.sub(r"\x1b\[[\d;]*m", "", built.stdout + built.stderr)
    return folder / "site"


@pytest.fixture(scope="module")
def address(site):
    from starlette.staticfiles import StaticFiles

    with serving(StaticFiles(directory=site, html=True)) as url:
        yield url


@pytest.fixture
def page(browser, address):
    """Fails its test if the site asks another host for anything."""
    elsewhere = []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    with browser.new_context(base_url=address) as context:
        context.set_default_timeout(120_000)  # each page indexes the whole manual, on a machine that may be busy
        context.route(lambda url: not url.startswith(address), refuse)
        yield context.new_page()
    assert elsewhere == []


def pages_in(entry):
    if isinstance(entry, str):
        return [entry]
    inner = entry.values() if isinstance(entry, dict) else entry
    return [page for each in inner for page in pages_in(each)]


def test_the_navigation_and_the_first_page_list_every_page():
    pages = sorted(str(page.relative_to(ROOT / "docs")) for page in ROOT.glob("docs/**/*.md"))
    navigation = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    assert sorted(pages_in(navigation)) == pages
    index = (ROOT / "docs/index.md").read_text("utf-8")
    assert [page for page in pages if f"({page})" not in index and not page.startswith(("zh/", "index"))] == []


def test_no_page_loads_from_another_host(site):
    loads_from_elsewhere = r"<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)=[\"']?(?:https?:)?//[^>]*>"
    pages = list(site.glob("**/*.html"))
    assert len(pages) > 40
    assert [tag for each in pages for tag in re.findall(loads_from_elsewhere, each.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("rollback", "guides/production"),
        ("idempotency_key", "reference/requests"),
        ("回滚", "zh/guides/production"),
        ("断线重发", "zh/guides/web-application"),  # from the middle of a sentence
        ("退款 审批", "zh/guides/risky-actions"),
    ],
)
def test_search_finds_english_and_chinese(page, words, found):
    page.goto("/tutorial/")
    page.get_by_role("button", name="Search").first.click()
    page.get_by_placeholder("Search").last.fill(words)
    page.locator(f"a[href*='{found}/'][href*='h=']").first.click()
    page.wait_for_url(f"**/{found}/**")
