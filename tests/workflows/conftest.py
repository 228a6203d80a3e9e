import textwrap

import pytest


@pytest.fixture
def flow(deck, tmp_path):
    """Adds the workflow `id`, given what stands under `workflow:`, together with its functions."""

    def add(text, *functions, id="flow", to=deck):
        path = tmp_path / f"{id}.yaml"
        path.write_text(f"workflow:\n  id: {id}\n" + textwrap.indent(textwrap.dedent(text).strip(), "  "), "utf-8")
        return to.add(*functions, path)[-1]

    return add
