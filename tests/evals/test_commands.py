"""The real command line, against a model server on loopback."""

import json
import signal
import time
from xml.etree import ElementTree

import pytest
from support.commands import write
from support.mock_provider import MockProvider, Raw, Turn, error
from support.shop import case, save_cases

RIGHT, WRONG = Turn(calls=[("get_date_offset", {"days": 3})]), Turn(calls=[("calculate", {"expression": "3"})])
CASES = [case(f"<三天后>\x1b 是几号？{n}", ("get_date_offset", {"days": 3}), id=f"c{n}") for n in range(3)]


class Answering(MockProvider):
    """After a result it answers by itself, so a script holds only the first reply of each run."""

    def respond(self, path, headers, body):
        if body["messages"][-1]["role"] == "tool":
            self.script.appendleft("Done.")
        return super().respond(path, headers, body)


@pytest.fixture
def server(cli, tmp_path):
    with Answering() as server:
        cli.environment = server.env | {"SKILLDECK_MODEL": "openai-chat:a"}
        save_cases(tmp_path, CASES)
        yield server


def test_a_regression_fails_with_junit(cli, server, tmp_path):
    server.add(RIGHT, RIGHT, WRONG, RIGHT, WRONG, WRONG)
    (tmp_path / "baseline.json").write_text(cli("eval", "--json").stdout, "utf-8")
    shown = cli("eval", "--baseline", "baseline.json", "--junit", "out/junit.xml", "--home", "other", code=1).stdout
    for words in ("1/3 33% (6-79)", "expected \\ called", "2/3 → 1/3 (0 gained, 1 lost", "regressed", "三天后>\\x1b"):
        assert words in shown
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("testcase[failure]").get("name").startswith("c1: <三天后>")

    server.add(RIGHT, WRONG, WRONG)
    assert cli.json("eval", "--baseline", "last", "--tolerance", 1)["changes"][0]["overall"]["lost"] == ["c1"]


def test_several_models_in_one_table(cli, server):
    server.add(*[RIGHT] * 3, *[WRONG] * 3)
    report = cli.json("eval", "--model", "openai-chat:a,openai-chat:b", "--fail-under", 0.5, "--jobs", 2, code=1)
    assert [failure.split()[0] for failure in report["failures"]] == ["openai-chat:b"]
    row = next(line for line in cli("eval", "--history").stdout.splitlines() if line.startswith("get_date_offset"))
    assert "3/3 100%" in row and "0/3 0% (0-56) failed" in row
    assert "failed on openai-chat:b" in cli("eval", "--show", report["id"]).stdout
    assert cli.json("runs") == []


def test_an_interrupted_eval_goes_on_where_it_stopped(cli, server):
    server.add(RIGHT, RIGHT, Raw(events=[], hang=True))
    process = cli.start("eval")
    while len(server.requests) < 5 and process.poll() is None:
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert "The same command resumes" in process.communicate()[1]
    assert process.returncode == 130
    [stopped] = cli.json("eval", "--list")
    assert (stopped["status"], stopped["done"]) == ("stopped", 2)
    server.add(RIGHT)
    report = cli.json("eval")
    assert (report["id"], report["results"][0]["scores"]["passed"]["count"]) == (stopped["id"], 3)
    assert len(server.requests) == 7


def test_every_round_is_compared_with_the_first(cli, server):
    server.add(RIGHT, WRONG, WRONG)
    rounds = cli.json("eval", "--limit", 1, "--every", "0.1s", "--rounds", 3, code=1)
    assert [[change["regressed"] for change in each["changes"]] for each in rounds] == [[], [True], [True]]


