"""The values that say who or where: accounts, addresses, URLs, phone numbers and ids."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from skilldeck.core.text import pattern
from skilldeck.evidence.dates import take_moments
from skilldeck.evidence.text import as_text, blanked, fold, squeezed

EMAIL = r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
URL = r"(?:\b[A-Za-z][A-Za-z0-9+]{1,15}://|\bwww\.)[\w.~:/?#@!$&+;=%-]{0,2000}[\w/=#-]"
WORD = r"(?<![0-9A-Za-z])[0-9A-Za-z]{1,128}(?:[_-][0-9A-Za-z]{1,128}){0,16}"  # an id, if it has a digit and a letter
MEASURE = r"[0-9]+(?:-?[a-z]+(?:-[a-z]+)*|[A-Z][A-Za-z]{0,2})"  # 23kg, 3rd, 24-hour, 256GB

_DOMAIN = r"(?<![\w@.-])(?:[A-Za-z0-9-]{1,63}\.){1,8}[a-z]{2,24}\b(?:/[\w.~/?#&+=%-]{0,2000}[\w/=#-])?"
_IP_ADDRESS = r"(?<![0-9.])[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?![0-9]|\.[0-9])"
_IBAN = r"\b[A-Za-z]{2}[0-9]{2}(?: [0-9A-Za-z]{4})(?: [0-9]{4}){1,6}(?: [0-9]{1,3}\b)?"
_LONG_NUMBER = r"(?<![\w.,$¥€£-])\+?\(?[0-9](?:[ ()-]{0,2}[0-9]){6,40}(?![\w-]|[.,][0-9])"
_STREET = (
    r"\b[0-9]{1,6} (?:[A-Z][a-z]{1,20} ){1,3}(?:Street|St|Road|Rd|Avenue|Ave|Drive|Dr|Lane|Ln|Boulevard|Blvd|Way)\b"
    r"|[\u4e00-\u9fff]{2}(?:路|街|大道|巷|弄|胡同) ?[0-9]{1,5} ?号"
)
_OWN_REFERENCE = r"(?:attachment|result)://[0-9a-f]{16}\b"
_HANDLE = r"(?<![\w.])@[A-Za-z][\w]{2,40}"
# The first to claim a place has it.
_SHAPES = (URL, EMAIL, _IP_ADDRESS, _DOMAIN, _IBAN, _STREET, _HANDLE)

_NAMES_WHO_OR_WHERE = (
    r"(?:^| )(?:ids?|uid|uuid|accounts?|acct|iban|swift|bic|card|wallet|payee|beneficiary|recipients?|receiver|cc|bcc"
    r"|address|addresses|addr|street|e?mails?|phones?|mobile|tel|telephone|fax|urls?|uri|links?|host|domain|webhook"
    r"|username|handle|channel|number|no|code|sku|ref|reference)(?: ?[0-9])?$|(?:^| )to$|^(?:to|user|order)$"
    r"|账号|帐号|账户|卡号|地址|住址|邮箱|电话|手机|链接|网址|编号|单号|号码|收件人|收款人|收款方|收货人|用户名"
)
_NAMES_A_QUANTITY = (
    r"(?:^| )(?:amount|total|price|cost|fee|sum|balance|budget|yuan|cents|dollars|quantity|count|size|bytes|limit"
    r"|timestamp|time|date|at|seconds|ms)(?: |$)|金额|价格|费用|数量|时间|日期"
)
_LONGEST_WHOLE = 200


class Identifier(NamedTuple):
    value: str
    part_of: str = ""  # the URL whose host it is


def identifiers_in(name: str, value: Any) -> list[Identifier]:
    """In one string or number, by its shape or by the `name` of its field."""
    if isinstance(value, bool):
        return []
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text, words = fold(as_text(value)).strip(), _words_of(name)
    text = pattern(_OWN_REFERENCE).sub("", text)
    if pattern(_NAMES_A_QUANTITY).search(words) and pattern(r"[-0-9., ]+").fullmatch(text):
        return []
    found = list(_by_shape(text))
    if pattern(_NAMES_WHO_OR_WHERE).search(words) and _could_name_one(text):
        is_covered = any(each.value == _without_scheme(text) for each in found)
        if not is_covered:
            found.insert(0, Identifier(text))
    return list(dict.fromkeys(found))


def _words_of(name: str) -> str:
    spaced = pattern(r"(?<=[a-z])(?=[A-Z])|[_.-]").sub(" ", name)
    return spaced.lower().strip()


def _could_name_one(text: str) -> bool:
    _, undated = take_moments(text.lower())
    return 2 <= len(text) <= _LONGEST_WHOLE and bool(undated.strip(" tz"))


def _by_shape(text: str) -> Iterator[Identifier]:
    for shape in _SHAPES:
        compiled = pattern(f"(?a){shape}")
        for found in compiled.findall(text):
            value = _without_scheme(found)
            yield Identifier(value)
            host = re.split(r"[/?#:]", value.split("/")[0].rpartition("@")[2])[0]
            if shape in (URL, _DOMAIN) and host != value:
                yield Identifier(host, part_of=value)
        text = compiled.sub("\0", text)
    moments, _ = take_moments(text.lower())
    text = blanked(text, [(moment.start, moment.end) for moment in moments])
    for number in pattern(f"(?a){_LONG_NUMBER}").findall(text):
        yield Identifier(number)
        if " " in number:  # it may as well be a list of numbers
            yield from (Identifier(each) for each in number.split() if len(squeezed(each)) >= 7)
    yield from (Identifier(word) for word in pattern(WORD).findall(text) if _is_id(word))


def _is_id(word: str) -> bool:
    has_both = any(map(str.isdecimal, word)) and any(map(str.isalpha, word))
    return has_both and len(word) >= 4 and not pattern(MEASURE).fullmatch(word)


def _without_scheme(text: str) -> str:
    return pattern(r"(?i)^(?:[a-z][a-z0-9+]*://)?(?:www\.)?").sub("", text).rstrip("/")
