"""Having a model rewrite a description from failing cases, and measuring it on cases that the model did not see."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from skilldeck.core.data import digest, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.core.text import clip
from skilldeck.host.editing import save_edit
from skilldeck.host.ports import Ports
from skilldeck.host.rehearsal import rehearsal_ports
from skilldeck.quality.evals.baseline import Shift, paired, shift
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.playing import first_hand
from skilldeck.quality.evals.running import run_trials
from skilldeck.quality.evals.trial import Examiner, Trial, Try
from skilldeck.registry.diff import Difference, compare
from skilldeck.registry.edits import edited, parameter_wording, wording_of
from skilldeck.registry.registry import Registry

# Each proposal is asked for from another angle, so that a model with no randomness gives different ones too.
ANGLES = (
    "Say what it does, when to use it, and what comes back.",
    "Say what it is for, and then what it is not for.",
    "Use the words that users use when they need it, and say that it must be used then.",
    "Say how the user's words become its arguments.",
)
FEWEST_CASES = 4
_SHOWN_FAILURES = 8
_SHOWN_NEIGHBOURS = 5
_LONGEST_DESCRIPTION = 700
_PROMPT = """\
A language model chooses among tools by their descriptions, and it makes mistakes with the tool {id}.

Its parameters: {parameters}
Its description now: {description}
{neighbours}
The mistakes:
{failures}

