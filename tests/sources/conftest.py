import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a file under the test's folder, and gives its path."""

    def write_file(name, text=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write_file


@pytest.fixture
def refusal():
    """Reads a source that must be refused, and gives the error."""
    from skilldeck.core.errors import SkilldeckError
    from skilldeck.sources import read_source

    def refused(source, **options):
        with pytest.raises(SkilldeckError) as caught:
            read_source(source, **options)
        return caught.value

    return refused
