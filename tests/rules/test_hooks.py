"""Hooks see every call: for audit, quotas and redaction."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write

from skilldeck import ClientError, Context, PermissionDenied, SkilldeckError, skill
from skilldeck.testing import ScriptedModel, call

FLOW = """
    workflow:
      id: flow
      steps:
        - { skill: customer, input: { name: ann } }
        - { skill: pay, input: { yuan: 900 } }
"""


@pytest.fixture
def paid():
    return []


@pytest.fixture
def open_shop(make_deck, paid):
    @skill(effect="read", secret=["pin"])
    def customer(name: str, pin: str = "") -> dict[str, str]:
        """Look a customer up."""
        return {"name": name, "phone": "13800138000"}

    @skill(approval="yuan > 500")
    def pay(yuan: int) -> str:
        """Pay."""
        paid.append(yuan)
        return "paid"

    def open_(*replies, **settings):
        deck = make_deck(ScriptedModel(*replies), **settings)
        deck.add(customer, pay)
        return deck

    return open_


def test_after_sees_every_call_once_however_it_ends_and_before_only_those_that_run(open_shop):
    calls = [call("customer", name="ann"), call("nothing"), call("pay", yuan="lots"), call("pay", yuan=900)]
    deck, seen = open_shop(calls, "Done."), []

    async def before(call, ctx: Context):
        seen.append(("before", call.skill, ctx.user_id, ctx.values["tenant"]))

    deck.hook(before=before, after=lambda call: seen.append((call.skill, call.status, call.error and call.error.kind)))
    run = deck.ask("Go.", user="ann", context={"tenant": "cn"})
    deck.deny(run.id)
    deck.resume(run.id)
    assert seen == [
        ("before", "customer", "ann", "cn"),
        ("customer", "done", None),
        ("nothing", "refused", "unknown_skill"),
        ("pay", "refused", "invalid_arguments"),
        ("pay", "failed", "denied"),
    ]


def test_a_replay_runs_no_hook_twice(either_database, open_shop, tmp_path):
    seen = []

    def hooked():
        deck = open_shop()
        deck.hook(before=lambda call: seen.append(f">{call.skill}"), after=lambda call: seen.append(f"<{call.skill}"))
        return deck

    with hooked() as first:
        first.add(write(tmp_path, {"flow.yaml": FLOW}) / "flow.yaml")
        run = first.call("flow")
        first.approve(run.id)
    assert hooked().resume(run.id).output == "paid"
    assert seen == [">flow", ">customer", "<customer", ">pay", "<pay", "<flow"]


def test_a_call_that_was_cut_off_does_not_use_up_a_quota_twice(deck):
    seen, began = [], threading.Event()

    @skill(effect="read", timeout=60)
    async def slow() -> str:
        """Hang the first time."""
        if not began.is_set():
            began.set()
            await asyncio.Future()
        return "done"

    deck.add(slow)
    deck.hook(before=seen.append)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(deck.call, "slow")
        assert began.wait(20)
        deck.cancel(deck.runs()[0].id)
    assert (deck.resume(running.result().id).output, len(seen)) == ("done", 1)


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (ClientError("No more today."), "client", "No more today."),
        (PermissionDenied("Not you."), "permission", "Not you."),
        (KeyError("inner detail"), "internal", "A hook failed, so the call did not run."),
    ],
)
def test_a_hook_that_raises_refuses_the_call_and_leaves_nothing_in_doubt(open_shop, paid, error, kind, message):
    deck, errors = open_shop(), [error]

    def before(call):
        if errors:
            raise errors.pop()

    deck.hook(before=before)
    run = deck.call("pay", {"yuan": 1}, session="s")
    assert (run.error.kind, run.error.message, paid) == (kind, message, [])
    assert (deck.call("pay", {"yuan": 1}, session="s").status, paid) == ("done", [1])


def in_place(call, result):
    del result["phone"]


@pytest.mark.parametrize("redact", [in_place, lambda call, result: {"name": result["name"]}])
@pytest.mark.parametrize("pin", ["", "246810"])
def test_what_a_hook_hides_reaches_neither_the_model_nor_the_store(open_shop, tmp_path, redact, pin):
    deck = open_shop(call("customer", name="ann", pin=pin), lambda request: request.messages[-1].content)
    deck.hook(after=redact)
    run = deck.ask("Who?")
    assert json.loads(run.output)["result"] == {"name": "ann"}
    deck.close()
    assert not any(b"13800138000" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize("after", [lambda call: 1 / 0, lambda call: 7])
def test_if_a_hook_spoils_the_result_of_a_write_it_is_withheld_and_the_write_is_not_made_again(open_shop, paid, after):
    deck = open_shop(call("pay", yuan=1), call("pay", yuan=1), "Paid.")
    deck.hook(after=after)
    first = deck.ask("Pay.").calls[0]
    assert (first.result, paid) == (None, [1])
    assert first.error.message.startswith("The write has taken effect.")


def test_a_hook_is_shown_no_secret_and_cannot_change_the_arguments(open_shop):
    deck, seen = open_shop(), []

    def before(call):
        seen.append(dict(call.arguments))
        call.arguments["name"] = "bob"

    deck.hook(before=before)
    assert deck.call("customer", {"name": "ann", "pin": "246810"}).output["name"] == "ann"
    assert deck.call("customer", {"name": "ann"}).output["name"] == "ann"
    assert seen[0] == {"name": "ann", "pin": "***"}


def test_a_process_without_the_hooks_does_not_go_on_with_a_hooked_run(open_shop, paid, tmp_path):
    def quota(call):
        pass

    write(tmp_path, {"audit.py": "def quota(call): pass\ndef other(call): pass"})
    deck = open_shop()
    deck.hook(before=quota)
    run = deck.call("pay", {"yuan": 900})
    deck.approve(run.id)
    with pytest.raises(SkilldeckError, match=r"this process lacks: quota.*\[hooks\]"):
        open_shop(hooks={"before": "audit.py:other"}).resume(run.id)
    assert (open_shop(hooks={"before": "audit.py:quota"}).resume(run.id).status, paid) == ("done", [900])


def test_hooks_from_the_settings(open_shop, tmp_path, paid):
    files = {
        "skilldeck.toml": '[hooks]\nafter = "audit.py:hide"',
        "audit.py": "def hide(call, result): return {'name': result['name']}",
    }
    write(tmp_path, files)
    assert open_shop().call("customer", {"name": "ann"}).output == {"name": "ann"}
    run = open_shop(hooks={"before": ["audit.py:missing"]}).call("pay", {"yuan": 1})
    assert (run.error.kind, paid) == ("internal", [])
    assert "has no function 'missing'" in run.error.raised


@pytest.mark.parametrize("hooks", [{}, {"before": "audit"}, {"before": lambda: None}, {"after": lambda a, b, c, d: 0}])
def test_a_hook_that_could_not_be_called_is_refused_at_once(deck, hooks):
    with pytest.raises(SkilldeckError, match="hook"):
        deck.hook(**hooks)
