"""Where a function skill's code is."""

from skilldeck.core.stored import Stored


class FunctionBody(Stored, frozen=True):
    """With neither `entry` nor `object`, the project binds the skill."""

    entry: str = ""  # "file.py:name" among the skill's files, or "package.module:name"
    object: str = ""  # the name of a function object, which is bound only in its own process
    source: str = ""  # a digest of code that is not stored
