import asyncio

import pytest
from support.commands import write
from support.mock_provider import MockProvider

from skilldeck.deck.inside import runtime_of
from skilldeck.quality.samples import SampleOptions, run_samples
from skilldeck.sources import read_source

CODE = """
    from pathlib import Path
    from skilldeck import ClientError

    def halve(number, marker=None):
        if number < 0:
            raise ClientError("Too small.")
        if marker:
            Path(marker).touch()
        return {"half": number / 2, "steps": [1]}
"""
HALVE = """
skill:
  id: halve
  description: Halves.
  entry: code.py:halve
  permissions: [maths]
  input_schema: {{ number: number, marker: {{ type: string, required: false }} }}
  {more}
  samples: [{samples}]
"""
PROMPT = """
    skill:
      id: greet
      description: Greets.
      prompt: Say hello.
      samples: [{ output: Hello }]
"""


@pytest.fixture
def outcomes(tmp_path, deck):
    def run(samples, more="", files=None, writes=True, **options):
        write(tmp_path, {"s/code.py": CODE, "s/halve.yaml": HALVE.format(samples=samples, more=more), **(files or {})})
        runtime, definitions = runtime_of(deck), read_source(tmp_path / "s").definitions
        work = run_samples(
            definitions, runtime.project, lambda: runtime.registry, SampleOptions(writes=writes, **options)
        )
        return [(result.status, result.message) for result in asyncio.run(work)]

    return run


@pytest.mark.parametrize(
    ("sample", "problem"),
    [
        ("input: {number: 4}", ""),
        ("input: {number: 4}, output: {half: 2, steps: [1]}", ""),
        ("input: {number: -1}, error: client", ""),
        ("input: {}, error: invalid_arguments", ""),
        ("input: {number: 4}, output: {half: 3, steps: [1]}", "output.half: expected 3, got 2.0."),
        ("input: {number: 4}, output: {half: 2, steps: [true]}", "output.steps[0]: expected true, got 1."),
        ("input: {number: 4}, output: {half: 2}", "output.steps was not expected, and is [1]."),
        ("input: {number: 4}, output: null", 'output: expected null, got {"half":2.0,"steps":[1]}.'),
        ("input: {number: -1}", "It failed (client): Too small."),
        ("input: {number: 4}, error: client", 'Expected the error client, but it gave {"half":2.0,"steps":[1]}.'),
    ],
)
def test_what_passes(outcomes, sample, problem):
    assert outcomes(f"{{{sample}}}") == [("failed" if problem else "passed", problem)]


@pytest.mark.parametrize(
    ("more", "holding_back", "letting_run"),
    [
        ("approval: true", {"writes": True}, {"writes": True, "approve": True}),
        ("approval: true", {"writes": False, "approve": True}, {"writes": True, "approve": True}),
        ("", {"writes": False}, {"writes": True}),
        ("effect: idempotent", {"writes": False}, {"writes": True}),
    ],
)
def test_a_write_runs_only_when_it_may(outcomes, tmp_path, more, holding_back, letting_run):
    marker = tmp_path / "written"
    sample = f"{{input: {{number: 1, marker: '{marker}'}}}}"
    assert outcomes(sample, more, **holding_back)[0][0] == "skipped"
    assert not marker.exists()
    assert outcomes(sample, more, **letting_run) == [("passed", "")]
    assert marker.exists()


def test_the_command_runs_writes_only_with_a_flag_however_they_are_wrapped(cli):
    markers = {name: cli.folder / f"by_{name}" for name in ("function", "preset", "workflow")}
    samples = {name: f"{{input: {{number: 1, marker: '{path}'}}}}" for name, path in markers.items()}
    files = {
        "s/code.py": CODE,
        "s/halve.yaml": HALVE.format(samples=samples["function"], more=""),
        "s/p.yaml": f"skill: {{id: p, description: P., preset: {{skill: halve}}, samples: [{samples['preset']}]}}",
        "s/w.yaml": f"workflow: {{id: w, steps: [p], samples: [{samples['workflow']}]}}",
    }
    write(cli.folder, files)
    for flags in ([], ["--read-only"]):
        said = cli("test", "s", *flags).stdout
        assert said.count("Give --writes") == 3
    assert not any(path.exists() for path in markers.values())
    assert cli("test", "s", "--writes").stdout == "3 passed.\n"
    assert all(path.exists() for path in markers.values())


def test_given_grants_replace_the_skills_own(outcomes):
    assert outcomes("{input: {number: 1}, error: permission}", grants=["other"]) == [("passed", "")]


def test_a_missing_dependency_fails(outcomes):
    [(status, message)] = outcomes("{input: {number: 1}}", "dependencies: [ledger]")
    assert status == "failed"
    assert "ledger" in message


def test_a_model_is_asked_only_when_one_is_named(outcomes, monkeypatch):
    with MockProvider("Hello") as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        own_model = PROMPT + "      model: openai-chat:m\n"
        assert outcomes("", files={"s/greet.yaml": own_model})[0][0] == "skipped"
        assert server.requests == []
        assert outcomes("", files={"s/greet.yaml": PROMPT}, model="openai-chat:m") == [("passed", "")]


def test_the_built_in_samples_pass_and_leave_no_run(cli):
    results = cli.json("test", "--writes")
    assert len(results) > 10
    assert {result["status"] for result in results} == {"passed"}
    assert cli.json("runs") == []


def test_a_file_uses_registered_skills_and_a_stopped_clock_and_is_not_registered(cli):
    preset = """
        skill:
          id: tomorrow
          description: Tomorrow's date.
          preset: { skill: get_date_offset, arguments: { days: 1 } }
          samples:
            - output: 2024-02-29
    """
    write(cli.folder, {"tomorrow.yaml": preset})
    assert cli("test", "tomorrow.yaml", "--now", "2024-02-28").stdout == "1 passed.\n"
    assert "tomorrow.yaml:6: failed tomorrow, sample 1" in cli("test", "tomorrow.yaml", code=1).stdout
    assert "There is no skill 'tomorrow'" in cli("test", "tomorrow", code=2).stderr


def test_an_id_runs_the_stored_code_and_warns_of_edits(cli):
    cli("new", "count_words")
    cli("add", "skills")
    write(cli.folder, {"skills/count_words.py": "def count_words(text):\n    return {'words': 0}\n"})
    assert "differ from the active version" in cli("test", "count_words").stderr
    cli("test", "skills", code=1)


def test_the_users_skills_that_have_no_samples_are_named(cli):
    write(cli.folder, {f"s/{n}.yaml": f"skill: {{ id: s{n}, description: Number {n}. }}" for n in range(7)})
    cli("add", "s")
    assert "because they have no `samples`: s0, s1, s2, s3, s4 and 2 more." in cli("test").stderr
    assert "because they have no `samples`: s6." in cli("test", "s6").stderr
