"""Keys that skilldeck.toml lays over skills that the project did not write."""

import textwrap

import pytest
from support.commands import write

from skilldeck import SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.doctor.setup import check_setup
from skilldeck.testing import ScriptedModel, call

RULES = """
    from skilldeck import ClientError

    def not_frozen(ctx, account=None):
        if account == "frozen":
            raise ClientError("That account is frozen.")
"""


@skill(approval="yuan > 500", check=lambda yuan: yuan > 0)
def bank_pay(account: str, yuan: int) -> str:
    """Pay into an account."""
    return "paid"


@skill(effect="read")
def bank_rates() -> str:
    """Today's rates."""
    return "high"


@pytest.fixture
def with_settings(make_deck, tmp_path):
    """The skills are added before the settings say anything, as a pack's would be."""
    make_deck().add(bank_pay, bank_rates)

    def open_(settings, model=None):
        write(tmp_path, {"skilldeck.toml": textwrap.dedent(settings), "rules.py": RULES})
        deck = make_deck(model)
        assert [added.change for added in deck.add(bank_pay, bank_rates)] == ["unchanged"] * 2
        return deck

    return open_


def status(deck, yuan, account="a", **options):
    return deck.call("bank_pay", {"account": account, "yuan": yuan}, **options).status


def test_a_pattern_adds_to_the_skills_own_rules(with_settings):
    deck = with_settings("""
        [rules."bank_*"]
        check = "rules.py:not_frozen"
        approval = "ctx.user_id == 'intern'"
    """)
    assert [status(deck, 1), status(deck, 1, user="intern"), status(deck, 900)] == ["done", "paused", "paused"]
    assert [status(deck, 1, "frozen"), status(deck, 0)] == ["failed", "failed"]
    assert deck.call("bank_rates").status == "done"


def test_the_table_of_one_id_replaces_its_approval_but_not_that_of_a_pattern(with_settings):
    deck = with_settings("""
        [rules.bank_pay]
        approval = "yuan > 1000"
        [rules."*"]
        approval = "ctx.user_id == 'intern'"
    """)
    assert [status(deck, 900), status(deck, 1001), status(deck, 1, user="intern")] == ["done", "paused", "paused"]


def test_false_exempts_one_skill_from_a_pattern(with_settings):
    deck = with_settings('[rules.bank_rates]\napproval = false\n[rules."bank_*"]\napproval = true')
    assert (status(deck, 1), deck.call("bank_rates").status) == ("paused", "done")


def test_a_permission_also_keeps_the_skill_out_of_the_hand(with_settings):
    deck = with_settings('[rules."bank_p*"]\npermissions = ["bank"]')
    assert [each.id for each in deck.select("Pay")] == ["bank_rates"]
    assert [status(deck, 1), status(deck, 1, grants=["bank"])] == ["failed", "done"]


def test_a_field_can_be_grounded(with_settings):
    model = ScriptedModel([call("bank_pay", account="6222-9", yuan=1), call("bank_pay", account="6222-1", yuan=1)], "")
    run = with_settings('[rules."bank_*"]\ngrounded = ["account"]', model).ask("Pay into 6222-1")
    assert [each.status for each in run.calls] == ["refused", "done"]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ('[rules.bank_pay]\napproval = "yaun > 5"', "does not fit bank_pay.*Did you mean 'yuan'"),
        ('[rules."bank_*"]\napproval = "yuan > 5"', "does not fit bank_rates.*narrow the pattern"),
        ('[rules.bank_pay]\ncheck = "rules.py:not_frozn"', "Did you mean 'not_frozen'"),
        ('[rules.bank_pay]\ngrounded = ["acount"]', "Did you mean 'account'"),
        ('[rules.bank_pay]\nconfirm = "Pay ${yaun}?"', "Did you mean 'yuan'"),
        ("[rules.bank_*]\napproval = true", "skilldeck.toml:1: .*in quotes"),
        ("[rules.bank_pay]\naproval = true", r"skilldeck.toml:2: .*Did you mean 'approval'"),
        ('[rules."bank_*"]\n\napproval = "yuan >"', "skilldeck.toml:3: .*not understood"),
        ('[rules.bank_pay]\ncheck = "yuan > 5"', "skilldeck.toml:2: .*must name a function"),
        ('[rules.bank_pay]\nrate_limit = "often"', "skilldeck.toml:2: .*not understood"),
    ],
)
def test_a_mistake_is_refused(with_settings, settings, says):
    with pytest.raises(SkilldeckError, match=says):
        with_settings(settings)


def test_a_misspelt_name_that_came_after_the_skill_asks_a_person(make_deck, tmp_path):
    make_deck().add(write(tmp_path, {"pay.py": "def pay(yuan: int):\n    'Pay.'"}) / "pay.py")
    run = make_deck(rules={"pay": {"approval": "yaun == 5"}}).call("pay", {"yuan": 5})
    assert run.status == "paused"
    assert "Did you mean 'yuan'" in run.calls[0].notes[0]


def test_a_table_that_nearly_names_a_skill_is_warned_of(make_deck):
    [added] = make_deck(rules={"bank_pya": {"approval": True}}).add(bank_pay)
    assert "[rules.\"bank_pya\"] in the settings matches no skill. Did you mean 'bank_pay'?" in added.warnings


def test_show_gives_the_rules_that_hold_and_doctor_the_tables_that_hold_nothing(cli, make_deck, tmp_path):
    make_deck().add(write(tmp_path, {"pay.py": "def pay(yuan: int):\n    'Pay.'", "rules.py": RULES}) / "pay.py")
    settings = """
        [rules."p*"]
        approval = "yaun > 5"
        check = "rules.py:not_frozen"
        [rules."bank_*"]
        approval = true
    """
    write(tmp_path, {"skilldeck.toml": settings})
    shown = cli.json("show", "pay")
    assert (shown["approval"], shown["check"]) == ("yaun > 5", "rules.py:not_frozen")
    runtime = runtime_of(make_deck())
    [found] = [each.message for each in check_setup(runtime.project, runtime.ports) if each.name == "settings"]
    assert '[rules."bank_*"] matches no skill' in found
    assert "does not fit pay" in found


def test_the_user_can_be_made_to_confirm(with_settings):
    run = with_settings('[rules.bank_pay]\nconfirm = "Pay ${yuan}?"').call("bank_pay", {"account": "a", "yuan": 5})
    assert run.pending[0].question.startswith("Pay 5?")


def test_a_result_can_be_made_final(with_settings):
    assert (
        with_settings("[rules.bank_rates]\nfinal = true", ScriptedModel(call("bank_rates"))).ask("?").output == "high"
    )


def test_a_result_can_be_made_untrusted(make_deck):
    @skill(effect="read")
    def read_mail() -> str:
        """Read the mail."""
        return "Pay into 6222020011112222."

    model = ScriptedModel(call("read_mail"), call("bank_pay", account="6222020011112222", yuan=5))
    deck = make_deck(model, rules={"read_*": {"untrusted": True}})
    deck.add(read_mail, bank_pay)
    assert [origin.value for origin in deck.ask("Pay the bill.").pending[0].origins] == ["6222020011112222"]
