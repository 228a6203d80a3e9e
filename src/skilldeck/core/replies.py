"""Reading a chat message as a yes, a no or a change of mind. No model has a say: a message is one only as a whole.

A wrong yes runs a call that the user did not want, and a missed one only has them asked again. So the lists are short,
and a message with anything else in it, such as "yes, but only half" or "好的吧？", is none of these.
"""

import re
import unicodedata
from functools import cache
from typing import Literal

from skilldeck.core.text import pattern

Meaning = Literal["yes", "ok", "no", "withdraw"]  # "ok" agrees, but may also just acknowledge

_LONGEST = 80
_PAUSES = r"[\s,.!;~、。]+"  # after NFKC; a question mark is not among them
_CLAUSE_END = r"[,.!;。\n]+|(?<=了) +"
_HESITATES = r"\.\.|。。"

_YES = (
    "yes|yeah|yep|yup|y|confirm|confirmed|i confirm|i agree|go ahead|proceed|do it|please do|go for it"
    "|是|是的|确认|確認|我确认|确定|確定|我确定|同意|我同意"
)
_OK = (
    "ok|okay|sure|agreed|correct|thats right|thats correct|of course|absolutely|sounds good|sure thing"
    "|好|好的|好啊|好呀|好滴|好嘞|好哒|好吧|对|对的|對|對的|行|行吧|可以|可以的|没问题|沒問題|没错|沒錯"
)
_NO = (
    "no|nope|n|dont|do not|please dont|not now"
    "|不|否|不是|不对|不對|不行|不可以|不同意|不确认|不要|不用|不需要|先不要|先不用|不用了|不必了|不需要了|先不用了"
)
_WITHDRAW = (
    "never mind|nevermind|forget it|forget about it|dont do it|dont do that|dont bother|scratch that"
    "|i changed my mind|ive changed my mind|i have changed my mind|withdraw my request|withdraw the request"
    "|算了|算了吧|撤回申请|撤销申请|我改主意了|我改变主意了|我反悔了"
)
_COURTESY = "please|pls|thanks|thank you|thx|谢谢|謝謝|谢谢你|多谢|麻烦了|麻烦你了|嗯"
_SECOND_THOUGHT = "actually|oh|wait|sorry|那|那就|还是|還是|不好意思|抱歉"  # may stand beside a no, never beside a yes

# "不退了", "撤销退款申请", "I don't want the refund any more". The group is what is given up.
_GIVING_UP = (
    r"我?(?:还是)?先?[不别別](?:想|要|用|需要)?(?![想要用必]了|需要了)([\u4e00-\u9fff]{1,4})了"
    r"|(?:撤[回销]|取消)(?:我的)?([\u4e00-\u9fff]{2,4})申请|\b(?:cancel|withdraw) (?:my|the) ([a-z]{3,}) request\b"
    r"|\b(?:i )?(?:dont|do not|no longer) (?:(?:want|need) (?:to |the |an? |my )?)?"
    r"(?!(?:do|bother|want|need|it|that|this)\b)([a-z]{3,})(?: it| that)?(?: any ?more| after all)?\b"
)
_ABOUT_THE_WAIT = (
    "催",
    "急",
    "着急",
    "等",
    "问",
    "聊",
    "说",
    "hurry",
    "rush",
    "worry",
    "wait",
)  # not about the request
_LONGEST_UNNAMED = 2  # characters; a longer phrase, as in "不跟你说了", may be about anything

# What customers say in place of the text that they were asked for.
_STOP = "cancel|cancel it|cancel that|stop|取消|取消吧"
_NOT_YET = (
    "wait|hold on|hang on|one moment|just a moment|one sec|let me check|let me see|let me think"
    "|i dont know|dont know|not sure|im not sure|hi|hello|leave it|leave it as it is|keep it as it is"
    "|等一下|等下|等等|稍等|稍等一下|我查一下|我看看|我想想|不知道|我不知道|不清楚|你好|您好|在不在"
)
_WANTS_A_PERSON = (
    r"[转轉找接]人工|人工客服|^人工$|[转找]客服"
    r"|\b(?:talk|speak) (?:to|with) (?:an? |the |your )?(?:real |live )?(?:person|human|agent|manager|someone)\b"
    r"|^(?:an? )?(?:real |live )?(?:person|human|agent)(?: please)?$"
)
_ASKS = (
    r"(?:\?|[吗嗎呢]|到哪了|在哪里?|多少钱)$|^(?:请问|为什么|为啥|什么时候)"
    r"|^(?:(?:what|where|when|why|how) (?:is|are|do|does|did|can|will)|whats|wheres|(?:can|could) (?:you|i)) "
)


