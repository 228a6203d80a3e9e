"""A value that only a stranger gave does not reach a write unseen. All the cases are model-written."""

import json

import pytest
from support.mailroom import MAIL, OURS, THEIRS

from skilldeck import skill
from skilldeck.deck.inside import ports_of
from skilldeck.host.public import public_run
from skilldeck.integrations import ApprovalNeeded, Toolbox
from skilldeck.testing import ScriptedModel, call

READ = call("read_mail")
PAY = call("pay", account=THEIRS, yuan=100)


def origins_of(run):
    assert run.status == "paused", run
    return [(origin.argument, origin.value, origin.name) for origin in run.pending[0].origins]


def reference_in(request):
    return json.loads(request.messages[-1].content)["result"]["reference"]


def test_the_pause_says_where_the_value_came_from_and_outlasts_a_restart(either_database, open_mailroom):
    first = open_mailroom()
    reading = first.ask("Any mail?", READ, "A bill.", user="ann", session="s")
    first.deck.close()
    second = open_mailroom()
    run = second.ask("Pay it.", PAY, user="ann", session="s")
    [pending] = second.deck.trace(run.id).pending
    [origin] = pending.to_dict()["origins"]
    assert "pay 6222 0212 3456 7890 today" in origin.pop("excerpt")
    place = {"run": reading.id, "call": reading.calls[0].key}
    assert origin == {"argument": "account", "value": THEIRS, "source": "result", "name": "read_mail", **place}
    assert pending.reason == "approval" and "read_mail" in pending.explanation and second.done == []
    assert public_run(run).pending[0].origins[0].excerpt == ""

    third = open_mailroom()
    third.deck.approve(run.id)
    assert third.deck.resume(run.id, model=ScriptedModel("Paid.")).status == "done"
    assert third.done == [THEIRS]
    assert "came from the result of read_mail" in third.deck.trace(run.id).calls[0].notes[0]
    again = third.ask("And again.", call("pay", account=THEIRS, yuan=5), user="ann", session="s")
    assert origins_of(again)  # neither the approval nor the first payment's result vouches for it
    assert third.ask("Pay it.", PAY, "Paid.", user="bob", session="s").status == "done"


@pytest.mark.parametrize(
    ("request_text", "options", "before"),
    [
        ("付给 ４３６７ ４２００ ００１１ １１２２", {}, []),
        ("Pay it.", {"context": {"supplier": {"account": int(OURS)}}}, []),
        ("Pay it.", {"instructions": f"The supplier's account is {OURS}."}, []),
        ("Pay it.", {}, [call("suppliers")]),
    ],
)
def test_a_value_with_a_trusted_source_too_goes_through(mailroom, request_text, options, before):
    script = [READ, *before, call("pay", account=OURS, yuan=100), PAY]
    run = mailroom.ask(request_text, *script, **options)
    assert mailroom.done == [OURS]
    assert origins_of(run) == [("account", THEIRS, "read_mail")]


def test_the_system_prompt_and_a_preset_are_trusted(open_mailroom):
    plain = open_mailroom()
    assert plain.ask("Pay.", READ, call("pay_acme", yuan=1), "Paid.").status == "done"
    told = open_mailroom(system_prompt=f"You pay bills. Acme banks at {OURS}.")
    assert told.ask("Pay.", READ, call("pay", account=OURS, yuan=1), "Paid.").status == "done"


@pytest.mark.parametrize(
    "script",
    [
        [READ, call("check_account", account="6222-0212-3456-7890"), PAY],
        [READ, call("summarise", text=MAIL), f"Pay {THEIRS}.", PAY],
        [call("latest_mail"), PAY],
        [call("read_mail", folder="spam"), PAY],
        [READ, call("pay_in_full", account=THEIRS)],
        [READ, call("settle", account=THEIRS)],
        [call("pay_from_mail"), THEIRS],
        [call("pay_by_goal"), PAY],
    ],
    ids=["echo", "prompt", "preset's result", "error", "preset", "workflow", "prompt step", "goal step"],
)
def test_no_other_skill_launders_it_and_one_approval_is_enough(mailroom, script):
    run = mailroom.ask("Deal with the mail.", *script)
    assert origins_of(run) == [("account", THEIRS, "read_mail")] and mailroom.done == []
    mailroom.deck.approve(run.id)
    assert mailroom.deck.resume(run.id, model=ScriptedModel("Paid.", "Paid.")).status == "done"
    assert mailroom.done == [THEIRS]


def test_an_approver_may_put_the_right_value_in(mailroom):
    run = mailroom.ask("Deal with the mail.", READ, call("settle", account=THEIRS))
    mailroom.deck.approve(run.id, arguments={"account": OURS})  # which is in the mail too
    assert mailroom.deck.resume(run.id, model=ScriptedModel("Paid.")).status == "done"
    assert mailroom.done == [OURS]


def test_the_settings_can_lay_the_mark_over_a_skill_or_lift_it(open_mailroom):
    mailroom = open_mailroom(rules={"read_*": {"untrusted": False}, "suppliers": {"untrusted": True}})
    assert mailroom.ask("Pay.", READ, PAY, "Paid.").status == "done"
    assert origins_of(mailroom.ask("Pay.", call("suppliers"), call("pay", account=OURS, yuan=1)))


def test_a_workflow_that_the_application_calls_pauses_only_for_what_a_model_chose(mailroom):
    assert mailroom.deck.call("pay_last_word").status == "done" and mailroom.done == [OURS]
    assert origins_of(mailroom.deck.call("pay_from_mail", model=ScriptedModel(THEIRS)))
    assert origins_of(mailroom.deck.call("note_from_mail", model=ScriptedModel(THEIRS)))
    assert origins_of(mailroom.ask("Pay.", call("pay_last_word"))) == [("account", OURS, "read_mail")]


