"""Files, a hand-off and forgetting, on a worker that shares no folder with the application."""

import base64

from support.commands import write
from support.files import PDF, PNG
from support.mock_provider import Turn

from skilldeck import File

SKILLS = """
    from skilldeck import Context, File, skill

    @skill
    def escalate(photo: File, ctx: Context) -> File:
        "Open a ticket, and pass the user on."
        ctx.hand_off(f"See {photo.name}")
        return File(b"%PDF-" + photo.content, "ticket.pdf")
"""


def test_files_and_a_hand_off_work_on_a_worker(start_worker, provider, deck, tmp_path):
    deck.add(write(tmp_path, {"desk.py": SKILLS}) / "desk.py")
    start_worker()
    photo, caller = File(PNG, "photo.png"), {"user": "u1", "session": "s"}
    provider.add(Turn(calls=[("escalate", {"photo": photo.reference})]), "Passing you on.", "On Friday.")

    run = deck.ask("Broken!", attachments=[photo], **caller)
    assert run.output == "Passing you on."
    assert base64.b64encode(PNG).decode() in str(provider.requests[0])
    assert deck.file(run.files[0], user="u1").content == b"%PDF-" + PNG
    assert [each.reason for each in deck.sessions(handed_off=True)] == ["See photo.png"]

    assert deck.ask("Hello?", attachments=[File(PDF)], **caller).stop_reason == "handed_off"
    chat = deck.session("s", user="u1")
    chat.append("A new one comes on Friday.")
    chat.take_back()
    assert deck.ask("When?", **caller).output == "On Friday."
    assert all(words in str(provider.requests[2]) for words in ("Hello?", "A new one comes on Friday."))

    assert deck.forget("u1").files == 3
    assert deck.runs() == deck.sessions() == []
