"""The named providers: rows of data over the protocols."""

from typing import Literal

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, Record


class Provider(Record, frozen=True):
    base_url: str  # a name in braces is an environment variable
    key_variable: str
    example: str  # a model's name, for messages
    protocol: Literal["chat", "responses", "messages", "ollama"] = "chat"
    url_variable: str = ""
    url_path: str = ""  # added to an address that has no path
    self_hosted: bool = False  # it may have no key, and any address is its own
    domains: tuple[str, ...] = ()  # of its other hosts, which may be sent its key
    lends_its_name: bool = False  # other vendors' servers are reached by this prefix
    output_limit_field: str = "max_tokens"
    reserved_names: tuple[str, ...] = ()
    type_beside_any_of: bool = True  # whether it accepts that in a schema
    answer_formats: Literal["none", "without_calls", "beside_calls"] = "none"  # when it can enforce a JSON Schema
    takes_pdf: bool = False  # as a part of a message. Other servers may drop one without a word
    body_defaults: JsonObject = {}
    # What it demands of a turn with calls, to be sent where that turn came from elsewhere and has none.
    turn_defaults: JsonObject = {}
    call_defaults: JsonObject = {}


_SOME_REASONING = {"reasoning_content": " "}
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}

_OPENAI = Provider(
    "https://api.openai.com/v1",
    "OPENAI_API_KEY",
    "gpt-6.1-sol",
    "responses",
    "OPENAI_BASE_URL",
    domains=("api.openai.com",),
    lends_its_name=True,
    takes_pdf=True,
    output_limit_field="max_completion_tokens",
    answer_formats="beside_calls",
)
_AZURE = Provider(
    "{AZURE_OPENAI_ENDPOINT}",
    "AZURE_OPENAI_API_KEY",
    "your-deployment",
    "responses",
    url_path="/openai/v1",
    domains=("azure.com", "azure.us", "azure.cn"),
    takes_pdf=True,
    output_limit_field="max_completion_tokens",
    answer_formats="beside_calls",
)
_BEDROCK = Provider(
    "https://bedrock-mantle.{AWS_REGION}.api.aws/anthropic",
    "AWS_BEARER_TOKEN_BEDROCK",
    "anthropic.claude-sonnet-5-5",
    "messages",
    domains=("api.aws", "amazonaws.com"),
    takes_pdf=True,
)
_QWEN = Provider(
    "https://dashscope.aliyuncs.com/compatible-mode/v1",
    "DASHSCOPE_API_KEY",
    "qwen-plus",
    domains=("aliyuncs.com",),
    reserved_names=("search",),
)
_KIMI = Provider(
    "https://api.moonshot.cn/v1",
    "MOONSHOT_API_KEY",
    "kimi-k3",
    domains=("moonshot.cn", "moonshot.ai"),
    type_beside_any_of=False,
    turn_defaults=_SOME_REASONING,
)
_MINIMAX = Provider(
    "https://api.minimaxi.com/v1",
    "MINIMAX_API_KEY",
    "MiniMax-M3",
    domains=("minimaxi.com", "minimax.io"),
    body_defaults={"reasoning_split": True},  # or its reasoning, which must go back, comes inside the text
)

PROVIDERS = {
    "openai": _OPENAI,
    "openai-chat": replace(_OPENAI, protocol="chat", example="your-model"),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "claude-sonnet-5-5",
        "messages",
        "ANTHROPIC_BASE_URL",
        lends_its_name=True,
        takes_pdf=True,
        answer_formats="beside_calls",
    ),
    "ollama": Provider(
        "http://localhost:11434",
        "OLLAMA_API_KEY",
        "qwen3",
        "ollama",
        "OLLAMA_BASE_URL",
        self_hosted=True,
        answer_formats="without_calls",
    ),
    "vllm": Provider(
        "http://localhost:8000/v1",
        "VLLM_API_KEY",
        "Qwen/Qwen3-8B",
        url_variable="VLLM_BASE_URL",
        self_hosted=True,
        answer_formats="without_calls",
    ),
    "azure": _AZURE,
    "azure-chat": replace(_AZURE, protocol="chat", takes_pdf=False),
    "bedrock": _BEDROCK,
    "bedrock-openai": replace(
        _BEDROCK,
        base_url="https://bedrock-mantle.{AWS_REGION}.api.aws/openai/v1",
        protocol="responses",
        example="openai.gpt-5.6-luna",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        "gemini-3.8-flash",
        call_defaults=_NO_SIGNATURE,
        answer_formats="without_calls",
    ),
    "vertex": Provider(
        "https://aiplatform.googleapis.com/v1/projects/{GOOGLE_CLOUD_PROJECT}/locations/global/endpoints/openapi",
        "VERTEX_ACCESS_TOKEN",
        "google/gemini-3.8-flash",
        domains=("googleapis.com",),
        call_defaults=_NO_SIGNATURE,
        answer_formats="without_calls",
    ),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash", turn_defaults=_SOME_REASONING
    ),
    "qwen": _QWEN,
    "qwen-intl": replace(_QWEN, base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    "kimi": _KIMI,
    "kimi-intl": replace(_KIMI, base_url="https://api.moonshot.ai/v1"),
    "zhipu": Provider("https://open.bigmodel.cn/api/paas/v4", "ZHIPUAI_API_KEY", "glm-5.3"),
    "zhipu-intl": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY", "glm-5.3"),
    "doubao": Provider(
        "https://ark.cn-beijing.volces.com/api/v3",
        "ARK_API_KEY",
        "doubao-seed-2-1-lite-260915",
        domains=("volces.com",),
    ),
    "minimax": _MINIMAX,
    "minimax-intl": replace(_MINIMAX, base_url="https://api.minimax.io/v1"),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "qwen/qwen3-32b",
        takes_pdf=True,
        answer_formats="without_calls",
    ),
}
