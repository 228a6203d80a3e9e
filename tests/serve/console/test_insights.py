"""The figures of Insights, a skill's statistics and /metrics."""

import json
import re
import time
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.commands import write
from support.service import settled

from skilldeck.core.messages import Usage
from skilldeck.quality.stats import skill_stats
from skilldeck.serve.console import charts
from skilldeck.store.activity import Activity, recent_activity

expect = pytest.importorskip("playwright.sync_api").expect

REFUND = {"arguments": {"order_id": "A-1", "amount": 5}}
HOUR = 3600


@pytest.fixture
def root(shop):
    return shop.client("root", "call", "approve", "admin", grants=["orders.refund"])


def samples_of(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def decide(client, run, word):
    client.post(f"/v1/runs/{run['id']}/{word}", json={"call": run["pending"][0]["key"]}).raise_for_status()


def test_the_wait_for_an_approval_is_not_latency(either_database, shop, root, tmp_path, visit):
    flow = {"id": "flow", "description": "Refunds.", "steps": [{"skill": "refund", "input": REFUND["arguments"]}]}
    shop.service.deck.add(write(tmp_path / "shop", {"flow.yaml": json.dumps({"workflow": flow})}) / "flow.yaml")
    store, run = shop.service.store, root.post("/v1/skills/flow/calls").json()
    for table in ("runs", "steps"):  # as if it had waited for an hour
        store.database.execute(f"UPDATE {table} SET started = started - ?", (HOUR,))
    decide(root, run, "approve")
    assert settled(root, run["id"])["duration"] > HOUR

    [activity] = recent_activity(store.database, time.time() - 2 * HOUR, "root", 10)
    latencies = {row.skill: row.p95 for row in skill_stats(store).skills}
    metric = samples_of(root)["skilldeck_call_seconds_sum", "flow"]
    assert 0 < latencies["refund"] <= latencies["flow"] <= activity.latency < HOUR / 10
    assert metric == pytest.approx(latencies["flow"])
    page = visit()
    page.goto("/insights")
    expect(page.locator(".figure", has_text="Median latency")).not_to_contain_text("min")


@pytest.mark.parametrize(("ending", "status"), [("approve", "done"), ("cancel", "cancelled")])
def test_a_trace_tells_the_wait_for_a_person_from_the_work(either_database, shop, root, visit, ending, status):
    store, run = shop.service.store, root.post("/v1/skills/refund/calls", json=REFUND).json()
    for table in ("runs", "steps"):  # as if it had waited for three hours
        store.database.execute(f"UPDATE {table} SET started = started - ?", (3 * HOUR,))
    root.post(f"/v1/runs/{run['id']}/{ending}", json={"call": run["pending"][0]["key"]}).raise_for_status()
    settled(root, run["id"], status)

    page, brief = visit(), re.compile(r"^<?[\d.]+ m?s$")
    page.goto(f"/runs/{run['id']}")
    expect(page.locator("dt:text-is('Waited for a person') + dd")).to_have_text("3.0 h")
    expect(page.locator("dt:text-is('Took') + dd")).to_have_text(brief)
    page.goto("/runs")
    expect(page.locator("tbody td").nth(4)).to_have_text(brief)


def test_a_denial_or_a_withdrawal_is_not_a_failure(shop, root, visit, cli):
    denied = root.post("/v1/skills/refund/calls", json=REFUND).json()
    decide(root, denied, "deny")
    settled(root, denied["id"], "failed")
    withdrawn = root.post("/v1/runs", json={"request": "refund A-2", "session": "s"}).json()
    root.post(f"/v1/runs/{withdrawn['id']}/cancel").raise_for_status()
    for order in ("A-1", "X-0"):
        root.post("/v1/skills/order_status/calls", json={"arguments": {"order_id": order}})

    rows = {row["skill"]: row for row in cli.json("stats")["skills"]}
    assert [rows["refund"][key] for key in ("calls", "declined", "failed", "failures", "p50")] == [2, 2, 0, {}, None]
    assert "2 denied or withdrawn" in cli("stats", "refund").stdout
    samples = samples_of(root)
    assert [samples["skilldeck_runs_total", "call", status] for status in ("denied", "failed")] == [1, 1]
    assert ("skilldeck_call_seconds_count", "refund") not in samples

    page = visit()
    page.goto("/insights")
    expect(page.locator(".figure", has_text="Failed")).to_contain_text("25.0%")
    expect(page.locator("section", has_text="Failed calls by kind").locator("tr")).to_have_text(["internal1"])
    page.get_by_text("The charts as a table").press("Enter")
    assert sum(map(int, page.locator("#charted td:nth-child(3)").all_inner_texts())) == 1  # the failed runs of each day
    page.goto("/skills/refund")
    expect(page.locator("section", has_text="Statistics").locator("tbody tr")).to_contain_text("2 denied or withdrawn")


@pytest.mark.parametrize(
    ("zone", "now", "hours"),
    [
        ("Europe/Berlin", "2026-03-30T12:00", [24, 23]),
        ("America/New_York", "2026-11-02T12:00", [24, 25]),
        ("America/Santiago", "2026-09-07T12:00", [24, 23]),  # where that day has no midnight
    ],
)
def test_days_follow_the_clocks_when_they_change(zone, now, hours):
    moment = datetime.fromisoformat(now).replace(tzinfo=ZoneInfo(zone))
    period = charts.period_of(3, moment.timestamp(), moment.tzinfo)
    assert [(end - start) / HOUR for start, end in pairwise(period.starts)] == hours
    assert (period.labels[-1], len(set(period.labels))) == (f"{moment:%m-%d}", 3)
    midnight = moment.replace(hour=0).timestamp()
    runs = [Activity("done", midnight + seconds, 1, Usage()) for seconds in (-1, 0, 1)]
    assert charts.charts_of(runs, period)["runs"].series["done"] == [0, 1, 2]


def test_hours_follow_the_clocks_too():
    now = datetime(2026, 11, 1, 7, 10, tzinfo=UTC).timestamp()
    assert charts.period_of(1, now, ZoneInfo("America/New_York")).labels[-4:] == ["00:00", "01:00", "01:00", "02:00"]
    india = charts.period_of(1, now, ZoneInfo("Asia/Kolkata"))
    assert (len(india.starts), india.labels[-1], now - india.starts[-1]) == (24, "12:00", 40 * 60)


def test_insights_are_drawn_for_the_viewers_zone(visit, shop):
    run = shop.service.deck.call("echo", {"text": "hi"})
    for zone in ("Pacific/Kiritimati", "Pacific/Pago_Pago"):  # they never have the same date
        page = visit(timezone_id=zone)
        page.context.clear_cookies(name="zone")  # as if the viewer had travelled since signing in
        page.goto("/insights")
        expect(page.locator("[data-zone]")).to_contain_text(zone)
        day = datetime.fromtimestamp(run.started, ZoneInfo(zone))
        expect(page.locator(".plot").first.locator("g:has(.mark) title")).to_contain_text(f"{day:%m-%d} · done 1")
    for wrong in ("../../etc/passwd", "Europe", "Mars/Olympus", ""):
        assert 'data-zone="UTC"' in shop.client("ann").get("/insights", headers={"Cookie": f"zone={wrong}"}).text
