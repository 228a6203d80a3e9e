"""The likely causes of a bad run, read from its record with no model."""

import re
from collections.abc import Iterator

from skilldeck.core.data import to_json
from skilldeck.core.errors import SKILLS_OWN_FAULT
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Call, Run, View
from skilldeck.core.selection import Hand
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.text import clip, count_tokens
from skilldeck.engine import keys
from skilldeck.host.offers import Offers
from skilldeck.host.ports import Ports
from skilldeck.host.views import load_run
from skilldeck.quality.doctor.answers import claim_in, disagreement, retrieves
from skilldeck.quality.freeze.calls import does_work, own_calls
from skilldeck.quality.lint import lint_skills
from skilldeck.quality.lint.parameters import names_one_thing
from skilldeck.registry.catalog import Catalog
from skilldeck.selection.index import Index
from skilldeck.selection.match import AS_GOOD
from skilldeck.selection.tools import tool_tokens
from skilldeck.store.runs import Runs

PROMPT_TOKENS = 1000
DEFINITION_TOKENS = 4000
HAND_SIZE = 20
_MATCHES = 20
_EARLIER_RUNS = 10
_LOOKS_LIKE_AN_ID = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+|[A-Za-z]{1,6}[-_]?\d{3,}\w*", re.ASCII)
_NO_CALL_RULES = (
    "prompt-discourages-calls",
    "no-description",
    "vague-description",
    "bare-description",
    "hedging",
    "only-if-asked",
    "no-when",
)


class Cause(View, frozen=True, kw_only=True):
    cause: str
    skill: str | None
    message: str
    mend: str


class Diagnosis(View, frozen=True, kw_only=True):
    run: str
    status: str
    causes: list[Cause]  # in the order of a run's stages, so the first is usually the one to mend


def diagnose(ports: Ports, run_id: str, *, expected: str | None = None, user: str | None = None) -> Diagnosis:
    """`expected` is the skill that should have been called. Without it, search says which fits the request."""
    run = load_run(ports.store, run_id, user)
    catalog = ports.catalogs.current()
    if expected:
        catalog.choose(expected)
    was_answered = any(not turn.error for turn in run.turns)
    causes = [
        *(
            _choice(catalog, ports.index, ports.store.runs, run, run.hand, expected)
            if run.hand and was_answered
            else ()
        ),
        *(cause for call in run.calls for cause in _of_call(catalog, ports.store.runs, run, call)),
        *_answer(run),
        *_made_up(catalog, ports.index, ports.store.runs, run, expected),
        *(_bloat(ports.offers, run.hand) if run.hand else ()),
    ]
    causes += _ending(run, explained=any(call.error and call.error == run.error for call in run.calls))
    firsts: dict[tuple[str, str | None], Cause] = {}
    for cause in causes:
        firsts.setdefault((cause.cause, cause.skill), cause)
    return Diagnosis(run=run.id, status=run.status, causes=list(firsts.values()))


def _cause(cause: str, skill: str | None, message: str, mend: str) -> Cause:
    return Cause(cause=cause, skill=skill, message=message, mend=mend)


def _choice(catalog: Catalog, index: Index, runs: Runs, run: Run, hand: Hand, expected: str | None) -> Iterator[Cause]:
    called = list(dict.fromkeys(call.skill for call in own_calls(run) if not KINDS[call.kind].internal))
    wanted = expected or _best_match(catalog, index, run, called)
    if wanted in called:
        return
    if wanted and all(dealt.skill != wanted for dealt in hand.skills):
        yield _not_in_hand(catalog, run, hand, wanted)
    elif not called:
        yield _no_call(catalog, runs, run, hand, wanted)
    elif expected:
        mend = (
            f'Add "Not for …: use {expected}." to the description of {called[0]}, or run `skilldeck tune {expected}`.'
        )
        yield _cause("wrong_skill", expected, f"{expected} was offered, but the model called {called[0]}.", mend)


def _best_match(catalog: Catalog, index: Index, run: Run, called: list[str]) -> str | None:
    """The skill that fits the request best, unless one that was called fits about as well."""
    matches = [
        match
        for match in index.search(run.request, _MATCHES)
        if match.telling and catalog.exists(match.skill) and not catalog.choose(match.skill).skill.hidden
    ]
    close = (match for match in matches if match.score >= AS_GOOD * matches[0].score)
    return None if not matches or any(match.skill in called for match in close) else matches[0].skill