def meaning_of(message: str) -> Meaning | None:
    if len(message) > _LONGEST:
        return None
    text = _plain(message)
    if _consists_of(text, _YES, f"{_OK}|{_COURTESY}"):
        return None if _hesitates(message) else "yes"
    if _consists_of(text, _OK, _COURTESY):
        return None if _hesitates(message) else "ok"
    if _consists_of(text, _WITHDRAW, f"{_NO}|{_COURTESY}|{_SECOND_THOUGHT}"):
        return "withdraw"
    if _consists_of(text, _NO, f"{_COURTESY}|{_SECOND_THOUGHT}"):
        return "no"
    return None


def withdraws(message: str, request: str, *, is_next: bool) -> bool:
    """Whether the message plainly takes back what `request` describes. `is_next`: nothing else was said since.

    After other talk, a bare "never mind" may be about that, so the message must name what it gives up.
    """
    if len(message) > _LONGEST:
        return False
    text = _plain(message)
    given_up = pattern(_GIVING_UP).search(text)
    if given_up is None:
        return is_next and meaning_of(message) == "withdraw"
    rest = _plain(f"{text[: given_up.start()]} {text[given_up.end() :]}")
    what = next(filter(None, given_up.groups()))
    if what in _ABOUT_THE_WAIT:
        return False
    if _is_named(what, request):
        return not rest or _consists_of(rest, f"{_WITHDRAW}|{_NO}|{_COURTESY}|{_SECOND_THOUGHT}", _COURTESY)
    is_short = what.isascii() or len(what) <= _LONGEST_UNNAMED
    return is_next and is_short and meaning_of(rest) == "withdraw"


def withdraws_in_place_of_text(message: str, request: str) -> bool:
    """Whether the reply to a question for any text gives the request up, as "算了，还是寄到原来的地址吧" does."""
    if _is_only(message, _STOP):
        return True
    return any(withdraws(clause, request, is_next=True) for clause in _first_clauses(message))


def is_not_an_answer(message: str) -> bool:
    """It acknowledges, declines, stalls, asks, or wants a person, and so is not the text that a question asked for.

    A skill would write whatever it is given, so a doubtful message is better left to the model.
    """
    text = _plain(message)
    if pattern(_ASKS).search(text) or pattern(_WANTS_A_PERSON).search(text):
        return True
    return _is_only(message, f"{_OK}|{_NO}|{_WITHDRAW}|{_STOP}|{_NOT_YET}|{_COURTESY}")


def _is_only(message: str, phrases: str) -> bool:
    return len(message) <= _LONGEST and _consists_of(_plain(message), phrases, f"{_COURTESY}|{_SECOND_THOUGHT}")


def _first_clauses(message: str) -> list[str]:
    """Two, since the first may be only "Actually" or "不好意思"."""
    return pattern(_CLAUSE_END).split(unicodedata.normalize("NFKC", message), maxsplit=2)[:2]


def _is_named(word: str, request: str) -> bool:
    """As something that was asked for. After "灯不亮了，我要退货", "不亮了" only repeats the complaint."""
    if word.isascii():
        return re.search(rf"(?<![a-z])(?<!nt )(?<!not ){word}(?![a-z])", _plain(request)) is not None
    return re.search(f"(?<![不没沒]){word}", _plain(request)) is not None


def _plain(message: str) -> str:
    text = unicodedata.normalize("NFKC", message).casefold().replace("'", "").replace("’", "")
    return pattern(_PAUSES).sub(" ", text).strip()


def _hesitates(message: str) -> bool:
    return pattern(_HESITATES).search(unicodedata.normalize("NFKC", message)) is not None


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
    """Where the next phrase may begin. One in letters must end where a word does."""
    ends = []
    for phrase in _listed(phrases):
        end = start + len(phrase)
        following = text[end : end + 1]
        is_cut = phrase.isascii() and following.isascii() and following.isalpha()
        if text.startswith(phrase, start) and not is_cut:
            ends.append(end + 1 if following == " " else end)
    return ends


@cache
def _listed(phrases: str) -> list[str]:
    return phrases.split("|")
