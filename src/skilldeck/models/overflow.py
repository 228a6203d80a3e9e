"""Knowing a server's error for a request that is longer than the model's context window."""

import re

from skilldeck.core.model import ContextOverflow

# Few servers give this error a code, so their words must serve.
_OVERFLOW = (
    r"context[ _]length[ _]exceeded|exceed_context_size|context_?window_?exceeded|prompt_too_long|request_too_large"
    r"|maximum (?:context|prompt|model) length"  # OpenAI, vLLM, DeepSeek, OpenRouter, xAI
    r"|(?:prompt|input) (?:is )?too long"  # Anthropic, Bedrock
    r"|(?:exceed\w*|greater than|longer than)(?: [\w']+){0,3} context (?:window|length|size|limit)"  # Ollama, llama.cpp
    r"|context window exceeds"  # MiniMax
    r"|input token count.{0,40}exceeds|exceeds the maximum number of tokens allowed"  # Gemini
    r"|exceeded model token limit"  # Kimi
    r"|range of input length"  # Qwen
    r"|prompt exceeds max length|prompt ?超长"  # Zhipu
    r"|exceed\w* max message tokens"  # Doubao
    r"|input tokens exceed|reduce the length of the messages"
)
_WINDOW = (
    r"(?:maximum (?:context|prompt|model) length (?:is|of)|context size \(|token limit:|tokens allowed \(?"
    r"|configured limit of|input length should be \[1,|n_ctx\":|\d (?:tokens )?>) ?(\d[\d,]{2,12})"
)


def overflow_in(said: str, message: str) -> ContextOverflow | None:
    """`said` is the whole of the server's error, and `message` what to report."""
    if not re.search(_OVERFLOW, said, re.IGNORECASE):
        return None
    window = re.search(_WINDOW, said, re.IGNORECASE)
    return ContextOverflow(message, window=int(window[1].replace(",", "")) if window else None)