def _not_in_hand(catalog: Catalog, run: Run, hand: Hand, skill_id: str) -> Cause:
    skill = catalog.choose(skill_id).skill
    needed = {name for each in (skill, *catalog.called_by(skill).values()) if each for name in each.permissions}
    if missing := sorted(needed.difference(run.grants)):
        why, mend = "the caller lacks its permissions", f"Run with {' '.join(f'--grant {name}' for name in missing)}."
    elif reason := catalog.why_not_offered(skill):
        why, mend = reason, f"`skilldeck show {skill_id}` says when it is offered again."
    elif (hand.only is not None and skill_id not in hand.only) or (hand.tags and not {*hand.tags} & {*skill.tags}):
        why, mend = "the caller limited the hand to others", f"Add {skill_id} to --skills, or widen the tags."
    elif catalog.registry.history(skill_id)[0].added > run.started:
        why, mend = "it was added after this run", "Ask again."
    else:
        why = next((each.why for each in hand.dropped if each.skill == skill_id), "search did not rank it then")
        mend = f"Put the request's words into the `keywords` or `examples` of {skill_id}, or set `pinned: true`."
    return _cause("not_in_hand", skill_id, f"{skill_id} fits the request, but was not in the hand: {why}.", mend)


def _no_call(catalog: Catalog, runs: Runs, run: Run, hand: Hand, wanted: str | None) -> Cause:
    if not hand.skills and not hand.more:
        return _cause("no_call", None, "No call was made, as no skill was offered.", "`skilldeck doctor` says why.")
    if note := _why_not_run(runs, run):
        mend = "The server may not parse this model's calls: `skilldeck doctor` probes that."
        return _cause("no_call", wanted, f"No call was made: {note}.", mend)
    suspects = [catalog.version(dealt.skill, dealt.version) for dealt in hand.skills if dealt.skill == wanted]
    if hand.prompt_version:
        suspects.append(catalog.version(SYSTEM_PROMPT_ID, hand.prompt_version))
    findings = [found for found in lint_skills(suspects) if found.rule in _NO_CALL_RULES]
    if findings:
        first = min(findings, key=lambda found: _NO_CALL_RULES.index(found.rule))
        mend = f"In {first.skill}: {first.message} Write: {first.rewrite}"
    elif wanted:
        mend = (
            f"Name this kind of request in the description of {wanted}. `skilldeck doctor` shows if the model guesses."
        )
    else:
        mend = "If a skill should have been called, name it with --expected."
    fit = f"though {wanted} was offered and fits the request" if wanted else "which may be right: no skill clearly fits"
    return _cause("no_call", wanted, f"No call was made, {fit}.", mend)


def _why_not_run(runs: Runs, run: Run) -> str:
    """Of the first call that was written as text and left there. The words are the view's, which are masked."""
    replies = [step.result for step in runs.steps(run.id) if step.kind == "model"]
    for turn, reply in zip(run.turns, replies, strict=False):
        if reply.why_not_run:
            position: int = reply.notes.index(reply.why_not_run)
            return turn.notes[position]
    return ""


def _of_call(catalog: Catalog, runs: Runs, run: Run, call: Call) -> Iterator[Cause]:
    skill, error = call.skill, call.error
    for name, value in _invented(catalog, call):
        message = f"{skill} got {name} = {clip(to_json(value), 80)}, which is in neither the user's words nor a result."
        yield _cause("invented_arguments", skill, message, f"Set `grounded: true` on {name}: the model must then ask.")
    if error:
        mended = any(other.ok and other.skill == skill and other.started > call.started for other in run.calls)
        message = f"{skill}: {clip(error.message, 300)}{' A later call succeeded.' if mended else ''}"
        if error.rule == "grounded":
            mend = "The call was refused. Say in the description to ask the user, or which skill looks the value up."
            yield _cause("invented_arguments", skill, message, mend)
        elif error.rule:
            mend = f"Raise the `{error.rule}` of {skill}, or call it less often."
            yield _cause("not_allowed", skill, message, mend)
        elif error.kind in ("invalid_arguments", "client"):
            mend = f"Give that parameter of {skill} its format, unit or `enum`, and map words to a value."
            yield _cause("wrong_arguments", skill, message, mend)
        elif error.kind == "unknown_skill":
            mend = "Remove the name from the system prompt and other descriptions, or add such a skill."
            yield _cause("unknown_skill", skill, message, mend)
        elif error.kind in ("permission", "unavailable"):
            yield _cause("not_allowed", skill, message, f"`skilldeck show {skill}` lists what it needs.")
        elif error.kind in SKILLS_OWN_FAULT:
            slow = "Raise its `timeout`, or make it quicker. " if error.kind in ("timeout", "outcome_unknown") else ""
            yield _cause("skill_failed", skill, message, f"{slow}`skilldeck trace {run.id} --full` has the detail.")
    shortening = runs.step(run.id, keys.shorten(call.key)) if call.shown else None
    if shortening and shortening.result.reference:
        mend = "Return less: filter or sum up in the skill, or list what the model needs in `model_fields`."
        yield _cause("oversized_result", skill, f"The result of {skill} was {shortening.result.note}.", mend)


