"""What a preset holds."""

from skilldeck.core.data import JsonObject
from skilldeck.core.stored import Stored

NAME = "preset"


class PresetBody(Stored, frozen=True):
    skill: str  # "id" or "id@version"
    arguments: JsonObject
