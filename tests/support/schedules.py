"""Two servers, two customers and an operator act on one store in any order, as Hypothesis chooses.

The host, the store and its SQLite file are real. A "process" is a deck with its own connection and owner lock. All run
on one event loop with a clock of its own, so that a schedule takes milliseconds and can be repeated exactly: a model
or a write waits until the schedule lets it go on, and a process can be killed or cut off after any use of the store.
"""

import asyncio
import atexit
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from skilldeck import Context, Deck, skill
from skilldeck.core.errors import Conflict, NotFound
from skilldeck.core.messages import Reply, ToolCall, ToolResult, UserMessage
from skilldeck.deck.inside import driver_of, runtime_of
from skilldeck.host.recovery import close_if_abandoned
from skilldeck.host.writes import WriteGuard
from skilldeck.kinds.function.describe import read_function
from skilldeck.store import claims
from skilldeck.store.database import Statement, StoreError
from skilldeck.store.signals import Signals, owner_topic

USERS = ("ann", "bob")  # both use the same name for their session, and the same numbers for their orders
WRITE_SECONDS = 5
_ANY = st.integers(0, 7)
_PROCESS = st.integers(0, 1)
_REQUESTS = st.tuples(st.sampled_from(USERS), st.sampled_from(["pay", "pay", "refund"]))


def options(schedules):
    return settings(
        max_examples=schedules,
        stateful_step_count=25,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )


def take_out_the_ledger(patch):
    async def begin(self):
        return None

    patch.setattr(WriteGuard, "begin", begin)


def take_out_the_fence(patch):
    patch.setattr(claims, "still_held", lambda run: Statement("SELECT 1", required=True))


@cache  # reading a function takes longer than a schedule's runs
def definition(action, version="1"):
    @skill(effect="read")
    async def look() -> str:
        """Look."""
        return "nothing new"

    @skill(id=action, version=version, approval=action == "refund", timeout=WRITE_SECONDS, dependencies=["world"])
    async def write(number: int, ctx: Context, world, memo: str = "") -> str:
        """Move money."""
        await world.make((ctx.user_id, action, number), ctx.request_id, version)
        return f"{ctx.user_id} {action} {number} is done"

    return read_function(look if action == "look" else write)


@cache  # and so does making a store
def empty_store():
    home = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, home)
    Deck(home).close()
    return Path(home, "deck.db")


class Loop(asyncio.SelectorEventLoop):
    now = 0.0

    def time(self):
        return self.now

    def run_until_idle(self):
        while self._ready:
            self.stop()
            self.run_forever()

    def pass_time(self, seconds):
        self.now += seconds
        self.call_soon(lambda: None)
        self.run_until_idle()


class Process:
    def __init__(self, world):
        self.deck = world.open_deck()
        self.ports = driver_of(self.deck).ports
        self.database = database = self.ports.store.database
        self.owner = database.owner()
        self.tasks = []
        self.dead = False
        self.linked = asyncio.Event()
        self.linked.set()
        self.fuse = None  # a number of uses of the store, and what then happens
        self._run, database.run = database.run, self._over_the_link
        database.signals = self.ports.store.signals = world.signals
        database.eventually = lambda work: self.tasks.append(world.loop.create_task(self._later(work)))
        is_alive = database.is_alive
        database.is_alive = lambda owner: is_alive(owner) and not world.is_cut_off(owner)

    @property
    def is_healthy(self):
        return not self.dead and self.linked.is_set()

    def cut(self):
        self.linked.clear()

    def kill(self):
        self.dead = True
        self.database.close()  # so nothing that it does from here on is on record
        for task in self.tasks:
            task.cancel()

    async def _over_the_link(self, work, **options):
        await self._link()
        result = await self._run(work, **options)
        if self.fuse:
            uses, mishap = self.fuse
            self.fuse = (uses - 1, mishap) if uses else None
            if not uses:
                mishap()
        await self._link()
        return result

    async def _later(self, work):
        with suppress(StoreError):
            await self._over_the_link(work)

    async def _link(self):
        if self.dead:
            raise StoreError("This process is dead.")
        await self.linked.wait()


class Model:
    """Careless, but not spiteful. It repeats no call that it has seen succeed, and never words one the same twice."""

    name = "careless"

    def __init__(self, world):
        self._world = world

    async def load(self):
        pass

    async def close(self):
        pass

    async def reply(self, request, on_text):
        habit = await self._world.wait()
        start = max(at for at, message in enumerate(request.messages) if isinstance(message, UserMessage))
        user, action, number = request.messages[start].text.split()
        assert set(re.findall("ann|bob", str(request.messages))) == {user}, "A user saw another's data."
        results = [message for message in request.messages if isinstance(message, ToolResult)]
        own = [message for message in request.messages[start:] if isinstance(message, ToolResult)]
        is_done = any(result.ok and f"{user} {action} {number} is done" in result.content for result in results)
        tries = [result for result in own if result.name == action]
        if is_done or len(tries) >= 3 or (tries and "Do not call it again" in tries[-1].content):
            return Reply("That is all.")
        if habit == "looks first" and not own:
            return Reply(calls=(ToolCall("", "look", "{}"),))
        memo = "" if habit == "plain" else f"wording {self._world.next_wording()}"
        made = ToolCall("", action, json.dumps({"number": int(number), "memo": memo}))
        return Reply(calls=(made, made) if habit == "stutters" else (made,))


