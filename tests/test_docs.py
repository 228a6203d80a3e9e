"""Runs the manual's examples, each page in order in an empty folder, and checks its links.

A block with `title="NAME"` is written to that file. Any other `python` block is run, as is each `$ skilldeck …` line of
a `console` block, whose output must hold the lines shown below it. `<!-- not run: reason -->` exempts the next block.
"""

import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support.commands import Commands

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
BLOCK = re.compile(r"(<!-- not run: .+ -->\n+)?^( *)(```+)(\w*)(?: title=\"(.+)\")?\n((?s:.*?))^\2\3$", re.MULTILINE)


def runnable_blocks(page):
    # The examples' own page is run by their tests.
    blocks = BLOCK.findall(page.read_text("utf-8")) if "examples" not in page.parent.parts[-2:] else []
    return [
        (language, title, textwrap.dedent(text))
        for exempt, _, _, language, title, text in blocks
        if not exempt and (title or language in ("python", "console"))
    ]


def run_console(text, folder):
    for command, shown in re.findall(r"^\$ (skilldeck .*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        process = Commands(folder).start(*shlex.split(command, comments=True)[1:])
        output = "".join(process.communicate())
        assert process.returncode in (0, 3) or "error: " in shown or "failed: " in shown, f"{command}\n{output}"
        for line in shown.splitlines():
            pattern = ".*".join(r"\s+".join(map(re.escape, part.split())) for part in line.split("…"))
            assert re.search(pattern, output), f"{command}\nhas no line {line!r} in\n{output}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if runnable_blocks(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    # An example that reaches for the starter model fails, and downloads nothing.
    for name, value in {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": tmp_path / "hub",
        "SKILLDECK_CACHE": tmp_path / "cache",
    }.items():
        monkeypatch.setenv(name, str(value))
    # One interpreter for the page, so that a block sees the names of those before it.
    runner = "import sys\nnames = {'__name__': '__main__'}\nfor line in sys.stdin:\n"
    runner += "    exec(compile(open(line.strip()).read(), line.strip(), 'exec'), names)\n    print('\\0', flush=True)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    project = tmp_path / "project"
    project.mkdir()
    with subprocess.Popen([sys.executable, "-X", "utf8", "-c", runner], cwd=project, **pipes) as python:
        for number, (language, title, text) in enumerate(runnable_blocks(page)):
            if language == "console":
                run_console(text, project)
                continue
            file = project / title if title else tmp_path / f"block_{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
            if not title:
                print(file, file=python.stdin, flush=True)
                assert any("\0" in line for line in python.stdout), f"this block failed:\n{text}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
