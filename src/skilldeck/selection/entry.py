"""What the index keeps of a skill: each term with its impact, the part of BM25F that no other skill affects."""

from collections.abc import Iterable

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.skill import Skill
from skilldeck.selection.exclusions import without_exclusions
from skilldeck.selection.links import links_of, pack_term
from skilldeck.selection.words import length, name_term, pairs, parts, stems, stems_of, words

SATURATION = 1.5  # BM25's k1
MOST_IMPACT = 255
FIELD_CHARACTERS = 20_000


class FieldWeight(Record, frozen=True):
    weight: float
    # In words. A constant rather than the deck's mean, so that adding a skill changes no other skill's impacts.
    usual_length: float
    length_effect: float  # BM25's b
    with_pairs: bool = True


NAMES = FieldWeight(1.5, 1, 0)
KEYWORDS = FieldWeight(1.5, 1, 0, with_pairs=False)
DESCRIPTION = FieldWeight(1, 12, 0.5)
EXAMPLES = FieldWeight(1, 20, 0.5)
PARAMETERS = FieldWeight(0.5, 30, 0.6, with_pairs=False)
HINTS = FieldWeight(1, 60, 0.5)


class EmbeddingText(Record, frozen=True, array_like=True):
    """What an embedding model reads."""

    names: str
    purpose: str
    parameters: str

    def text(self) -> str:
        text = f"{_spelt_out(self.names)}: {self.purpose.strip()}"
        parameters = _spelt_out(self.parameters)
        return f"{text} ({parameters})" if parameters else text


def _spelt_out(identifiers: str) -> str:
    return " ".join(part for word in words(identifiers) for part in parts(word))


class IndexEntry(Record, frozen=True):
    impacts: dict[str, int]
    headline: str  # the stems of its id and name
    summary: EmbeddingText
    pack: str
    needs: str  # terms, joined by spaces


def entry_for(skill: Skill) -> IndexEntry:
    names = f"{skill.id} {skill.name}"
    keywords = " ".join((*skill.keywords, *skill.tags))
    description = without_exclusions(skill.description[:FIELD_CHARACTERS])
    parameters, details = _schema_text(skill.input_schema)
    impacts = _impacts(
        (NAMES, names),
        (KEYWORDS, keywords),
        (DESCRIPTION, description),
        (EXAMPLES, "\n".join(skill.examples)),
        (PARAMETERS, " ".join((*parameters, *details))),
    )
    impacts |= {name_term(name): MOST_IMPACT for name in (skill.id, skill.name) if name}
    links = links_of(skill)
    impacts |= dict.fromkeys(links.supplies, 1)
    if links.pack:
        impacts[pack_term(links.pack)] = 1
    purpose = " ".join((description, keywords, *skill.examples))
    return IndexEntry(
        impacts,
        headline=" ".join(stems(names)),
        summary=EmbeddingText(names, purpose[:2000], " ".join(parameters)[:500]),
        pack=links.pack,
        needs=" ".join(links.needs),
    )


def hint_impacts(requests: Iterable[str]) -> dict[str, int]:
    return _impacts((HINTS, "\n".join(requests)))


def _impacts(*fields: tuple[FieldWeight, str]) -> dict[str, int]:
    counts: dict[str, float] = {}
    for field, text in fields:
        found = words(text[:FIELD_CHARACTERS])
        if not found:
            continue
        terms = stems_of(found)
        relative_length = length(terms) / field.usual_length
        weight = field.weight / (1 + field.length_effect * (relative_length - 1))
        if field.with_pairs:
            terms += pairs(found)
        for term in terms:
            counts[term] = counts.get(term, 0.0) + weight
    return {term: int(MOST_IMPACT * count / (count + SATURATION)) + 1 for term, count in counts.items()}


def _schema_text(schema: JsonObject) -> tuple[list[str], list[str]]:
    """The names of the parameters, and their descriptions and choices, nested ones included."""
    names: list[str] = []
    found: list[str] = []
    pending: list[object] = [schema]
    while pending:
        node = pending.pop()
        if not isinstance(node, dict):
            continue
        for key, value in node.items():
            if isinstance(value, str):
                if key in ("description", "default", "const"):
                    found.append(value)
            elif isinstance(value, list):
                if key == "enum":
                    found.extend(map(str, value))
                elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
                    pending.extend(value)
            elif key in ("properties", "$defs", "definitions") and isinstance(value, dict):
                names.extend(value)
                pending.extend(value.values())
            elif key in ("items", "additionalProperties"):
                pending.append(value)
    return names, found
