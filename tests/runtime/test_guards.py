"""No way round a permission, an approval, a cancellation or a doubt."""

import threading
import time

import pytest
from support.commands import write

from skilldeck import SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call

pytestmark = pytest.mark.usefixtures("either_database")


@pytest.fixture
def done():
    return []


@pytest.fixture
def pay(deck, done):
    def add(version="1", **guards):
        @skill(version=version, **guards)
        def pay() -> str:
            """Pay."""
            done.append(version)
            return "paid"

        deck.add(pay)

    return add


def test_an_older_version_has_the_guards_of_the_active_one(deck, pay, done):
    pay("1")
    pay("2", permissions=["finance"], approval=True)

    assert deck.call("pay@1").error.kind == "permission"
    run = deck.call("pay@1", grants=["finance"])
    assert (run.status, done) == ("paused", [])
    deck.approve(run.id)
    assert (deck.resume(run.id).status, done) == ("done", ["1"])


def test_a_version_with_fewer_guards_never_stands_in(deck, pay, done):
    pay("1")
    pay("2", approval=True, models=["gpt*"])
    run = deck.ask("Pay.", model=ScriptedModel(call("pay")))
    assert (run.pending[0].version, done) == ("2", [])


@pytest.mark.parametrize(("grants", "disabled", "kind"), [([], False, "permission"), (["boss"], True, "unavailable")])
def test_a_preset_is_authorised_again_after_its_pause(deck, pay, done, tmp_path, grants, disabled, kind):
    pay()
    guards = "approval: true, permissions: [boss], preset: {skill: pay, arguments: {}}"
    deck.add(write(tmp_path / "skills", {"bonus.yaml": f"skill: {{id: bonus, description: Pay a bonus., {guards}}}"}))
    run = deck.call("bonus", grants=["boss"])
    deck.approve(run.id)
    if disabled:
        deck.disable("bonus")
    assert (deck.resume(run.id, grants=grants).error.kind, done) == (kind, [])


@pytest.mark.parametrize("approval", [False, True])
def test_a_cancellation_is_overtaken_by_neither_a_write_nor_a_pause(deck, make_deck, pay, done, approval):
    pay(approval=approval)
    other = make_deck()

    def reply(request):
        other.cancel(other.runs()[0].id)
        return call("pay")

    run = deck.ask("Pay.", model=ScriptedModel(reply, "Paid."))
    assert (run.status, deck.trace(run.id).status, done) == ("cancelled", "cancelled", [])


def test_a_user_can_undo_only_their_own_cancellation(deck, pay):
    pay(approval=True)
    run = deck.call("pay", user="u1")
    deck.cancel(run.id, user="u1")
    assert deck.resume(run.id, user="u1").status == "paused"
    deck.cancel(run.id)
    with pytest.raises(SkilldeckError, match="cancelled by an administrator"):
        deck.resume(run.id, user="u1")
    assert deck.resume(run.id).status == "paused"


def test_the_session_keeps_what_was_done_before_a_pause(deck, pay):
    def mail() -> str:
        """Send the mail."""
        return "sent"

    pay(approval=True)
    deck.add(mail)
    deck.cancel(deck.ask("Mail, then pay.", session="s", model=ScriptedModel(call("mail"), call("pay"))).id)
    deck.ask("Go on.", session="s", model=(model := ScriptedModel("Well.")))
    _, _, mailed, _, waiting, _ = model.requests[0].messages
    assert "sent" in mailed.content
    assert "cancelled" in waiting.content


def test_a_workflow_that_is_cancelled_at_an_approval_leaves_no_doubt(deck, pay, tmp_path):
    pay(approval=True)
    deck.add(write(tmp_path / "skills", {"flow.yaml": "workflow: {id: flow, steps: [pay]}"}))
    run = deck.cancel(deck.call("flow").id)
    assert [made.error.kind for made in run.calls] == ["cancelled", "cancelled"]


@pytest.fixture
def hanging(deck, done):
    release = threading.Event()

    @skill(timeout=0.3)
    def pay() -> None:
        """Pay."""
        done.append("began")
        release.wait()

    deck.add(pay)
    assert deck.call("pay", session="s").error.kind == "outcome_unknown"
    yield
    release.set()


def test_a_persons_word_does_not_cover_a_later_doubt(deck, hanging, done):
    first = deck.approve(deck.call("pay", session="s").id)
    assert deck.resume(first.id).error.kind == "outcome_unknown"
    assert (deck.call("pay", session="s").status, len(done)) == ("paused", 2)


def test_a_doubt_outlives_its_pruned_run(deck, hanging, done, tmp_path):
    assert prune(runtime_of(deck).database, tmp_path, time.time()) == 1
    assert (deck.call("pay", session="s").status, len(done)) == ("paused", 1)


def test_a_runs_age_counts_from_its_end(deck, pay, tmp_path):
    pay(approval=True)
    run = deck.call("pay")
    while_it_waited = time.time()
    deck.approve(run.id)
    deck.resume(run.id)
    assert prune(runtime_of(deck).database, tmp_path, while_it_waited) == 0
