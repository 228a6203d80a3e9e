"""The ways that model families write calls and reasoning as text. All of it is data: `written.py` reads by it."""

import re
from typing import Literal

from skilldeck.core.data import Record


class Format(Record, frozen=True):
    """One call. The fields are regular expressions, which are compiled only when a reply holds a tag."""

    head: str  # up to the arguments; its last group that matched is the skill's name
    end: str = ""  # what must follow the arguments
    opens: str = ""  # how it begins, if it may stand without a wrapper
    only_after: str = ""  # the one wrapper after which the head means a call
    quote: str = ""  # the literal mark round a string, where the arguments are JSON but for that
    # For arguments that are written as tags:
    parameter: str = ""  # up to the value; group 1 is the name, and group 2 says whether the value is text
    parameter_end: str = ""  # a closing tag, or the opening of another parameter
    layout: Literal["inline", "own lines"] = "inline"


# Tags round one call or several, each with its closing tag. JSON calls may follow any of them.
WRAPPERS = {
    "<tool_call>": "</tool_call>",  # Hermes, Qwen, GLM
    "<tool_calls>": "</tool_calls>",
    "[TOOL_CALLS]": "",  # Mistral
    "<|python_start|>": "<|python_end|>",  # Llama
    "<|python_tag|>": "",
    "<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>",  # DeepSeek
    "<｜tool▁call▁begin｜>": "<｜tool▁call▁end｜>",
    "<|tool_calls_section_begin|>": "<|tool_calls_section_end|>",  # Kimi
    "<|tool_call_section_begin|>": "<|tool_call_section_end|>",
    "<|tool_call_begin|>": "<|tool_call_end|>",
    "<minimax:tool_call>": "</minimax:tool_call>",
    "<function_calls>": "</function_calls>",
    "<|tool_call>": "<tool_call|>",  # Gemma
    "<start_function_call>": "<end_function_call>",
    "<seed:tool_call>": "</seed:tool_call>",
    "<longcat_tool_call>": "</longcat_tool_call>",
    "<|tool_call|>": "<|/tool_call|>",  # Granite, Phi
    "<|tool_call_start|>": "",  # LFM, which closes as Kimi does
    "<TOOLCALL>": "</TOOLCALL>",  # Nemotron
    "[TOOL_CALL]": "[/TOOL_CALL]",
    "[TOOL_REQUEST]": "[END_TOOL_REQUEST]",  # LM Studio
    "<function_call>": "</function_call>",
    "<|FunctionCallBegin|>": "<|FunctionCallEnd|>",  # Doubao
    "<|action_start|>": "<|action_end|>",  # InternLM
    "<|plugin|>": "",
    "<|START_ACTION|>": "<|END_ACTION|>",  # Command
    "<|tools_prefix|>": "<|tools_suffix|>",  # Apertus
}

_NAME = r"[^\s<>\[\]{}\"']{1,200}+"
_WORD = r"[\w.-]{1,200}+"
_KEY = r"[^<>\"'\n]{1,200}+"
_DSML = r"\s?[|｜‖]{1,2}\s?DSML\s?[|｜‖]{1,2}\s?"
_DSML_WRAPPER = rf"{_DSML}(?:tool_|function_)?calls\s?>"
_ASSISTANT = r"(?:<\|start\|>assistant ?)?"
_CHANNEL = r"<\|channel\|>[a-z]{1,20}+ ?"
_CONTENT_TYPE = r"\s*+(?:<\|constrain\|>)?\s*+(?:json|code)?\s*+<\|message\|>"

FORMATS = {
    "Qwen": Format(
        opens="<function=",
        head=rf"""<function=["']?({_NAME})["']?>""",
        parameter=rf"""<parameter=["']?({_KEY})["']?>""",
        parameter_end="</parameter>|<parameter=",
        layout="own lines",
        end="</function>",
    ),
    "DeepSeek": Format(
        opens=rf"<{_DSML}invoke\b",
        head=rf'<{_DSML}invoke\s++name="({_NAME})"\s*+>',
        parameter=rf'<{_DSML}parameter\s++name="([^"\n]{{1,200}}+)"(?:\s++string="(true|false)")?\s*+>',
        parameter_end=rf"</{_DSML}parameter\s?>|<{_DSML}parameter\b",
        end=rf"</{_DSML}invoke\s?>",
    ),
    "DeepSeek V3": Format(
        head=rf"function<｜tool▁sep｜>({_NAME})\s*+```(?:json)?|({_NAME})<｜tool▁sep｜>",
        end=r"(?:```)?\s*+(?=<｜tool▁call▁end｜>)",
    ),
    "MiniMax": Format(
        opens="<invoke name=",
        head=rf"""<invoke\s++name=["']?({_NAME})["']?\s*+>""",
        parameter=rf"""<parameter\s++name=["']?({_KEY})["']?\s*+>""",
        parameter_end=r"</parameter>|<parameter\s++name=",
        layout="own lines",
        end="</invoke>",
    ),
    "GLM": Format(
        # With no arguments the name must touch the tag, or "<tool_call> and </tool_call>" would be a call.
        head=rf"({_WORD})(?=\s*+<arg_key>)|(?<=[>\n])(?=\w\w)({_WORD})(?=\s*+</tool_call>)",
        only_after="<tool_call>",
        parameter=rf"<arg_key>\s*+({_KEY})</arg_key>\s*+<arg_value>",
        parameter_end="</arg_value>|<arg_key>",
        end="(?=</tool_call>)",
    ),
    "Kimi": Format(
        head=rf"(?:functions\.)?({_WORD})(?::\d++)?\s*+<\|tool_call_argument_begin\|>",
        end=r"(?=<\|tool_call_end\|>)",
    ),
    "Gemma": Format(head=rf"call:({_NAME})(?=\{{)", only_after="<|tool_call>", quote='<|"|>'),
    "FunctionGemma": Format(head=rf"call:({_NAME})(?=\{{)", only_after="<start_function_call>", quote="<escape>"),
    "gpt-oss": Format(
        opens=rf"<\|start\|>assistant to=|{_ASSISTANT}{_CHANNEL}to=",
        head=rf"{_ASSISTANT}(?:{_CHANNEL})?to=(?:functions\.)?({_WORD})\s*+(?:{_CHANNEL})?{_CONTENT_TYPE}",
    ),
    "Mistral": Format(
        head=rf"({_NAME})\s*+(?:\[CALL_ID\]\w{{1,64}})?(?:\[ARGS\]|(?=\{{))",
        only_after="[TOOL_CALLS]",
    ),
}

