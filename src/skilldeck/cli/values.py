"""Values of options that several commands take."""

import re

import click

from skilldeck.cli.command import comma_list

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def seconds_in(text: str) -> float:
    """Of a length of time such as 90s or 1.5h. It is 0 for any other text."""
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?)\s*([smhd])", text.lower())
    return float(found[1]) * _SECONDS_IN[found[2]] if found else 0


def version_list(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    parts = [value.rpartition("@") for value in comma_list(context, parameter, values)]
    versions = {skill: version for skill, _, version in parts if skill and version}
    if len(versions) < len(parts):
        raise click.BadParameter("write one version of each skill as ID@VERSION, such as order_status@1.0.2.")
    return versions
