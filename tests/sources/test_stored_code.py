import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from skilldeck.core.skill import Context
from skilldeck.kinds.function.signature import Signature
from skilldeck.sources import read_source
from skilldeck.sources.loader import Imports

IN_USE = []


def load_function(root, entry, namespace):
    IN_USE.append(imports := Imports(root, namespace))
    return imports.function(entry)


MANIFEST = "skill:\n  id: probe\n  description: Probes.\n  input_schema: {}\n"


def unpacked(definition, folder):
    for name, content in definition.skill.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(definition.contents[content])
    return load_function(folder, definition.skill.body["entry"], folder.name)


def test_the_stored_files_are_enough_to_run_and_hold_nothing_else(write, tmp_path):
    write(
        "src/lib/my-tool.v2.py",
        """
        import json, helpers
        import kit.deep.leaf
        import loose.part as part
        def run():
            from . import late
            return [helpers.VALUE, kit.deep.leaf.VALUE, part.VALUE, late.VALUE, json.dumps(5)]
        """,
    )
    needed = {
        "lib/helpers.py": "from shared import VALUE",
        "shared.py": "VALUE = 1",
        "kit/__init__.py": "from .base import BASE",
        "kit/base.py": "BASE = 2",
        "kit/deep/__init__.py": "",
        "kit/deep/leaf.py": "from .. import BASE as VALUE",
        "loose/part.py": "VALUE = 3",
        "lib/late.py": "VALUE = 4",
    }
    for name, text in (needed | {"unused.py": "", "json.py": "1 / 0", ".env": "KEY=1"}).items():
        write(f"src/{name}", text)
    [definition] = read_source(write("src/a.yaml", MANIFEST + "  entry: ./lib/my-tool.v2.py:run")).definitions
    assert set(definition.skill.files) == {*needed, "lib/my-tool.v2.py"}
    assert unpacked(definition, tmp_path / "out")() == [1, 2, 3, 4, "5"]
    assert not list(tmp_path.rglob("*.pyc"))


def test_versions_and_their_siblings_are_live_together(write, tmp_path):
    for number in range(4):
        write(f"v{number}/helpers.py", f"VALUE = {number}")
        write(f"v{number}/main.py", "def run():\n    import helpers\n    return helpers.VALUE")
    search_path = list(sys.path)

    def run(number):
        return load_function(tmp_path / f"v{number}", "main.py:run", f"v{number}")()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, [0, 1, 2, 3] * 10)) == [0, 1, 2, 3] * 10
    assert sys.path == search_path
    assert "helpers" not in sys.modules


def test_a_file_named_after_the_package_that_it_wraps_gets_that_package(write, tmp_path):
    write("click.py", "import click\ndef run():\n    return click.unstyle('a')")
    assert load_function(tmp_path, "click.py:run", "one")() == "a"


def test_postponed_annotations_resolve_in_a_stored_module(write, tmp_path):
    write(
        "shapes.py",
        """
        from __future__ import annotations
        from dataclasses import dataclass
        from datetime import date
        from pydantic import BaseModel
        @dataclass
        class Stop:
            day: date
        class Trip(BaseModel):
            stops: list[Stop]
        """,
    )
    code = 'from __future__ import annotations\nfrom shapes import Trip\ndef year(trip: Trip) -> int:\n    "Year."\n'
    [definition] = read_source(write("main.py", code + "    return trip.stops[0].day.year")).definitions
    signature = Signature(unpacked(definition, tmp_path / "out"))
    assert signature.call({"trip": {"stops": [{"day": "2025-06-14"}]}}, Context()) == 2025


def test_patterns_leave_out_secrets_databases_and_caches(write):
    for name in ("a.txt", "deep/b.json", ".env", "prod.env", "server.key", "shop.db", "__pycache__/x.pyc", ".git/HEAD"):
        write(f"data/{name}", "x")
    for pattern in ("data", "data/**", "data/**/*"):
        [definition] = read_source(write("a.yaml", MANIFEST + f"  files: ['{pattern}']")).definitions
        assert set(definition.skill.files) == {"data/a.txt", "data/deep/b.json"}


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("files: [.env]", "credential"),
        ("files: [../outside.py]", "outside"),
        ("files: [link.py]", "outside"),
        ("files: ['*.csv']", "No file matches"),
        ('files: ["a\\0"]', "cannot be the name"),
        ("files: [many]", "512 files"),
        ("entry: ../outside.py:run", "outside"),
        ("entry: link.py:run", "outside"),
    ],
)
def test_files_that_cannot_be_stored_are_refused(write, refusal, tmp_path, key, words):
    write("skill/.env", "KEY=1")
    (tmp_path / "skill/link.py").symlink_to(write("outside.py", "def run(): ..."))
    for number in range(513 if "many" in key else 0):
        write(f"skill/many/{number}.txt")
    error = refusal(write("skill/a.yaml", MANIFEST + f"  {key}"))
    assert (words in error.cause, error.line) == (True, 5)
