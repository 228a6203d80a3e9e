"""Attachments, and the files that skills take and return."""

import asyncio
import base64
import io
import time
from dataclasses import dataclass

import pytest
from support.files import PDF, PNG

from skilldeck import File, SkilldeckError, skill
from skilldeck.core import limits
from skilldeck.core.data import to_json
from skilldeck.deck.inside import runtime_of
from skilldeck.integrations import Toolbox
from skilldeck.store.move import move_store
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call

PHOTO = File(PNG, "破损.png")


@dataclass
class Claim:
    note: str
    photos: list[File]


@dataclass
class Receipt:
    number: int
    document: File


@skill(effect="read")
def measure(photo: File) -> str:
    """Measure a photo."""
    return f"{photo.name} {photo.mime_type} {len(photo.content)}"


@skill(approval=True)
async def claim(claim: Claim, extra: File | None = None) -> list[str]:
    """File a claim."""
    return [each.name for each in (*claim.photos, extra) if each]


@skill(effect="read")
def invoice() -> File:
    """Print an invoice."""
    return File(PDF, "invoice.pdf")


@skill(effect="read", isolation="process")
def receipt(photo: File) -> Receipt:
    """Print a receipt."""
    return Receipt(1, File(PDF + photo.content, "receipt.pdf"))


@pytest.fixture
def desk(deck):
    deck.add(measure, claim, invoice, receipt)
    return deck


def stored_files(deck):
    return runtime_of(deck).database.query("SELECT user_id, name FROM files ORDER BY 1, 2")


def test_a_file_is_read_from_a_path_bytes_or_an_open_file(tmp_path):
    (path := tmp_path / "破损.png").write_bytes(PNG)
    with path.open("rb") as opened:
        assert File(path) == File(str(path)) == File(opened) == File(io.BytesIO(PNG), "破损.png") == PHOTO
    assert (File(PNG).name, File(b"a,b", "T.CSV").mime_type) == ("file.png", "text/csv")
    assert File(PNG, "renamed.jpg", "image/jpeg").mime_type == "image/png"


@pytest.mark.parametrize(
    ("given", "kept"), [("../../x.png", "x.png"), ("C:\\me\\x.png", "x.png"), ("..", "file.png"), ("a\n\0b", "a b")]
)
def test_a_name_is_never_a_path(given, kept):
    assert File(PNG, given).name == kept


@pytest.mark.parametrize(
    ("attachments", "said"),
    [
        (lambda: [File("missing.png")], "Cannot read the file 'missing.png'"),
        (lambda: [File(io.StringIO("text"))], 'opened with "rb"'),
        (lambda: ["photo.png"], "list of File objects"),
        (lambda: PHOTO, "list of File objects"),
        (lambda: [File(b"", "a.txt")], "is empty"),
        (lambda: [File(b"MZ", "setup.exe")], "cannot be attached"),
        (lambda: [File(b"<html>", "photo.png")], "does not hold such an image"),
        (lambda: [File(PNG + bytes(limits.FILE_BYTES), "big.png")], "'big.png' is over the limit of 16,000,000"),
        (lambda: [File(PNG + bytes(11_000_000), name) for name in "ab"], "20,000,000 bytes together"),
        (lambda: [File(PNG, str(number)) for number in range(11)], "At most 10"),
    ],
)
def test_what_cannot_be_attached_is_refused_and_nothing_is_stored(deck, attachments, said):
    with pytest.raises(SkilldeckError, match=said):
        deck.ask("Look.", model=ScriptedModel(), attachments=attachments())
    assert deck.runs() == stored_files(deck) == []


def test_the_types_can_be_set(make_deck):
    deck = make_deck(ScriptedModel("Got it."), attachment_types=["application/*"])
    assert deck.ask("Look.", attachments=[File(b"PK", "logs.zip")]).status == "done"
    with pytest.raises(SkilldeckError, match="cannot be attached"):
        deck.ask("Look.", attachments=[PHOTO])


def test_an_attachment_reaches_the_model_and_a_skill_and_later_messages(either_database, desk, make_deck):
    model = ScriptedModel(call("measure", photo=PHOTO.reference), "It is broken.", "Still broken.")
    run = desk.ask("", user="u1", session="s", model=model, attachments=[PHOTO])
    assert run.calls[0].result == f"破损.png image/png {len(PNG)}"
    assert [each.name for each in desk.trace(run.id).attachments] == ["破损.png"]

    make_deck().ask("And now?", user="u1", session="s", model=model)
    for request in model.requests:
        assert [part.content for part in request.messages[0].parts] == [PNG]
        assert PHOTO.reference in request.messages[0].text
    records = runtime_of(desk).database.query("SELECT data FROM steps UNION ALL SELECT data FROM exchanges")
    assert base64.b64encode(PNG).decode() not in str(records)


def test_a_model_that_cannot_see_is_told(desk):
    model = ScriptedModel("I cannot see it.")
    model.sees = ()
    run = desk.ask("Look.", model=model, attachments=[PHOTO])
    [message] = model.requests[0].messages
    assert not message.parts
    assert "破损.png" in message.text and "You cannot see this image" in message.text
    assert "not shown" in run.turns[0].notes[0]


def test_text_is_given_as_text_within_a_budget(desk):
    files = [File("\ufeff单号,SO1".encode(), "a.csv"), File("长".encode() * 9000, "b.txt"), File(b"\xb5\xa5", "c.txt")]
    model = ScriptedModel("Read.")
    desk.ask("Read.", model=model, attachments=files, limits={"history_tokens": 600})
    _, short, long, other = model.requests[0].messages[0].text.split("\n\n")
    assert '"单号,SO1"' in short
    assert "Only the start" in long and long.count("长") == 100
    assert "You cannot see this file" in other


