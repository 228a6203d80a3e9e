"""docs/reference/commands.md: the `--help` of every command."""

import click

from skilldeck.cli import COMMANDS, skilldeck

_INTRODUCTION = """\
# Commands

<!-- Generated from the source by tests/regenerate_docs.py. Do not edit. -->

This page is the `--help` of each command. All of them also take these options:

| Option | Meaning |
|---|---|
| `--home FOLDER` | The folder of the deck's data. By default `SKILLDECK_HOME`, or else the project's `.skilldeck`. |
| `--json` | Print one JSON value, and nothing else. |

| Exit code | Meaning |
|---|---|
| 0 | It succeeded. |
| 1 | The run or a check failed. |
| 2 | The command or its input is wrong. |
| 3 | The run is paused, and waits for a person. |
| 130 | It was interrupted. |
"""
_SHARED_OPTIONS = ("home", "as_json", "help")


def commands_page():
    root = click.Context(skilldeck, info_name="skilldeck")
    parts = [_INTRODUCTION]
    for heading, commands in COMMANDS.items():
        parts.append(f"## {heading}\n")
        for name, *_ in commands:
            parts += _sections(root, name)
    return "\n".join(parts)


def _sections(parent, name):
    command = parent.command.get_command(parent, name)
    context = click.Context(command, parent, name)
    yield f"### {context.command_path}\n\n```text\n{_help(command, context)}```\n"
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from _sections(context, each)


def _help(command, context):
    formatter = click.HelpFormatter(width=88)
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    options = [each for each in command.params if isinstance(each, click.Option)]
    own = [each.get_help_record(context) for each in options if each.name not in _SHARED_OPTIONS]
    if any(own):
        with formatter.section("Options"):
            formatter.write_dl([record for record in own if record])
    command.format_epilog(context, formatter)
    return formatter.getvalue()
