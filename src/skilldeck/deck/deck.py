"""`Deck`: the registry and the runtime around it."""

import logging
import os
import queue
from collections.abc import Callable, Coroutine, Generator, Iterable, Mapping
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast, get_args, overload

from skilldeck.core.effects import Decision
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.files import Attachment, File
from skilldeck.core.model import Model
from skilldeck.core.moments import moment
from skilldeck.core.run import Event, PendingCall, Run, RunSummary, Status, Update
from skilldeck.core.selection import SelectedSkills
from skilldeck.core.sessions import Forgotten, SessionSummary
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.deck.aio import AsyncDeck
from skilldeck.deck.bridge import Bridge, running_loop
from skilldeck.deck.reading import Source, read_sources
from skilldeck.deck.runtime import Runtime
from skilldeck.deck.sign_ins import SignedIn
from skilldeck.deck.typed import typed, typed_event
from skilldeck.deck.waiting import one_by_one
from skilldeck.deck.wiring import driver_for
from skilldeck.execution.factories import Factory, context_parameter
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.pending import list_pending
from skilldeck.host.preview import preview_hand
from skilldeck.host.project import open_project
from skilldeck.host.public import public_event
from skilldeck.host.specs import AskOptions, RunOptions, ask_spec, count, name_of, run_name, skill_name, string
from skilldeck.host.views import load_run, summary_view
from skilldeck.registry.changes import Added, Changes
from skilldeck.store.files import read_file
from skilldeck.store.waiting import latest_update

if TYPE_CHECKING:
    from skilldeck.deck.session import Session
    from skilldeck.host.source_set import SyncSource
    from skilldeck.registry.releases import Release
    from skilldeck.registry.releasing import Rollout
    from skilldeck.replay.report import ReplayReport

ErrorKind = Literal["transient", "client", "permission", "internal"]

_log = logging.getLogger("skilldeck")
_NOTHING: Any = object()


