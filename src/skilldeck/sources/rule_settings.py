"""Checking the `[rules]` and `[hooks]` of the settings, as far as that can be done with no skill at hand."""

from msgspec.structs import asdict, replace

from skilldeck.core.document import SourceDocument
from skilldeck.core.settings import Overlay, Settings
from skilldeck.sources.fields import errors_at, rate_problem
from skilldeck.sources.loader import split_entry
from skilldeck.sources.rules import read_approval, read_check


def with_rules_read(document: SourceDocument, settings: Settings) -> Settings:
    for moment, entries in asdict(settings.hooks).items():
        with errors_at(document, f"hooks.{moment}"):
            for entry in entries:
                split_entry(entry)
    tables = {name: _read_table(document, f"rules.{name}", table) for name, table in settings.rules.items()}
    return replace(settings, rules=tables)


def _read_table(document: SourceDocument, path: str, table: Overlay) -> Overlay:
    problem = None if table.rate_limit is None else rate_problem(table.rate_limit)
    if problem:
        raise document.error(f"{path}.rate_limit", *problem)
    if table.approval is not None:
        with errors_at(document, f"{path}.approval"):
            table = replace(table, approval=read_approval(table.approval))
    if table.check:
        with errors_at(document, f"{path}.check"):
            table = replace(table, check=read_check(table.check))
    return table
