"""Attachments are strangers' text. All the cases are model-written."""

import pytest
from support.mailroom import MAIL, OURS, THEIRS

from skilldeck import File, skill
from skilldeck.testing import call

BILL = File(MAIL.encode(), "bill.txt")
SCAN = File(b"\x89PNG\r\n\x1a\n", "scan.png")
SHEET = File(b"PK" + THEIRS.encode(), "bills.xlsx")
PAY = call("pay", account=THEIRS, yuan=100)


def origin_of(run):
    [origin] = run.pending[0].origins
    return origin.source, origin.name


@pytest.mark.parametrize(("file", "source"), [(BILL, "attachment"), (SCAN, "unread")])
def test_a_value_from_an_attachment_waits_until_the_session_is_cleared(either_database, mailroom, file, source):
    mailroom.ask("What is this?", "A bill.", session="s", attachments=[file])
    run = mailroom.ask(f"Pay {OURS}, and that.", call("pay", account=OURS, yuan=1), PAY, session="s")
    assert (origin_of(run), mailroom.done) == ((source, file.name), [OURS])
    mailroom.deck.session("s").clear()
    assert mailroom.ask("Pay.", PAY, "Paid.", session="s").status == "done"


def test_one_that_was_appended(mailroom):
    mailroom.deck.session("s").append("See this.", role="user", attachments=[BILL])
    assert origin_of(mailroom.ask("Pay it.", PAY, session="s")) == ("attachment", "bill.txt")


@pytest.mark.parametrize("trusted", [False, True])
def test_a_skill_that_opens_one_passes_its_text_on(open_mailroom, trusted):
    @skill(effect="read")
    def open_sheet(sheet: File) -> str:
        """Read a sheet."""
        return sheet.content.decode()[2:]

    mailroom = open_mailroom(trust_attachments=trusted)
    mailroom.deck.add(open_sheet)
    run = mailroom.ask("Pay.", call("open_sheet", sheet=SHEET.reference), PAY, "Paid.", attachments=[SHEET, BILL, SCAN])
    assert run.status == "done" if trusted else origin_of(run) == ("result", "open_sheet")


def test_a_photo_of_damage_does_not_hold_up_its_claim(mailroom):
    @skill
    def claim(order_id: str, photo: File, reason_code: str, note: str) -> str:
        """Claim for damage."""
        return "Claimed."

    mailroom.deck.add(claim)
    made = call("claim", order_id="SO1002", photo=SCAN.reference, reason_code="broken", note="杯子碎成了3块")
    assert mailroom.ask("so1002的杯子碎了", made, "好的。", attachments=[SCAN]).calls[0].ok


def test_an_attachment_is_a_source_but_not_the_users_words(mailroom):
    @skill(effect="read", grounded=["account"])
    def owner(account: str) -> str:
        """Find an account's owner."""
        return "Acme"

    mailroom.deck.add(owner)
    script = call("owner", account=THEIRS), call("wire", account=THEIRS), f"Is {OURS} or 5555 right?"
    run = mailroom.ask("Wire it.", *script, attachments=[BILL])
    assert [made.status for made in run.calls] == ["done", "refused"]
    assert [figure.text for figure in run.unsupported] == ["5555"]


def test_figures_may_have_been_read_from_an_image(mailroom):
    assert mailroom.ask("How much?", "It says ¥860.", session="s", attachments=[SCAN]).warnings == []
    later = mailroom.ask("Again?", "¥860, plus ¥37.", session="s")
    assert [figure.text for figure in later.unsupported] == ["¥37"]
