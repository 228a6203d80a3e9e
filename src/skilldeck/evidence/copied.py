"""The quick way through the check of an answer. Most answers have no figure, or copy each one as it stands."""

from skilldeck.core.text import pattern
from skilldeck.evidence.text import Text

_IN_CHINESE = "[一二两三四五六七八九十百千万][元块美月点]"
_MOST_TOKENS = 100
_TOKEN = r"(?a)(?<![\w.,:/@+-])[A-Za-z_.,:/+-]*+[0-9@][\w.,:/@+-]*"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# Where digits may mean something else than they do alone: in a date, a time, a share or a long number.
_NEEDS_READING = (
    r"[0-9] ?(?:[0-9%年月日号点万亿千百]|[ap]\.?m|percent|thousand|[mb]illion)(?<![0-9][0-9])|://"
    rf"|{_MONTH}[a-z.,]* (?:the )?[0-9]"
    rf"|[0-9](?:st|nd|rd|th)? (?:of )?{_MONTH}"
)


def may_hold_a_figure(answer: str) -> bool:
    if "@" in answer or "://" in answer or pattern(r"\d").search(answer):
        return True
    return not answer.isascii() and pattern(_IN_CHINESE).search(answer) is not None


def only_copies(answer: str, given: Text) -> bool:
    """True if every figure stands in `given` as it is written. False says only that the answer must be read."""
    if pattern(_NEEDS_READING).search(answer.lower()):
        return False
    if not answer.isascii() and pattern(rf"[^\D0-9]|{_IN_CHINESE}").search(answer):
        return False
    tokens = set(pattern(_TOKEN).findall(answer))
    return len(tokens) <= _MOST_TOKENS and all(_stands_in(given, token.strip(".,:")) for token in tokens)


def _stands_in(given: Text, token: str) -> bool:
    if not pattern(r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?").fullmatch(token):
        return given.holds_as_written(token)
    digits = token.replace(",", "")
    return given.states(digits.rstrip("0").rstrip(".") if "." in digits else digits)