class Deck:
    """A project's skills, and the runs that use them.

    One deck can be shared between threads, and one home between processes. Use it in a `with` block, or `close` it.
    In async code use `deck.aio`, which has the same methods to await, apart from `provide` and `hook`.

    Args:
        home: The folder of the deck's data. By default `SKILLDECK_HOME`, else `.skilldeck` of the nearest project.
        model: "provider:model", or a model object such as `skilldeck.testing.ScriptedModel`.
        dependencies: Values for the dependencies that skills name. See also `provide`.
        errors: How to classify the application's own exceptions when a skill raises them.
        settings: Any other key of skilldeck.toml, which it overrides.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        model: str | Model | None = None,
        *,
        dependencies: Mapping[str, Any] | None = None,
        errors: Mapping[type[BaseException], ErrorKind] | None = None,
        **settings: Any,
    ) -> None:
        if unknown := set((errors or {}).values()).difference(get_args(ErrorKind)):
            raise SkilldeckError(
                f"There is no error kind {unknown.pop()!r}.", f"They are {', '.join(get_args(ErrorKind))}."
            )
        if model is not None:
            settings["model"] = name_of(model)
        fallbacks = settings.get("fallback_models")
        given = [model]
        if isinstance(fallbacks, list | tuple):
            settings["fallback_models"] = [name_of(each) for each in fallbacks]
            given += fallbacks
        runtime = Runtime(open_project(home, settings), errors or {})
        for each in given:
            if each is not None and not isinstance(each, str):
                runtime.models.adopt(each)
        self._wire(runtime)
        for name, value in (dependencies or {}).items():
            self.provide(name, value)

    @classmethod
    def _around(cls, runtime: Runtime) -> Self:
        deck = cls.__new__(cls)
        deck._wire(runtime)
        return deck

    def _wire(self, runtime: Runtime) -> None:
        self._parts = runtime, driver_for(runtime.ports, runtime.project.root), Bridge()
        self._process = os.getpid()
        self._closed = False
        self.aio = AsyncDeck(self)

    # The registry

    def add(self, *sources: Source, draft: bool = False, **options: Any) -> list[Added]:
        """Register functions, files, folders, git URLs or "pack:NAME"s, all or nothing.

        With `draft`, they run in this deck alone, and no version is registered. `options` go to the reader of the
        source, such as `tags` for an OpenAPI description.
        """
        reading = read_sources(sources, options, self._runtime.accounts)
        added = self._runtime.add(reading.definitions, draft=draft)
        for warning in (*reading.warnings, *(warning for result in added for warning in result.warnings)):
            _log.warning("%s", warning)
        return added

    def provide(
        self, name: str, value: Any = _NOTHING, *, factory: Callable[..., Any] | None = None, once: bool = False
    ) -> None:
        """Supply a dependency: one value for all calls, or a `factory` that makes one for each attempt.

        A factory may be sync or async. If it is a generator or gives a context manager, it is cleaned up afterwards.
        It may take the `Context`, and so give each user their own. With `once`, its first value is kept until `close`.
        """
        if (value is _NOTHING) == (factory is None):
            raise SkilldeckError(f"The dependency {name} needs either a value or a `factory`.")
        if factory is not None:
            context_parameter(name, factory, once=once)  # which refuses one that could never be called
            value = Factory(lambda: factory, once)
        elif once:
            raise SkilldeckError("`once` is for a `factory`.", "Leave it out: a value is shared as it is.")
        self._runtime.dependencies.provide(name, value)
        self._runtime.catalogs.bindings_changed()

    def hook(self, *, before: Callable[..., Any] | None = None, after: Callable[..., Any] | None = None) -> None:
        """Have functions, sync or async, see every call that this deck makes.

        `before(call, ctx)` runs just before the skill, and refuses by raising `ClientError` or `PermissionDenied`.
        `after(call, result, ctx)` runs however the call has ended, and what it returns replaces the result.
        Each may leave out all but `call`. A hook that breaks refuses the call.
        """
        if self._runtime.settings.temporal:
            cause = "This deck's calls are made by Temporal workers, which would not have the hook."
            raise SkilldeckError(cause, "Name it under [hooks] in skilldeck.toml.")
        self._runtime.ports.hooks.add(before, after)

    def get(self, skill_id: str, version: str | None = None) -> Skill:
        """One skill's definition, by default in its active version."""
        catalog = self._runtime.catalogs.current()
        skill_id = skill_name(skill_id)
        return catalog.version(skill_id, string(version, "version")) if version else catalog.choose(skill_id).skill

    def skills(self, *, tag: str | None = None, keyword: str | None = None) -> list[Skill]:
        """The active version of each skill, sorted by id."""
        return list(self._runtime.registry.skills(tag=tag, keyword=keyword))

    def sync(self, *sources: "SyncSource", name: str | None = None, dry_run: bool = False) -> "Rollout":
        """Make the deck match these sources, by default those of the settings, and record that as a release.

        Skills that are gone from them are removed. To give a source options, pass `{"source": …, "tags": […]}`.
        """
        from skilldeck.host.source_set import SourceSet
        from skilldeck.host.syncing import sync

        found = SourceSet(self._runtime.project, sources, self._runtime.accounts)
        return _logged(sync(self._runtime.ports, found, name=name and string(name, "name"), dry_run=dry_run))

    def releases(self, limit: int = 20) -> list["Release"]:
        """The deck's releases, newest first."""
        from skilldeck.registry.releases import Releases

        return Releases(self._runtime.registry).newest(count(limit, "limit"))

    @overload
    def rollback(self, skill_id: str, to: str | None = None) -> Skill: ...

    @overload
    def rollback(self, *, release: str | int, dry_run: bool = False) -> "Rollout": ...

    def rollback(
        self,
        skill_id: str | None = None,
        to: str | None = None,
        *,
        release: str | int | None = None,
        dry_run: bool = False,
    ) -> "Skill | Rollout":
        """Make an earlier version of a skill active, code and all; by default the one before.

        With `release`, bring back the whole deck: give a name, a number or "previous".
        """
        from skilldeck.registry.releasing import Releasing

        registry = self._runtime.registry
        if release is not None and skill_id is None and to is None:
            return _logged(Releasing(registry).roll_back(str(release), dry_run=dry_run))
        if skill_id is None or release is not None or dry_run:
            raise SkilldeckError(
                "Name either one skill or a release.", 'Write rollback("id") or rollback(release="r1").'
            )
        return Changes(registry).rollback(skill_name(skill_id), to and string(to, "to"))

    def enable(self, skill_id: str) -> None:
        """Let a disabled skill be offered and called again."""
        Changes(self._runtime.registry).set_enabled(skill_name(skill_id), True)

    def disable(self, skill_id: str) -> None:
        """Stop a skill from being offered or called, until `enable`."""
        Changes(self._runtime.registry).set_enabled(skill_name(skill_id), False)

    def remove(self, skill_id: str) -> None:
        """Take a skill out of the deck. Its versions stay in the store."""
        Changes(self._runtime.registry).remove(skill_name(skill_id))

    # Selection

    def search(self, text: str, limit: int = 10) -> list[Skill]:
        """Skills that match, best first, whether or not they would be offered."""
        catalog = self._runtime.catalogs.current()
        matches = self._runtime.index.search(string(text, "text"), count(limit, "limit"))
        return [catalog.choose(match.skill).skill for match in matches if catalog.exists(match.skill)]

    def select(self, request: str, **options: Unpack[AskOptions]) -> SelectedSkills:
        """The skills that `ask` would offer the model for this request. The list's `why` has the reasons, by id."""
        runtime = self._runtime
        ports = runtime.ports
        spec = ask_spec(ports, request, options, own_loop=False)
        model = options.get("model")  # without one, the hand may well be for a model that the application asks
        room = runtime.models.room(model) if model else None
        hand = preview_hand(ports, spec, room)
        catalog = runtime.catalogs.current()
        return SelectedSkills((catalog.version(dealt.skill, dealt.version) for dealt in hand.skills), hand)

    # Runs

    def ask(self, request: str, **options: Unpack[AskOptions]) -> Run:
        """Have the model answer the user's message, calling skills as it needs.

        A skill or a model that fails raises nothing: look at the run's `status`.
        """
        return self._bridge.run(self.aio.ask(request, **options))

    def call(self, skill: str, arguments: Mapping[str, Any] | str | None = None, **options: Unpack[RunOptions]) -> Run:
        """Call one skill or workflow, given as "id" or "id@version", without a model. Its rules still apply."""
        return self._bridge.run(self.aio.call(skill, arguments, **options))

    def stream(self, request: str, **options: Unpack[AskOptions]) -> Generator[Event, None, None]:
        """Like `ask`, but yields events. The last has the type "end" and the run. Stopping early cancels the run.

        Events contain only what the model may see, so they can be sent on to a browser. `trace` has the rest.
        """
        spec = ask_spec(self._driver.ports, request, options)
        return _public(self._events_of(partial(self._driver.start, spec, options.get("model"))))

    def approve(
        self,
        run_id: str,
        *,
        by: str = "",
        reason: str = "",
        call: str | None = None,
        user: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        grants: Iterable[str] = (),
    ) -> Run:
        """Approve the call whose `Pending.key` is `call`. Then `resume` the run.

        Without `call`, this approves all that wait, and only if the run has had no earlier question.
        `arguments` replace those of the same names. `by` and `grants` are the approver's user id and grants.
        """
        decision = Decision(True, by, reason)
        if arguments is None:
            return self._driver.decide(run_name(run_id), decision, call=call, user=user, grants=grants)
        amending = self._driver.amend(run_name(run_id), decision, arguments, call=call, user=user, grants=grants)
        return self._bridge.run(amending)

    def deny(
        self,
        run_id: str,
        *,
        by: str = "",
        reason: str = "",
        message: str = "",
        call: str | None = None,
        user: str | None = None,
    ) -> Run:
        """Deny a waiting call, which is chosen as in `approve`. Then `resume` the run.

        The `reason` is only recorded. The model is given the `message`, to pass on to the user.
        """
        return self._driver.decide(run_name(run_id), Decision(False, by, reason, message), call=call, user=user)

    def answer(self, run_id: str, value: Any, *, call: str | None = None, user: str | None = None) -> Run:
        """Give the user's answer to `Pending.question`. Then `resume` the run.

        A confirmation takes True or False, and None declines any question. `call` is the `Pending.key`, which is
        needed where several questions wait.
        """
        return self._driver.answer(run_name(run_id), value, call=call, user=user)

    def finish_sign_in(self, url: str, *, user: str | None) -> SignedIn:
        """Take the `url` at which a browser came back to `oauth_callback`. Then `resume` the result's `runs`.

        `user` is whoever is signed in to your application in that browser. Never take it from the URL.
        """
        return self._bridge.run(self.aio.finish_sign_in(url, user=user))

    def resume(
        self,
        run_id: str,
        *,
        user: str | None = None,
        grants: Iterable[str] | None = None,
        model: str | Model | None = None,
    ) -> Run:
        """Resume a paused, crashed or interrupted run, with its own grants and model unless others are given."""
        return self._bridge.run(self.aio.resume(run_id, user=user, grants=grants, model=model))

    def pending(
        self, limit: int = 100, *, user: str | None = None, session: str | None = None, after: str | None = None
    ) -> list[PendingCall]:
        """All that waits for a user or an approver, oldest first. `after` is the `run` that ended the last page."""
        user, session = user and string(user, "user"), session and string(session, "session")
        return list_pending(self._runtime.store, count(limit, "limit"), user, session, string(after or "", "after"))

    def wait(self, run_id: str, timeout: float | None = None, *, user: str | None = None) -> Run:
        """Wait until a paused run is decided, in any process, and resume it unless another process does.

        Returns the run once it ends or pauses again, or still paused after `timeout` seconds.
        """
        return self._bridge.run(self.aio.wait(run_id, timeout, user=user))

    def updates(
        self, *, user: str | None = None, session: str | None = None, after: int | None = None
    ) -> Generator[Update, None, None]:
        """Like `wait`, for every paused run, endlessly. It starts from now, or `after` the `cursor` of an update."""
        after = latest_update(self._runtime.store.database) if after is None else after
        return one_by_one(self._bridge, self.aio.updates(user=user, session=session, after=after))

    def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        """Stop a running or paused run, in whichever process it is. What it has done stays done."""
        return self._bridge.run(self.aio.cancel(run_id, user=user))

    def trace(self, run_id: str, *, user: str | None = None) -> Run:
        """One run, with all its steps. As in every method that takes a run's id, `user` hides other users' runs."""
        return typed(load_run(self._runtime.store, run_name(run_id), user and string(user, "user")))

    def runs(
        self,
        limit: int = 20,
        *,
        user: str | None = None,
        session: str | None = None,
        status: str | None = None,
        release: str | None = None,
        text: str | None = None,
        skill: str | None = None,
        since: datetime | timedelta | None = None,
        until: datetime | timedelta | None = None,
        before: str | None = None,
    ) -> list[RunSummary]:
        """Newest first. `text` gives words of the request or the answer, and `before` the last run of a page."""
        from skilldeck.store.run_search import RunSearch, find_runs

        if status is not None and status not in (known := get_args(Status)):
            mend = suggest(str(status), known) or f"They are {', '.join(known)}."
            raise SkilldeckError(f"There is no status {status!r}.", mend)
        search = RunSearch(
            text=text and string(text, "text"),
            user=user and string(user, "user"),
            session=session and string(session, "session"),
            skill=skill and string(skill, "skill"),
            status=status,
            release=release and string(release, "release"),
            since=moment(since, "since"),
            until=moment(until, "until"),
            before=before and run_name(before),
        )
        stored = find_runs(self._runtime.store, search, count(limit, "limit"))
        return [summary_view(self._runtime.store, run) for run in stored]

    # What users leave

    def session(self, session: str, *, user: str | None = None) -> "Session":
        """The conversation that `ask` continues when it is given the same `session` and `user`."""
        from skilldeck.deck.session import Session

        return Session(lambda: self._driver, self._bridge, session, user)

    def sessions(
        self, limit: int = 50, *, user: str | None = None, handed_off: bool | None = None, before: str | None = None
    ) -> list[SessionSummary]:
        """The most recently used first; with no `user`, everyone's. `before` is the `last_run` that ended a page."""
        from skilldeck.host.sessions import list_sessions

        return list_sessions(self._runtime.store, limit, user=user, handed_off=handed_off, before=before)

    def forget(self, user: str, *, by: str = "") -> Forgotten:
        """Permanently erase this user's runs, conversations and files. Their unfinished runs are cancelled first."""
        return self._bridge.run(self.aio.forget(user, by=by))

    def file(self, file: Attachment | Mapping[str, Any] | str, *, user: str | None = None) -> File:
        """Open one of this user's stored files: pass one of `run.files`, a file in a result, or its reference."""
        reference = file.get("reference") if isinstance(file, Mapping) else getattr(file, "reference", file)
        reference = string(cast(str, reference), "file", "Pass one of `run.files`, or its `reference`.")
        return read_file(self._runtime.database, user and string(user, "user"), reference)

    def replay(
        self,
        *runs: str,
        model: str | Model | None = None,
        draft: Source | Iterable[Source] = (),
        versions: Mapping[str, str] | None = None,
        without: Iterable[str] = (),
        since: datetime | timedelta | None = None,
        limit: int | None = None,
        user: str | None = None,
        session: str | None = None,
        jobs: int = 1,
    ) -> "ReplayReport":
        """Replay these runs, or else the latest conversations, and report what changes. No skill or hook runs.

        They are replayed on today's deck, with `draft` and `versions` as if active, and `without` some skills. With no
        `model`, the recorded replies are used. `limit` counts conversations.
        """
        from skilldeck.replay.options import plan_replay

        sources = [draft] if callable(draft) or isinstance(draft, str | os.PathLike) else draft
        planned = plan_replay(
            self._runtime.ports,
            runs,
            model=model,
            drafts=read_sources(sources, {}, self._runtime.accounts).definitions,
            versions=versions,
            without=without,
            since=since,
            limit=limit,
            user=user,
            session=session,
            jobs=jobs,
        )
        return self._bridge.run(planned.run())

    # Lifetime

    def close(self) -> None:
        """Close the deck's connections and files. In a forked child it does nothing, as they are the parent's."""
        if not self._closed and self._process == os.getpid():
            self._closed = True
            runtime, _, bridge = self._parts
            bridge.run(runtime.close_connections(running_loop()))
            bridge.close()
            runtime.close_files()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aio.close()

    @property
    def _driver(self) -> Driver:
        return self._open_parts()[1]

    @property
    def _runtime(self) -> Runtime:
        return self._open_parts()[0]

    @property
    def _bridge(self) -> Bridge:
        return self._open_parts()[2]

    def _open_parts(self) -> tuple[Runtime, Driver, Bridge]:
        if self._closed:
            raise SkilldeckError("This deck is closed.", "Use it inside its `with` block, or open a new Deck.")
        if self._process != os.getpid():
            cause = "This deck was opened before a fork, and its threads and connections belong to the parent."
            raise SkilldeckError(cause, "Open a Deck in each process.")
        return self._parts

    def _events_of(self, drive: Callable[[Emit], Coroutine[Any, Any, Run]]) -> Generator[Event, None, None]:
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        job = self._bridge.submit(drive(events.put))
        job.when_done(lambda: events.put(None))
        try:
            yield from iter(events.get, None)
            run = job.result()
            yield Event(type="end", run_id=run.id, run=run)
        finally:
            job.stop()


def _logged(rollout: "Rollout") -> "Rollout":
    for warning in rollout.warnings:
        _log.warning("%s", warning)
    return rollout


def _public(events: Generator[Event, None, None]) -> Generator[Event, None, None]:
    with closing(events):
        yield from map(typed_event, map(public_event, events))