# What is left of a call when a server has removed its special tokens. It has lost its quotes or its bounds.
REMAINS_OF_A_CALL = (
    rf"\A\s*+call:{_WORD}\{{",  # Gemma
    rf"\A\s*+functions\.{_WORD}:\d++\s*+\{{",  # Kimi
    rf"\A\s*+(?:analysis(?s:.*?)assistant ?)?(?:commentary|analysis)? ?to=functions\.{_WORD}",  # gpt-oss
    r"\A\s*+```tool_(?:code|call)\b",  # Gemma 3, Gemini
)

# Such a form is an attempt at a call only if it ends the reply, and its group is the name of a skill on offer.
_JSON_NAME = rf'"name"\s*+:\s*+"({_WORD})"'
ENDINGS_OF_A_CALL = ("}", ")", ")]", "}]", "</tools>", "```")
NAMED_ATTEMPTS = (
    rf"\A\s*+\[\s*+({_WORD})\(\s*+(?:\w++\s*+=|\))",  # Llama's Python list
    rf"\bcall:({_WORD})\{{",  # Gemma
    rf"\bfunctions\.({_WORD})(?::\d++\s*+|\()\{{",  # Kimi, and GPT's own namespace
    rf"```tool_code\s++(?:print\()?(?:default_api\.)?({_WORD})\(",  # Gemma 3, Gemini
    rf"(?:\bfunctools\[|<tools>)\s*+\{{\s*+{_JSON_NAME}",  # Phi, Qwen Coder
    rf'\A\s*+\{{\s*+"tool_calls"\s*+:\s*+\[(?s:.{{0,200}}?){_JSON_NAME}',  # a whole message of the API
    rf"✿FUNCTION✿:\s*+({_WORD})",  # Qwen-Agent
)

# The tags round reasoning. The closing one is a regular expression.
THOUGHTS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",  # MiniMax
    "<|START_THINKING|>": r"<\|END_THINKING\|>",  # Command
    "[THINK]": r"\[/THINK\]",
    "◁think▷": "◁/think▷",  # Kimi
    "<|channel>thought": r"<channel\|>",  # Gemma
    "<|channel|>analysis<|message|>": r"<\|end\|>|(?=<\|start\|>|<\|channel\|>)",  # gpt-oss
}

# A template's own tokens round an answer, which say nothing. After a space, such a token is being talked about.
_END_OF_TURN = (
    r"<\|(?:im_end|eot_id|eom_id|eot|end|return|endoftext|end_of_text|user|observation|END_OF_TURN_TOKEN)\|>"
    r"|<end_of_turn>|<turn\|>|<eos>|<｜end▁of▁sentence｜>"
)
FRAMING = (
    r"<\|start\|>assistant(?=<\|channel\|>)|<\|channel\|>(?:final|commentary) ?(?:<\|constrain\|>\w++)?<\|message\|>"
    rf"|<\|end\|>(?=<\|start\|>)|<\|(?:begin|end)_of_box\|>|(?<! )<\|(?:START|END)_RESPONSE\|>"
    rf"|\A<\|im_start\|>assistant\n|(?<! )(?:{_END_OF_TURN})(?=(?:\s*+(?:{_END_OF_TURN})){{0,3}}\s*+\Z)"
)

# How a call or a template's token may begin, so that a stream can be held back from there.
MARKERS = (*WRAPPERS, "<function", "<invoke name=", "<|", "<｜", "<end_of_turn>", "<turn|>", "<eos>")

WRAPPER_TAG = "|".join([*map(re.escape, WRAPPERS), f"<{_DSML_WRAPPER}"])
WRAPPER_END = "|".join([*(re.escape(tag) for tag in WRAPPERS.values() if tag), f"</{_DSML_WRAPPER}", r"<\|call\|>"])
OPENING_TAG = "|".join([WRAPPER_TAG, *(form.opens for form in FORMATS.values() if form.opens)])
CLOSING_TAG = rf"{WRAPPER_END}|</function>|</invoke>|</{_DSML}invoke\s?>"
# The tags round one argument.
VALUE_START = rf"<arg_key>|<arg_value>|<parameter[ =]|<{_DSML}parameter\b"
VALUE_END = rf"</arg_key>|</arg_value>|</parameter>|</{_DSML}parameter\s?>"
