"""One run's journal."""

from collections.abc import Callable, Iterable

from skilldeck.core.effects import Outcome, Prepared
from skilldeck.core.run import RunSpec
from skilldeck.host.runtime import Runtime
from skilldeck.store.runs import Step


class Journal:
    """Give `steps` when they are all known, and lookups stay in memory. Otherwise each goes to the store."""

    def __init__(
        self,
        runtime: Runtime,
        spec: RunSpec,
        steps: Iterable[Step] | None = None,
        on_step: Callable[[Step], None] | None = None,
    ) -> None:
        self._runtime = runtime
        self._spec = spec
        self._complete = steps is not None
        self._on_step = on_step
        self.steps = {step.key: step for step in steps or ()}

    def get(self, key: str) -> Step | None:
        return self.steps.get(key) if self._complete else self._runtime.runs.step(self._spec.id, key)

    def record(self, step: Step) -> None:
        if isinstance(step.result, Prepared | Outcome) and step.result.secrets:
            self._runtime.sessions.keep_secrets(self._spec, step.result.secrets)
        self._runtime.runs.record(self._spec.id, step)
        self.steps[step.key] = step
        if self._on_step:
            self._on_step(step)
