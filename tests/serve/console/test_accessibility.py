"""Every page and dialog passes axe-core, and works by keyboard, in real Chromium."""

import importlib
import pkgutil
from contextlib import ExitStack

import pytest
from support import busy_shop
from support.accessibility import axe_faults, keyboard_faults

import skilldeck.serve.console

expect = pytest.importorskip("playwright.sync_api").expect

# Language, width and theme hardly bear on each other, so two visits cover both values of each. Contrast is the
# exception: a narrow screen hides some columns, so the wide visit checks it in both themes.
WIDE = {"locale": "en-GB", "color_scheme": "light", "viewport": {"width": 1280, "height": 800}}
NARROW = {"locale": "zh-CN", "color_scheme": "dark", "viewport": {"width": 375, "height": 700}}
# Scripts fetch these now and then. What they give is part of the sidebar, or of pages that are checked.
PARTS_OF_PAGES = {"/approvals/count", "/hand-offs/count", "/runs/{run_id}/steps"}


@pytest.fixture
def addresses(shop, tmp_path):
    with ExitStack() as stack:
        yield busy_shop.fill(shop, tmp_path / "shop", stack)


def routes_of_the_console():
    modules = pkgutil.walk_packages(skilldeck.serve.console.__path__, "skilldeck.serve.console.")
    routers = (getattr(importlib.import_module(module.name), "router", None) for module in modules)
    return {route.path_format for router in filter(None, routers) for route in router.routes if "GET" in route.methods}


def routes_that_answered(shop):
    requests = next(each for each in shop.service.metrics.registry.collect() if each.name == "skilldeck_http_requests")
    labels = (sample.labels for sample in requests.samples)
    return {each["route"] for each in labels if each["method"] == "GET" and int(each["status"]) < 400}


def faults_on_screen(page, *, in_both_themes):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    faults = axe_faults(page) + keyboard_faults(page)
    if in_both_themes:
        page.emulate_media(color_scheme="dark")
        faults += [f"in the dark: {fault}" for fault in axe_faults(page, ["color-contrast", "link-in-text-block"])]
        page.emulate_media(color_scheme="light")
    return faults


def each_dialog(page, seen):
    """Opens it by keyboard and gives its id, unless that is in `seen`. Escape must then lead back to its button."""
    for button in page.locator("button[data-opens]:visible").all():
        name = button.get_attribute("data-opens")
        if name in seen:
            continue
        seen.add(name)
        button.press("Enter")
        expect(page.locator(f"dialog#{name}[open]:focus-within")).to_be_visible()
        yield name
        page.keyboard.press("Escape")
        expect(button).to_be_focused()


@pytest.mark.timeout(1800)  # some thirty pages, on a machine that may be busy
@pytest.mark.parametrize("look", [WIDE, NARROW], ids=["wide, light, English", "narrow, dark, Chinese"])
def test_every_page_and_dialog(visit, shop, addresses, look):
    page = visit(reduced_motion="reduce", **look)
    faults, dialogs = [], set()
    for address in addresses:
        page.goto(address)
        page.keyboard.press("Shift")
        faults += [f"{address}: {fault}" for fault in faults_on_screen(page, in_both_themes=look is WIDE)]
        for name in each_dialog(page, dialogs):
            faults += [f"{address}, {name}: {fault}" for fault in faults_on_screen(page, in_both_themes=look is WIDE)]
    assert not faults, "\n".join(faults)
    unchecked = routes_of_the_console() - routes_that_answered(shop) - PARTS_OF_PAGES
    assert not unchecked, "Add their addresses to support/busy_shop.py."


def test_the_first_key_skips_the_menu_and_arrows_scroll_what_overflows(visit, shop):
    run = shop.service.deck.call("echo", {"text": "A line.\n" * 100})
    page = visit()
    page.goto(f"/runs/{run.id}")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("main :focus")).to_have_count(1)
    assert page.url.endswith(run.id)

    page.locator("pre[tabindex='0']").first.press("End")
    page.wait_for_function("() => document.activeElement.scrollTop > 0")


def test_the_checks_find_what_they_look_for(visit):
    page = visit()
    page.keyboard.press("Shift")
    page.evaluate("""() => {
        const [field, fake] = [document.createElement("input"), document.createElement("p")];
        field.style.outline = "none";
        fake.style.cursor = "pointer";
        document.querySelector("main").append(field, fake);
    }""")
    assert [fault.split()[0] for fault in axe_faults(page)] == ["label"]
    assert [fault.partition(":")[0] for fault in keyboard_faults(page)] == ["shows no focus", "is only for a pointer"]


def test_a_page_that_is_left_out_is_noticed(shop):
    shop.client("ann").get("/skills").raise_for_status()
    shop.client("ann").get("/access")  # refused, so not seen
    assert routes_that_answered(shop) == {"/skills"}
    assert {"/skills", "/access", "/skills/{skill_id}", *PARTS_OF_PAGES} < routes_of_the_console()