def _invented(catalog: Catalog, call: Call) -> Iterator[tuple[str, object]]:
    """Most values that a model composes are sound, such as 3 for "three days". An id or an address never is."""
    composed = [name for name, source in call.sources.items() if source == "model"]
    if composed and not KINDS[call.kind].internal:
        fields = catalog.version(call.skill, call.version).input_schema.get("properties", {})
        for name in composed:
            value, field = call.arguments.get(name), fields.get(name)
            is_listed = isinstance(field, dict) and "enum" in field
            if value and not is_listed and (names_one_thing(name) or _LOOKS_LIKE_AN_ID.fullmatch(str(value)[:300])):
                yield name, value


def _answer(run: Run) -> Iterator[Cause]:
    calls = [call for call in own_calls(run) if call.ok and does_work(call)]
    answer = _answer_of(run)
    message = disagreement(run.request, calls, answer, run.unsupported) if calls and answer is not None else None
    if message:
        mend = (
            "Have the skill return the final value, in few and clearly named fields, and set `reminder = true` or "
            "`correct_figures = true` in skilldeck.toml. Where the answer has a fixed form, let a workflow write it."
        )
        yield _cause("wrong_answer", calls[-1].skill, message, mend)


def _answer_of(run: Run) -> str | None:
    """The model's own last words, if they ended the run."""
    own = [turn for turn in run.turns if keys.is_own_turn(keys.model(turn.key))]
    has_answered = run.kind == "ask" and run.status == "done" and own and not own[-1].calls
    return own[-1].text if has_answered else None


def _made_up(catalog: Catalog, index: Index, runs: Runs, run: Run, expected: str | None) -> Iterator[Cause]:
    answer = _answer_of(run)
    if not answer or not run.hand:
        return
    called = [call.skill for call in run.calls]
    offered = (catalog.version(dealt.skill, dealt.version) for dealt in run.hand.skills)
    retrieving = [skill.id for skill in offered if retrieves(skill)]
    skipped = [skill_id for skill_id in retrieving if skill_id not in called]
    fitting = expected or _best_match(catalog, index, run, called)
    if fitting in skipped:
        skill_id = fitting
    elif run.unsupported and skipped and skipped == retrieving:
        skill_id = skipped[0]
    else:
        return
    if run.unsupported:
        claim = f"holds {run.unsupported[0].text}, which is in no result"
    elif (sentence := claim_in(answer)) and not called and not _was_called_before(runs, run, skill_id):
        claim = f"says {clip(sentence, 100)!r}, with no result behind it"
    else:
        return
    mend = f"Say in the description of {skill_id}, and in the system prompt, that such facts come only from it."
    yield _cause("made_up_answer", skill_id, f"{skill_id} was offered and not called, yet the answer {claim}.", mend)


def _was_called_before(runs: Runs, run: Run, skill_id: str) -> bool:
    """In its session, so that the answer may rest on that result."""
    if not run.session:
        return False
    earlier = runs.newest(_EARLIER_RUNS, user=run.user or "", session=run.session, before=run.id)
    steps = (step for each in earlier for step in runs.steps(each.spec.id))
    return any(step.kind == "prepare" and step.result.skill == skill_id for step in steps)


def _bloat(offers: Offers, hand: Hand) -> Iterator[Cause]:
    offer = offers.offer(hand)
    sizes = {tool.name: tool_tokens(tool) for tool in offer.tools}
    if (tokens := count_tokens(offer.system)) > PROMPT_TOKENS:
        message = f"The system prompt and the packs' guides take about {tokens:,} tokens."
        mend = "Keep the role and tone there. Move a skill's details to its description, and rules to its pack's guide."
        yield _cause("bloated_prompt", None, message, mend)
    if sum(sizes.values()) > DEFINITION_TOKENS or len(hand.skills) > HAND_SIZE:
        largest = max(sizes, key=sizes.__getitem__)
        message = (
            f"The {len(hand.skills)} skills offered take about {sum(sizes.values()):,} tokens, {largest} the most."
        )
        mend = "Pin fewer, shorten the longest, or lower `size` and `budget` under [selection] in skilldeck.toml."
        yield _cause("bloated_prompt", largest, message, mend)


def _ending(run: Run, *, explained: bool) -> Iterator[Cause]:
    for waiting in run.pending:
        mend = f"`skilldeck approve {run.id}` or `skilldeck deny {run.id}`, and then `skilldeck resume {run.id}`."
        yield _cause("paused", waiting.skill, f"{waiting.skill} waits for a person ({waiting.reason}).", mend)
    if run.status in ("running", "cancelled"):
        yield _cause("unfinished", None, f"The run is {run.status}.", f"`skilldeck resume {run.id}` resumes it.")
    elif run.error and run.error.kind == "model":
        yield _cause("model_failed", None, run.error.message, "`skilldeck doctor` checks the model's setup.")
    elif run.error and not (explained and run.error.kind not in ("limit", "denied")):
        mend = run.error.for_people or f"`skilldeck trace {run.id}` shows the steps before it."
        yield _cause("stopped", None, run.error.message, mend)
