import pytest


@pytest.fixture
def visit(browser, shop):
    """Signs someone in by a link. A script error or a breach of the content policy fails the test."""
    contexts, problems = [], []

    def sign_in(user="root", rights=("call", "approve", "admin"), **options):
        contexts.append(browser.new_context(base_url=shop.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith(shop.url) or problems.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/signin#" + shop.token(user, *rights, grants=["orders.refund"], kind="link").secret)
        page.wait_for_url("**/skills")
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert problems == []
