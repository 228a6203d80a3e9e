"""From a chat client's request to the run that serves it: a new one in its chat, or the one that it already has."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.messages import Message, UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.host.once import given_with
from skilldeck.serve.attendance import Attendance
from skilldeck.serve.chat.chores import is_chore
from skilldeck.serve.chat.placing import Placing, Sender, place
from skilldeck.serve.chat.transcript import Transcript, text_digest
from skilldeck.serve.live_run import LiveRun
from skilldeck.serve.supervisor import Supervisor
from skilldeck.store.chat_turns import ChatTurns


class Chats:
    def __init__(self, supervisor: Supervisor, attendance: Attendance) -> None:
        self._supervisor = supervisor
        self._attendance = attendance
        self._store = supervisor.driver.ports.store
        self._turns = ChatTurns(self._store.database)

    async def serve(
        self, spec: RunSpec, history: Sequence[Message], sender: Sender, key: str | None
    ) -> tuple[str, LiveRun | None]:
        """`key` is the request's idempotency key, which then alone says whether it was sent before."""
        asked: list[object] = [spec.request, spec.model, spec.only, history]
        asked += given_with(spec)
        system = [message.text for message in history if isinstance(message, UserMessage) and message.from_runtime]
        if is_chore(spec.request, system):
            return await self._supervisor.start_once(replace(spec, only=(), history=tuple(history)), key, asked)

        transcript = Transcript(
            history, UserMessage(spec.request, attachments=spec.attachments), self._store.database.vault
        )
        placing = await self._place(spec, sender._replace(has_key=bool(key)), transcript)
        if placing.resend_of and not await self._is_given_the_same(spec, placing.resend_of):
            placing = await self._place(spec, sender._replace(has_key=True), transcript)  # so, as a new request
        if placing.resend_of:
            return placing.resend_of, await self._attendance.rejoin(placing.resend_of, spec.grants)
        session = placing.session or f"chat-{sender.speaker if sender.names_its_chat else spec.id}"
        message_id = placing.message_id or spec.id
        spec = replace(spec, session=session, message_id=message_id, history=placing.history, brings_history=True)

        said, earlier = transcript.latest.said, transcript.latest.earlier
        await self._store.run(partial(self._turns.add, spec.id, sender.speaker, said, earlier, session, message_id))
        try:
            run_id, live = await self._supervisor.start_once(spec, key, asked)
        except SkilldeckError:
            self._store.database.eventually(partial(self._turns.remove, spec.id))
            raise
        if run_id == spec.id:
            return run_id, live
        if live and live.asked_as == spec.id:  # it answered a question
            await self._store.run(partial(self._turns.pass_to, spec.id, run_id))
            return run_id, live
        await self._store.run(partial(self._turns.remove, spec.id))
        return run_id, await self._attendance.rejoin(run_id, spec.grants)

    async def note_answer(self, run_id: str, text: str) -> None:
        """Before the client has all of it, since the next message finds its chat by this text."""
        answer = text_digest(text, self._store.database.vault)
        await self._store.run(partial(self._turns.note_answer, run_id, answer))

    async def _is_given_the_same(self, spec: RunSpec, run_id: str) -> bool:
        """The same words with another `context` or `response_format` are another request."""
        live = self._supervisor.live(run_id)
        if live:
            await live.beginning()
        earlier = (await self._store.run(partial(self._store.runs.get, run_id))).spec
        is_an_answer = earlier.request != spec.request  # to a question of that run, which keeps what it was given
        return is_an_answer or (earlier.context, earlier.output_schema) == (spec.context, spec.output_schema)

    async def _place(self, spec: RunSpec, sender: Sender, transcript: Transcript) -> Placing:
        supervisor = self._supervisor
        while True:
            supervisor.require_room()
            live_ids, tokens = supervisor.live_ids(), spec.limits.history_tokens
            placing = await self._store.run(partial(place, self._turns, sender, transcript, live_ids, tokens))
            if not placing.behind:
                return placing
            await supervisor.ending(placing.behind, supervisor.live(placing.behind))
