import asyncio
import enum
import functools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Annotated, Literal, NotRequired, TypedDict

import jsonschema_rs
import numpy
import pytest
from pydantic import BaseModel, Field, SecretStr, field_validator

from skilldeck import skill
from skilldeck.core.errors import ClientError, SkilldeckError
from skilldeck.core.plain import to_plain
from skilldeck.core.skill import Context
from skilldeck.kinds.function.describe import read_function
from skilldeck.kinds.function.signature import Signature


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Stop:
    day: date


class Filters(TypedDict):
    city: Annotated[str, Field(max_length=9)]
    near: NotRequired[list[Stop]]


class Order(BaseModel):
    order_id: str = Field(alias="orderId")
    price: Decimal = Decimal("1.10")

    @field_validator("order_id")
    @classmethod
    def known_prefix(cls, value):
        if not value.startswith("A-"):
            raise ValueError("must start with A-")
        return value


def everything(
    unit: Literal["c", "f"],
    colour: Colour,
    stops: list[Stop],
    filters: Filters,
    order: Order,
    token: SecretStr,
    who: Context,
    count: Annotated[int, Field(ge=1), "How many."] = 2,
    size: int = Field(5, le=9),
    note: str | None = None,
):
    return locals()


ARGUMENTS = {
    "unit": "c",
    "colour": "red",
    "stops": [{"day": "2025-06-14"}],
    "filters": {"city": "杭州"},
    "order": {"orderId": "A-1"},
    "token": "hush",
}


def test_hints_give_a_schema_that_enforces_them():
    schema = read_function(everything).skill.input_schema
    validator = jsonschema_rs.validator_for(schema, validate_formats=True)
    assert schema["required"] == list(ARGUMENTS)
    assert validator.is_valid(ARGUMENTS)
    for wrong in (
        {"unit": "k"},
        {"colour": "RED"},
        {"stops": [{"day": "soon"}]},
        {"filters": {}},
        {"filters": {"city": "a" * 10}},
        {"count": 0},
        {"size": 10},
    ):
        assert not validator.is_valid(ARGUMENTS | wrong), wrong
    properties = schema["properties"]
    assert (properties["token"]["secret"], properties["count"]["description"], properties["size"]["default"]) == (
        True,
        "How many.",
        5,
    )
    assert "who" not in properties


def test_json_arrives_as_the_annotated_types():
    context = Context(user_id="u1")
    got = Signature(everything).call(ARGUMENTS, context)
    assert (got["colour"], got["stops"], got["order"].order_id) == (Colour.RED, [Stop(date(2025, 6, 14))], "A-1")
    assert (got["token"].get_secret_value(), got["size"], got["who"]) == ("hush", 5, context)


def test_a_secret_within_a_model_is_marked_and_its_default_is_not_published():
    class Login(BaseModel):
        title: str
        password: SecretStr | None = SecretStr("hush")

    def sign_in(login: Login): ...

    fields = read_function(sign_in).skill.input_schema["properties"]["login"]["properties"]
    assert (fields["title"], fields["password"]["secret"]) == ({"type": "string"}, True)
    assert "default" not in fields["password"]


def test_a_failing_validator_is_a_client_error():
    with pytest.raises(ClientError, match=r"order\.orderId: .*must start with A-"):
        Signature(everything).call(ARGUMENTS | {"order": {"orderId": "B"}}, Context())


@pytest.mark.parametrize(
    "docstring",
    [
        "查询天气，\n按城市。\n\nArgs:\n    city: 城市名\n\nReturns:\n    气温",
        "查询天气，按城市。\n\n参数：\n    city（str）：城市名\n\n返回：\n    气温",
        "查询天气，按城市。\n\nParameters\n----------\ncity : str\n    城市名\n\nReturns\n-------\nfloat\n    气温",
        "查询天气，按城市。\n\n:param city: 城市名\n:return: 气温",
        "查询天气，按城市。\n\n:param city：城市名\n:return：气温",
    ],
)
def test_docstring_styles(docstring):
    def weather(city: str) -> float: ...

    weather.__doc__ = docstring
    read = read_function(weather).skill
    assert read.description == "查询天气，按城市。"
    assert read.input_schema["properties"] == {"city": {"type": "string", "description": "城市名"}}
    assert read.output_schema == {"type": "number", "description": "气温"}


def test_prose_under_other_headings_stays_in_the_description():
    def refund(order: str):
        """Refund an order.

        Args:
            order: Its id.

        Note:
            Only within 30 days.
        """

    assert "Only within 30 days." in read_function(refund).skill.description


