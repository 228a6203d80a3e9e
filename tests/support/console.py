"""Using the console's pages as a person would."""

MARKUP = """"'></script></title><img id=injected src=x onerror=document.title=1><b id=injected>{{ 7*7 }}"""


def when_ready(element):
    """A test can reach a page that is not shown yet, and whose scripts have not run."""
    element.wait_for()
    element.page.wait_for_load_state()
    return element


def press(page, name):
    when_ready(page.get_by_role("button", name=name, exact=True)).click()


def press_and_reload(page, name):
    with page.expect_event("load"):
        press(page, name)
