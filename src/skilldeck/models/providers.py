"""The named providers: rows of data over the three protocols."""

from typing import Literal

from skilldeck.core.data import JsonObject, Record


class Provider(Record, frozen=True):
    base_url: str
    key_variable: str
    example: str  # a model's name, for messages
    protocol: Literal["chat", "responses", "messages"] = "chat"
    url_variable: str = ""
    needs_key: bool = True  # at its own URL; a server elsewhere may ask for none
    output_limit_field: str = "max_tokens"
    reserved_names: tuple[str, ...] = ()
    # What it demands of a turn with calls, to be sent where that turn came from elsewhere and has none.
    turn_defaults: JsonObject = {}
    call_defaults: JsonObject = {}


_OPENAI_URL = "https://api.openai.com/v1"
_SOME_REASONING = {"reasoning_content": " "}

PROVIDERS = {
    "openai": Provider(_OPENAI_URL, "OPENAI_API_KEY", "gpt-5", "responses", "OPENAI_BASE_URL"),
    "openai-chat": Provider(
        _OPENAI_URL, "OPENAI_API_KEY", "gpt-4.1", "chat", "OPENAI_BASE_URL", output_limit_field="max_completion_tokens"
    ),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-5", "messages", "ANTHROPIC_BASE_URL"
    ),
    "ollama": Provider(
        "http://localhost:11434/v1", "OLLAMA_API_KEY", "qwen3", url_variable="OLLAMA_BASE_URL", needs_key=False
    ),
    "vllm": Provider(
        "http://localhost:8000/v1", "VLLM_API_KEY", "Qwen/Qwen3-8B", url_variable="VLLM_BASE_URL", needs_key=False
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-chat", turn_defaults=_SOME_REASONING
    ),
    "qwen": Provider(
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        "qwen-plus",
        reserved_names=("search",),
    ),
    "kimi": Provider("https://api.moonshot.cn/v1", "MOONSHOT_API_KEY", "kimi-k2.5", turn_defaults=_SOME_REASONING),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "gemini-2.5-flash",
        call_defaults={"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}},
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "qwen/qwen3-32b"),
}
