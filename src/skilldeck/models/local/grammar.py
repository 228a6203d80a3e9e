"""Holding an answer to its schema. Left to itself, a small model repeats the schema, or stops halfway."""

from collections.abc import Callable

from msgspec.structs import replace

from skilldeck.core.messages import Reply
from skilldeck.core.model import ModelRequest
from skilldeck.models.endpoint import BadRequest, Endpoint
from skilldeck.models.remote import RemoteModel
from skilldeck.models.target import Target
from skilldeck.models.wrapper import Wrapper
from skilldeck.schema.describe import for_model


class WithGrammar(Wrapper):
    """Only where no skill is offered, since a grammar would forbid the calls."""

    def __init__(self, target: Target, endpoint: Endpoint) -> None:
        super().__init__(RemoteModel(target, endpoint))
        self._target = target
        self._endpoint = endpoint

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        if request.tools or not request.answer_schema:
            return await self._model.reply(request, on_text)
        wanted = {"type": "json_schema", "json_schema": {"name": "answer", "schema": for_model(request.answer_schema)}}
        options = self._target.options
        options = replace(options, extra_body=options.extra_body | {"response_format": wanted})
        try:
            return await RemoteModel(replace(self._target, options=options), self._endpoint).reply(request, on_text)
        except BadRequest:  # not every schema has a grammar, and the answer is checked anyway
            return await self._model.reply(request, on_text)
