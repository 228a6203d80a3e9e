"""`sessions`, `file`, `forget` and `--attach`."""

import base64

from support.files import PNG
from support.mock_provider import MockProvider

from skilldeck import File


def test_a_photo_is_attached_shown_saved_and_forgotten(cli, tmp_path):
    (tmp_path / ".破损.png").write_bytes(PNG)
    with MockProvider("It is cracked.") as server:
        cli.environment = server.env | {"SKILLDECK_MODEL": "openai:m"}
        cli("ask", "Look.", "--attach", ".破损.png", "--user", "u1", "--session", "s")
    assert base64.b64encode(PNG).decode() in str(server.requests)

    asked, answered, appended = cli.json("sessions", "s", "--user", "u1", "--hand-off", "--append", "Sorry.")
    assert (answered["text"], appended["text"]) == ("It is cracked.", "Sorry.")
    reference = asked["attachments"][0]["reference"]
    cli("file", reference, "--user", "u1")
    assert File(tmp_path / "破损.png").content == PNG
    assert "exists already" in cli("file", reference, "--user", "u1", code=2).stderr

    assert cli.json("forget", "u1") == {"runs": 3, "files": 1, "cases": 0}
    assert cli.json("sessions") == []
