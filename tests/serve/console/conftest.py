import pytest


@pytest.fixture
def open_page(browser):
    """A new browser. A script error, a breach of the content policy or a request outside `url` fails the test."""
    contexts, problems = [], []

    def open_at(url, **options):
        contexts.append(browser.new_context(base_url=url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    yield open_at
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture
def visit(shop, open_page):
    """Signs someone in by a link."""

    def sign_in(user="root", rights=("call", "approve", "admin"), grants=("orders.refund",), **options):
        page = open_page(shop.url, **options)
        page.goto("/signin#" + shop.token(user, *rights, grants=grants, kind="link").secret)
        page.wait_for_url("**/skills")
        return page

    return sign_in
