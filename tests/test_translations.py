"""The runtime's messages have their Chinese, and stay translatable on their way to the console."""

import ast
import copy
import json
import pickle
import re
from functools import cache
from pathlib import Path
from string import Formatter
from typing import get_args

import msgspec
import pytest

import skilldeck
from skilldeck import ClientError, TransientError, skill
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import Failure, FailureKind
from skilldeck.core.masking import Mask
from skilldeck.core.run import Status
from skilldeck.core.stored_messages import record_from_json, record_to_json
from skilldeck.core.translatable import as_clause, joined, tr, translated
from skilldeck.deck.inside import runtime_of
from skilldeck.host.views import load_run
from skilldeck.serve.console.rendering import chinese_words
from skilldeck.serve.languages import CHINESE_MESSAGES, chinese_messages, in_language
from skilldeck.store.audit import Action

SOURCE = Path(skilldeck.__file__).parent
# What a message is given to, and the names that it is usually put together under.
TAKE_MESSAGES = re.compile(r"\w*Error|NotFound|NotAllowed|Conflict|Refusal|NoRoom|Failure|final_failure|Unreadable")
MESSAGE_NAMES = {"cause", "mend", "fix", "message", "hint", "advice", "summary"}
CATALOGUE = {"No {what} in {place!r:.6}.": "{place} 中没有{what}。", "key": "键", "; ": "；"}


@cache
def modules():
    """Those of the server, and all others that have translated messages."""
    sources = {file.relative_to(SOURCE): file.read_text("utf-8") for file in SOURCE.rglob("*.py")}
    return {
        file: ast.parse(source)
        for file, source in sources.items()
        if "core.translatable import" in source or file.parts[:2] in (("serve", "api"), ("serve", "console"))
    }


def calls_of_tr():
    for file, tree in modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "tr":
                yield f"{file}:{node.lineno}", node


def placeholders(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name is not None}


def has_words(node):
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    texts = [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return any(re.search(r"[A-Za-z]{2,} [a-z]{2,}", text) for text in texts)


def in_chinese(message):
    return in_language(message, "zh")


def test_every_message_has_its_chinese_with_the_same_placeholders():
    chinese, faults = chinese_messages(), []
    for place, call in calls_of_tr():
        assert isinstance(call.args[0], ast.Constant), f"{place}: the template must be a literal"
        template, given = call.args[0].value, {keyword.arg for keyword in call.keywords}
        if given and placeholders(template) != given:
            faults.append(f"{place}: the values are not those of the template")
        if template not in chinese:
            if re.search("[A-Za-z]{2}", re.sub(r"\{\w[^{}]*\}", "", template)):
                faults.append(f"{place}: add {template!r} to a file in {CHINESE_MESSAGES.relative_to(SOURCE)}")
        elif given and placeholders(chinese[template]) != given:
            faults.append(f"{place}: the Chinese has other placeholders")
        elif given:
            chinese[template].format_map(dict.fromkeys(given, ""))  # the values come formatted, as text
    assert not faults, "\n".join(faults)


def test_the_catalogue_has_no_message_that_is_gone():
    templates = {call.args[0].value for _, call in calls_of_tr()}
    assert len(templates) > 1000
    assert chinese_messages().keys() - templates == {"; ", ", ", " and ", " or ", ", or "}


def test_no_error_or_failure_is_left_out_of_translation():
    found = []
    for file, tree in modules().items():
        for node in ast.walk(tree):
            texts = []
            if isinstance(node, ast.Call) and TAKE_MESSAGES.fullmatch(name := ast.unparse(node.func)):
                texts = [] if name == "AssertionError" else node.args
            elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in MESSAGE_NAMES:
                texts = [node.value]
            found += [f"{file}:{text.lineno}: wrap it in tr()" for text in texts if has_words(text)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("names", [Action, FailureKind, Status], ids=["audit actions", "failures", "statuses"])
def test_every_recorded_kind_has_its_chinese(names):
    assert set(get_args(names)) - chinese_words().keys() == set()


def test_a_message_is_its_english_to_all_but_the_console():
    message = tr("No {what} in {place!r:.6}.", what=tr("key"), place="{x} and more")
    english = "No key in '{x} a."

    assert (message, str(message), f"{message}", repr(message)) == (english, english, english, repr(english))
    assert json.dumps(message).encode() == msgspec.json.encode(message) == f'"{english}"'.encode()
    assert {english: 1}[message] == 1
    for each in (message, copy.deepcopy(message), pickle.loads(pickle.dumps(message)), as_clause(message)):
        assert translated(each, CATALOGUE) == "'{x} a 中没有键。"


def test_only_what_the_runtime_said_is_translated():
    message = joined("; ", [tr("key"), "key", "", tr("Not in the catalogue: {what}", what=tr("key"))])

    assert message == "key; key; Not in the catalogue: key"
    assert translated(message, CATALOGUE) == "键；key；Not in the catalogue: 键"


def test_a_stored_record_has_each_value_once_and_gives_the_templates_back():
    message = tr("No {what} in {place!r:.6}.", what=joined("; ", [tr("key"), "鑰匙🔑"]), place="a")
    twice = tr("{name} {{and}} {other} and {name}", name=tr("key"), other="x")
    stored = record_to_json(Outcome({"said": "key"}, Failure("client", message), notes=("key", twice)))

    read = record_from_json(stored, Outcome)

    assert stored.count("鑰匙") == 1 and read == msgspec.json.decode(stored, type=Outcome)
    assert translated(read.failure.message, CATALOGUE) == "'a' 中没有键；鑰匙🔑。"
    assert [translated(note, CATALOGUE) for note in read.notes] == ["key", "键 {and} x and 键"]
    edited = record_from_json(stored.replace("鑰匙🔑", "***, longer"), Outcome)
    assert translated(edited.failure.message, CATALOGUE) == "No key; ***, longer in 'a'."


@pytest.mark.parametrize(
    ("secret", "shown"),
    [("s3cret-1", "'a' 中没有***。"), ("cret-1 in 'a", "No s3***'."), ("x", "'a' 中没有s3cret-1。")],
)
def test_a_secret_is_masked_in_every_language(secret, shown):
    message = tr("No {what} in {place!r:.6}.", what="s3cret-1", place="a")
    assert translated(Mask([secret])(message), CATALOGUE) == shown


def test_a_run_is_read_from_the_store_with_its_messages_and_not_the_skills(make_deck):
    errors = [TransientError(), ClientError("Try again later.")]  # the second is also a message of the runtime

    @skill(effect="read", retries=1)
    def stock(count: int) -> int:
        raise errors.pop(0)

    deck = make_deck()
    deck.add(stock)
    made = deck.call("stock", {"count": "2"})

    run = load_run(runtime_of(deck).store, made.id)

    [call] = run.calls
    assert call.repairs == ['count: read "2" as 2'] and in_chinese(call.repairs[0]) == 'count：把 "2" 识别为 2'
    assert re.fullmatch(r"第 1 次尝试失败，[\d.]+ 秒后重试：技能依赖的服务暂时不可用。", in_chinese(call.notes[0]))
    assert (in_chinese(run.error.message), in_chinese(run.error.hint)) == (
        "Try again later.",
        "请修正参数，或询问用户。",
    )
    assert "$templates" not in json.dumps(run.to_dict())
