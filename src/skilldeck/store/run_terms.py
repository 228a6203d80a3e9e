"""What a run can be found by: the words of what was asked and answered, and the skills that it called.

The terms are the same in every database, and need no dictionary. They only narrow a search down: `run_search.py`
then checks each run's own text.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from skilldeck.core.effects import Prepared
from skilldeck.core.masking import Mask
from skilldeck.core.run import Ending, RunSpec
from skilldeck.engine import keys
from skilldeck.store.database import Database, Statement, insert
from skilldeck.store.runs import Step

SHORTEST_BEGINNING = 4  # so many letters also find the longer words that begin with them

_LONGEST_BEGINNING = 16
_LONGEST_NUMBER = 32
_SEARCHED_CHARACTERS = 10_000  # of a request, and as many of its answer
_WORD = re.compile(r"[a-z]+|[0-9]+|[^\W_a-z0-9]+")
_LABEL = "0x"  # no word has both a digit and a letter


class _Asked(msgspec.Struct):
    """The part of a stored `RunSpec` that is searched."""

    kind: str
    request: str
    arguments: Any = None


def words_of(text: str) -> list[str]:
    """Latin words, numbers, and unbroken stretches of any other script."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def sought_terms(word: str) -> list[str]:
    """Those that every run which holds the word has."""
    if not word.isascii():
        return _pairs(word) or [word]
    if word.isdigit():
        return [word[:_LONGEST_NUMBER]]
    return [word[:_LONGEST_BEGINNING]]


def skill_label(skill: str, *, outer: bool) -> str:
    """An `outer` call was made by the run's own model or caller, and not within a workflow."""
    return f"{_LABEL}{'o' if outer else 'a'}{skill.encode(errors='replace')[:200].hex()}"


def labels_of(step_key: str, call: Prepared) -> list[str]:
    place = keys.parent(step_key)
    labels = [skill_label(call.skill, outer=False)]
    if place == keys.DIRECT_CALL or keys.is_own_call(place):
        labels.append(skill_label(call.skill, outer=True))
    return labels


def indexing(spec: RunSpec, ending: Ending, steps: Iterable[Step], mask: Mask) -> Statement:
    """For the batch that ends or pauses a run."""
    labels = [label for step in steps if step.kind == "prepare" for label in labels_of(step.key, step.result)]
    row = {"run": spec.id, "terms": joined(_text(spec, ending, mask), labels)}
    return insert("run_terms", row, "(run) DO UPDATE SET terms = excluded.terms")


def without_secrets(database: Database, run: str, mask: Mask) -> Iterator[Statement]:
    """Once more secrets are known. The row is deleted and made anew, so that its old terms are erased."""
    sql = "SELECT spec, ending, terms FROM runs JOIN run_terms ON run = runs.id WHERE runs.id = ?"
    for spec, ending, terms in database.query(sql, (run,)):
        labels = [term for term in terms.split() if term.startswith(_LABEL)]
        row = {"run": run, "terms": joined(stored_text(spec, ending, mask), labels)}
        yield Statement("DELETE FROM run_terms WHERE run = ?", (run,))
        yield insert("run_terms", row, "DO NOTHING")


def stored_text(spec: str, ending: str | None, mask: Mask) -> str:
    """From the masked copies of a run's records. Nothing is decrypted."""
    asked = msgspec.json.decode(spec.partition("\n")[0], type=_Asked)
    ended = msgspec.json.decode(ending.partition("\n")[0], type=Ending) if ending else Ending("running")
    return _text(asked, ended, mask)


def joined(text: str, labels: Iterable[str]) -> str:
    terms = list(labels)
    for word in words_of(text):
        if not word.isascii():
            terms += word
            terms += _pairs(word)
        elif len(word) <= SHORTEST_BEGINNING or word.isdigit():
            terms.append(word[:_LONGEST_NUMBER])
        else:
            terms += _beginnings(word[:_LONGEST_BEGINNING])
    return " ".join(dict.fromkeys(terms))


def _text(asked: RunSpec | _Asked, ending: Ending, mask: Mask) -> str:
    """A skill's own result may have fields that only an administrator sees, so it counts only if it is a text."""
    is_models_answer = asked.kind == "ask" and ending.stop_reason != "final"
    answer = ending.output if is_models_answer or isinstance(ending.output, str) else None
    return f"{_beginning(mask([asked.request, asked.arguments]))}\n{_beginning(mask(answer))}"


def _beginning(value: Any) -> str:
    pieces, room = [], _SEARCHED_CHARACTERS
    for piece in _texts_in(value):
        pieces.append(piece[:room])
        room -= len(piece) + 1
        if room <= 0:
            break
    return "\n".join(pieces)


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield str(value)


def _beginnings(word: str) -> list[str]:
    """Every one, or a search for "refunded" would have to read each run that says "refund"."""
    return [word[:length] for length in range(SHORTEST_BEGINNING, len(word) + 1)]


def _pairs(word: str) -> list[str]:
    return list(map(str.__add__, word, word[1:]))
