"""The runtime's own skills: find and call for a big deck, reading a long result, withdrawing a call."""

from skilldeck.core.selection import CALL_SKILL, FIND_SKILLS
from skilldeck.core.skill import Skill

FIND = Skill(
    FIND_SKILLS,
    "Search for more skills. Use when none of the listed ones fits the request, then run one with call_skill.",
    version="1",
    kind="runtime",
    effect="read",
    input_schema={
        "type": "object",
        "properties": {"query": {"type": "string", "description": "What you need to do, in a few words."}},
        "required": ["query"],
    },
)
CALL = Skill(
    CALL_SKILL,
    "Run a skill that is not among these tools.",
    version="1",
    kind="runtime",
    input_schema={
        "type": "object",
        "properties": {
            "skill": {"type": "string", "description": "Its name, as it was given."},
            "arguments": {"type": "object", "additionalProperties": True, "default": {}},
        },
        "required": ["skill"],
    },
)
READ = Skill(
    "read_result",
    "Read more of a result that was shortened, a page at a time, or only the parts that contain some text.",
    version="1",
    kind="runtime",
    effect="read",
    input_schema={
        "type": "object",
        "properties": {
            "reference": {"type": "string", "description": "The result://… reference."},
            "page": {"type": "integer", "minimum": 1, "default": 1},
            "search": {"type": "string", "description": "Text to look for."},
        },
        "required": ["reference"],
    },
)
WITHDRAW = Skill(
    "withdraw_waiting_call",
    "Withdraw a call that still waits, so that it never runs. Use only when the user says they no longer want it.",
    version="1",
    kind="runtime",
    effect="idempotent",
    input_schema={
        "type": "object",
        "properties": {"number": {"type": "integer", "minimum": 1, "description": "In the list of waiting calls."}},
        "required": ["number"],
    },
)
RUNTIME_SKILLS = {skill.id: skill for skill in (FIND, CALL, READ, WITHDRAW)}
