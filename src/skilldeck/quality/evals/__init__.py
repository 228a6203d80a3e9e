"""Evals: cases from files and real runs, put to models with no side effects, and the versions that pass.

To run one:

    evaluation = Evaluation(ports, usual_cases(catalogs, root), EvalOptions(models=("local",)))
    report = await evaluation.run()  # meanwhile, `get_eval(database, evaluation.id)` gives the figures so far

From any process, `stop_eval(database, evaluation.id)` makes `run` raise `EvalStopped`.
"""

from skilldeck.quality.evals.baseline import Change, compare, find_baseline
from skilldeck.quality.evals.case import Case, Expected
from skilldeck.quality.evals.case_files import as_yaml, read_cases, write_cases
from skilldeck.quality.evals.drafting import StoredCase, draft_cases, get_case, list_cases, mark_run, review_case
from skilldeck.quality.evals.gating import Gated, admit, awaiting_review, gate, judge_versions
from skilldeck.quality.evals.rates import Rate
from skilldeck.quality.evals.report import EvalSummary, ModelReport, Report
from skilldeck.quality.evals.results import Accuracy, accuracy_history, get_eval, list_evals, stop_eval
from skilldeck.quality.evals.running import EvalOptions, Evaluation, stored_cases, usual_cases
from skilldeck.store.evals import EvalStopped

__all__ = [
    "Accuracy",
    "Case",
    "Change",
    "EvalOptions",
    "EvalStopped",
    "EvalSummary",
    "Evaluation",
    "Expected",
    "Gated",
    "ModelReport",
    "Rate",
    "Report",
    "StoredCase",
    "accuracy_history",
    "admit",
    "as_yaml",
    "awaiting_review",
    "compare",
    "draft_cases",
    "find_baseline",
    "gate",
    "get_case",
    "get_eval",
    "judge_versions",
    "list_cases",
    "list_evals",
    "mark_run",
    "read_cases",
    "review_case",
    "stop_eval",
    "stored_cases",
    "usual_cases",
    "write_cases",
]
