"""Editing a skill or a frozen workflow, and going back to a release, in real Chromium."""

import subprocess

import pytest
from support.commands import write
from support.console import MARKUP, press, press_and_reload
from support.service import ShopModel

expect = pytest.importorskip("playwright.sync_api").expect

BETTER = "Returns the text that it is given. Use whenever the user asks to repeat something."


class ReadsDescriptions(ShopModel):
    """It calls `echo` only if the description says when to."""

    async def reply(self, request, on_text):
        self.is_told = any(tool.name == "echo" and "whenever" in tool.description for tool in request.tools)
        return await super().reply(request, on_text)

    def _calls(self, text):
        return [call for call in super()._calls(text) if call[0] != "echo" or self.is_told]


@pytest.fixture
def model():
    return ReadsDescriptions()


def save(page):
    press(page, "Save and review")
    page.wait_for_url("**/edits/echo?version=*")


def test_a_description_is_edited_evaluated_replayed_activated_and_patched(either_database, visit, shop, tmp_path):
    deck = shop.service.deck
    write(shop.service.project.root, {"evals/cases.yaml": "cases: [{request: echo hello, calls: [{skill: echo}]}]"})
    for request in ("echo hello", "Where is A-17?"):
        deck.ask(request)
    page = visit()
    page.goto("/skills/echo")
    page.get_by_role("link", name="Edit the wording").click()
    expect(page.locator("#lint")).to_contain_text("vague-description")
    page.get_by_label("Description").fill(BETTER)
    page.get_by_label("Keywords").fill("复述，repeat")
    expect(page.locator("#lint")).not_to_contain_text("vague-description")
    page.reload()
    expect(page.get_by_label("Description")).to_have_value(BETTER)
    save(page)

    press_and_reload(page, "Evaluate")
    expect(page.locator("#evaluation")).to_contain_text("gains 1 and loses 0")
    expect(page.locator(".score strong")).to_have_text(["0%", "100%"])
    press(page, "Replay")
    expect(page.locator("#replay-status")).to_contain_text("two versions: 1 of 2")
    expect(page.locator("#replayed .current td")).to_contain_text(["echo hello", "as recorded", "echo"])
    assert deck.get("echo").version == "1.0.0"

    press_and_reload(page, "Activate")
    assert (deck.get("echo").description, deck.get("echo").keywords) == (BETTER, ("复述", "repeat"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    subprocess.run(["git", "apply", download.value.path()], cwd=shop.service.project.root, check=True)
    assert BETTER in (tmp_path / "shop/echo.yaml").read_text("utf-8")


def test_a_replay_can_be_stopped(visit, shop, model):
    shop.service.deck.ask("hello")
    shop.client("root", "admin").post("/v1/edits", json={"skill": "echo", "description": BETTER})
    page = visit()
    page.goto("/edits/echo?version=1.0.0-edit.1")
    model.go.clear()
    press(page, "Replay")
    expect(page.locator("#replay-status")).to_have_text("Replaying 1.0.0: 0 of 1")
    press(page, "Stop")
    expect(page.locator("#replay-status")).to_have_text("The replay was stopped.")


def test_two_editors_at_once_lose_nothing(visit, shop):
    ann, bob = visit("ann"), visit("bob", viewport={"width": 375, "height": 700})
    for page, description in ((ann, MARKUP), (bob, BETTER)):
        page.goto("/editor/echo")
        page.get_by_label("Description").fill(description)
    ann.get_by_label("Keywords").fill("repeat")
    save(ann)
    press_and_reload(ann, "Activate")
    save(bob)
    expect(bob.get_by_role("button", name="Activate")).to_have_count(0)
    bob.get_by_role("link", name="Carry it over").click()
    expect(bob.locator("#wording .notice")).to_contain_text(MARKUP)
    save(bob)
    assert bob.locator("#injected").count() == 0 and bob.evaluate("document.documentElement.scrollWidth") <= 375
    press_and_reload(bob, "Activate")
    skill = shop.service.deck.get("echo")
    assert (skill.description, skill.keywords) == (BETTER, ("repeat",))


def test_releases_are_compared_and_rolled_back(visit, shop, tmp_path):
    deck, code = shop.service.deck, tmp_path / "shop/shop.py"
    for name, carrier in (("spring", "DHL"), ("summer", "UPS"), ("autumn", "顺丰")):
        code.write_text(code.read_text("utf-8").replace("UPS", carrier).replace("DHL", carrier), "utf-8")
        deck.sync(tmp_path / "shop", name=name)
    page = visit(viewport={"width": 375, "height": 700})
    page.get_by_role("link", name="Releases").click()
    page.get_by_role("link", name="autumn").click()
    expect(page.locator("#changes del").first).to_contain_text("UPS")
    expect(page.locator("#changes del")).to_have_count(1)  # though three skills share the file
    expect(page.get_by_text("shop.py changed as shown for echo.")).to_have_count(2)
    page.get_by_label("Compare with").select_option("spring")
    press(page, "Compare")
    expect(page.locator("#changes del").first).to_contain_text("DHL")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    page.goto("/releases/spring")
    press(page, "Return to this release")
    expect(page.get_by_role("dialog")).to_contain_text("1.0.2 → 1.0.0")
    assert deck.releases()[0].state == "active"
    press(page, "Roll back")
    expect(page.locator("tbody .status")).to_have_text(["rolled back", "rolled back", "active"])
    assert deck.call("order_status", {"order_id": "A-1"}).output["carrier"] == "DHL"


def test_a_frozen_workflow_is_edited_with_its_errors_by_line(visit, shop):
    run = shop.service.deck.ask("Where is A-17?")
    page = visit()
    page.goto(f"/runs/{run.id}")
    press(page, "Freeze")
    page.get_by_role("link", name="Edit it first").click()
    text = page.get_by_label("The workflow, as YAML")
    draft = text.input_value()
    good = draft[: draft.index("  id: ")] + "  id: track\n" + draft[draft.index("  id: ") :].partition("\n")[2]
    bad = good.replace("skill: order_status", "skill: order_statsu")
    line = bad[: bad.index("order_statsu")].count("\n") + 1
    text.fill(bad)
    expect(page.locator("#numbers .error")).to_have_text([str(line)])
    page.reload()
    press(page, "Register it")
    expect(page.locator("#toast")).to_contain_text("Nothing was registered")
    expect(page.locator("#lint li", has_text="order_statsu")).to_contain_text(f"Line {line}")
    expect(text).to_have_value(bad)

    text.fill(good)
    press(page, "Register it")
    page.wait_for_url("**/skills/track?*")
    assert shop.service.deck.call("track", {"order_id": "B-2", "events": 1}).output["order_id"] == "B-2"


def test_an_edit_made_before_the_script_has_loaded_outlasts_a_reload(visit, shop):
    run = shop.service.deck.ask("Where is A-17?")
    page, held = visit(), []
    page.goto(f"/runs/{run.id}")
    press(page, "Freeze")
    page.route("**/workflow_editor.js", lambda route: held.append(route), times=1)
    with page.expect_request("**/workflow_editor.js"):
        page.get_by_role("link", name="Edit it first").click()
    text = page.get_by_label("The workflow, as YAML")
    text.evaluate("area => area.value = '# mine'")  # Chromium shows nothing yet, but other browsers do
    held[0].continue_()
    page.wait_for_load_state()
    page.reload()
    expect(text).to_have_value("# mine")


def test_registering_a_frozen_run_asks_before_it_replaces_a_skill(visit, shop, tmp_path):
    deck, page = shop.service.deck, visit()
    run = deck.ask("Where is A-17?")
    page.goto(f"/runs/{run.id}")
    press(page, "Freeze")
    name = page.get_by_role("link", name="Download").get_attribute("download").removesuffix(".yaml")
    deck.add(write(tmp_path, {"own.yaml": f"skill: {{id: {name}, description: Our own.}}"}) / "own.yaml")

    page.evaluate("() => { confirm = (text) => { document.documentElement.dataset.asked = text; return false; }; }")
    press(page, "Register it")
    expect(page.locator("html")).to_have_attribute(
        "data-asked", f"{name} exists already, as version 1.0.0. Replace it?"
    )
    assert deck.get(name).description == "Our own."
