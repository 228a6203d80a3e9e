"""Approving and denying from the command line."""

from support.commands import write

SKILLS = '''
    from skilldeck import skill

    @skill(approval=True)
    def refund(cents: int) -> int:
        """Refund."""
        return cents

    @skill()
    def pay(cents: int) -> int:
        """Pay."""
        raise KeyError("receipt")
'''


def test_a_script_that_is_run_twice_does_not_approve_an_older_run(cli, deck, tmp_path):
    deck.add(write(tmp_path, {"shop.py": SKILLS}) / "shop.py")
    older, newer = (deck.call("refund", {"cents": cents}) for cents in (900, 5))

    cli("approve", "last")
    assert deck.resume(newer.id).output == 5
    assert "no call that waits" in cli("approve", "last", code=2).stderr

    cli("deny", older.id, "--reason", "looks like fraud", "--message", "Please call us.")
    error = deck.resume(older.id).error
    assert ("Please call us." in error.message, "fraud" in error.message) == (True, False)


def test_a_doubt_shows_both_calls_and_the_command_that_decides_it(cli, deck, tmp_path):
    deck.add(write(tmp_path, {"shop.py": SKILLS}) / "shop.py")
    first = deck.call("pay", {"cents": 5}, session="s")

    shown = cli("call", "pay", "--args", '{"cents": 5}', "--session", "s", code=3).stderr

    assert f'after {{"cents":5}} in run {first.id}' in shown
    assert "--call call/approve.0`" in shown
    assert "`ClientError`" in shown
