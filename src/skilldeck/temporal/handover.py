"""Giving a run to Temporal, and taking it back.

The process that begins or resumes a run owns it until Temporal has it. Should that process die first, the run is
recovered like any other. Each workflow serves one claim, so taking the claim away is enough to stop it.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from skilldeck.core.data import to_json
from skilldeck.core.errors import Conflict, NotFound, SkilldeckError
from skilldeck.core.run import Ending, RunSpec
from skilldeck.core.translatable import tr
from skilldeck.host import recovery
from skilldeck.host.ports import Ports
from skilldeck.store import attempts, claims, payloads
from skilldeck.store.database import Statement
from skilldeck.store.journal import CANCELLED, INTERRUPTED, Journal, RunLost
from skilldeck.store.runs import StoredRun
from skilldeck.store.signals import TEMPORAL_OWNER
from skilldeck.store.store import Store
from skilldeck.temporal.client import options_of
from skilldeck.temporal.messages import EARLIER_WORKFLOWS, WORKFLOW, Stretch

_HEARTBEATS_BETWEEN_RESCUES = 6
_log = logging.getLogger("skilldeck")


async def hand_over(ports: Ports, client: Client, journal: Journal, task_queue: str) -> None:
    """Start the workflow for a claim that this process has just made. One that is still open has lost the run."""
    run_id = journal.spec.id
    try:
        await client.start_workflow(
            WORKFLOW,
            args=[Stretch(run_id, journal.run.claim or ""), options_of(ports).heartbeat_seconds],
            id=run_id,
            task_queue=task_queue,
            id_conflict_policy=WorkflowIDConflictPolicy.TERMINATE_EXISTING,
        )
    except RPCError as error:
        await recovery.wind_up(ports, journal, INTERRUPTED)
        mend = tr("The run is saved: when Temporal is back, `skilldeck resume {run_id}`.", run_id=run_id)
        raise SkilldeckError(
            tr("Temporal did not take run {run_id}: {message}.", run_id=run_id, message=error.message), mend
        ) from error
    with suppress(RunLost):  # a worker has finished it already
        await journal.save(claims.pass_to(run_id, TEMPORAL_OWNER))
        if journal.must_stop:
            await end(ports, await ports.store.run(partial(ports.store.runs.get, run_id)), CANCELLED)


async def take_back(store: Store, run: StoredRun, spec: RunSpec) -> Journal:
    """Claim a run that Temporal has, as it was just read. Raises `Conflict` if it has changed since."""
    return await Journal.take_over(store, run._replace(owner=None), spec, store.database.owner())


async def end(ports: Ports, run: StoredRun, ending: Ending) -> None:
    """End a run if Temporal has it. That needs no worker, and no word with Temporal."""
    if run.owner == TEMPORAL_OWNER:
        with suppress(Conflict):
            journal = await take_back(ports.store, run, run.spec)
            await recovery.wind_up(ports, journal, ending, *clean_up(run.spec.id))


def clean_up(run_id: str) -> list[Statement]:
    """For when a stretch is over."""
    return [payloads.forget(run_id), attempts.forget(run_id)]


async def open_workflow(client: Client, run_id: str) -> WorkflowExecution | None:
    try:
        found = await client.get_workflow_handle(run_id).describe()
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return None
        raise SkilldeckError(
            tr("Temporal did not answer for run {run_id}: {message}.", run_id=run_id, message=error.message),
            tr("Try again."),
        ) from error
    return found if found.status == WorkflowExecutionStatus.RUNNING else None


def can_go_on(found: WorkflowExecution | None) -> bool:
    return found is not None and found.workflow_type not in EARLIER_WORKFLOWS


async def rescue(ports: Ports, client: Client, run_id: str) -> None:
    """See that a run which Temporal should have is not stranded.

    A workflow of an earlier engine is replaced. If there is none, someone may have terminated it on purpose, so the
    run is ended, and can be resumed.
    """
    run = await ports.store.run(partial(ports.store.runs.get, run_id))
    if run.owner != TEMPORAL_OWNER:
        return
    found = await open_workflow(client, run_id)
    if found is None:
        await end(ports, run, INTERRUPTED)
    elif not can_go_on(found):
        with suppress(Conflict):
            journal = await take_back(ports.store, run, run.spec)
            try:
                await hand_over(ports, client, journal, found.task_queue)
            except asyncio.CancelledError:
                journal.abandon(run.usage)
                raise


async def keep_rescuing(ports: Ports, client: Client, which_run: Callable[[], str], *, at_once: bool) -> None:
    """For whoever waits for a run. Only Temporal knows that its workflow has failed or been terminated."""
    seconds = options_of(ports).heartbeat_seconds * _HEARTBEATS_BETWEEN_RESCUES
    await asyncio.sleep(0 if at_once else seconds)
    while run_id := which_run():
        with suppress(SkilldeckError):
            if not can_go_on(await open_workflow(client, run_id)):
                await asyncio.shield(rescue(ports, client, run_id))
        await asyncio.sleep(seconds)


async def replace_earlier_workflows(ports: Ports, client: Client) -> None:
    """After an upgrade: this engine cannot replay their histories, but it can go on from their journals."""
    types = ", ".join(map(to_json, EARLIER_WORKFLOWS))
    task_queue = to_json(options_of(ports).task_queue)
    query = f'WorkflowType IN ({types}) AND TaskQueue = {task_queue} AND ExecutionStatus = "Running"'
    try:
        async for found in client.list_workflows(query):
            with suppress(NotFound):  # its run has been pruned
                await rescue(ports, client, found.id)
            with suppress(RPCError):  # it has just been replaced; that of a paused run has not
                await client.get_workflow_handle(found.id, run_id=found.run_id).terminate("skilldeck was upgraded")
    except (RPCError, SkilldeckError) as error:
        _log.warning("Runs that an earlier release left running may need `skilldeck resume`: %s", error)
