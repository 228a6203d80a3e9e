"""A run's steps as events."""

from collections.abc import Iterable, Sequence

from skilldeck.core.masking import Mask
from skilldeck.core.run import Event, RunSpec
from skilldeck.engine.run import is_own_turn
from skilldeck.host.runtime import Runtime
from skilldeck.host.views import CALL_STEPS, call_key, call_view, hand_view
from skilldeck.store.runs import Step

_OUT_OF_ORDER = 100  # steps that workers record at once may become visible in another order


class LiveEvents:
    """Turns steps into events as they are recorded."""

    def __init__(self, runtime: Runtime, spec: RunSpec, known: Iterable[Step] = ()) -> None:
        self._runtime = runtime
        self._spec = spec
        self._mask = Mask(runtime.sessions.secrets(spec))
        self._open_calls: dict[str, list[Step]] = {}
        for step in known:
            self.of(step)

    def of(self, step: Step) -> list[Event]:
        run_id = self._spec.id
        if step.key == "select":
            return [Event(type="hand", run_id=run_id, hand=hand_view(step.result, self._mask))]
        key = call_key(step.key)
        if step.kind != "prepare" and (step.kind not in CALL_STEPS or key not in self._open_calls):
            return []
        if getattr(step.result, "secrets", ()):
            self._mask = Mask(self._runtime.sessions.secrets(self._spec))
        steps = self._open_calls.setdefault(key, [])
        steps.append(step)
        call = call_view(steps, self._mask, "running")
        events = [Event(type="call", run_id=run_id, call=call)] if step.kind == "prepare" else []
        if call.status != "running":
            del self._open_calls[key]
            events.append(Event(type="result", run_id=run_id, call=call))
        return events


class Replay:
    """Follows the journal of a run that is driven elsewhere. Text comes whole, as deltas are not journalled."""

    def __init__(self, runtime: Runtime, spec: RunSpec, known: Sequence[Step] = ()) -> None:
        self._runtime = runtime
        self._spec = spec
        self._live = LiveEvents(runtime, spec, known)
        self._seen = {step.key for step in known}

    def news(self) -> list[Event]:
        run_id, events = self._spec.id, []
        latest = self._runtime.runs.steps(run_id, max(len(self._seen) - _OUT_OF_ORDER, 0))
        steps = [step for step in latest if step.key not in self._seen]
        self._seen.update(step.key for step in steps)
        mask = Mask(self._runtime.sessions.secrets(self._spec) if steps else ())
        for step in steps:
            if is_own_turn(step.key) and step.result.text:
                events.append(Event(type="text", run_id=run_id, text=mask(step.result.text)))
            events += self._live.of(step)
        return events
