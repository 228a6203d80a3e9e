"""What the runtime itself says to an application's users, in their language."""

from collections.abc import Iterable

from skilldeck.core.text import pattern

LANGUAGES = ("en", "zh")
DEFAULT_LANGUAGE = "en"

_HAN = "[\u3400-\u9fff]"
_KANA = "[\u3040-\u30ff]"
_WORD = r"(?<![\w@./-])[^\W\d_]{2,}(?![\w@/-]|\.\w)"  # and no part of an id, an address or a link
_WORDS_OF_A_SENTENCE = 2

_TEXTS = {
    "approval": {
        "en": "This needs approval first. It has been passed on, and has not been done yet.",
        "zh": "此操作需要审批，已提交，目前尚未执行。",
    },
    "outcome_unknown": {
        "en": "This may already have been done, so a person is checking before it is tried again.",
        "zh": "此操作可能已经执行过，正在由人工核实，暂不重复执行。",
    },
    "confirm": {"en": "Please confirm: {action}", "zh": "请确认：{action}"},
    "amended": {"en": "This was approved with a change.", "zh": "审批已通过，但内容有调整。"},
    "yes_or_no": {"en": "Reply yes or no.", "zh": "请回复“确认”或“不用”。"},
    "argument": {"en": "{name}: {value}", "zh": "{name}：{value}"},
    "true": {"en": "yes", "zh": "是"},
    "false": {"en": "no", "zh": "否"},
    "form": {"en": "Reply with one line for each, as “name: value”.", "zh": "请每项一行，按“名称：内容”回复。"},
    "tick": {"en": "I confirm", "zh": "我确认"},
    "answer": {"en": "Your answer", "zh": "你的回答"},
    "visit": {
        "en": "Open this link, and reply yes once you are done there.",
        "zh": "请打开下面的链接，完成后回复“确认”。",
    },
    "sign_in": {"en": "Please sign in to go on.", "zh": "请先登录再继续。"},
    "withdrawn": {"en": "The request was withdrawn, and goes no further.", "zh": "该请求已撤回，不再继续。"},
    "expired": {
        "en": "The request got no answer in time, and goes no further. Ask again if you still want it.",
        "zh": "该请求未及时得到答复，已失效。如仍需要，请重新提出。",
    },
    "superseded": {"en": "A later request has taken the place of this one.", "zh": "该请求已被之后的请求取代。"},
}


def say(name: str, language: str, /, **values: str) -> str:
    texts = _TEXTS[name]
    return texts.get(language, texts[DEFAULT_LANGUAGE]).format(**values)


def language_in(text: str) -> str:
    """ "zh" or "en", or "" for a text that does not tell, such as "SO1002" or "OK"."""
    characters = 0 if pattern(_KANA).search(text) else len(pattern(_HAN).findall(text))
    words = len(pattern(_WORD).findall(pattern(_HAN).sub(" ", text)))
    if characters and characters >= words:  # an English sentence may well hold a Chinese name
        return "zh"
    return "en" if words >= _WORDS_OF_A_SENTENCE else ""


def language_of(texts: Iterable[str]) -> str:
    """That of the first text that tells."""
    return next(filter(None, map(language_in, texts)), DEFAULT_LANGUAGE)
