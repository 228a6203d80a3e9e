"""Random schedules of messages, decisions and mishaps. benchmarks/schedules.py runs many more."""

import pytest
from hypothesis.stateful import run_state_machine_as_test
from support.schedules import Shop, options, take_out_the_fence, take_out_the_ledger


def test_every_wanted_write_is_made_once_or_waits_for_a_person():
    run_state_machine_as_test(Shop, settings=options(150))


def test_without_the_ledger_a_write_is_made_twice(monkeypatch):
    take_out_the_ledger(monkeypatch)
    with pytest.raises(AssertionError, match="was made twice"):
        run_state_machine_as_test(Shop, settings=options(1000))


@pytest.mark.parametrize(("is_fenced", "times"), [(True, 1), (False, 2)])
def test_only_the_fence_stops_a_process_that_was_cut_off(monkeypatch, is_fenced, times):
    """One set schedule, since random ones come upon it too rarely."""
    if not is_fenced:
        take_out_the_fence(monkeypatch)
    shop = Shop()
    try:
        shop.first_message(("ann", "pay"))
        shop.a_link_is_lost_and_its_runs_are_taken_over(0)
        shop.models_and_writes_go_on([(1, "looks first"), (1, "rewords"), (1, "plain"), (1, "plain")])
        shop.links_come_back()
        shop.finish_all_work()
        assert shop.made == {("ann", "pay", 0): times}
    finally:
        shop.close()
