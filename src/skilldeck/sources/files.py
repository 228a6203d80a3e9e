"""Reads one file: as a manifest, or through the kind that claims it."""

import os
import sys
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.reader import Reader
from skilldeck.core.skill import Reading
from skilldeck.core.translatable import tr
from skilldeck.sources.manifest import read_manifest, top_keys
from skilldeck.sources.options import refuse_options
from skilldeck.sources.source_file import YAML_SUFFIXES, File


def read_file(file: File, options: dict[str, Any]) -> Reading:
    shown = os.fsencode(file.path).decode(sys.getfilesystemencoding(), "backslashreplace")
    if shown != str(file.path):
        raise SkilldeckError(tr("A name in its path is not UTF-8."), tr("Rename that file or folder."), file=shown)
    if reader := _reader_of(file):
        return reader.read_file(file, options)
    refuse_options(options, file.path)
    if file.suffix not in YAML_SUFFIXES:
        mend = tr("Give a .yaml manifest, a .py file, a SKILL.md, a .json or .jsonl list of definitions, or a folder.")
        raise SkilldeckError(tr("This kind of file contains no skills."), mend, file=file.path)
    from skilldeck.sources.yaml_reader import read_yaml

    return read_manifest(read_yaml(file.path))


def _reader_of(file: File) -> Reader | None:
    is_plainly_a_manifest = file.suffix in YAML_SUFFIXES and len(file.top_keys) == 1 and file.top_keys[0] in top_keys()
    if is_plainly_a_manifest:
        return None
    for kind in KINDS:
        if kind.reader.claims(file):
            return kind.reader
    return next((kind.reader for kind in KINDS if file.suffix in kind.reader.unclaimed_suffixes), None)
