"""A skill's progress reaches the official client."""

import pytest

from skilldeck import Context, skill


def work(ctx: Context) -> str:
    ctx.progress("Starting")
    ctx.progress("Half", 0.5)
    ctx.progress("Again", 0.1)
    return "done"


async def work_async(ctx: Context) -> str:
    return work(ctx)


@pytest.mark.parametrize(("function", "isolation"), [(work, "thread"), (work_async, "thread"), (work, "process")])
def test_progress_rises_with_each_report(deck, session, function, isolation):
    deck.add(skill(function, id="work", description="Work.", isolation=isolation))
    heard = []

    async def hear(*report):
        heard.append(report)

    result = session(lambda client: client.call_tool("work", {}, progress_callback=hear))

    assert not result.is_error
    assert heard == [(0, None, "Starting"), (50, 100, "Half"), (50.001, 100, "Again")]
