"""LangChain's `response_format` beside tools that are not strict."""

import sys
from typing import Any

from langchain.agents import factory
from langchain.agents.middleware import ModelRequest
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy


def with_format_in_body(request: ModelRequest[Any]) -> ModelRequest[Any]:
    """Given a `response_format`, OpenAI's SDK refuses any tool that is not strict, though the API takes it.

    A strict tool can have no optional parameter and no free-form object, so skills cannot be made strict. The format
    goes in `extra_body` instead. The request on the wire is the same, and LangChain still parses the answer.
    """
    strategy = _provider_strategy(request)
    if strategy is None or not _speaks_chat_completions(request):
        return request
    model: Any = request.model
    wire_format = model.bind_tools([], **strategy.to_model_kwargs()).kwargs["response_format"]
    own_body = request.model_settings.get("extra_body") or model.extra_body or {}
    settings = {"response_format": None, "extra_body": {**own_body, "response_format": wire_format}}
    return request.override(response_format=strategy, model_settings=request.model_settings | settings)


def _provider_strategy(request: ModelRequest[Any]) -> ProviderStrategy[Any] | None:
    given = request.response_format
    if isinstance(given, ProviderStrategy):
        return given
    if given is None or isinstance(given, ToolStrategy):
        return None
    if not factory._supports_provider_strategy(request.model, tools=request.tools):
        return None
    return ProviderStrategy(given.schema if isinstance(given, AutoStrategy) else given)


def _speaks_chat_completions(request: ModelRequest[Any]) -> bool:
    openai_models = sys.modules.get("langchain_openai.chat_models.base")
    if openai_models is None or not isinstance(request.model, openai_models.BaseChatOpenAI):
        return False
    tools = [tool for tool in request.tools if isinstance(tool, dict)]
    return not request.model._use_responses_api({**request.model_settings, "tools": tools})
