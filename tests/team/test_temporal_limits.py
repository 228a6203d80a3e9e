"""Limits between Temporal workers."""

from concurrent.futures import ThreadPoolExecutor

from support.commands import write

FILES = {
    "alone.py": """
        import os
        import time

        from skilldeck import skill

        @skill(effect="idempotent", timeout=60)
        def enter(folder: str) -> None:
            "Fails if another call is inside."
            os.mkdir(folder)
            time.sleep(0.3)

        @skill(effect="idempotent", timeout=60)
        def leave(folder: str) -> None:
            "Lets the next one in."
            os.rmdir(folder)

        @skill(effect="read", approval=True, rate_limit="3/hour")
        def ask() -> None:
            "Waits for a person."
    """,
    "alone.yaml": """
        workflow:
          id: alone
          concurrency: 1
          input_schema: { folder: string }
          steps:
            - { skill: ask, input: {} }
            - { skill: enter, input: { folder: "${folder}" } }
            - { skill: leave, input: { folder: "${folder}" } }
    """,
}


def test_resumed_workflows_take_turns_on_workers_with_one_slot_each(start_worker, deck, tmp_path):
    deck.add(write(tmp_path / "alone", FILES))
    for _ in range(2):
        start_worker("--concurrency", "1")
    runs = [deck.call("alone", {"folder": str(tmp_path / "inside")}) for _ in range(4)]
    for run in runs:
        deck.approve(run.id)

    with ThreadPoolExecutor(4) as pool:
        errors = [run.error for run in pool.map(deck.resume, [run.id for run in runs])]

    assert [error.rule for error in errors if error] == ["rate_limit"]