class Shop(RuleBasedStateMachine):
    """An order is a user, an action and a number. Each is wanted once, however often it is asked for."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.loop = Loop()
        self.signals = Signals()  # shared, in place of the threads that carry them between processes
        self.waiting = []  # the models and writes that are at work
        self.wordings = 0
        self.orders, self.direct = [], set()
        self.asked, self.made, self.returned = Counter(), Counter(), set()
        self.approved, self.shown, self.denied = Counter(), Counter(), set()
        self.refund_version, self.doomed = 1, set()
        self.problems = []
        shutil.copy(empty_store(), self.folder.name)
        self.operator = self.open_deck()
        self.processes = [Process(self), Process(self)]
        self.retired = []

    # The world

    def open_deck(self):
        deck = Deck(self.folder.name, Model(self), dependencies={"world": self})
        runtime_of(deck).add([definition("look"), definition("pay")])
        for version in range(1, self.refund_version + 1):
            runtime_of(deck).add([definition("refund", str(version))])
        return deck

    async def make(self, order, run_id, version):
        self.made[order] += 1
        if (run_id, order[1], version) in self.doomed:
            self.problems.append(f"A version that was rolled back while it waited made {order}.")
        if await self.wait() == "stutters":
            raise KeyError("receipt")
        self.returned.add(order)

    async def wait(self):
        self.waiting.append(self.loop.create_future())
        return await self.waiting[-1]

    def next_wording(self):
        self.wordings += 1
        return self.wordings

    def is_cut_off(self, owner):
        return any(process.owner == owner and not process.linked.is_set() for process in self.processes)

    def settle(self):
        """Until nothing more happens by itself."""
        for _ in range(3):
            self.loop.run_until_idle()
            living = {process.owner for process in self.processes if process.is_healthy}
            self.signals.deliver(
                map(owner_topic, [each for each in self.signals.watched_owners() if each not in living])
            )
        self.loop.run_until_idle()
        self.waiting = [each for each in self.waiting if not each.done()]
        for position, process in enumerate(self.processes):
            if process.dead:
                self.retired.append(process)
                self.processes[position] = Process(self)

    def start(self, position, work):
        """On that process, as a load balancer would: unless it is cut off."""
        healthy = [each for each in (self.processes[position], *self.processes) if each.is_healthy]
        if healthy:
            healthy[0].tasks.append(self.loop.create_task(work(healthy[0])))
            self.settle()

    def request(self, order, position):
        user, action, number = order

        async def send(process):
            self.asked[order] += 1
            if order not in self.direct:
                return await process.deck.aio.ask(f"{user} {action} {number}", user=user, session="s")
            return await process.deck.aio.call(action, {"number": number}, user=user, session="s")

        self.start(position, send)

    def resume(self, run_id, position):
        async def go_on(process):
            with suppress(Conflict):
                await process.deck.aio.resume(run_id)

        self.start(position, go_on)

    def runs(self, *statuses):
        return [run for run in reversed(self.operator.runs(1000)) if run.status in statuses]

    def questions(self):
        return [(run, pending) for run in self.runs("paused") for pending in self.operator.trace(run.id).pending]

    # What may happen

    @initialize(request=_REQUESTS)
    def first_message(self, request):
        self.new_request(request, False, 0)

    @rule(request=_REQUESTS, direct=st.sampled_from([False, False, True]), position=_PROCESS)
    def new_request(self, request, direct, position):
        order = (*request, sum(user == request[0] for user, *_ in self.orders))
        self.orders.append(order)
        if direct:
            self.direct.add(order)
        self.request(order, position)

    @rule(choice=_ANY, position=_PROCESS)
    def send_again(self, choice, position):
        order = self.orders[choice % len(self.orders)]
        # A direct call after its write has returned is a new request, and is meant to be made again.
        is_new = order in self.direct and (order in self.returned or self.processes[position].fuse)
        if not is_new:
            self.request(order, position)

    @precondition(lambda self: self.waiting)
    @rule(
        choices=st.lists(st.tuples(_ANY, st.sampled_from(["plain", "rewords", "looks first", "stutters"])), min_size=1)
    )
    def models_and_writes_go_on(self, choices):
        """A write that "stutters" raises after its effect."""
        for choice, habit in choices:
            if self.waiting:
                self.waiting.pop(choice % len(self.waiting)).set_result(habit)
                self.settle()

    @rule()
    def writes_time_out(self):
        self.loop.pass_time(WRITE_SECONDS + 1)
        self.settle()

    @precondition(lambda self: self.runs("paused"))
    @rule(choice=_ANY, approve=st.booleans(), position=_PROCESS)
    def a_person_decides(self, choice, approve, position):
        questions = self.questions()
        if not questions:
            return
        run, pending = questions[choice % len(questions)]
        order = (run.user, pending.skill, pending.arguments["number"])
        self.shown.update((run.user, pending.skill, each.arguments["number"]) for each in pending.earlier)
        if approve:
            self.approved[order, pending.reason] += 1
            self.operator.approve(run.id, call=pending.key)
        else:
            self.denied.add(order)
            self.operator.deny(run.id, call=pending.key)
        self.resume(run.id, position)

    @rule(choice=_ANY, position=_PROCESS)
    def a_run_is_resumed(self, choice, position):
        if unfinished := self.runs("running", "paused", "failed"):
            self.resume(unfinished[choice % len(unfinished)].id, position)

    @rule(position=_PROCESS, mishap=st.sampled_from(["kill", "cut"]), uses=st.none() | st.integers(0, 12))
    def a_process_is_killed_or_cut_off(self, position, mishap, uses):
        process = self.processes[position]
        if uses is None:
            getattr(process, mishap)()
            self.settle()
        else:
            process.fuse = uses, getattr(process, mishap)

    @rule(position=_PROCESS)
    def a_link_is_lost_and_its_runs_are_taken_over(self, position):
        self.processes[position].cut()
        for run in self.runs("running"):
            self.resume(run.id, 1 - position)

    @precondition(lambda self: not all(process.is_healthy for process in self.processes))
    @rule()
    def links_come_back(self):
        for process in self.processes:
            process.linked.set()
        self.settle()

    @rule()
    def a_refund_is_released_or_rolled_back(self):
        active = self.operator.get("refund").version
        if active == "1":
            self.refund_version += 1
            for deck in (self.operator, *(process.deck for process in self.processes)):
                runtime_of(deck).add([definition("refund", str(self.refund_version))])
        else:
            self.doomed |= {(run.id, "refund", active) for run, asked in self.questions() if asked.version == active}
            self.operator.rollback("refund")

    # What must hold

    @invariant()
    def no_write_is_made_twice_without_a_persons_word(self):
        assert self.problems == []
        for order, times in self.made.items():
            allowed = 1 + self.approved[order, "outcome_unknown"]
            if order[1] == "refund" and times:
                assert self.approved[order, "approval"], f"{order} was made with no approval."
                allowed += self.approved[order, "approval"] - 1
            # Once a person has been shown a doubt and has settled it, the user may ask for that write afresh.
            allowed += min(self.shown[order], self.asked[order] - 1)
            assert times <= allowed, f"{order} was made twice."

    def teardown(self):
        try:
            if sys.exception() is None:
                self.come_to_rest()
                self.check_the_outcome()
        finally:
            self.close()

    def come_to_rest(self):
        for process in self.processes:
            process.fuse = None
        self.links_come_back()
        self.finish_all_work()
        living = {process.owner for process in self.processes}
        assert not living & claims.claims_by_owner(self.processes[0].database).keys(), "A run is left with no driver."
        for run in self.runs("running"):  # as a server does
            self.start(0, lambda process, run=run: close_if_abandoned(process.ports, run.id))
        assert self.runs("running") == []
        for run in self.runs("paused", "failed"):
            self.resume(run.id, 0)
            self.finish_all_work()

    def finish_all_work(self):
        for _ in range(10):  # each round lets a message clear away another dead run ahead of it
            self.settle()
            while self.waiting:
                self.models_and_writes_go_on([(0, "plain")])

    def check_the_outcome(self):
        self.no_write_is_made_twice_without_a_persons_word()
        for process in self.processes:
            for task in process.tasks:
                task.result()  # it has ended, and raised nothing
        pending = {(run.user, asked.skill, asked.arguments["number"]) for run, asked in self.questions()}
        recorded, rolled_back = set(), set()
        for listed in self.operator.runs(1000):
            run = self.operator.trace(listed.id, user=listed.user)
            other = next(user for user in USERS if user != run.user)
            assert other not in str(run.to_dict()), "A user saw another's data."
            with pytest.raises(NotFound):
                self.operator.trace(run.id, user=other)
            number = run.calls[0].arguments["number"] if run.kind == "call" else int(run.request.split()[2])
            order = (run.user, run.request.split()[run.kind == "ask"], number)
            recorded.add(order)
            if any(made.error and made.error.kind == "unavailable" for made in run.calls):
                rolled_back.add(order)  # and its caller was told
        lost = recorded - self.made.keys() - pending - self.denied - rolled_back
        assert not lost, f"{lost} was neither made nor put to a person."

    def close(self):
        for process in self.processes:
            process.kill()
        self.loop.run_until_idle()
        for process in (*self.processes, *self.retired):
            for task in process.tasks:
                if task.done() and not task.cancelled():
                    task.exception()
        runtime_of(self.operator).close_files()
        self.loop.close()
        self.folder.cleanup()
