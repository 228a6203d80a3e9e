"""Reading a chat message as a yes, a no or a change of mind. No model has a say: a message is one only as a whole.

A wrong yes runs a call that the user did not want, and a missed one only has them asked again. So the lists are short,
and a message with anything else in it, such as "yes, but only half" or "好的吧？", is none of the three.
"""

import re
import unicodedata
from functools import cache
from typing import Literal

Meaning = Literal["yes", "no", "withdraw"]

_LONGEST = 80
_PAUSES = re.compile(r"[\s,.!;~、。]+")  # after NFKC; a question mark is not among them

_YES = (
    "yes|yeah|yep|yup|y|ok|okay|sure|confirm|confirmed|i confirm|i agree|agreed|correct|thats right|thats correct"
    "|go ahead|proceed|do it|please do|of course|absolutely|sounds good"
    "|好|好的|好啊|好呀|好吧|是|是的|对|对的|對|對的|嗯|嗯嗯|行|行吧|可以|可以的|确认|確認|我确认|确定|確定|我确定|同意|我同意"
    "|没问题|沒問題|没错|沒錯"
)
_NO = (
    "no|nope|n|no way|dont|do not|please dont|not now"
    "|不|否|不是|不对|不對|不行|不可以|不同意|不确认|不要|不用|不需要|先不要|先不用"
)
_WITHDRAW = (
    "never mind|nevermind|forget it|forget about it|i changed my mind|ive changed my mind|i have changed my mind"
    "|dont do it|dont do that|dont bother|scratch that|withdraw it|withdraw that|withdraw my request"
    "|算了|算了吧|还是算了|还是算了吧|還是算了|不用了|不必了|不需要了|先不用了|撤回|撤回吧|撤回申请|撤销申请|我改主意了|我反悔了"
)
_COURTESY = "please|thanks|thank you|thx|sorry|谢谢|謝謝|谢谢你|多谢|麻烦了|麻烦你了|不好意思|抱歉"
_SECOND_THOUGHT = "actually|oh|wait|那|那就|还是|還是"  # these may stand before a no, and never beside a yes
# "不退了", "我不想换了": giving up whatever it was. It counts only beside a plain no or withdrawal.
_GIVING_UP = "我?先?(?:不|别|別)(?:想|要|用)?[\u4e00-\u9fff]{1,2}了"


def meaning_of(message: str) -> Meaning | None:
    if len(message) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", message).casefold().replace("'", "").replace("’", "")
    if ".." in text or "。。" in text:  # "ok…" hesitates
        return None
    text = _PAUSES.sub(" ", text).strip()
    if _consists_of(text, _YES, _COURTESY):
        return "yes"
    if _consists_of(text, _WITHDRAW, f"{_NO}|{_COURTESY}|{_SECOND_THOUGHT}|{_GIVING_UP}"):
        return "withdraw"
    if _consists_of(text, _NO, f"{_COURTESY}|{_SECOND_THOUGHT}|{_GIVING_UP}"):
        return "no"
    return None


def _consists_of(text: str, needed: str, allowed: str) -> bool:
    """Whether the text is nothing but such phrases, at least one of them `needed`."""
    reached = {(0, False)}  # each place that whole phrases lead to, and whether a needed one was among them
    for start in range(len(text)):
        for has_needed in (False, True):
            if (start, has_needed) in reached:
                reached |= {(end, True) for end in _ends(text, start, needed)}
                reached |= {(end, has_needed) for end in _ends(text, start, allowed)}
    return (len(text), True) in reached


def _ends(text: str, start: int, phrases: str) -> list[int]:
    matches = (phrase.match(text, start) for phrase in _patterns(phrases))
    return [match.end() for match in matches if match]


@cache
def _patterns(phrases: str) -> list[re.Pattern[str]]:
    """A phrase in letters must end where a word does."""
    alternatives = re.split(r"\|(?![^(]*\))", phrases)
    return [re.compile(rf"{each}(?![a-z]) ?" if each.isascii() else f"{each} ?") for each in alternatives]
