"""Draft a workflow from runs, write it as YAML, and check that very text."""

import io
from collections.abc import Collection, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.masking import Mask
from skilldeck.core.run import Call, Run, View
from skilldeck.core.skill import Skill
from skilldeck.core.text import printable
from skilldeck.core.translatable import joined, tr
from skilldeck.host.views import run_view
from skilldeck.kinds.workflow.check import find_problems
from skilldeck.kinds.workflow.reader import read_workflow
from skilldeck.quality.freeze.calls import own_calls, useful_calls
from skilldeck.quality.freeze.constants import Constant
from skilldeck.quality.freeze.draft import Draft, Flag
from skilldeck.quality.freeze.drafting import Drafter
from skilldeck.quality.freeze.origins import ABSENT
from skilldeck.quality.freeze.replay import Replayed, replay
from skilldeck.registry.catalog import Catalog, Catalogs
from skilldeck.sources.fields import id_problem
from skilldeck.sources.yaml_reader import parse_yaml
from skilldeck.store.store import Store


class Frozen(View, frozen=True, kw_only=True):
    id: str
    yaml: str
    flags: list[Flag]
    checks: list[Replayed]  # one for each run
    ok: bool  # every check passed
    left_out: int  # failed attempts, repeated reads, and calls that only served the model
    constants: list[Constant]  # values from the runs, of which `yaml` holds only those that were accepted


async def freeze(
    store: Store,
    catalogs: Catalogs,
    run_ids: Sequence[str],
    *,
    workflow_id: str | None = None,
    answer: bool = False,
    user: str | None = None,
    accept: Collection[str] = (),
) -> Frozen:
    """Registers nothing and runs nothing. `answer` ends the workflow with a prompt step that words the result.

    `accept` names those of an earlier draft's `constants` that the workflow may hold.
    """
    stored = [store.runs.get(run_id, user) for run_id in dict.fromkeys(run_ids)]
    runs = [run_view(store, run, store.runs.steps(run.spec.id), masked=False) for run in stored]
    _require_good(runs)
    mask = Mask(secret for run in stored for secret in store.sessions.secrets(run.spec))
    catalog = catalogs.current()

    def skill_of(call: Call) -> Skill:
        return catalog.version(call.skill, call.version)

    calls = max(map(useful_calls, runs), key=len)
    skill_ids = list(dict.fromkeys(call.skill for call in calls))
    workflow_id = workflow_id or _free_id(f"{calls[-1].skill[:100]}_flow", catalog)
    if problem := id_problem(workflow_id):
        raise SkilldeckError(*problem)
    if workflow_id in skill_ids:
        raise SkilldeckError(
            tr("The workflow calls {workflow_id}, so it cannot have that id.", workflow_id=workflow_id),
            tr("Choose another."),
        )

    draft = Drafter(runs, skill_of, mask, accept).draft(answer=answer)
    draft.constants.refuse_unknown()
    for call in (call for run in runs for call in own_calls(run)):
        if not call.ok and call.version and call.skill not in skill_ids:
            draft.flag(
                call.skill, tr("Every call of it failed, so it is left out. Check that the run did the whole job.")
            )
    # Not the requests' words: they may be personal, and a description goes out with every user's requests.
    about = {"id": workflow_id, "description": f"Returns the result of {', then '.join(skill_ids)}."}
    draft.flag(
        "description", tr("It only names the steps. Say when to use it, and add `examples` with no personal data.")
    )
    body = _as_yaml({"workflow": _document(about, draft)})
    workflow = read_workflow(parse_yaml(body).child("workflow")).skill
    for found in find_problems(workflow, catalog.find):
        draft.flag(tr("today's skills"), joined(" ", [found.cause, found.mend]))
    checks = [await replay(workflow, draft, run, position, skill_of) for position, run in enumerate(runs)]
    remarks = [
        f"Frozen from {', '.join(run.id for run in runs)}.",
        *(f"The replay of {check.run} FAILED." for check in checks if not check.ok),  # its problem may quote values
        *(f"Review {flag.subject}: {flag.message}" for flag in draft.flags),
    ]
    return Frozen(
        id=workflow_id,
        yaml="".join(f"# {' '.join(printable(remark).split())}\n" for remark in remarks) + body,
        flags=draft.flags,
        checks=checks,
        ok=all(check.ok for check in checks),
        left_out=sum(len(own_calls(run)) - len(useful_calls(run)) for run in runs),
        constants=list(draft.constants.offered.values()),
    )


def _require_good(runs: Sequence[Run]) -> None:
    if not runs:
        raise SkilldeckError(tr("There are no runs to freeze."), tr("Name at least one."))
    mend = tr("`skilldeck runs --status done` lists others.")
    for run in runs:
        if run.status != "done":
            raise SkilldeckError(
                tr(
                    "Run {run} has the status {status}, and only a finished one is frozen.",
                    run=run.id,
                    status=run.status,
                ),
                mend,
            )
        if not useful_calls(run):
            raise SkilldeckError(
                tr("Run {run} made no successful call, so there is nothing to freeze.", run=run.id), mend
            )


def _free_id(wish: str, catalog: Catalog) -> str:
    """So that adding the draft replaces nothing."""
    candidate, number = wish, 1
    while catalog.exists(candidate):
        candidate = f"{wish}_{(number := number + 1)}"
    return candidate


def _document(about: JsonObject, draft: Draft) -> JsonObject:
    inputs: JsonObject = draft.inputs
    if inputs.keys() & {"type", "properties", "required", "enum"}:  # the shorthand could be taken for a full schema
        required = [name for name, field in inputs.items() if "default" not in field and field.get("required", True)]
        fields = {
            name: {k: v for k, v in field.items() if v is not False or k != "required"}
            for name, field in inputs.items()
        }
        inputs = {"type": "object", "properties": fields, "required": required}
    rest = {"input_schema": inputs, "steps": draft.steps} | ({} if draft.output is ABSENT else {"output": draft.output})
    return {key: value for key, value in (about | rest).items() if value}


def _as_yaml(document: JsonObject) -> str:
    writer = YAML()
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 2**30
    writer.representer.ignore_aliases = lambda data: True
    writer.dump(_styled(document), text := io.StringIO())
    return text.getvalue()


def _styled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _styled(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_styled(item) for item in value]
    if not isinstance(value, str):
        return value
    if not value.replace("\n", "").isprintable() or value != value.strip() or "：" in value.partition(" ")[0]:
        return DoubleQuotedScalarString(value)
    return LiteralScalarString(value) if "\n" in value else value
