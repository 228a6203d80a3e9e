"""Random schedules of messages, decisions and mishaps. benchmarks/schedules.py runs many more."""

import pytest
from hypothesis.stateful import run_state_machine_as_test
from support.schedules import Shop, options, take_out_the_fence, take_out_the_ledger


def test_every_wanted_write_is_made_once_or_waits_for_a_person():
    run_state_machine_as_test(Shop, settings=options(150))


@pytest.mark.parametrize("take_out", [take_out_the_ledger, take_out_the_fence])
def test_without_a_guard_a_write_is_made_twice(monkeypatch, take_out):
    take_out(monkeypatch)
    with pytest.raises(AssertionError, match="was made twice"):
        run_state_machine_as_test(Shop, settings=options(1000))
