"""Prometheus metrics. No label comes from a caller, so the number of series is bounded."""

from collections.abc import Callable, Iterator
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector

from skilldeck.core.outcomes import counted_status, has_latency
from skilldeck.core.run import Call, Run
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS

_MOST_SKILLS = 500
_SECONDS = (0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._skills: set[str] = set()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"skilldeck_{name}", meaning, labels, registry=registry)

        def seconds(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(f"skilldeck_{name}_seconds", meaning, labels, registry=registry, buckets=_SECONDS)

        self._requests = counter("http_requests", "Requests answered.", "method", "route", "status")
        self._request_seconds = seconds("http_response", "Time until a response began.", "route")
        self._runs = counter("runs", "Runs that ended or paused.", "kind", "status")
        self._run_seconds = seconds("run", "Time from a run's start or resumption to its end or pause.", "kind")
        self._calls = counter(
            "calls", "Calls, by `ok`, `denied`, `cancelled` or the kind of failure.", "skill", "outcome"
        )
        self._call_seconds = seconds("call", "Time that a call ran, without its waits for people.", "skill")
        self._repairs = counter("repairs", "Repairs made to arguments.", "skill")
        self._tokens = counter("model_tokens", "Tokens that models read and wrote.", "direction")
        self.in_flight = Gauge("skilldeck_runs_in_flight", "Runs that this process is executing.", registry=registry)

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method if method in HTTPMethod.__members__ else "other", route, status).inc()
        self._request_seconds.labels(route).observe(seconds)

    def call(self, call: Call) -> None:
        if call.version and len(self._skills) < _MOST_SKILLS:  # a name that a model made up has no version
            self._skills.add(call.skill)
        skill = call.skill if call.skill in self._skills else "other"
        self._calls.labels(skill, call.error.kind if call.error else "ok").inc()
        if has_latency(call):
            self._call_seconds.labels(skill).observe(call.duration)
        self._repairs.labels(skill).inc(len(call.repairs))

    def run(self, run: Run, since: float, seconds: float) -> None:
        """What came before `since` was counted when the run paused."""
        self._runs.labels(run.kind, counted_status(run.status, run.error)).inc()
        self._run_seconds.labels(run.kind).observe(seconds)
        for turn in run.turns:
            if turn.started >= since:
                self._tokens.labels("input").inc(max(turn.usage.input_tokens, 0))
                self._tokens.labels("output").inc(max(turn.usage.output_tokens, 0))

    def exposition(self, is_shown: Callable[[str], bool]) -> bytes:
        """In Prometheus's format, without the series of skills that are not to be shown."""
        left_out = {skill for skill in list(self._skills) if skill not in RUNTIME_SKILLS and not is_shown(skill)}
        return generate_latest(_WithoutSkills(self.registry, left_out))


class _WithoutSkills(Collector):
    def __init__(self, registry: CollectorRegistry, skills: set[str]) -> None:
        self._registry = registry
        self._skills = skills

    def collect(self) -> Iterator[Metric]:
        for metric in self._registry.collect():
            metric.samples = [sample for sample in metric.samples if sample.labels.get("skill") not in self._skills]
            yield metric
