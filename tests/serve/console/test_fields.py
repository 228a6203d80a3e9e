"""The fields that a JSON Schema becomes, in real Chromium."""

import json

import pytest
from support.commands import write
from support.console import MARKUP, press

from skilldeck.serve.console.rendering import _templates

expect = pytest.importorskip("playwright.sync_api").expect

ORDERS = '''
    from dataclasses import dataclass
    from decimal import Decimal

    @dataclass
    class Line:
        sku: str
        count: int = 1

    @dataclass
    class Address:
        city: str

    def place(account: int, price: Decimal, lines: list[Line], message: str, labels: dict[str, int] | None = None,
              to: Address | None = None, gift: bool = False, tags: list[str] | None = None) -> str:
        """Place an order."""
        return repr([account, str(price), [vars(line) for line in lines], message, labels, to, gift, tags])
'''


def test_lists_objects_long_text_and_long_numbers_reach_the_skill(visit, shop, tmp_path):
    shop.service.deck.add(write(tmp_path / "orders", {"orders.py": ORDERS}) / "orders.py")
    page = visit()
    page.goto("/skills/place")
    page.get_by_label("account").fill("12 apples")
    page.get_by_label("price").fill("0.12345678901234567890120")
    page.get_by_label("message").press_sequentially("a\nb")
    for sku in ("tea", "cup", "pot"):
        press(page, "Add to lines")
        page.keyboard.type(sku)
    page.get_by_label("count").last.fill("３")
    page.get_by_role("button", name="Remove from lines").nth(1).click()
    press(page, "Add to labels")
    page.keyboard.type("floor")
    page.keyboard.press("Tab")
    page.keyboard.type("7")
    press(page, "Add to to")
    press(page, "Remove from to")
    press(page, "Call")
    expect(page.locator("#toast")).to_contain_text("account: Enter a number.")
    expect(page.get_by_label("account")).to_be_focused()

    page.get_by_label("account").fill("123456789012345678901234567890")
    page.get_by_label("sku").first.press("Enter")
    expect(page.locator("#tried")).to_contain_text("floor")
    [run] = shop.service.deck.runs()
    lines = [{"sku": "tea", "count": 1}, {"sku": "pot", "count": 3}]
    numbers = [123456789012345678901234567890, "0.12345678901234567890120"]
    output = shop.client("root", "admin").get(f"/v1/runs/{run.id}").json()["output"]
    assert output == repr([*numbers, lines, "a\nb", {"floor": 7}, None, False, None])


def test_starting_values_come_back_exactly_and_only_changes_count(visit):
    node = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/node"}}}}
    properties = {
        "id": {"type": "integer"},
        "text": {"type": "string"},
        "blank": {"type": "string"},
        "nothing": {"type": ["string", "null"]},
        "unset": {"type": "string", "default": "x"},
        "size": {"enum": ["S", "M"]},
        "either": {"anyOf": [{"type": "integer"}, {"type": "array", "items": {"type": "string"}}]},
        "point": {"type": "array", "prefixItems": [{"type": "number"}, {"type": "number"}]},
        "free": {"type": "object"},
        "misfit": {"type": "number"},
        "tree": {"$ref": "#/$defs/node"},
    }
    schema = {"type": "object", "properties": properties, "required": ["blank", "nothing"], "$defs": {"node": node}}
    values = {
        "text": f"\n{MARKUP}\r\n",
        "id": 2**70 + 1,
        "blank": "",
        "nothing": None,
        "size": "M",
        "either": ["a"],
        "point": [1.0, 2.5],
        "free": {"__proto__": [1, {"a": None}], "on": True},
        "misfit": "many",
        "tree": {"children": [{"children": []}]},
    }
    html = _templates("en").get_template("fields.html").module.form(schema, values)
    page = visit()
    page.locator("main").evaluate("(main, html) => main.innerHTML = `<form>${html}</form>`", str(html))

    def read(name):
        script = "async (form, name) => JSON.stringify((await import('./static/fields.js'))[name](form))"
        return json.loads(page.locator("main form").evaluate(script, name))

    assert (read("valuesIn"), read("changesIn")) == (values, {})
    assert page.locator("main form").evaluate("form => form.checkValidity()")
    page.get_by_label("size").select_option("")
    page.get_by_label("Type of either").select_option("integer")
    page.get_by_role("textbox", name="either").fill("007")
    assert read("changesIn") == {"size": None, "either": 7}


def test_the_enter_that_ends_composing_in_safari_sends_nothing(visit):
    page = visit()
    page.goto("/skills/order_status")
    was_left_to_the_browser = page.get_by_label("order_id").evaluate(
        """(field) => [229, 13].map((keyCode) =>
            field.dispatchEvent(
                new KeyboardEvent("keydown", { key: "Enter", keyCode, bubbles: true, cancelable: true })))"""
    )
    assert was_left_to_the_browser == [True, False]
