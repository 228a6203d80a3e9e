"""The example shop, started by its own command, with a scripted model and in real Chromium."""

import base64
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.mock_provider import MockProvider, Turn
from support.servers import free_port, is_listening, wait_until

from skilldeck import File

expect = pytest.importorskip("playwright.sync_api").expect

SHOP = Path(__file__).parents[1] / "examples" / "shop"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


class Shop:
    def __init__(self, folder, model):
        self.folder, self.model, self.port = folder, model, free_port()

    def start(self):
        command = [sys.executable, self.folder / "app.py", "--model", "openai:mock", "--port", str(self.port)]
        self.process = subprocess.Popen(command, env=os.environ | self.model.env)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def rows(self, sql):
        with closing(sqlite3.connect(self.folder / "shop.db")) as connection:
            return connection.execute(sql).fetchall()


@pytest.fixture
def shop(tmp_path):
    folder = shutil.copytree(SHOP, tmp_path / "shop", ignore=shutil.ignore_patterns(".skilldeck", "*.db"))
    with MockProvider() as model:
        shop = Shop(folder, model)
        shop.start()
        yield shop
        shop.stop()
        assert (list(model.script), model.rejections) == ([], [])


@pytest.fixture
def visit(browser, shop):
    contexts, errors = [], []

    def open_page(who):
        url = f"http://127.0.0.1:{shop.port}"
        contexts.append(browser.new_context(base_url=url))
        contexts[-1].add_cookies([{"name": "customer", "value": who, "url": url}])
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto("/desk.html" if who == "manager" else "/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


def calls(skill, **arguments):
    return Turn(calls=[(skill, arguments)])


def say(page, text):
    page.locator("#text").fill(text)
    page.locator("#send").dblclick()
    expect(page.locator("#text")).to_have_value("")


def last_message(page):
    return page.locator("#messages .bubble").last


def test_in_chinese_a_lookup_a_photo_and_a_cancellation(shop, visit):
    chat = visit("c1")
    shop.model.add(calls("list_orders"), "<b>两个订单</b>")
    say(chat, "我的订单到哪了？")
    expect(last_message(chat)).to_have_text("<b>两个订单</b>")
    told = json.dumps(shop.model.requests[-1])
    assert ("SO1002" in told, "SO2002" in told) == (True, False)

    reference = File(PIXEL, "broken.png").reference
    shop.model.add(calls("report_damage", order_id="SO1002", photo=reference, damage="外壳开裂"), "已登记。")
    chat.locator("#photo").set_input_files({"name": "broken.png", "mimeType": "image/png", "buffer": PIXEL})
    say(chat, "SO1002 坏了")
    expect(chat.get_by_alt_text("broken.png")).to_have_js_property("naturalWidth", 1)
    assert base64.b64encode(PIXEL).decode() in json.dumps(shop.model.requests[-2])
    assert shop.rows("SELECT order_id, photo FROM claims") == [("SO1002", reference)]
    assert visit("c2").request.get("/photo", params={"reference": reference}).status == 400

    shop.model.add(calls("cancel_order", order_id="SO1001"))
    say(chat, "取消 SO1001")
    expect(last_message(chat)).to_contain_text("确定取消订单 SO1001 吗？")
    assert shop.rows("SELECT status FROM orders WHERE id = 'SO1001'") == [("paid",)]
    shop.model.add("已取消。")
    say(chat, "好的")
    expect(last_message(chat)).to_have_text("已取消。")
    assert shop.rows("SELECT status FROM orders WHERE id = 'SO1001'") == [("cancelled",)]


def test_a_refund_waits_for_a_manager_through_a_restart_and_then_asks_which_card(shop, visit):
    chat = visit("c2")
    shop.model.add(calls("refund_order", order_id="SO2002", yuan=1299.5))
    say(chat, "Refund SO2002, please.")
    expect(chat.locator("#messages .assistant")).to_have_text(re.compile("approv"))
    assert chat.request.get("/desk/work").status == 403

    shop.stop()
    shop.start()
    desk = visit("manager")
    expect(desk.locator("fieldset")).to_contain_text("Refund SO2002, please.")
    desk.get_by_label("Yuan").fill("1000")
    desk.get_by_role("button", name="Approve").click()

    shop.model.add("1000 yuan is on its way.")
    chat.get_by_role("button", name="Amex").click()
    expect(last_message(chat)).to_have_text("1000 yuan is on its way.")
    assert shop.rows("SELECT * FROM refunds") == [("SO2002", 100_000, "Amex")]


def test_a_person_takes_the_chat_over_and_hands_it_back(shop, visit):
    chat, desk = visit("c2"), visit("manager")
    shop.model.add(calls("talk_to_a_person", reason="disputes a charge"), "Someone will answer here.")
    say(chat, "A person, please.")
    say(chat, "I was charged twice.")
    expect(desk.get_by_role("log")).to_contain_text("I was charged twice.")
    desk.get_by_label("Reply").fill("Your voucher is V-77.")
    desk.get_by_role("button", name="Send").click()
    expect(last_message(chat)).to_have_text("Your voucher is V-77.")

    desk.get_by_role("button", name="Hand back").click()
    expect(desk.get_by_label("Reply")).to_be_disabled()
    shop.model.add("It is V-77.")
    say(chat, "What was my voucher?")
    expect(last_message(chat)).to_have_text("It is V-77.")
    assert len(shop.model.requests) == 3
    assert all(text in json.dumps(shop.model.requests[-1]) for text in ("charged twice", "V-77"))


def test_its_glue_is_short_and_uses_public_names_alone():
    assert len((SHOP / "app.py").read_text("utf-8").splitlines()) < 150
    for file in SHOP.rglob("*.py"):
        assert not re.search(r"skilldeck\.\w+ import|import skilldeck\.|\._[a-z]", file.read_text("utf-8"))
