"""A run's steps as events."""

from collections.abc import Iterable, Sequence

from skilldeck.core.masking import Mask
from skilldeck.core.run import Event, RunSpec
from skilldeck.engine import keys
from skilldeck.host.answers import SENT_BACK
from skilldeck.host.views import CALL_STEPS, call_view, hand_view
from skilldeck.host.waits import Waits
from skilldeck.store.runs import Step
from skilldeck.store.store import Store

_OUT_OF_ORDER = 100  # steps that workers record at once may become visible in another order


class LiveEvents:
    """Turns steps into events as they are recorded."""

    def __init__(self, run_id: str, mask: Mask, known: Iterable[Step] = ()) -> None:
        """The mask may grow while the run goes on."""
        self._run_id = run_id
        self._mask = mask
        self._open_calls: dict[str, list[Step]] = {}
        self._waits = Waits()
        for step in known:
            self.of(step)

    def of(self, step: Step) -> list[Event]:
        run_id = self._run_id
        self._waits.note(step)
        if step.key == keys.SELECT:
            return [Event(type="hand", run_id=run_id, hand=hand_view(step.result, self._mask))]
        if keys.is_regeneration(step.key):
            return [Event(type="reset", run_id=run_id, text=self._mask(step.result))]
        key = keys.parent(step.key)
        if step.kind == "progress":
            text, fraction = self._mask(step.result.text), step.result.fraction
            return [Event(type="progress", run_id=run_id, text=text, fraction=fraction, call_key=key)]
        if step.kind != "prepare" and (step.kind not in CALL_STEPS or key not in self._open_calls):
            return []
        steps = self._open_calls.setdefault(key, [])
        steps.append(step)
        call = call_view(steps, self._mask, "running", self._waits)
        events = [Event(type="call", run_id=run_id, call=call)] if step.kind == "prepare" else []
        if call.status != "running":
            del self._open_calls[key]
            events.append(Event(type="result", run_id=run_id, call=call))
        if call.final and call.ok and isinstance(call.result, str) and keys.is_own_call(key):
            events.append(Event(type="text", run_id=run_id, text=call.result))
        return events


class EventFollower:
    """Follows the journal of a run that is driven elsewhere. Text comes whole, as deltas are not journalled."""

    def __init__(self, store: Store, spec: RunSpec, known: Sequence[Step] = ()) -> None:
        self._store = store
        self._spec = spec
        self._secrets = store.secrets.remembered(spec.scope)
        self._live = LiveEvents(spec.id, self._secrets.mask, known)
        self._seen = {step.key for step in known}

    def news(self) -> list[Event]:
        """It reads the store."""
        latest = self._store.runs.steps(self._spec.id, max(len(self._seen) - _OUT_OF_ORDER, 0))
        steps = [step for step in latest if step.key not in self._seen]
        if not steps:
            return []
        self._store.secrets.catch_up(self._spec.scope, self._secrets)
        self._seen.update(step.key for step in steps)
        mask = self._secrets.mask
        events = []
        for step in steps:
            if keys.is_own_turn(step.key) and step.result.text:
                events.append(Event(type="text", run_id=self._spec.id, text=mask(step.result.text)))
                if step.result.unsupported and step.result.feedback:
                    events.append(Event(type="reset", run_id=self._spec.id, text=SENT_BACK))
            events += self._live.of(step)
        return events
