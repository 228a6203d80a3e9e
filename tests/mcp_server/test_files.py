"""Files to and from an MCP client."""

import base64

from support.files import PDF, PNG

from skilldeck import File, skill
from skilldeck.core.files import data_url


def test_a_client_gives_a_data_url_and_gets_the_returned_files_as_content(session, deck):
    @skill(effect="read")
    def stamp(photo: File) -> dict[str, File]:
        """Stamp a photo."""
        return {"stamped": File(photo.content + b"!"), "receipt": File(PDF)}

    deck.add(stamp)
    result = session(lambda client: client.call_tool("stamp", {"photo": data_url("image/png", PNG)}))
    _, image, document = result.content
    assert (base64.b64decode(image.data), base64.b64decode(document.resource.blob)) == (PNG + b"!", PDF)
    assert result.structured_content["receipt"]["reference"] == document.resource.uri
