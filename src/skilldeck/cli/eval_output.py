"""Evals as tables."""

from collections.abc import Iterator, Sequence

from skilldeck.cli.output import Piece, say, table, took, when
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.text import clip
from skilldeck.quality.evals import Accuracy, Change, EvalSummary, ModelReport, Rate, Report
from skilldeck.quality.evals.baseline import Shift
from skilldeck.quality.evals.report import Tally, Verdict, worst_tries

_QUESTIONS = {
    "passed": "all of the case was right",
    "in_hand": "the expected skills were offered",
    "chosen": "they were called, and no others",
    "arguments": "once chosen, with the right arguments",
    "invented": "a wrong value came from nowhere (lower is better)",
    "abstained": "rightly called nothing",
    "recovered": "came right after an error",
}
# Shown only where a case asks them.
_FURTHER_QUESTIONS = {
    "paused": "it paused where it should, and nowhere else",
    "answer": "it said what it must, and nothing that it must not",
    "state": "the real skills left the right state",
    "judged": "the rubric was met",
}
_LISTED_FAILURES = 10
_LISTED_SKILLS = 30
_GRID_COLUMNS = 12
_NO_CALL = "(no call)"


def show_report(report: Report, changes: Sequence[Change] = (), *, every_failure: bool = False) -> None:
    unfinished = "" if report.status == "done" else f", {report.status} at {report.done} of {report.total} trials"
    for result in report.results:
        prompt = f"system prompt {result.prompt_version or 'default'}"
        say((result.model, "bold"), f"  {counted(report.cases, 'case')}, {prompt}, eval {report.id}{unfinished}\n")
        failures = len(result.trials) if every_failure else _LISTED_FAILURES
        for remark in report.remarks:
            say((remark, "yellow"))
        if report.status != "done":
            say(
                (f"It is not finished, so these figures are of only some cases. {report.error or ''}".strip(), "yellow")
            )
        _show_obstacles(result)
        if not result.scores.passed.total:  # there is no score to show
            _show_failures(result, failures, report.id)
            continue
        scores = result.scores
        table(("score", "share (95% interval)", ""), _score_rows(report, result))
        say(
            f"{result.usage.input_tokens:,} tokens in and {result.usage.output_tokens:,} out. "
            f"A case takes {took(scores.median_seconds)} at the median, and {took(scores.p95_seconds)} at p95.\n"
        )
        verdicts = [verdict for verdict in report.verdicts if verdict.model == result.model]
        _show_skills(result, verdicts, len(result.skills) if every_failure else _LISTED_SKILLS, report.id)
        _show_confusion(result)
        _show_positions(result)
        _show_failures(result, failures, report.id)
        _show_verdicts(verdicts)
        for change in changes:
            if change.model == result.model:
                _show_change(change)


def show_history(rows: Sequence[Accuracy]) -> None:
    models = list(dict.fromkeys(row.model for row in rows))
    cells: dict[tuple[str, str, str], dict[str, Piece]] = {}
    for row in sorted(rows, key=lambda row: row.skill == SYSTEM_PROMPT_ID):
        skill, version = ("(all cases)", "") if row.skill == SYSTEM_PROMPT_ID else (row.skill, row.version)
        cell = (f"{row.passed} failed", "red") if row.verdict is False else str(row.passed)
        cells.setdefault((skill, version, row.prompt_version or "default"), {})[row.model] = cell
    lines = ((*key, *(by_model.get(model, "-") for model in models), "") for key, by_model in cells.items())
    table(("skill", "version", "prompt", *models, ""), lines, empty="No eval has finished yet.")


def show_evals(found: Sequence[EvalSummary]) -> None:
    rows = (
        (
            each.id,
            when(each.started),
            each.status,
            f"{each.done}/{each.total}",
            ", ".join(each.models),
            "; ".join(_tally_text(tally, is_whole=each.status == "done") for tally in each.tallies),
        )
        for each in found
    )
    table(("eval", "started", "status", "trials", "models", "passed"), rows, empty="No evals.")


def shift_text(shift: Shift) -> str:
    if not shift.after.total:
        return "no cases"
    moved = f"{len(shift.gained)} gained, {len(shift.lost)} lost, p = {shift.p_value:.2g}"
    return f"{_counts(shift.before)} → {_counts(shift.after)} ({moved})"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _tally_text(tally: Tally, *, is_whole: bool) -> str:
    text = _counts(tally.passed) if is_whole or not tally.passed.total else f"{_counts(tally.passed)} so far"
    return f"{text}, {tally.not_run} could not run" if tally.not_run else text


def _show_obstacles(result: ModelReport) -> None:
    if not result.not_run:
        return
    say((f"{counted(result.not_run, 'case')} could not run, and no score counts them:", "yellow"))
    for obstacle in result.obstacles[:_LISTED_FAILURES]:
        say(f"  {obstacle.cases}: {obstacle.reason}")
    say()


def _score_rows(report: Report, result: ModelReport) -> Iterator[tuple[str, str, Piece]]:
    for name, text in (_QUESTIONS | _FURTHER_QUESTIONS).items():
        share: Rate = getattr(result.scores, name)
        if name == "passed" and report.repeat > 1:
            yield (
                "passed every time",
                str(share),
                (f"all of the case was right, on each of {report.repeat} tries", "dim"),
            )
            yield (
                "passed a try",
                f"{_counts(result.each_try)} {result.each_try.value or 0:.0%}",
                ("of all the tries", "dim"),
            )
        elif name == "judged" and share.total:
            yield "model-judged", str(share), (f"{text}, in the opinion of {report.judge}", "dim")
        elif name in _QUESTIONS or share.total:
            yield name.replace("_", " "), str(share), (text, "dim")