def test_from_runs_to_a_case_file(cli, server, tmp_path):
    server.add(RIGHT, "It is soon.", "Hi.")
    good, bad, unmarked = (cli.json("ask", request)["id"] for request in ("三天后？", "后天？", "Hello"))
    assert 'expects get_date_offset {"days":3}' in cli("mark", good, "good").stdout
    cli("mark", bad, "bad", "--call", 'get_date_offset {"days": 2}')
    assert [each["id"] for each in cli.json("cases", "draft")] == [unmarked]
    server.add("Hi.")
    report = cli.json("eval", "--unreviewed")
    assert (report["cases"], report["verdicts"]) == (1, [])
    cli("cases", "confirm", unmarked, "nothing", code=2)
    assert [each["state"] for each in cli.json("cases")] == ["draft", "confirmed", "confirmed"]
    assert "request: 后天？" in cli("cases", "show", bad).stdout
    cli("cases", "export", "evals/logged.yaml")
    server.add(*[RIGHT] * 5)
    assert cli.json("eval")["results"][0]["scores"]["passed"]["total"] == 5


def test_tune_then_gate(cli, server, tmp_path):
    def reads_descriptions(body):
        if "tools" not in body:
            return "Whether it will rain."
        return Turn(calls=[("sky", {})]) if "Whether it will rain" in json.dumps(body["tools"]) else "Perhaps."

    server.add(*[reads_descriptions] * 40)
    cli("add", write(tmp_path, {"sky.yaml": "skill: {id: sky, description: Gives information.}"}) / "sky.yaml")
    save_cases(tmp_path, [case(f"Rain on day {n}?", ("sky", {})) for n in range(4)])
    shown = cli("tune", "sky").stdout
    assert "- Gives information.\n+ Whether it will rain.\n" in shown
    assert "Chance could explain" in shown and "its neighbours no cases" in shown
    assert "activated sky 1.0.0-edit.1" in cli("eval", "--gate").stdout
    assert "sky 1.0.0 was not activated" in cli("eval", "--gate", "--version", "sky@1.0.0", code=1).stdout
    assert cli.json("show", "sky")["version"] == "1.0.0-edit.1"


def test_add_with_a_gate(cli, server, tmp_path):
    def manifest(description):
        return write(tmp_path, {"sky.yaml": f"skill: {{id: sky, description: {description}}}"}) / "sky.yaml"

    save_cases(tmp_path, [case(f"Rain on day {n}?", ("sky", {})) for n in range(3)])
    server.add(*[Turn(calls=[("sky", {})])] * 3, *["Perhaps."] * 6)
    cli("add", "--gate", manifest("Rain."))
    assert "0 of 3 cases" in "".join(
        (refused := cli("add", "--gate", manifest("Things."), code=1)).stdout + refused.stderr
    )
    assert cli.json("eval", "--draft", manifest("Stuff."))["results"][0]["skills"][0]["version"].startswith("draft-")
    assert cli.json("show", "sky")["description"] == "Rain."


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("eval", "missing.yaml"), "cannot be read"),
        (("eval", "--every", "soon"), "30m"),
        (("eval", "--version", "calculate@9"), "has no version 9"),
        (("eval", "--baseline", "evals/cases.jsonl"), "not the report of an eval"),
        (("eval", "--gate"), "No version awaits review"),
        (("mark", "last", "good"), "no runs yet"),
    ],
)
def test_misuse_is_refused_before_a_model_is_asked(cli, server, arguments, words):
    assert words in cli(*arguments, code=2).stderr
    assert server.requests == []


def test_a_model_that_answers_nothing_gets_its_error_and_no_table(cli, server):
    server.add(error(400, "No such model."))
    shown = cli("eval", "--limit", 1, code=1).stdout
    assert all(words in shown for words in ("1 case,", "No such model.", "left 1 trial unanswered"))
    assert "95% interval" not in shown


def test_a_case_may_name_a_parameter_that_only_a_draft_has(cli, server, tmp_path):
    write(tmp_path, {"d.yaml": "skill: { id: calculate, description: Sums., input_schema: { sum: { type: string } } }"})
    save_cases(tmp_path, [case("Calculate 1+1", ("calculate", {"sum": "1+1"}))])
    assert "calculate has no parameter 'sum'" in cli("eval", code=2).stderr
    server.add("Two.")
    assert cli.json("eval", "--draft", "d.yaml")["cases"] == 1
