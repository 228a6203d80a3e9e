"""Requests generated from the OpenAPI description, each answer checked against it."""

import os
import subprocess
import sys

import pytest

EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES")  # set it for a thorough run
PHASES = "coverage,fuzzing,stateful" if EXAMPLES else "fuzzing"
# A request that fits the schema may still name no known model, or hold files that are no skills.
LEFT_OUT = "positive_data_acceptance"
# Real ids, so that requests reach past a 404; and spare ones for what would end the test.
CONFIG = """
[parameters]
"path.run_id" = "{run}"
"path.case_id" = "{run}"
"path.skill_id" = "order_status"
"path.token_id" = "{token}"
"path.user" = "nobody"

[[operations]]
include-operation-id = ["follow_updates", "await_outcome"]  # these wait for a person
enabled = false

[[operations]]
include-operation-id = ["remove_skill", "disable"]
parameters = {{ "path.skill_id" = "echo" }}
"""


@pytest.mark.timeout(1200 if EXAMPLES else 300)
def test_the_api_keeps_to_its_description(serve, tmp_path):
    pytest.importorskip("schemathesis")
    shop = serve(requests_per_minute=10**6)
    ann = shop.client("ann")
    run_id = ann.post("/v1/runs", json={"request": "Where is A-17?"}).json()["id"]
    ann.post(f"/v1/runs/{run_id}/mark", json={"mark": "good"}).raise_for_status()
    (tmp_path / "schemathesis.toml").write_text(CONFIG.format(run=run_id, token=shop.token("spare").id))
    secret = shop.token("root", "call", "approve", "admin").secret
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    command += [f"{shop.url}/openapi.json", "--header", f"Authorization: Bearer {secret}", "--no-color"]
    command += ["--checks", "all", "--exclude-checks", LEFT_OUT, "--phases", PHASES]
    command += ["--max-examples", EXAMPLES or "5", "--generation-deterministic"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200, check=False)
    print(result.stdout[-2500:])
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Authentication failed" not in result.stdout
    assert "root" in {run.user for run in shop.service.deck.runs(100)}, "its requests never got as far as a run"