def test_the_decorator_sets_fields_and_leaves_the_function_alone():
    @skill(id="pay", effect="idempotent", dependencies=["bank"], secret=["pin"], grounded=["account"], tags=["money"])
    async def transfer(account: str, /, ctx, bank, *, pin: str = "1234"):
        """Pay."""
        return account, ctx.user_id, bank, pin

    definition = read_function(transfer)
    read = definition.skill
    assert (definition.function, read.id, read.effect, read.output_schema) == (transfer, "pay", "idempotent", None)
    assert read.input_schema["properties"] == {
        "account": {"type": "string", "grounded": True},
        "pin": {"type": "string", "secret": True},
    }
    assert (read.origin.file, read.origin.line()) == (__file__, transfer.__code__.co_firstlineno)
    signature = Signature(transfer, read.dependencies)
    called = signature.call({"account": "a"}, Context(user_id="u", dependencies={"bank": "b"}))
    assert (signature.is_async, asyncio.run(called)) == (True, ("a", "u", "b", "1234"))


def test_methods_partials_wrappers_and_callable_objects():
    class Shop:
        """A shop."""

        def find(self, key: str, query: "Colour"):
            """Find."""
            return key, query

        async def __call__(self, query: str): ...

    fixed = functools.partial(Shop().find, key="hush")

    @functools.wraps(Shop().find)
    def wrapped(*arguments, **named): ...

    for function, skill_id, parameters in [
        (Shop().find, "find", ["key", "query"]),
        (wrapped, "find", ["key", "query"]),
        (fixed, "find", ["query"]),
        (Shop(), "Shop", ["query"]),
    ]:
        read = read_function(function).skill
        assert (read.id, list(read.input_schema["properties"])) == (skill_id, parameters)
        assert "hush" not in repr(read)
    assert Signature(fixed).call({"query": "red"}, Context()) == ("hush", Colour.RED)
    assert Signature(Shop()).is_async


def test_misuse_is_named():
    def opaque(lock: asyncio.Lock): ...
    def unresolved(thing: "Missing"): ...  # noqa: F821
    def stream():
        yield 1

    for function, words in [
        (opaque, "'lock' has no JSON form"),
        (unresolved, "cannot be resolved"),
        (stream, "generator"),
        (lambda: 1, "lambda"),
        (skill(lambda token: 1, id="a", secret=["tokn"]), "Did you mean 'token'"),
        (skill(lambda: 1, id="a", effect="reed"), "`effect` cannot be"),
    ]:
        with pytest.raises(SkilldeckError, match=words):
            read_function(function)
    with pytest.raises(SkilldeckError, match="Did you mean 'timeout'"):
        skill(timout=3)


def test_simple_functions_need_no_pydantic_and_have_a_stable_digest():
    script = """if True:
        import sys
        from skilldeck.kinds.function.describe import read_function
        from skilldeck.sources.settings import read_settings
        def tag(a: int, b: list[str] | None = None) -> dict[str, float]:
            return a in {"x", "y", "z"}
        print(read_function(tag).skill.content_digest(), {"pydantic", "ruamel.yaml"} & set(sys.modules))
    """
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}, text=True)
        for seed in "12"
    }
    assert len(outputs) == 1
    assert outputs.pop().endswith(" set()\n")


def test_a_plain_result_fits_the_output_schema_of_its_hint():
    def orders() -> tuple[Order, Stop, set[int]]:
        return Order(orderId="A-1"), Stop(date(2025, 6, 14)), {1}

    plain = to_plain(orders())
    assert plain == [{"orderId": "A-1", "price": "1.10"}, {"day": "2025-06-14"}, [1]]
    assert jsonschema_rs.is_valid(read_function(orders).skill.output_schema, plain)


def test_other_values_become_plain():
    value = {1: Colour.RED, "p": PurePosixPath("a/b"), "n": [numpy.float64(1.5), numpy.arange(2), 10**30]}
    assert json.dumps(to_plain(value)) == json.dumps({"1": "red", "p": "a/b", "n": [1.5, [0, 1], 10**30]})


def test_values_with_no_json_form_are_refused_with_the_cause():
    loop = []
    loop.append(loop)
    for value, words in [
        (object(), "object"),
        (float("nan"), "float"),
        (loop, "itself"),
        ("\ud800", "Unicode"),
        ([(n for n in "a")], "generator"),
    ]:
        with pytest.raises(ValueError, match=words):
            to_plain(value)
