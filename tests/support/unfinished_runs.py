"""Leaves a home with a run stopped in each way that an upgrade must cope with. Each has a session named after it.

It uses only released names, so that each release can run it on its own code.
"""

import multiprocessing
import os
import signal
from contextlib import suppress
from pathlib import Path

from support.commands import Commands, write

from skilldeck import Deck
from skilldeck.integrations import ApprovalNeeded, Toolbox
from skilldeck.testing import ScriptedModel, call

PROJECT = {
    "skilldeck.toml": "",
    "skills/bank.py": '''
        import os
        import signal
        from decimal import Decimal

        from skilldeck import skill

        def log(line):
            with open(os.environ["BANK_LOG"], "a") as file:
                print(line, file=file)

        @skill
        def pay(account: str, amount: Decimal = Decimal(1), currency: str = "CNY") -> str:
            """Pay into an account."""
            log(f"pay {account}")
            match os.environ.get(f"BANK_FATE_{account}"):
                case "killed":
                    os.kill(os.getpid(), signal.SIGKILL)
                case "cut off":
                    raise TimeoutError
                case "bug":
                    raise KeyError("receipt")
            return f"paid {account}"

        @skill(approval=True)
        def refund(account: str) -> str:
            """Refund an account."""
            log(f"refund {account}")
            return f"refunded {account}"
    ''',
    "skills/tip.yaml": """
        skill:
          id: tip
          description: Pay two yuan.
          preset: { skill: pay, arguments: { amount: 2 } }
    """,
    "skills/bonus.yaml": """
        skill:
          id: bonus
          description: Pay a bonus.
          approval: true
          preset: { skill: pay, arguments: { amount: 100 } }
    """,
    "skills/greet.yaml": """
        skill:
          id: greet
          description: Write a greeting.
          input_schema: { name: string }
          prompt: "Greet {{ name }}."
    """,
    "skills/payroll.yaml": """
        workflow:
          id: payroll
          input_schema: { accounts: { type: array } }
          steps:
            - { skill: greet, input: { name: staff }, output_var: greeting }
            - for_each: ${accounts}
              as: account
              concurrency: 1
              output_var: results
              steps:
                - { skill: tip, input: { account: "${account}" } }
                - { skill: refund, when: "${account == 'B'}", input: { account: "${account}" } }
            - prompt: Say goodbye.
              output_var: farewell
            - value: ${[greeting, results, farewell]}
    """,
    "skills/reward.yaml": """
        workflow:
          id: reward
          steps:
            - skill: bonus
              input: { account: A }
              on_error:
                - { skill: refund, input: { account: "A" } }
    """,
}
CONVERSATION = [{"role": "user", "content": "Pay A and refund B."}]
REPLY = {
    "role": "assistant",
    "content": None,
    "tool_calls": [
        {"id": "c1", "type": "function", "function": {"name": "pay", "arguments": '{"account": "A"}'}},
        {"id": "c2", "type": "function", "function": {"name": "refund", "arguments": '{"account": "B"}'}},
    ],
}


def model(*replies):
    return ScriptedModel(*replies, name="openai-chat:mock")  # a name that a worker can open too


def die(request):
    os.kill(os.getpid(), signal.SIGKILL)


def pruned_doubt(deck, session):
    os.environ["BANK_FATE_A"] = "cut off"
    deck.call("pay", {"account": "A", "amount": "5.00"}, session=session)
    Commands(Path.cwd())("prune", "--days", "0")


def doubt(deck, session):
    os.environ["BANK_FATE_A"] = "cut off"
    deck.ask("Pay A.", session=session, model=model(call("pay", account="A", amount="5.00"), "I cannot tell."))


def paused_on_doubt(deck, session):
    doubt(deck, session)
    deck.call("pay", {"account": "A", "amount": "5.00"}, session=session)


def paused_ask(deck, session):
    deck.ask("Hello.", session=session, model=model("Hello!"))
    calls = [call("pay", account="A"), call("refund", account="B")]
    deck.ask("Pay A and refund B.", session=session, model=model(calls))


def paused_after_a_bug(deck, session):
    os.environ["BANK_FATE_A"] = "bug"
    paused_ask(deck, session)


def killed_ask(deck, session):
    deck.ask("Pay A.", session=session, model=model(call("pay", account="A"), die))


def failed_ask(deck, session):
    deck.ask("Pay A.", session=session, model=model(call("pay", account="A"), ConnectionError()))


def killed_in_a_write(deck, session):
    os.environ["BANK_FATE_B"] = "killed"
    deck.ask("Pay both.", session=session, model=model([call("pay", account="A"), call("pay", account="B")]))


def paused_workflow(deck, session):
    deck.call("payroll", {"accounts": ["A", "B", "C"]}, session=session, model=model("Dear staff"))


def killed_workflow(deck, session):
    os.environ["BANK_FATE_C"] = "killed"
    deck.call("payroll", {"accounts": ["A", "C", "D"]}, session=session, model=model("Dear staff"))


def refused_preset(deck, session):
    run = deck.call("reward", session=session)
    deck.approve(run.id)
    deck.disable("bonus")
    deck.resume(run.id)
    deck.enable("bonus")


def approved_call(deck, session):
    deck.approve(deck.call("refund", {"account": "A"}, session=session).id)


def paused_reply(deck, session):
    with suppress(ApprovalNeeded):
        Toolbox(deck, session=session).execute(REPLY, CONVERSATION)


SCENES = [
    pruned_doubt,  # first, since it prunes
    doubt,
    paused_on_doubt,
    paused_ask,
    paused_after_a_bug,
    killed_ask,
    failed_ask,
    killed_in_a_write,
    paused_workflow,
    killed_workflow,
    refused_preset,
    approved_call,
    paused_reply,
]


def play(folder, scene):
    os.chdir(folder)
    os.environ["BANK_LOG"] = os.devnull
    with Deck(folder / ".skilldeck") as deck:
        deck.add(folder / "skills")
        scene(deck, scene.__name__)


def fill(folder):
    write(folder, PROJECT)
    for scene in SCENES:
        process = multiprocessing.get_context("spawn").Process(target=play, args=(folder, scene))
        process.start()
        process.join()
        assert process.exitcode == (-signal.SIGKILL if scene.__name__.startswith("killed") else 0), scene
