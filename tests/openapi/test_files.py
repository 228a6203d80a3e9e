"""A binary response as a stored file."""


def test_it_follows_the_store_and_is_copied_only_beside_sqlite(either_database, deck, make_deck, service, tmp_path):
    deck.add(f"{service.url}/openapi.json")
    output = deck.call("get_file", {"kind": "png"}, user="u1").output
    other = make_deck(home=tmp_path / "elsewhere") if either_database else make_deck()
    assert other.file(output, user="u1").content == b"\x89PNG"
    assert ("file" in output) == (tmp_path / ".skilldeck/media").exists() == (not either_database)
