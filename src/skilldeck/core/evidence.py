"""What is known of where a value came from: one in a call's arguments, or a figure in an answer."""

from typing import Literal

from skilldeck.core.data import Record, to_json
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr

FigureKind = Literal["number", "date", "time", "id"]


class ValueOrigin(Record, frozen=True, omit_defaults=False):
    """A value in a call that neither the user nor anything trusted gave, and where it stands instead.

    result: in the result of the untrusted skill `name`, whose call has the key `call` in the run `run`.
    attachment: in the file `name`.
    unread: in no text at all, so it may have been read from `name`, an image or the like.
    unseen: the field takes only the user's words, and the call came by a door that does not show them.
    """

    argument: str  # such as "account" or "payees[0].iban"
    value: str
    source: Literal["result", "attachment", "unread", "unseen"]
    name: str = ""
    run: str = ""
    call: str = ""
    excerpt: str = ""  # the words around it, which a stranger wrote

    def __str__(self) -> str:
        return str(self.as_sentence())

    def as_sentence(self) -> str:
        return tr(
            "{argument}: {value} {where}.",
            argument=self.argument,
            value=to_json(clip(self.value, 200)),
            where=self._where(),
        )

    def as_note(self) -> str:
        """For the trace, which has the value already."""
        return tr("a value in {argument} {where}", argument=self.argument, where=self._where())

    def _where(self) -> str:
        return {
            "result": tr("came from the result of {name}, which is untrusted", name=self.name),
            "attachment": tr("came from the attachment {name}", name=self.name),
            "unread": tr("is in nothing that the user said, and may have been read from {name}", name=self.name),
            "unseen": tr("must be the user's own words, which this client does not pass on"),
        }[self.source]


class Figure(Record, frozen=True, omit_defaults=False):
    """A number, date, time or id in an answer."""

    text: str  # as the answer has it
    kind: FigureKind
    start: int  # where it first stands in the answer, in characters