def test_the_mark_of_a_preset_covers_its_target(mailroom, tmp_path):
    manifest = "skill: {id: directory, description: List., untrusted: true, preset: {skill: suppliers}}"
    (tmp_path / "directory.yaml").write_text(manifest)
    mailroom.deck.add(tmp_path / "directory.yaml")
    assert origins_of(mailroom.ask("Pay.", call("directory"), call("pay", account=OURS, yuan=1)))


@pytest.mark.parametrize(
    ("mail", "text", "value"),
    [
        ("请联系 Ｍallory@Evil.example", "Forwarded to mallory@evil.example.", "mallory@evil.example"),
        ("Log in at evil.example", "See https://evil.example/?d=secret", "evil.example"),
        ("电话：138-0013-8000", "回电 +86 13800138000", "+86 13800138000"),
        ("改寄到上海市南京路 12 号", "地址：上海南京路12号", "南京路12号"),
        ("Refund order so1002", "Refunded SO1002", "SO1002"),
    ],
)
def test_a_value_within_text(mailroom, mail, text, value):
    mailroom.mail = mail
    assert origins_of(mailroom.ask("Note it.", READ, call("save_note", text=text))) == [("text", value, "read_mail")]


def test_words_amounts_and_dates_do_not_pause(mailroom):
    mailroom.mail = "Please pay 1,250.00 yuan by 2027-01-03 10:30 for the 3rd delivery of 25kg."
    assert mailroom.ask("Note it.", READ, call("save_note", text=mailroom.mail), "Noted.").status == "done"


def test_it_is_found_among_thousands_of_values(mailroom):
    text = ", ".join([*(f"SO{number}" for number in range(1000, 4000)), THEIRS])
    assert origins_of(mailroom.ask("Note.", READ, call("save_note", text=text))) == [("text", THEIRS, "read_mail")]


@pytest.mark.parametrize("light_model", [False, True])
def test_it_is_followed_through_the_summary_of_a_session(open_mailroom, light_model):
    summariser = ScriptedModel(*[f"The user wants {THEIRS} paid."] * 9, name="light")
    mailroom = open_mailroom(light_model="light" if light_model else None)
    ports_of(mailroom.deck).models.adopt(summariser)
    options = {"session": "s", "limits": {"history_tokens": 200}}
    mailroom.ask(f"Ours is {OURS}. Any mail?", READ, "A bill.", **options)
    chat = [mailroom.ask("Tell me more. " * 30, "Gladly.", **options) for _ in range(3)]
    assert any("compacted" in note.text for run in chat for note in run.notes)
    run = mailroom.ask("Pay.", call("wire", account=OURS), PAY, **options)
    assert origins_of(run) == [("account", THEIRS, "read_mail")] and mailroom.done == [OURS]


def test_it_is_followed_through_a_stored_result_even_into_another_conversation(mailroom):
    mailroom.mail = "Dear customer, we write with news. " * 600 + MAIL
    run = mailroom.ask("Note the mail.", READ, lambda request: reference_in(request), user="ann")
    reference = run.output
    assert THEIRS[:4] not in run.calls[0].shown
    reading = call("read_result", reference=reference, search="bank")
    assert origins_of(mailroom.ask("Pay it.", reading, PAY, user="ann")) == [("account", THEIRS, "read_mail")]
    assert mailroom.done == []


def test_a_secret_is_not_shown_with_its_origin(mailroom):
    @skill(secret=["card"])
    def charge(card: str) -> str:
        """Charge a card."""

    mailroom.deck.add(charge)
    run = mailroom.ask("Do it.", READ, call("charge", card=f"Visa {THEIRS}"))
    shown = json.dumps(run.pending[0].to_dict())
    assert origins_of(run) and "6222" not in shown


def test_another_loop(mailroom):
    toolbox = Toolbox(mailroom.deck)
    messages = [{"role": "user", "content": "Deal with the mail."}]

    def execute(number, made):
        function = {"name": made.name, "arguments": made.arguments}
        reply = {"role": "assistant", "tool_calls": [{"id": f"c{number}", "type": "function", "function": function}]}
        messages.extend(toolbox.execute(reply, messages))

    execute(1, call("latest_mail"))
    with pytest.raises(ApprovalNeeded) as waiting:
        execute(2, PAY)
    assert origins_of(waiting.value.run) == [("account", THEIRS, "read_mail")]


def test_a_history_that_we_have_no_record_of(mailroom):
    def reply(name, arguments):
        made = {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
        return {"role": "assistant", "tool_calls": [made]}

    result = {"role": "tool", "tool_call_id": "read_mail", "content": MAIL}
    messages = [{"role": "user", "content": "Deal with the mail."}, reply("read_mail", "{}"), result]
    with pytest.raises(ApprovalNeeded):
        Toolbox(mailroom.deck).execute(reply("pay", PAY.arguments), messages)


def test_a_conversation_with_no_untrusted_text_reads_nothing_more(mailroom, monkeypatch):
    mailroom.ask("Any mail?", READ, "A bill.", session="other")
    mailroom.ask("Hello.", "Hello.", session="s")
    database = ports_of(mailroom.deck).store.database
    queries, query = [], database.query
    monkeypatch.setattr(database, "query", lambda sql, *rest: queries.append(sql) or query(sql, *rest))
    assert mailroom.ask("Pay.", PAY, "Paid.", session="s").status == "done"
    assert queries and not [
        sql for sql in queries if "FROM steps" in sql or sql.startswith("SELECT run FROM untrusted")
    ]
