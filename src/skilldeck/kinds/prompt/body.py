"""What a prompt skill holds."""

from typing import ClassVar

from skilldeck.core.stored import Stored

NAME = "prompt"


class PromptBody(Stored, frozen=True):
    when_absent: ClassVar = {"regenerations": 1}

    template: str
    model: str | None = None
    regenerations: int = 1  # how often the model is asked again for the format