def _counts(rate: Rate) -> str:
    return f"{rate.count}/{rate.total}" if rate.total else "-"


def _show_skills(result: ModelReport, verdicts: Sequence[Verdict], most: int, eval_id: str) -> None:
    if not result.skills:
        return
    passed = {verdict.skill: verdict.passed for verdict in verdicts}
    words: dict[bool | None, Piece] = {True: ("passed", "green"), False: ("failed", "red"), None: "-"}
    worst_first = sorted(result.skills, key=lambda each: each.scores.passed.high)
    parts = ("in_hand", "chosen", "arguments", "invented", "recovered")
    rows = [
        (
            each.skill,
            each.version,
            str(each.scores.passed),
            *(_counts(getattr(each.scores, part)) for part in parts),
            str(each.wrongly_called),
            str(each.scores.mean_tokens),
            took(each.scores.median_seconds),
            words[passed.get(each.skill)],
        )
        for each in worst_first[:most]
    ]
    headings = (part.replace("_", " ") for part in parts)
    table(("skill", "version", "passed", *headings, "stray", "tokens", "took", "verdict"), rows)
    _say_how_many_more(len(result.skills) - most, eval_id)


def _show_confusion(result: ModelReport) -> None:
    """Only the skills that were mixed up: a grid of a few, and a list of many."""
    counts = {(each.expected or _NO_CALL, each.called or _NO_CALL): each.count for each in result.confusion}
    mixed = [pair for pair in counts if pair[0] != pair[1]]
    names = sorted({name for pair in mixed for name in pair}, key=lambda name: (name == _NO_CALL, name))
    if not mixed:
        return
    if len(names) > _GRID_COLUMNS:
        table(("times", "expected", "called"), ((str(counts[pair]), *pair) for pair in mixed[:_LISTED_SKILLS]))
    else:
        rows = (
            (f"{number} {wanted}", *(str(counts.get((wanted, got), "·")) for got in names))
            for number, wanted in enumerate(names, 1)
        )
        table(("expected \\ called", *map(str, range(1, len(names) + 1))), rows)
    say()


def _show_positions(result: ModelReport) -> None:
    if result.positions:
        table(("place in the hand", "chosen"), ((str(each.place), str(each.chosen)) for each in result.positions))
    if result.changed_by_order.total:
        say(f"The order of the hand changed the choice in {result.changed_by_order} of the cases.\n")


def unanswered(result: ModelReport, judge: str | None) -> Iterator[str]:
    """Which model is to blame for the trials that have no score."""
    unjudged = sum(trial.judge_failed for trial in result.trials)
    if result.errors > unjudged:
        yield f"{result.model} left {counted(result.errors - unjudged, 'trial')} unanswered."
    if unjudged:
        yield f"The judge, {judge}, gave no verdict on {counted(unjudged, 'trial')} of {result.model}."


def _show_failures(result: ModelReport, most: int, eval_id: str) -> None:
    failed = [trial for trial in worst_tries(result.trials) if trial.error or not trial.marks.passed]
    failed += [trial for trial in result.trials if trial.order and trial.error and not trial.could_not_run]
    for trial in failed[:most]:
        flaky = "  (it passed on another try)" if trial.case in result.flaky else ""
        say((trial.case, "red"), "  ", clip(" ".join(trial.request.split()), 100), (flaky, "yellow"))
        no_score = "could not run" if trial.could_not_run else "not judged" if trial.judge_failed else "no reply"
        for fault in [f"{no_score}: {trial.error}"] if trial.error else trial.faults:
            say("  ", (fault, "dim"))
        if not trial.error and False in (trial.marks.answer, trial.marks.judged):
            say("  ", (f"its last answer: {clip(' '.join(trial.answer.split()), 200)}", "dim"))
    if failed:
        _say_how_many_more(len(failed) - most, eval_id)


def _show_verdicts(verdicts: Sequence[Verdict]) -> None:
    for verdict in verdicts:
        if verdict.passed is False:
            say(
                (f"{verdict.skill} {verdict.version} failed on {verdict.model}", "yellow"),
                f": {verdict.reason}. Nothing was changed: `skilldeck choose` shows what could take its place.",
            )
    unjudged = [verdict for verdict in verdicts if verdict.passed is None]
    if unjudged:
        others = f" There is none on {counted(len(unjudged) - 1, 'other skill')} either." if unjudged[1:] else ""
        say((f"No verdict on {unjudged[0].skill}: {unjudged[0].reason}.{others}", "dim"))


def _show_change(change: Change) -> None:
    model = "" if change.baseline_model == change.model else f" on {change.baseline_model}"
    say((f"Against eval {change.baseline}{model}: ", "bold"), shift_text(change.overall))
    for skill, shift in change.skills.items():
        say(f"  {skill}: ", (shift_text(shift), "red" if shift.net < 0 else ""))
    if change.overall.lost:
        say(f"  lost: {', '.join(change.overall.lost)}")


def _say_how_many_more(more: int, eval_id: str) -> None:
    say((f"… and {more} more: `skilldeck eval --show {eval_id}`\n" if more > 0 else "", "dim"))
