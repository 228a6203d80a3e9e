"""Runs the manual's examples: each page from top to bottom, in an empty folder.

To run one page: `pytest tests/docs/test_examples.py -k reference/rules.md`. Add `-s` to see all that it prints.

Blocks
------
title="NAME"    Any block with a title is written to that file.
python          Runs in the page's one interpreter, so it sees the names of the blocks before it. It may `await`.
console         Each `$ ` line runs in the page's one shell. Its output must hold the lines shown below it, where `…`
                stands for anything. It must exit with 0 or 3 (paused), unless it shows `error: ` or `failed: `.
sh              The same, with no prompt and no output. Install lines (`pip install`, `uv add`, …) are left out.
toml/yaml/json  With no title, it only has to parse.
py              A signature in the API reference. It is no example, and is not run.

A block inside an HTML comment runs too. Use that for set-up that the reader need not see.

In commands, `RUN` stands for the id of the newest run. `skilldeck serve`, `skilldeck worker`, `uvicorn`,
`temporal server start-dev` and any line that ends in `&` stay in the background until the page ends, and the page goes
on once they are ready. The ports 8321, 8000 and 7233 are swapped for free ones. `uvx NAME` runs the installed NAME.

Marks
-----
A mark is an HTML comment that begins a line.

<!-- model                      Scripts the mock model, in YAML. Text is an answer, and a mapping is one turn of
- get_order: {id: A-17}         calls. Every reply must be used. On such a page the mock is the default model, and
- It has shipped.               also answers for `openai:`, `openai-chat:`, `anthropic:`, `ollama:` and `vllm:`, and
-->                             for the vendors' clients, at OPENAI_BASE_URL and the like, or localhost:11434.

<!-- model                      The same, where requests come in any order or number, as in an eval. Words of the
Where is: [{get_order: {id: A-17}}, It has shipped.]                        user's message choose the replies.
-->                             `<!-- model qwen3` scripts that one model. A script lasts until the next.

<!-- output -->                 The next block shows what the last Python block printed.
<!-- input                      The lines that are typed into the commands of the next block.
yes
-->
<!-- exit 1 -->                 The commands of the next block may also exit with this code.
<!-- let KEY = command -->      From here on, that word in any block stands for what the command printed.
<!-- serve app at https://shop.example.com -->
                                Serves an ASGI app of the page's Python, such as a FastAPI (a mock OpenAPI service)
                                or `MCPServer(…).streamable_http_app()`. In later blocks the address leads to it.
<!-- oauth at https://crm.example.com -->
                                Serves support/oauth_server.py there. The "browser" signs in as ann.
<!-- needs postgres -->         Starts a PostgreSQL, as the host `db.internal` and for `createdb`. Its user is `deck`.
<!-- needs temporal -->         Skips the page without that program. Other words name modules: `needs langchain`.
<!-- run by tests/FILE.py::test_name -->
                                The next block is not run here, because that test runs it.
"""

import re

import pytest
from support.manual.pages import ROOT, TESTED_PAGES, Block, name_of, parts_of
from support.manual.reader import Reader
from support.manual.warm_commands import warm_commands


@pytest.fixture(scope="module")
def programs():
    with warm_commands() as folder:
        yield folder


def has_examples(page):
    return any(isinstance(part, Block) for part in parts_of(page))


@pytest.mark.parametrize("page", list(filter(has_examples, TESTED_PAGES)), ids=name_of)
def test_the_examples_run(page, tmp_path, programs):
    with Reader(page, tmp_path, programs) as reader:
        reader.follow()


def test_a_block_that_is_run_elsewhere_names_a_test_that_exists():
    for page in TESTED_PAGES:
        for path, name in re.findall(r"<!-- run by ([^\s:]+)(?:::(\w+))? -->", page.read_text("utf-8")):
            assert (ROOT / path).is_file(), f"{name_of(page)} names {path}"
            assert not name or f"def {name}(" in (ROOT / path).read_text("utf-8"), f"{name_of(page)} names {name}"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nassert 1 == 2\n```", "AssertionError"),
        ("```python\nprint('a')\n```\n<!-- output -->\n```text\nb\n```", "has no line 'b'"),
        ("```console\n$ echo a\nb\n```", "has no line 'b'"),
        ("```sh\nskilldeck no-such-command\n```", "exit code 2"),
        ("<!-- model\n- Hello.\n-->", "never asked for"),
        ("```json\n{,}\n```", "does not parse"),
    ],
)
def test_a_wrong_example_fails(text, complaint, tmp_path, programs):
    page = tmp_path / "page.md"
    page.write_text(text + "\n", "utf-8")
    with Reader(page, tmp_path, programs) as reader, pytest.raises(AssertionError, match=complaint):
        reader.follow()
