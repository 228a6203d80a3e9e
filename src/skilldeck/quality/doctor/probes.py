"""Finding out what a model can do, with throw-away skills. Each probe is one run, so it is a sign and not a rate."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from skilldeck.core.errors import ClientError, SkilldeckError
from skilldeck.core.run import Event, Run
from skilldeck.core.settings import HookEntries
from skilldeck.core.text import clip
from skilldeck.deck.scratch import scratch_ports
from skilldeck.host.adding import add_skills
from skilldeck.host.driver import Driver
from skilldeck.host.ports import Ports
from skilldeck.host.project import Project
from skilldeck.host.specs import ask_spec
from skilldeck.kinds.function.decorator import skill
from skilldeck.kinds.function.describe import read_function
from skilldeck.quality.doctor.check import Check, check

_CODES = {"alice": "7316", "bob": "5842"}
_LIMITS = {"turns": 4, "seconds": 300}
_STRONGER = "Try a stronger model with --model."


@skill(effect="read")
def get_locker_code(person: str) -> str:
    """Returns the code of one person's locker. Use whenever the user asks for a locker code, once for each person.

    Args:
        person: The person's first name.
    """
    if code := _CODES.get(person.strip().lower()):
        return code
    raise ClientError(f"{person} has no locker.")


@skill(effect="read")
def multiply(left: int, right: int) -> int:
    """Returns the exact product of two whole numbers. Use whenever the user asks for a product.

    Args:
        left: The first number.
        right: The second number.
    """
    return left * right


@skill(effect="read")
def get_stock(item: str) -> int:
    """Returns how many of an item are in stock. Use whenever the user asks about stock.

    Args:
        item: The item.
    """
    if item != "SKU-204":  # which only this error tells
        raise ClientError("Items go by their code, and the code of this one is SKU-204.", "Call again with SKU-204.")
    return 63


async def probe_model(project: Project, model: str) -> AsyncIterator[Check]:
    """Stops where a failure leaves nothing more to learn."""
    unguarded = replace(project.settings, rules={}, hooks=HookEntries())  # they are for the project's own skills
    async with scratch_ports(Project(project.root, project.home, unguarded)) as ports:
        add_skills(
            ports.catalogs,
            ports.index,
            [read_function(function) for function in (get_locker_code, multiply, get_stock)],
        )
        probe = _Probe(ports, model)
        try:
            plain = await probe.ask("Count from one to twenty, in words.")
        except SkilldeckError as error:
            yield check("model", "failed", f"{model}: {error.cause}", error.mend)
            return
        if plain.error and not plain.output:
            mend = f"Check the address, the key and the name, and {probe.table}."
            yield check("model", "failed", plain.error.message, plain.error.for_people or mend)
            return
        yield check("model", "ok", f"{model} answered in {plain.duration:.1f} s.")
        yield probe.streaming()

        single = await probe.ask("Use get_locker_code to look up the locker code of Alice.", "get_locker_code")
        yield (calls := probe.native_calls(single))
        if calls.status == "failed":
            return
        yield _reads_results(single)
        both = await probe.ask("What are the locker codes of Alice and of Bob?", "get_locker_code")
        yield _broken("several at once", both) or probe.several(both)
        product = await probe.ask("What is 48271 times 9377?", "multiply")
        yield _broken("calls, not guesses", product) or _calls_unasked(product)
        stock = await probe.ask("Use get_stock to find how many teapots are in stock.", "get_stock")
        yield _broken("corrects itself", stock) or _corrects_itself(stock)


class _Probe:
    def __init__(self, ports: Ports, model: str) -> None:
        self._ports = ports
        self._model = model
        self._options = ports.settings.model_options(model)
        self._events: list[Event] = []
        self.table = f'[models."{model}"] in skilldeck.toml'

    async def ask(self, request: str, *skills: str) -> Run:
        self._events.clear()
        spec = ask_spec(self._ports, request, {"model": self._model, "skills": skills, "limits": _LIMITS})
        return await Driver(self._ports).start(spec, None, self._events.append)

    def streaming(self) -> Check:
        if (pieces := sum(event.type == "text" for event in self._events)) > 1:
            return check("streaming", "ok", f"The answer came in {pieces} pieces.")
        if not self._options.stream:
            return check("streaming", "ok", "It is switched off in the settings.")
        mend = "Runs work all the same. For live text, switch off buffering in the server or its proxy."
        return check("streaming", "warning", "The answer came all at once.", mend)

    def native_calls(self, run: Run) -> Check:
        name = "native calls"
        mend = f'Switch on the server\'s tool calling, or set tool_protocol = "text" under {self.table}.'
        is_text = self._options.tool_protocol == "text"
        if not run.calls:
            said = run.error.message if run.error else f"Told to call a skill, it answered {_quoted(run)}"
            return check(name, "failed", said, _STRONGER if is_text else mend)
        if not any(call.ok for call in run.calls):
            error = run.calls[-1].error
            return check(name, "failed", f"No call was right: {error.message if error else ''}", _STRONGER)
        if is_text:
            return check(name, "ok", "Calls work through the text protocol, as the settings ask.")
        steps = self._ports.store.runs.steps(run.id)
        if any(step.kind == "model" and step.result.recovered for step in steps):
            return check(name, "warning", "It wrote its call as text, which had to be recovered.", mend)
        repairs = [repair for call in run.calls for repair in call.repairs]
        if repairs:
            return check(name, "warning", f"Its call needed repair: {repairs[0]}.", "Watch `skilldeck stats`.")
        return check(name, "ok", "It made a well-formed call.")

    def several(self, run: Run) -> Check:
        name = "several at once"
        if {call.result for call in run.calls if call.ok} != set(_CODES.values()):
            mend = "Ask for one thing at a time, or loop in a workflow with `for_each`."
            return check(name, "warning", "Asked for two things, it did not look up both.", mend)
        if any(len(turn.calls) > 1 for turn in run.turns):
            return check(name, "ok", "It made two calls in one turn.")
        if not self._options.parallel_calls:
            return check(name, "ok", "It is switched off in the settings, and both calls were made in turn.")
        return check(name, "warning", "It made one call a turn.", "That works, more slowly. Let a skill take a list.")


def _broken(name: str, run: Run) -> Check | None:
    """A server's failure says nothing of the model's habits."""
    if run.error and run.error.kind == "model":
        return check(name, "failed", run.error.message, "Look at the server's log, and run `doctor` again.")
    return None


def _reads_results(run: Run) -> Check:
    name = "reads results"
    if _CODES["alice"] in (run.output or ""):
        return check(name, "ok", "Its answer contained the skill's result.")
    message = f"The skill gave {_CODES['alice']}, and it answered {_quoted(run)}"
    return _broken(name, run) or check(
        name, "warning", message, f"Set `reminder = true` in skilldeck.toml. {_STRONGER}"
    )


def _calls_unasked(run: Run) -> Check:
    name = "calls, not guesses"
    if run.calls:
        return check(name, "ok", "It called a skill for an exact product, without being told to.")
    mend = 'Write "Use whenever …" in each description, and put steps that must run into a workflow.'
    return check(name, "warning", f"With a skill for it at hand, it answered by itself: {_quoted(run)}", mend)


def _corrects_itself(run: Run) -> Check:
    name = "corrects itself"
    if any(call.ok for call in run.calls):
        return check(name, "ok", "After an error it called again, with the value that the error named.")
    message = "It did not follow an error's hint." if run.calls else "It made no call, so it met no error."
    return check(name, "warning", message, "Make first calls right: use enums, and say each format in its parameter.")


def _quoted(run: Run) -> str:
    return repr(clip(run.output, 100)) if run.output else "nothing."