def test_only_the_latest_files_are_shown(desk):
    model = ScriptedModel("One.", "Two.")
    for batch in "ab":
        desk.ask("Look.", session="s", model=model, attachments=[File(PNG, f"{batch}{n}") for n in range(6)])
    old, _, new = model.requests[1].messages
    assert (len(old.parts), len(new.parts)) == (0, 6)
    assert old.text.count("You cannot see") == 6


def test_files_give_way_in_a_small_window(make_deck):
    model = ScriptedModel("Seen.")
    deck = make_deck(model, models={"scripted": {"context_tokens": 4000}})
    deck.ask("Look.", attachments=[File(PNG, name) for name in "abc"])
    assert [part.name for part in model.requests[0].messages[0].parts] == ["c"]


def test_a_compacted_session_keeps_the_reference(desk):
    model = ScriptedModel("Noted. " * 400, "Yes.")
    for attachments in ([PHOTO], []):
        desk.ask("Look.", session="s", model=model, attachments=attachments, limits={"history_tokens": 600})
    summary = model.requests[1].messages[0]
    assert summary.from_runtime and PHOTO.reference in summary.text


@pytest.mark.parametrize("given", [PHOTO.reference, "attachment://0123456789abcdef", __file__])
def test_a_model_reaches_neither_anothers_file_nor_a_path(desk, given):
    desk.ask("Mine.", user="u1", model=ScriptedModel("Yours."), attachments=[PHOTO])
    run = desk.ask("Theirs.", user="u2", model=ScriptedModel(call("measure", photo=given), "No."))
    assert run.calls[0].error.kind in ("client", "invalid_arguments")
    with pytest.raises(SkilldeckError, match="has no file"):
        desk.file(PHOTO.reference, user="u2")


def test_a_waiting_call_gets_its_files_on_another_machine(either_database, desk, make_deck, tmp_path):
    as_url = f"data:application/pdf;base64,{base64.b64encode(PDF).decode()}"
    run = desk.call("claim", {"claim": {"note": "data:kept", "photos": [PHOTO]}, "extra": as_url}, user="u1")
    assert run.pending[0].arguments["claim"] == {"note": "data:kept", "photos": [PHOTO.reference]}
    prune(runtime_of(desk).database, tmp_path, time.time())

    other = make_deck(home=tmp_path / "elsewhere") if either_database else make_deck()
    other.add(claim)
    other.approve(run.id)
    assert other.resume(run.id).output == ["破损.png", "file.pdf"]


def test_a_dataclass_of_files_can_be_an_argument(desk):
    run = desk.call("claim", {"claim": Claim("Broken.", [PHOTO])})
    desk.approve(run.id)
    assert desk.resume(run.id).output == ["破损.png"]


def test_a_returned_file_is_stored_and_can_be_passed_on(either_database, desk):
    reference = File(PDF, "invoice.pdf").reference
    model = ScriptedModel(call("invoice"), call("measure", photo=reference), "Here.")
    run = desk.ask("My invoice.", user="u1", model=model)
    described = {"reference": reference, "name": "invoice.pdf", "mime_type": "application/pdf", "bytes": len(PDF)}
    assert [each.result for each in run.calls] == [described, f"invoice.pdf application/pdf {len(PDF)}"]
    assert desk.file(run.files[0], user="u1") == desk.file(described, user="u1") == File(PDF, "invoice.pdf")
    assert asyncio.run(desk.aio.file(reference, user="u1")).content == PDF


def test_an_isolated_skill_takes_and_returns_files(desk):
    run = desk.call("receipt", {"photo": PHOTO})
    assert desk.file(run.output["document"]).content == PDF + PNG


def test_a_file_goes_with_the_last_run_that_used_it(either_database, desk, tmp_path):
    desk.call("invoice", user="u1")
    desk.call("measure", {"photo": PHOTO}, user="u2")
    between = time.time()
    desk.call("measure", {"photo": PHOTO.reference}, user="u2")
    prune(runtime_of(desk).database, tmp_path, between)
    assert stored_files(desk) == [("u2", "破损.png")]
    prune(runtime_of(desk).database, tmp_path, time.time())
    assert stored_files(desk) == []


def test_a_photo_with_no_words_is_answered_in_a_big_deck(desk):
    desk.add(*(skill(id=f"other_{n}", description=f"Do job number {n}. " * 30)(lambda: None) for n in range(40)))
    run = desk.ask("", model=ScriptedModel(call("measure", photo=PHOTO.reference), "Seen."), attachments=[PHOTO])
    assert run.hand.more and run.calls[0].ok


def test_files_move_with_the_store(desk, make_deck, postgres, tmp_path):
    run = desk.call("invoice", user="u1")
    shared = make_deck(home=tmp_path / "elsewhere", database=postgres.new_database())
    move_store(runtime_of(desk).database, runtime_of(shared).database)
    assert shared.file(run.output, user="u1").content == PDF


def test_another_loops_calls_reach_the_files_that_it_was_given(desk):
    toolbox = Toolbox(desk, user="u1", attachments=[PHOTO])
    arguments = to_json({"photo": PHOTO.reference})
    made = {"id": "c1", "type": "function", "function": {"name": "measure", "arguments": arguments}}
    *_, result = toolbox.execute(
        {"role": "assistant", "tool_calls": [made]}, [{"role": "user", "content": "Measure it."}]
    )
    assert "破损.png" in result["content"]
