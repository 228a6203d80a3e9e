"""Checking what a caller asks for, and making a run's spec of it. Naming a skill means reading the store."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack, cast

import msgspec
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.files import File
from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.model import Model
from skilldeck.core.plain import to_plain
from skilldeck.core.run import ENGINE_REVISION, RunSpec, new_run_id
from skilldeck.core.settings import Limits
from skilldeck.core.text import count_tokens, suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.host.attachments import admit, listed_files, store_files
from skilldeck.host.ports import Ports
from skilldeck.schema.given import plain_arguments

DEFAULT_REMINDER = "Answer the user concisely from these results, or make the next call if one is still needed."


class RunOptions(TypedDict, total=False):
    """The keyword arguments of `Deck.call`. All are optional."""

    user: str | None  # who is asking, from your own sign-in
    session: str | None  # the id of this user's conversation
    grants: Iterable[str]  # the permissions that the caller has
    model: str | Model | None  # in place of the deck's
    limits: Mapping[str, float]  # any of the `[limits]` settings, for this run
    context: Mapping[str, Any] | None  # plain data that skills read as `ctx.values`, and no model sees
    idempotency_key: str | None  # the same request with the same key, within a day, gives the same run


class AskOptions(RunOptions, total=False):
    """The keyword arguments of `Deck.ask` and `Deck.stream`. All are optional."""

    skills: Iterable[str] | None  # offer only these
    tags: Iterable[str]  # offer only skills that have one of these
    attachments: Iterable[File] | None
    instructions: str | None  # for the model, in this request only
    output_type: Any  # a type or a JSON Schema: the answer is a value of it


def as_ask_options(options: RunOptions, **more: Unpack[AskOptions]) -> AskOptions:
    return cast(AskOptions, {**options, **more})


def ask_spec(ports: Ports, request: str, options: AskOptions, *, own_loop: bool = True) -> RunSpec:
    """`own_loop` is false where the application asks a model itself, whose window we do not know."""
    _refuse_unknown(options, AskOptions.__annotations__)
    files = listed_files(options.get("attachments"))
    request_text(request, may_be_empty=bool(files))
    skills = options.get("skills")
    only = None if skills is None else names(skills, "skills")
    if only:
        catalog = ports.catalogs.current()
        for skill_id in only:
            catalog.choose(skill_id)
    tags = names(options.get("tags", ()), "tags")
    instructions = _instructions(options.get("instructions"))
    spec = _spec(ports, "ask", request, options, only=only, tags=tags, instructions=instructions)
    spec = _with_files(ports, spec, files) if own_loop else spec
    if options.get("output_type") not in (None, str):
        from skilldeck.host.output_types import read_output_type

        wanted = read_output_type(options["output_type"])
        spec = replace(spec, output_schema=wanted.schema, output_type=wanted.name)
    room = ports.models.room(options.get("model") or spec.model) if own_loop else None
    return spec if room is None else replace(spec, limits=_within(spec.limits, room))


def _with_files(ports: Ports, spec: RunSpec, files: Sequence[File]) -> RunSpec:
    """They are stored at once. If no run comes to use them, `prune` deletes them."""
    if not files:
        return spec
    attachments = admit(files, ports.settings)
    store_files(ports.store.database, spec.user, files)
    return replace(spec, attachments=attachments)


def _within(usual: Limits, room: int) -> Limits:
    """The run stores these, so its replay does not depend on what is known of the window by then."""
    history_tokens, result_tokens = min(usual.history_tokens, room // 2), min(usual.result_tokens, room // 3)
    return replace(usual, history_tokens=max(history_tokens, 1), result_tokens=max(result_tokens, 1))


def reply_spec(
    ports: Ports,
    request: str,
    options: AskOptions,
    seen: Sequence[Message] = (),
    session: str = "",
    message_id: str = "",
) -> RunSpec:
    """For the calls of one reply that another loop got from its model, after the messages `seen`.

    `session` and `message_id` are those of earlier replies. Without them, this one begins a chat or a message.
    """
    spec = ask_spec(ports, request, options, own_loop=False)
    spec = _with_files(ports, spec, listed_files(options.get("attachments")))
    return replace(
        spec,
        kind="reply",
        session=spec.session or session or f"loop-{spec.id}",
        message_id=message_id or spec.id,
        history=_latest(seen, spec.limits.history_tokens),
    )


def call_spec(ports: Ports, skill: str, arguments: Mapping[str, Any] | str | None, options: RunOptions) -> RunSpec:
    """`skill` is "id" or "id@version". Raises `NotFound` for one that is not registered."""
    _refuse_unknown(options, RunOptions.__annotations__, tr('Arguments go in a dict: call("id", {"name": value}).'))
    catalog = ports.catalogs.current()
    skill_id, _, version = (skill, "", "") if catalog.exists(skill_name(skill)) else skill.partition("@")
    called = catalog.choose(skill_id).skill
    if version:
        called = catalog.version(skill_id, version)
    if isinstance(arguments, str):
        return _spec(
            ports, "call", skill_id, options, arguments=string(arguments, "arguments"), version=version or None
        )
    files: list[File] = []
    try:
        plain = plain_arguments(dict(arguments or {}), called.input_schema, files)
    except (ValueError, TypeError, RecursionError) as error:
        raise SkilldeckError(
            tr("The arguments are not a JSON object: {error}.", error=error), tr("Pass a dict of plain values.")
        ) from error
    spec = _spec(ports, "call", skill_id, options, arguments=plain, version=version or None)
    return _with_files(ports, spec, files)


def request_text(request: str, *, may_be_empty: bool = False) -> str:
    size = len(string(request, "request").encode())
    if not request.strip() and not may_be_empty:
        raise SkilldeckError(tr("The request is empty."), tr("Say what you want to ask."))
    if size > limits.REQUEST_BYTES:
        cause = tr(
            "A request must have from 1 to {limit:,} bytes of text, and this has {size:,}.",
            limit=limits.REQUEST_BYTES,
            size=size,
        )
        raise SkilldeckError(cause, tr("Say what you want to ask."))
    return request


def names(given: Iterable[str], option: str) -> tuple[str, ...]:
    if isinstance(given, str):
        raise SkilldeckError(
            tr("`{option}` takes a list, not one string.", option=option),
            tr("Write {option}=[{given!r}].", option=option, given=given),
        )
    if not isinstance(given, Iterable):
        raise SkilldeckError(
            tr("`{option}` takes a list, not {given!r:.80}.", option=option, given=given),
            tr("Pass a list of names, or leave it out."),
        )
    return tuple(dict.fromkeys(identifier(name, option) for name in given))


def identifier(value: str, what: str) -> str:
    if not isinstance(value, str) or not 0 < len(value) <= limits.IDENTIFIER_LENGTH or not value.isprintable():
        raise SkilldeckError(
            tr(
                "`{what}` must be a string of 1 to {limit} printable characters, not {value!r:.80}.",
                what=what,
                limit=limits.IDENTIFIER_LENGTH,
                value=value,
            )
        )
    return value


def model_name(ports: Ports, model: str | Model | None) -> str:
    return ports.settings.model if model is None else name_of(model)


def name_of(model: str | Model) -> str:
    if not isinstance(model, str) and not (hasattr(model, "name") and hasattr(model, "reply")):
        raise SkilldeckError(
            tr("{model!r:.80} is not a model.", model=model),
            tr('Pass "provider:model", or a `skilldeck.plugins.Model`.'),
        )
    return identifier(model, "model") if isinstance(model, str) else model.name


def skill_name(given: str) -> str:
    return string(given, "skill", tr("Add the skill, and pass its id."))


def run_name(given: str) -> str:
    return string(given, "run_id", tr("Pass `run.id`."))


def count(given: int, what: str) -> int:
    if not isinstance(given, int) or not 0 < given < 2**63:
        raise SkilldeckError(tr("`{what}` must be a positive whole number, not {given!r:.80}.", what=what, given=given))
    return given


def string(given: str, what: str, mend: str = "") -> str:
    if not isinstance(given, str):
        raise SkilldeckError(tr("`{what}` must be a string, not {type}.", what=what, type=type(given).__name__), mend)
    try:
        given.encode()
    except UnicodeEncodeError as error:
        # A terminal in another encoding hands Python lone surrogates, which no store or model takes.
        raise SkilldeckError(
            tr("`{what}` is not valid UTF-8 at character {position}.", what=what, position=error.start + 1),
            tr("Send UTF-8."),
        ) from error
    return given


def _spec(ports: Ports, kind: Literal["ask", "call"], request: str, options: RunOptions, **rest: Any) -> RunSpec:
    settings, user, session = ports.settings, options.get("user"), options.get("session")
    key = options.get("idempotency_key")
    return RunSpec(
        new_run_id(),
        kind,
        request,
        ENGINE_REVISION,
        _limits(settings.limits, options.get("limits")),
        user=None if user is None else identifier(user, "user"),
        session=None if session is None else identifier(session, "session"),
        grants=names(options.get("grants", ()), "grants"),
        model=model_name(ports, options.get("model")),
        reminder=DEFAULT_REMINDER if settings.reminder is True else settings.reminder or "",
        context=_context(options.get("context")),
        idempotency_key="" if key is None else identifier(key, "idempotency_key"),
        **rest,
    )


def _instructions(given: str | None) -> str:
    if given is None:
        return ""
    size = len(string(given, "instructions").encode())
    if size > limits.INSTRUCTION_BYTES:
        cause = tr(
            "`instructions` may have {limit:,} bytes of text, and these have {size:,}.",
            limit=limits.INSTRUCTION_BYTES,
            size=size,
        )
        raise SkilldeckError(cause, tr("Put what is the same for every request in the system prompt."))
    return given.strip()


def _context(given: Mapping[str, Any] | None) -> JsonObject:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise SkilldeckError(
            tr("`context` must be a dict, not {type}.", type=type(given).__name__), tr('Write context={"name": value}.')
        )
    try:
        plain: JsonObject = to_plain(given)
    except ValueError as error:
        mend = tr("It is stored with the run. Give objects, such as a connection, to `deck.provide`.")
        raise SkilldeckError(tr("`context` must be plain data. {error}", error=error), mend) from error
    size = len(to_json(plain).encode())
    if size > limits.CONTEXT_BYTES:
        cause = tr(
            "`context` may have {limit:,} bytes as JSON, and this has {size:,}.", limit=limits.CONTEXT_BYTES, size=size
        )
        raise SkilldeckError(cause, tr("Pass ids, and let the skills look up the rest."))
    return plain


def _latest(seen: Sequence[Message], room: int) -> tuple[Message, ...]:
    """The evidence for grounded arguments. Every run stores it, so it is bounded as a session's history is."""
    kept: list[Message] = []
    has_request = False
    for message in reversed(_with_names(seen)):
        if not isinstance(message, Reply) and (room > 0 or (isinstance(message, UserMessage) and not has_request)):
            kept.append(message)
            room -= count_tokens(message.content if isinstance(message, ToolResult) else message.text)
            has_request = has_request or isinstance(message, UserMessage)
    return tuple(reversed(kept))


def _with_names(seen: Sequence[Message]) -> list[Message]:
    """A result from another loop does not say which skill gave it, and that one may be untrusted."""
    called: dict[str, str] = {}
    messages: list[Message] = []
    for message in seen:
        if isinstance(message, Reply):
            called.update((call.id, call.name) for call in message.calls)
        if isinstance(message, ToolResult) and not message.name:
            messages.append(replace(message, name=called.get(message.call_id, "")))
        else:
            messages.append(message)
    return messages


def _limits(usual: Limits, given: Mapping[str, float] | None) -> Limits:
    if not given:
        return usual
    _refuse_unknown(given, Limits.__struct_fields__)
    try:
        return msgspec.convert(msgspec.structs.asdict(usual) | dict(given), Limits)
    except msgspec.ValidationError as error:
        raise SkilldeckError(
            tr("Bad limits: {error}.", error=error), tr("Each is a positive number, and `seconds` at most a year.")
        ) from error


def _refuse_unknown(given: Iterable[str], known: Iterable[str], more: str = "") -> None:
    for name in set(given).difference(known):
        mend = suggest(name, known) or tr("They are {known}.", known=", ".join(known))
        raise SkilldeckError(tr("There is no option {name!r}.", name=name), joined(" ", [mend, more]))
