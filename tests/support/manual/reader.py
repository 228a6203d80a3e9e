"""Follows one page of the manual as a reader would. tests/docs/test_examples.py describes the blocks and marks."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.manual.model_script import PageModel
from support.manual.pages import ROOT, Mark, parts_of
from support.manual.terminal import Python, Shell
from support.servers import PostgresServer, free_port, is_listening, wait_until

_INSTALL = re.compile(r"(python3? -m |uv )?pip install |uv (add|sync|tool install) |git clone ")
_SERVER_PORTS = {"skilldeck serve": 8321, "uvicorn": 8000, "temporal server start-dev": 7233}
_PARSERS = {"toml": tomllib.loads, "json": json.loads, "yaml": lambda text: list(YAML(typ="safe").load_all(text))}

_SERVE_APP = """
import runpy as _runpy
_serving = _runpy.run_path({loopback!r})["serving"]({app}, {port})
_serving.__enter__()
globals().setdefault("_servers", []).append(_serving)
"""


class Reader(ExitStack):
    def __init__(self, page, scratch, programs):
        super().__init__()
        self._page = page
        self._parts = parts_of(page)
        self._scratch = scratch
        self._programs = programs
        self._project = scratch / "project"
        self._project.mkdir()
        self._ports = {usual: free_port() for usual in _SERVER_PORTS.values()}
        self._stand_ins = {}  # what the page says, and what is run in its place
        self._marks = {}  # those that apply to the next block
        self._servers = {}  # the process on each port
        self._printed = ""

    def follow(self):
        self._model = PageModel()
        self.enter_context(self._model.server)
        self._environment = self._own_environment()
        for part in self._parts:
            if isinstance(part, Mark) and part.name == "needs":
                for need in part.argument.replace(",", " ").split():
                    self._provide(need)
        for part in self._parts:
            try:
                if isinstance(part, Mark):
                    self._obey(part)
                else:
                    self._do(part)
            except AssertionError as error:
                raise AssertionError(f"{self._page}:{part.line}: {error}") from None
        self._model.check_all_used()

    def _own_environment(self):
        environment = os.environ | {
            "PATH": os.pathsep.join([str(self._programs), str(Path(sys.executable).parent), os.environ["PATH"]]),
            # An example that reaches for the starter model or for another host fails, and downloads nothing.
            "HF_HUB_OFFLINE": "1",
            "HF_HOME": str(self._scratch / "hub"),
            "SKILLDECK_CACHE": str(self._scratch / "cache"),
            "https_proxy": self._model.server.url.removesuffix("/v1"),
            "no_proxy": "127.0.0.1,localhost",
            "BROWSER": "curl --silent --location --output /dev/null %s",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
            "TEMPORAL_VERSION_CHECK_DISABLED": "true",
        }
        if any(isinstance(part, Mark) and part.name == "model" for part in self._parts):
            environment |= self._model.environment
            self._stand_ins["http://localhost:11434"] = environment["OLLAMA_BASE_URL"]
        return environment

    def _provide(self, need):
        if need == "postgres":
            if not PostgresServer.programs():
                pytest.skip("PostgreSQL is not installed")
            client = self.enter_context(PostgresServer()).client_environment()
            self._environment |= {name: client[name] for name in ("PGHOST", "PGPORT", "PGUSER")}
            self._environment["PATH"] += f"{os.pathsep}{PostgresServer.programs()}"
            self._stand_ins["db.internal"] = f"127.0.0.1:{client['PGPORT']}"
        elif not shutil.which(need, path=self._environment["PATH"]) and not importlib.util.find_spec(need):
            pytest.skip(f"{need} is not installed")

    @cached_property
    def _shell(self):
        return self.enter_context(closing(Shell(self._project, self._scratch, self._environment)))

    @cached_property
    def _python(self):
        return self.enter_context(closing(Python(self._project, self._scratch, self._environment)))

    def _obey(self, mark):
        if mark.name == "model":
            self._model.script(mark.argument, self._as_run(mark.text))
        elif mark.name == "let":
            word, command = mark.argument.split(" = ", 1)
            self._stand_ins.pop(word, None)
            self._stand_ins[word] = self._run(self._as_run(command)).strip()
        elif mark.name == "serve":
            app, address = mark.argument.split(" at ")
            port = free_port()
            self._python.run(_SERVE_APP.format(loopback=str(ROOT / "tests/support/loopback.py"), app=app, port=port))
            self._stand_ins[address] = f"http://127.0.0.1:{port}"
        elif mark.name == "oauth":
            from support.oauth_server import crm_server

            crm = self.enter_context(crm_server())
            crm.person = "ann"
            self._stand_ins[mark.argument.removeprefix("at ")] = crm.issuer
        elif mark.name != "needs":
            self._marks[mark.name] = mark

    def _do(self, block):
        marks, self._marks = self._marks, {}
        text = self._as_run(block.text)
        if "run by" in marks:
            return
        if "output" in marks:
            _check_output("the Python above", text, self._printed)
        elif block.title:
            file = self._project / block.title
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, "utf-8")
        elif block.language == "python":
            self._printed = self._python.run(text)
            print(self._printed, end="")
        elif block.language in ("console", "sh"):
            typed = marks["input"].text if "input" in marks else ""
            codes = (0, 3, int(marks["exit"].argument)) if "exit" in marks else (0, 3)
            for command, shown in _commands(text, "$ " if block.language == "console" else ""):
                self._enter(command, shown, typed, codes)
        elif block.language in _PARSERS:
            try:
                _PARSERS[block.language](text)
            except Exception as error:
                raise AssertionError(f"this block does not parse: {error}") from None

    def _as_run(self, text):
        for usual, port in self._ports.items():
            text = re.sub(rf"(127\.0\.0\.1:|localhost:|--port ){usual}\b", rf"\g<1>{port}", text)
        for words, stand_in in self._stand_ins.items():
            text = re.sub(rf"(?<![\w$]){re.escape(words)}(?![\w=])", stand_in.replace("\\", r"\\"), text)
        return text

    def _enter(self, command, shown, typed, codes):
        if _INSTALL.match(command):
            return
        bare = re.sub(r"\s+# .*", "", command).strip()
        is_server = bare.startswith((*_SERVER_PORTS, "skilldeck worker")) and "--help" not in bare
        if is_server or bare.endswith("&"):
            self._start(bare.removesuffix("&"), shown)
        else:
            may_fail = "error: " in shown or "failed: " in shown
            _check_output(command, shown, self._run(command, typed, None if may_fail else codes))

    def _run(self, command, typed="", codes=(0,)):
        newest_run = r"(?<![\w$])RUN(?![\w=])"
        if re.search(newest_run, re.sub(r"\s+# .*", "", command)):
            runs = json.loads(self._run("skilldeck runs --json 2>/dev/null"))
            assert runs, f"{command}\nneeds a run, and there is none"
            command = re.sub(newest_run, runs[0]["id"], command)
        code, output = self._shell.run(command, typed)
        print(f"$ {command.strip()}\n{output}", end="")
        assert codes is None or code in codes, f"{command}\nended with exit code {code}\n{output}"
        return output

    def _start(self, command, shown):
        port = next((self._ports[usual] for name, usual in _SERVER_PORTS.items() if command.startswith(name)), None)
        if port in self._servers:
            self._shell.stop(self._servers[port])
            wait_until(lambda: not is_listening(port))
        if port:
            command += f" --port {port}"
        if command.startswith("temporal"):
            command += " --headless"
        process, log = self._shell.start(command)
        if port:
            self._servers[port] = process

        def is_ready():
            is_running = self._shell.is_running(process)
            output = log.read_text("utf-8")
            assert is_running, f"{command}\nhas ended:\n{output}"
            return output and not _missing_lines(shown, output) and (not port or is_listening(port))

        try:
            wait_until(is_ready)
        except AssertionError:
            _check_output(command, shown, log.read_text("utf-8"))
            raise


def _commands(text, prompt):
    """Each command of a block, with the lines shown below it."""
    commands = []
    for line in text.splitlines(keepends=True):
        if commands and _is_unfinished(commands[-1][0]):
            commands[-1][0] += line
        elif line.startswith(prompt):
            commands.append([line.removeprefix(prompt), ""])
        else:
            assert commands, f"a console block begins with `$ `, not with {line!r}"
            commands[-1][1] += line
    return commands


def _is_unfinished(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:  # a quotation is open
        return True
    return command.endswith(("\\\n", "|\n"))


def _missing_lines(shown, output):
    def pattern(line):
        return ".*".join(r"\s+".join(map(re.escape, part.split())) for part in line.split("…"))

    return [line for line in shown.splitlines() if not re.search(pattern(line), output)]


def _check_output(source, shown, output):
    missing = _missing_lines(shown, output)
    assert not missing, f"{source}\nhas no line {missing[0]!r} in\n{output}"
