"""Whether a prompt skill says what its answer must be like."""

import re
from collections.abc import Iterator

from skilldeck.core.kind import Flaw
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.core.wording import language_in

_TEMPLATE_CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}")
_CONSTRAINT = re.compile(
    r"""
    \b(?:\d+|an?|one|two|three|four|five|six|ten|single|few)[\ -](?:\w+\ )?
        (?:word|sentence|line|paragraph|character|bullet|point|item|number|headline|title)s?\b
    | \b(?:at\ most|no\ (?:more|longer)\ than|nothing\ else|(?:must|do)\ not|don't|never|yes\ or\ no|one\ of
        |json|yaml|csv|markdown|plain\ text|format|bullets?|as\ a\ (?:list|table))\b
    | \b(?:reply|answer|respond|return|output|give)\ (?:with\ |in\ )?(?:only|just|exactly)\b
    | [\d一二两三四五六七八九十百几]+\s*(?:个字|个词|字|句|段|条|点|行) | 不超过|不多于|以内|最多|至多|不要|不得|禁止
    | 格式|表格|列表|纯文本|[只仅](?:输出|返回|回答|给出)|是或否
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_OF_ANY_TEXT = {"type", "description", "title"}  # a schema with no more than these lets any answer through


def check_output(skill: Skill, template: str) -> Iterator[Flaw]:
    schema = skill.output_schema
    has_shape = schema and not (schema.get("type") == "string" and schema.keys() <= _OF_ANY_TEXT)
    wording = _TEMPLATE_CODE.sub("1", template)  # as in "{{ count }} words"
    if has_shape or _CONSTRAINT.search(wording):
        return
    rewrite = "Answer in <which form>, in at most <how many> words, with nothing else."
    if language_in(wording) == "zh":
        rewrite = "以<何种格式>回答，不超过<多少>字，不要输出其他内容。"
    message = tr("Neither the prompt nor an output schema limits the answer's form, length or content.")
    yield Flaw("no-output-constraint", "prompt", message, rewrite)
