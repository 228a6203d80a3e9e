"""Using the console's pages as a person would."""

MARKUP = """"'></script></title><img id=injected src=x onerror=document.title=1><b id=injected>{{ 7*7 }}"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def press_and_reload(page, name):
    with page.expect_event("load"):
        press(page, name)
