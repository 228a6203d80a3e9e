"""Help and messages use ordinary words, and the help explains every command and option."""

import ast
import inspect
import re
import shlex
from pathlib import Path

import click
import pytest

import skilldeck
from skilldeck import cli

SOURCE = Path(skilldeck.__file__).parent

# Each pattern, and what to write instead.
PRIVATE_WORDS = {
    r"mend(s|ed|ing)?": "fix",
    r"(?<!hugging )faces?": "API",
    r"held(?!-out)": "kept back, or contained",
    r"deal(s|t|er)(?! with)": "select, offer",
    r"strangers?": "untrusted",
    r"twins?": "duplicate",
    r"go(es)? on with": "resume",
    r"on record|for the record": "recorded, for the trace",
    r"in doubt": "outcome unknown",
    r"in force": "active, in effect",
    r"in flight": "in progress",
    r"begun": "started",
    r"for want of": "because … is missing",
    r"afresh|anew|for good": "from scratch, again, permanently",
    r"rehearsal|stand-in": "dry run, mock",
    r"time-outs?|set-up|clean-up|plug-ins?": "the word without a hyphen",
}
SQL = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|WHERE)\b")
FOR_MODELS = ("Your reply held no answer.",)  # only models read these, and they were measured as they are


def private_words_in(text):
    found = ((re.search(rf"(?i)\b({pattern})\b", text), better) for pattern, better in PRIVATE_WORDS.items())
    return [f"{match[0]!r} (write: {better}) in {text!r}" for match, better in found if match]


def commands_below(group):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield command
        if isinstance(command, click.Group):
            yield from commands_below(command)


def sentences_in(file):
    """Its string literals of several words. Docstrings and the names of things are no messages."""
    tree = ast.parse(file.read_text("utf-8"))
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            text = re.sub(r"\{\w+[^{}]*\}", "…", node.value)
            if " " in text and not SQL.search(text) and not text.startswith(FOR_MODELS):
                yield text


COMMANDS = [cli.skilldeck, *commands_below(cli.skilldeck)]


def test_the_check_finds_a_private_word():
    assert private_words_in("Mend it, or go on with the run.") and not private_words_in("Amend it on Hugging Face.")


def test_no_message_or_help_has_a_private_word():
    texts = [text for file in SOURCE.rglob("*.py") for text in sentences_in(file)]
    texts += [" ".join(command.help.split()) for command in COMMANDS]
    for template in (SOURCE / "serve/console/templates").iterdir():
        texts += [text for _, text in re.findall(r"""\b_\((["'])(.+?)\1""", template.read_text("utf-8"))]
    assert len(texts) > 2000
    assert [found for text in texts for found in private_words_in(text)] == []


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_the_help_explains_the_command_and_each_option(command):
    summary = inspect.cleandoc(command.help).partition("\n\n")[0]
    assert summary.endswith(".") and "\n" not in summary
    options = [each for each in command.params if isinstance(each, click.Option)]
    assert [option.name for option in options if len((option.help or "").split()) < 3] == []


def test_each_example_in_the_help_is_a_valid_command_line():
    examples = [line for command in COMMANDS for line in re.findall(r"(?m)^ +skilldeck (.+)$", command.help)]
    assert len(examples) > 20
    for example in examples:
        command, arguments = cli.skilldeck, shlex.split(example)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), arguments.pop(0))
        command.make_context(command.name, arguments)  # raises if an option or an argument is wrong
