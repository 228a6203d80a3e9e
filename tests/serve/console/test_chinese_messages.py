"""The runtime's own messages, in the Chinese console."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.console import press
from support.shop import evaluate

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_trace_is_in_chinese_except_for_what_the_model_read(visit, shop):
    run = shop.service.deck.ask("Where is X-0?")
    page = visit(locale="zh-CN")

    page.goto(f"/runs/{run.id}")

    timeline = page.locator(".timeline")
    expect(timeline.locator(".repairs li")).to_have_text(["把单引号识别为 JSON 引号", 'events：把 "2" 识别为 2'])
    expect(timeline.locator(".notice.bad")).to_contain_text("技能发生内部错误")
    expect(timeline).to_contain_text("所有可用的技能都放得下")
    expect(timeline).to_contain_text('"message":"The skill failed with an internal error')
    from_the_api = page.request.get(f"/v1/runs/{run.id}").json()
    assert from_the_api["calls"][0]["repairs"] == ["read single quotes as JSON quotes", 'events: read "2" as 2']
    english = visit()
    english.goto(f"/runs/{run.id}")
    expect(english.locator(".repairs li")).to_have_text(from_the_api["calls"][0]["repairs"])


def test_findings_error_pages_and_toasts_are_in_chinese(visit, shop):
    deck = shop.service.deck
    waiting = deck.call("refund", {"order_id": "A-1", "amount": 5}, user="ann", grants=["orders.refund"])
    page = visit(locale="zh-CN")

    page.goto("/skills/echo")
    expect(page.locator("#lint")).to_contain_text("'Provides information' 放在任何技能上都说得通。")

    page.goto("/runs/nothing")
    expect(page.locator("main")).to_contain_text("没有运行 'nothing'。")

    page.goto(f"/runs/{waiting.id}")
    page.route("**/cancel", lambda route: route.continue_(url=route.request.url.replace(waiting.id, "gone")))
    press(page, "取消运行")
    expect(page.locator("#toast")).to_contain_text("没有运行 'gone'。")


def test_a_program_gets_english_whatever_language_it_accepts(shop):
    refused = shop.client("ann").get("/v1/runs/nothing", headers={"Accept-Language": "zh-CN"})
    assert refused.json()["error"]["message"] == "There is no run 'nothing'."


def test_an_evals_reasons_are_in_chinese(visit, shop):
    case = {"request": "Hello there", "calls": [{"skill": "order_status"}]}
    with ThreadPoolExecutor() as pool:  # the browser's event loop has this thread
        report = pool.submit(evaluate, shop.service.deck, [case]).result()
    page = visit(locale="zh-CN")

    page.goto(f"/evals/{report.id}")

    expect(page.locator(".faults")).to_contain_text("没有调用 order_status")
    assert report.results[0].trials[0].faults == ["did not call order_status"]


def test_a_runs_error_is_in_chinese_for_a_user_who_is_no_administrator(visit, shop):
    run = shop.service.deck.ask("break", user="ann")
    page = visit("ann", rights=["call"], locale="zh-CN")

    page.goto(f"/runs/{run.id}")

    expect(page.locator(".timeline .notice.bad").first).to_contain_text("模型没有给出回答。")
