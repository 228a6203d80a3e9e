"""A small deck of unbound skills, and ways to evaluate it."""

import asyncio
import json

from support.commands import write

from skilldeck.core.messages import ToolResult
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.evals import EvalOptions, Evaluation, read_cases
from skilldeck.testing import ScriptedModel

SKILLS = {
    "skills/weather.yaml": """
        skill:
          id: weather
          description: Today's weather in a city.
          input_schema:
            city: { type: string }
            unit: { type: string, enum: [C, F], default: C }
            note: { type: string, required: false }
    """,
    "skills/order.yaml": """
        skill:
          id: order
          description: Where an order is.
          input_schema:
            order_id: { type: string }
    """,
    "skills/login.yaml": """
        skill:
          id: login
          description: Sign a user in.
          input_schema:
            name: { type: string }
            password: { type: string, secret: true }
    """,
}


def always(rule, name="scripted"):
    """A model that answers every request by one rule."""
    return ScriptedModel(*[rule] * 1000, name=name)


def calls_then_answers(rule, name="scripted"):
    """As `always`, except that it answers in words once a call has succeeded."""

    def reply(request):
        last = request.messages[-1]
        return "Done." if isinstance(last, ToolResult) and last.ok else rule(request)

    return always(reply, name)


def case(request, *calls, **more):
    """A call is a dict, or a skill's id and its arguments."""
    listed = [each if isinstance(each, dict) else {"skill": each[0], "arguments": each[1]} for each in calls]
    return {"request": request, "calls": listed, **more}


def save_cases(folder, cases, name="evals/cases.jsonl"):
    return write(folder, {name: "".join(json.dumps(each) + "\n" for each in cases)}) / name


def load_cases(deck, cases):
    runtime = runtime_of(deck)
    return read_cases(runtime.catalogs, [save_cases(runtime.project.root, cases)])


def evaluate(deck, cases, **options):
    return asyncio.run(Evaluation(runtime_of(deck).ports, load_cases(deck, cases), EvalOptions(**options)).run())