Write a better description of {id}, in one to three sentences, in the language of the present one. {angle} \
Claim nothing that the tool does not do, and do not quote the requests. Reply with the description alone. If a \
parameter needs a better description too, add it on a line of its own, as "name: description"."""
_LABEL = re.compile(r"^\W*(?:(?:new|better|improved)\s+)?(?:description|新?描述)\W*[:：]\**\s*", re.IGNORECASE)


class Candidate(View, frozen=True, kw_only=True):
    """Each shift is from the present description, over cases that the proposing model did not see."""

    description: str
    changes: list[Difference]
    overall: Shift
    own: Shift  # the cases that expect the skill
    neighbours: Shift  # the others in which it is offered

    @property
    def wins(self) -> bool:
        return self.overall.net > 0 and self.own.net >= 0 and self.neighbours.net >= 0


class Tuning(View, frozen=True, kw_only=True):
    id: str
    version: str
    model: str
    seen: int  # cases
    failing: int  # of those seen
    held_out: int
    candidates: list[Candidate] = []
    winner: Candidate | None = None
    new_version: str | None = None  # stored for review, and not active


async def tune(
    ports: Ports,
    skill_id: str,
    cases: Sequence[Case],
    *,
    model: str | None = None,
    proposer: str | None = None,
    candidates: int = 3,
    neighbours: int = 40,
    jobs: int = 1,
    actor: str = "",
) -> Tuning:
    """`model` is measured, and `proposer` writes. At most `neighbours` cases of other skills join each half."""
    registry = ports.catalogs.registry
    skill = registry.get(skill_id)
    if skill.id == SYSTEM_PROMPT_ID:
        raise SkilldeckError("The system prompt has no description.", "Edit it, and compare with `skilldeck eval`.")
    measured = ports.models.open(model or ports.settings.model)
    own_seen, own_unseen = _halves([case for case in cases if skill_id in case.required])
    if (own := len(own_seen) + len(own_unseen)) < FEWEST_CASES or not own_unseen:
        cause = f"Tuning takes {FEWEST_CASES} different cases that expect {skill_id}, and there are {own}."
        raise SkilldeckError(cause, "Write more, or mark runs with `skilldeck mark`.")
    others = [case for case in cases if skill_id not in case.required]
    near = _offered_in(ports, [skill], others, measured.name)
    near_seen = _halves(near)[0][:neighbours]

    seen = [*own_seen, *near_seen]
    trials = await _measure(ports, skill, seen, measured, jobs)
    failing = [t for t in trials if any(part.skill == skill_id and not part.marks.passed for part in t.skills)]
    tuning = Tuning(
        id=skill_id, version=skill.version, model=measured.name, seen=len(seen), failing=len(failing), held_out=0
    )
    writer = proposer or measured
    proposals = await _propose(ports, skill, failing, writer, candidates) if failing else []
    if not proposals:
        return tuning

    # A new description may draw the skill into hands that it was not in before.
    shown = {case.opening for case in seen}
    unseen_others = [case for case in others if case.opening not in shown]
    near_unseen = _offered_in(ports, [skill, *proposals], unseen_others, measured.name)
    held_out = [*own_unseen, *sorted(near_unseen, key=lambda case: case.question)[:neighbours]]
    before = await _measure(ports, skill, held_out, measured, jobs)
    results = [
        _candidate(registry, skill, proposal, before, await _measure(ports, proposal, held_out, measured, jobs))
        for proposal in proposals
    ]
    tuning = replace(tuning, held_out=len(held_out), candidates=results)
    winner = max((c for c in results if c.wins), key=lambda c: (c.overall.net, -len(c.description)), default=None)
    if winner is None:
        return tuning
    # As an edit, it outlasts the next `add` of a source that has not changed.
    base, best = registry.as_stored(skill.id, skill.version), proposals[results.index(winner)]
    edit = save_edit(ports.catalogs, base, edited(base, wording_of(best), base.version, parameter_wording(best)), actor)
    return replace(tuning, winner=winner, new_version=edit.version)


def _halves(cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
    """The same split every time, and cases with the same request on the same side."""
    first = set(sorted({case.opening for case in cases}, key=digest)[::2])
    return [case for case in cases if case.opening in first], [case for case in cases if case.opening not in first]


def _offered_in(ports: Ports, versions: Sequence[Skill], cases: Sequence[Case], model: str) -> list[Case]:
    offered: set[str] = set()
    for skill in versions:
        with rehearsal_ports(ports, [skill]) as rehearsal:
            hands = ((case, first_hand(rehearsal.offers, case, model)) for case in cases if case.id not in offered)
            offered |= {case.id for case, hand in hands if any(dealt.skill == skill.id for dealt in hand.skills)}
    return [case for case in cases if case.id in offered]


async def _measure(ports: Ports, skill: Skill, cases: Sequence[Case], model: Model, jobs: int) -> list[Trial]:
    trials: dict[int, Trial] = {}

    async def keep(at: int, trial: Trial) -> None:
        trials[at] = trial

    with rehearsal_ports(ports, [skill]) as rehearsal:
        await run_trials(Examiner(rehearsal), model, dict(enumerate(map(Try, cases))), keep, jobs)
    for trial in trials.values():
        if trial.error and not trial.could_not_run:
            raise SkilldeckError(f"{model.name} gave no reply to case {trial.case}: {trial.error}")
    return [trials[at] for at in sorted(trials) if not trials[at].could_not_run]


async def _propose(
    ports: Ports, skill: Skill, failing: Sequence[Trial], writer: str | Model, number: int
) -> list[Skill]:
    catalog = ports.catalogs.current()
    shown = failing[:_SHOWN_FAILURES]
    mixed_up = dict.fromkeys(name for trial in shown for pair in trial.confusion for name in pair if name)
    others = [other for name in mixed_up if name != skill.id and (other := catalog.find(name))][:_SHOWN_NEIGHBOURS]
    facts = {
        "id": skill.id,
        "parameters": clip(to_json(catalog.version(skill.id, skill.version).input_schema["properties"]), 3000),
        "description": skill.description,
        "neighbours": "".join(f"Another tool, {other.id}: {clip(other.description, 300)}\n" for other in others),
        "failures": "\n".join(f"- Asked {to_json(t.request)}: {clip('; '.join(t.faults), 400)}" for t in shown),
    }
    proposals: dict[str, Skill] = {}
    for angle in ANGLES[:number]:
        reply = await ports.models.complete(writer, _PROMPT.format(**facts, angle=angle))
        if reply.failure:
            raise SkilldeckError(reply.failure.message)
        proposal = _rewritten(skill, reply.text)
        if proposal.description and len(proposal.description) <= _LONGEST_DESCRIPTION and proposal != skill:
            content = proposal.content_digest()
            proposals[content] = replace(proposal, version=f"proposal-{content[:8]}")
    return list(proposals.values())


def _rewritten(skill: Skill, reply: str) -> Skill:
    properties = dict(skill.input_schema.get("properties", {}))
    sentences: list[str] = []
    for line in reply.splitlines():
        name, _, text = line.replace("：", ":", 1).partition(":")
        name = name.strip(' -*`"')
        if sentences and isinstance(properties.get(name), dict) and text.strip():
            properties[name] = properties[name] | {"description": clip(text.strip(), _LONGEST_DESCRIPTION)}
        elif not line.startswith("```") and (sentence := _LABEL.sub("", line).strip()):
            sentences.append(sentence)
    description = " ".join(sentences)
    if description[:1] + description[-1:] in ('""', "“”"):
        description = description[1:-1]
    return replace(skill, description=description, input_schema=skill.input_schema | {"properties": properties})


def _candidate(
    registry: Registry, skill: Skill, proposal: Skill, before: Sequence[Trial], after: Sequence[Trial]
) -> Candidate:
    pairs = paired(before, after)
    outcomes = [(new.case, old.marks.passed, new.marks.passed) for old, new in pairs]
    own = {new.case for _, new in pairs if any(part.skill == skill.id and part.expected for part in new.skills)}
    return Candidate(
        description=proposal.description,
        changes=compare(skill, proposal, registry.file).changes,
        overall=shift(outcomes),
        own=shift(outcome for outcome in outcomes if outcome[0] in own),
        neighbours=shift(outcome for outcome in outcomes if outcome[0] not in own),
    )
