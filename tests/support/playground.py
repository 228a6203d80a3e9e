"""Using the console's conversations as a person would."""

from contextlib import contextmanager

from support.console import when_ready


def say(page, text):
    """Types a message, sends it with Enter, and waits until the server has it."""
    when_ready(page.locator("#request")).fill(text)
    page.keyboard.press("Enter")
    page.wait_for_function("() => document.getElementById('request').value === ''")


def said(page):
    return page.locator("#messages .message")


@contextmanager
def playground_of(browser, server, user, url=None):
    """For a server that is not the shop, or one that is reached by another address."""
    with browser.new_context(base_url=url or server.url) as context:
        page = context.new_page()
        page.goto("signin#" + server.token(user, kind="link").secret)
        page.wait_for_url("**/skills")
        page.goto("playground")
        yield page
