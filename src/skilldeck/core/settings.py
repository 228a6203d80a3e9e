"""The settings of a deck, as skilldeck.toml spells them."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from skilldeck.core.data import Record, Seconds
from skilldeck.core.file_types import USUAL_ATTACHMENTS
from skilldeck.core.messages import COST_PLACES, Usage
from skilldeck.core.model import ModelOptions
from skilldeck.core.selection import SelectionOptions

Count = Annotated[int, Meta(ge=1)]
Price = Annotated[float, Meta(ge=0, le=1e12)]
Origin = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9+.-]*://[^/*\s]+$")]
Callback = Annotated[str, Meta(pattern=r"^https?://[^\s?#{}]+$")]


class Table(Record, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(Table, frozen=True, omit_defaults=False):
    """Bounds on one agent loop. A run stores all of them, so a later default cannot change its replay."""

    turns: Count = 25
    calls: Count = 100
    tokens: Count = 1_000_000
    seconds: Seconds = 900
    result_tokens: Count = 2000  # a longer result is shortened for the model
    preview_tokens: Count = 200  # of the light model's summary of it
    history_tokens: Count = 24_000  # a longer session is compacted


class Withdrawal(Table, frozen=True):
    """Take a skill out of the hand for `seconds` after `failures` failures in a row."""

    failures: Count = 3
    seconds: Seconds = 300


class Prices(Table, frozen=True):
    """Of a million tokens, in any one currency."""

    input: Price
    output: Price
    cached: Price | None = None  # these two are by default the price of input
    cache_write: Price | None = None

    def cost_of(self, usage: Usage) -> float:
        cached = self.input if self.cached is None else self.cached
        cache_write = self.input if self.cache_write is None else self.cache_write
        fresh_tokens = max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0)
        reading = fresh_tokens * self.input + usage.cached_tokens * cached + usage.cache_write_tokens * cache_write
        return round((reading + usage.output_tokens * self.output) / 1_000_000, COST_PLACES)


class Expiry(Table, frozen=True):
    """How long a question stays open, where its skill does not say. One about an unknown outcome never expires."""

    question_seconds: Seconds = 86_400  # for the user
    approval_seconds: Seconds | None = None


class DependencySource(Table, frozen=True):
    """Where a named dependency comes from: exactly one of `value`, `env` and `factory`."""

    value: Any = None
    env: str | None = None
    factory: str | None = None  # "file.py:name" or "package.module:name"
    once: bool = False  # the factory makes one value for the process, which is cleaned up when the deck closes


class Overlay(Table, frozen=True):
    """Keys of a manifest, for the skills that a table of `[rules]` names. One that is left out changes nothing."""

    approval: bool | str | None = None
    check: str = ""
    approver: str = ""
    second_person: bool | None = None
    confirm: bool | str | dict[str, str] | None = None
    untrusted: bool | None = None
    grounded: tuple[str, ...] | dict[str, bool | Literal["user"]] = ()  # parameters
    permissions: tuple[str, ...] = ()
    final: bool | None = None
    repeatable: bool | None = None
    rate_limit: str | None = None
    concurrency: Count | None = None
    timeout: Seconds | None = None


class HookEntries(Table, frozen=True):
    """Each is "file.py:name" or "package.module:name"."""

    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


class LintOptions(Table, frozen=True):
    ignore: tuple[str, ...] = ()


class ServerOptions(Table, frozen=True):
    max_request_bytes: Count = 2_000_000
    requests_per_minute: Count = 6000
    max_runs: Count = 1000  # in flight in one process
    drain_seconds: Seconds = 30
    cors_origins: tuple[Origin, ...] = ()  # of the pages that may call the API from a browser


class TlsOptions(Table, frozen=True):
    """The files are in PEM format."""

    ca_file: str | None = None  # in place of the system's authorities
    cert_file: str | None = None  # with `key_file`, for mutual TLS
    key_file: str | None = None
    server_name: str | None = None  # the name in the server's certificate, if it is not that of the address


class TemporalOptions(Table, frozen=True):
    address: str
    namespace: str = "default"
    task_queue: str = "skilldeck"
    heartbeat_seconds: Seconds = 10
    tls: bool | TlsOptions | None = None  # None: only with an API key


class TelemetryOptions(Table, frozen=True):
    """OpenTelemetry spans for the application's own tracer. skilldeck itself sends nothing anywhere."""

    enabled: bool = True
    content: bool = False


class Settings(Table, frozen=True):
    model: str = "local"
    fallback_models: tuple[str, ...] = ()  # tried in order when `model` is down or rate-limited
    light_model: str | None = None  # summarises long results and old history
    models: dict[str, ModelOptions] = {}  # by "provider:model", or by "provider" for all of its models
    prices: dict[str, Prices] = {}  # named as `models` are
    sources: tuple[str | dict[str, Any], ...] = ()  # what `sync` reads; a table holds a `source` and its options
    system_prompt: str | None = None
    reminder: bool | str = False  # a line after results that asks for a concise answer
    correct_figures: bool = False  # an answer with a figure that rests on nothing goes back to the model, once
    timezone: str | None = None
    files_root: str | None = None  # the one folder that the built-in file skills may reach
    trust_attachments: bool = False  # otherwise their text counts as a stranger's
    attachment_types: tuple[str, ...] = USUAL_ATTACHMENTS  # MIME types, or patterns such as "image/*"
    limits: Limits = Limits()
    selection: SelectionOptions = SelectionOptions()
    withdraw: Withdrawal | None = None
    bindings: dict[str, str] = {}  # skill id to entry
    dependencies: dict[str, DependencySource] = {}
    rules: dict[str, Overlay] = {}  # by skill id or pattern
    hooks: HookEntries = HookEntries()
    expiry: Expiry = Expiry()
    oauth_callback: Callback | None = None  # where a user's browser comes back from signing in to an MCP server
    retention_days: Count = 90
    database: str | None = None  # a PostgreSQL URL
    temporal: TemporalOptions | None = None
    lint: LintOptions = LintOptions()
    server: ServerOptions = ServerOptions()
    otel: TelemetryOptions = TelemetryOptions()

    def model_options(self, name: str) -> ModelOptions:
        return self.models.get(name) or self.models.get(name.partition(":")[0]) or ModelOptions()

    def prices_of(self, name: str) -> Prices | None:
        return self.prices.get(name) or self.prices.get(name.partition(":")[0])
