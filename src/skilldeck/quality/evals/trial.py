"""Putting one case to one model, and marking what came of it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.errors import ModelError
from skilldeck.core.masking import Mask
from skilldeck.core.messages import Usage
from skilldeck.core.model import Model
from skilldeck.core.run import View
from skilldeck.core.text import clip
from skilldeck.core.translatable import message_of, tr
from skilldeck.execution.threads import in_thread
from skilldeck.host.ports import Ports
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.faults import Fault, Subject, faults_of
from skilldeck.quality.evals.judging import Judgement, judge_case
from skilldeck.quality.evals.notes import Notes
from skilldeck.quality.evals.playing import Played, answer_of, play
from skilldeck.quality.evals.real_skills import CannotRun, ScratchHome, scratch_home
from skilldeck.quality.evals.scoring import Comparison, Marks, TriedCall
from skilldeck.schema.fields import secret_values

_NOT_PLAYED = Played([], Usage(), 0)


class Try(NamedTuple):
    case: Case
    order: int = 0  # 0 for the hand as it is dealt; higher for each shuffle
    repeat: int = 0


class Examiner(NamedTuple):
    """What all the trials of an eval share."""

    rehearsal: Ports
    judge: Model | None = None
    real: Ports | None = None  # given where the skills really run


class SkillMarks(View, frozen=True, kw_only=True):
    skill: str
    version: str
    expected: bool  # False: it is here because it was wrongly called
    usable: bool = True  # False: it is disabled, or the case lacks a grant, which is no fault of the version
    marks: Marks


class Trial(View, frozen=True, kw_only=True):
    """One case on one model. With an `error` it has no score, and the marks mean nothing."""

    case: str
    case_digest: str
    request: str  # the first
    order: int  # 0 for the hand as it was dealt; higher for each shuffle
    repeat: int = 0
    hand: list[str]  # the first
    prompt_version: str
    calls: list[TriedCall]
    answer: str  # the last
    judgements: list[Judgement] = []
    marks: Marks
    skills: list[SkillMarks]
    confusion: list[tuple[str | None, str | None]]  # expected and called; None is no call
    faults: list[str]
    error: str | None
    could_not_run: bool = False  # the `error` is the case's or the deck's, and not that of a model
    lacks_grants: list[str] = []  # where that is why
    judge_failed: bool = False  # the `error` is the judge's, and the measured model did answer
    usage: Usage
    seconds: float


async def run_trial(examiner: Examiner, work: Try, model: Model) -> Trial:
    marking = _Marking(examiner.rehearsal, work, model.name)
    try:
        if examiner.real:
            async with scratch_home(examiner.real, examiner.rehearsal, work.case) as home:
                await marking.play(home.ports, model, home)
        else:
            await marking.play(examiner.rehearsal, model, None)
    except CannotRun as error:
        marking.notes.could_not_run = message_of(error)
    if examiner.judge and marking.has_a_score:
        await marking.ask(examiner.judge)
    return await in_thread(marking.trial)


class _Marking:
    def __init__(self, rehearsal: Ports, work: Try, model: str) -> None:
        self.notes = Notes(work.case, rehearsal)
        self._ports, self._work, self._case, self._model = rehearsal, work, work.case, model
        self._played = _NOT_PLAYED
        self._faults: list[Fault] = []
        self._judgements: list[Judgement] = []
        self._outage: str | None = None
        self._judge_failed = False
        self._lacks_grants: list[str] = []

    @property
    def has_a_score(self) -> bool:
        return not (self._outage or self.notes.could_not_run)

    async def play(self, ports: Ports, model: Model, home: ScratchHome | None) -> None:
        if obstacle := await in_thread(partial(self._obstacle, home)):
            raise CannotRun(obstacle)
        self._played = await play(ports, self.notes, model, self._work.order, is_real=home is not None)
        self._outage = self._played.outage
        if not self.has_a_score:
            return
        self._faults += faults_of(self.notes, self._played.runs)
        if home:
            self._faults += [Fault("state", None, text) for text in await home.wrong_state(self._case)]

    async def ask(self, judge: Model) -> None:
        mask = await in_thread(self._mask)
        try:
            self._judgements = await judge_case(self._ports.models, judge, self.notes, self._played.runs, mask)
        except ModelError as error:
            self._outage = tr("The judge, {judge}, gave no verdict: {error}", judge=judge.name, error=error)
            self._judge_failed = True
        for each in self._judgements:
            if not each.passed:
                text = tr(
                    "model-judged by {judge}: fails “{rubric}”: {reason}",
                    judge=each.judge,
                    rubric=clip(each.rubric, 150),
                    reason=each.reason,
                )
                self._faults.append(Fault("judged", each.turn, text))

    def trial(self) -> Trial:
        case, notes, mask = self._case, self.notes, self._mask()
        whole, runs = notes.compare(), self._played.runs
        marks = self._marks(whole)
        faults = [*self._not_dealt(), *whole.faults(), *map(self._placed, self._faults)]
        strays = [skill for skill in whole.strays if any(a.skill == skill and a.version for a in notes.attempts)]
        error = notes.could_not_run or self._outage
        first_hand = notes.turns[0].hand if notes.turns else None
        return Trial(
            case=case.id,
            case_digest=case.content_digest,
            request=clip(mask(case.opening), 500),
            order=self._work.order,
            repeat=self._work.repeat,
            hand=list(first_hand.listed) if first_hand else [],
            prompt_version=first_hand.prompt_version if first_hand else "",
            calls=[
                replace(a, arguments=mask(a.arguments), repairs=mask(a.repairs), refusal=mask(a.refusal))
                for a in notes.attempts
            ],
            answer=clip(mask(answer_of(runs[-1])), 500) if runs and not notes.is_decided else "",
            judgements=self._judgements,
            marks=marks,
            skills=list(self._skill_marks(whole, [*whole.required, *strays])),
            confusion=list(_confusion(whole)),
            faults=[] if marks.passed or error else [clip(mask(fault), 500) for fault in faults],
            error=mask(error) if error else None,
            could_not_run=bool(notes.could_not_run),
            lacks_grants=self._lacks_grants,
            judge_failed=self._judge_failed,
            usage=self._played.usage,
            seconds=self._played.seconds,
        )

    def _obstacle(self, home: ScratchHome | None) -> str:
        """Why no model could pass the case."""
        shelf = self._ports.offers.shelf(self._case.grants, self._model)
        for call in (wanted.call for wanted in self._case.wanted if not wanted.call.optional):
            skill = shelf.catalog.find(call.skill)
            if skill is None:
                return tr("{skill} has no active version", skill=call.skill)
            if locked := not call.refused and shelf.locked.get(call.skill):
                self._lacks_grants = list(locked)
                return tr(
                    "{skill} needs the grant {locked}: add it to `grants`, or give --grant",
                    skill=call.skill,
                    locked=", ".join(locked),
                )
            if why := (home.bound.current() if home else shelf.catalog).why_not_offered(skill):
                return tr("{skill} is not offered: {why}", skill=call.skill, why=why)
        return ""

    def _marks(self, whole: Comparison) -> Marks:
        case = self._case
        marks = whole.marks(self._offered(), stumbled=bool(self.notes.stumbled), is_faulty=bool(self._faults))
        answers = list(filter(None, [case.answer, *(turn.answer for turn in case.turns)]))
        is_stated: dict[Subject, bool] = {
            "paused": any(turn.pause is not None for turn in case.messages),
            "answer": any(each.says or each.says_any or each.never_says for each in answers),
            "state": bool(case.state),
            "judged": bool(self._judgements),
        }
        wrong = {fault.subject for fault in self._faults}
        return replace(marks, **{subject: subject not in wrong for subject, stated in is_stated.items() if stated})

    def _offered(self) -> list[list[str]]:
        return [[dealt.skill for dealt in turn.hand.skills] for turn in self.notes.turns]

    def _skill_marks(self, whole: Comparison, skills: Sequence[str]) -> Iterator[SkillMarks]:
        """A skill also answers for what went wrong around it: in its turn, or in the whole case."""
        shelf = self._ports.offers.shelf(self._case.grants, self._model)
        spoilt = {fault.turn for fault in self._faults} | {extra.turn for extra in whole.extra if extra.writes}
        for skill in filter(shelf.catalog.exists, skills):
            turns = {wanted.turn for wanted in self._case.wanted if wanted.call.skill == skill}
            is_faulty = bool(spoilt) and (None in turns or None in spoilt or not spoilt.isdisjoint(turns))
            stumbled = skill in self.notes.stumbled
            marks = self.notes.compare(skill).marks(self._offered(), stumbled=stumbled, is_faulty=is_faulty)
            expected = skill in self._case.required
            if expected or not marks.passed:
                version = shelf.catalog.choose(skill, self._model).skill.version
                yield SkillMarks(
                    skill=skill, version=version, expected=expected, usable=skill in shelf.usable, marks=marks
                )

    def _placed(self, fault: Fault) -> str:
        has_turns = len(self._case.turns) > 1 and fault.turn is not None
        return tr("turn {turn}: {text}", turn=(fault.turn or 0) + 1, text=fault.text) if has_turns else fault.text

    def _mask(self) -> Mask:
        case, catalog = self._case, self._ports.catalogs.current()
        secrets = list(self.notes.secrets)
        for call in (*(wanted.call for wanted in case.wanted), *(call for said in case.history for call in said.calls)):
            if skill := catalog.find(call.skill):
                found = secret_values(skill.input_schema, call.arguments or {})
                secrets += [secret for secret in found if secret != "true"]  # which is that of `$any`
        return Mask(secrets)

    def _not_dealt(self) -> Iterator[str]:
        dropped = {each.skill: each.why for turn in self.notes.turns for each in turn.hand.dropped}
        for skill_id in self.notes.compare().not_offered(self._offered()):
            yield (
                tr("{skill} was not in the hand ({why})", skill=skill_id, why=dropped[skill_id])
                if skill_id in dropped
                else tr("{skill} was not in the hand", skill=skill_id)
            )


def _confusion(whole: Comparison) -> Iterator[tuple[str | None, str | None]]:
    uncalled = [skill for skill in whole.required if skill not in whole.called]
    yield from ((skill, skill) for skill in whole.required if skill in whole.called)
    nothing: list[str | None] = [None]
    if uncalled or whole.strays or not whole.required:
        yield from product(uncalled or nothing, whole.strays or nothing)
