from collections import deque
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, TypedDict

import msgspec
import pydantic
import pytest

from skilldeck import skill


class Model(pydantic.BaseModel):
    name: str


class WholeModel(Model):
    password_hash: str


class OpenModel(pydantic.BaseModel, extra="allow"):
    name: str


class WholeOpenModel(OpenModel):
    password_hash: str


@dataclass
class Data:
    name: str


@dataclass
class WholeData(Data):
    password_hash: str


class Row(TypedDict):
    name: str


class Struct(msgspec.Struct):
    name: str


class WholeStruct(Struct):
    password_hash: str


@dataclass
class Team:
    lead: Data
    notes: dict[str, Any]


WHOLE = {"name": "Li", "password_hash": "x"}
PUBLIC = {"name": "Li"}
KINDS = {
    "pydantic": (Model, WholeModel(**WHOLE)),
    "pydantic with extras": (OpenModel, WholeOpenModel(**WHOLE)),
    "dataclass": (Data, WholeData(**WHOLE)),
    "TypedDict": (Row, WHOLE),
    "msgspec": (Struct, WholeStruct(**WHOLE)),
    "a row for a model": (Model, WHOLE),
}


def output_of(deck, annotation, value, *, is_async=False, **options):
    def plain():
        """Look a user up."""
        return value

    async def awaited():
        """Look a user up."""
        return value

    function = awaited if is_async else plain
    function.__annotations__["return"] = annotation
    [added] = deck.add(skill(effect="read", **options)(function))
    run = deck.call(added.id)
    assert run.error is None
    return run.output


@pytest.mark.parametrize(("declared", "value"), KINDS.values(), ids=KINDS)
def test_only_the_declared_fields_are_returned(deck, declared, value):
    assert output_of(deck, declared, value) == PUBLIC
    assert output_of(deck, declared | None, value, is_async=True) == PUBLIC
    assert output_of(deck, declared, value, isolation="process") == PUBLIC
    assert output_of(deck, dict[str, list[declared | None]], {"a": [value, None]}) == {"a": [PUBLIC, None]}
    assert output_of(deck, tuple[int, declared], (1, value)) == [1, PUBLIC]


@pytest.mark.parametrize(
    ("declared", "value", "expected"),
    [
        (Team, Team(WholeData(**WHOLE), WHOLE), {"lead": PUBLIC, "notes": WHOLE}),
        (Model | WholeModel, WholeModel(**WHOLE), WHOLE),
        (Model | dict[str, str], WholeModel(**WHOLE), PUBLIC),
        (Model | dict[str, str], WHOLE, WHOLE),
        (OpenModel, WholeOpenModel(**WHOLE, city="Xi'an"), PUBLIC | {"city": "Xi'an"}),
        (list[Any], [WholeData(**WHOLE)], [WHOLE]),
    ],
)
def test_what_is_declared_stays(deck, declared, value, expected):
    assert output_of(deck, declared, value) == expected


def test_a_field_that_a_dataclass_works_out_is_kept(deck):
    @dataclass
    class Line:
        price: int
        total: int = field(init=False)
        cache: str = field(init=False, repr=False, default="private")

        def __post_init__(self):
            self.total = 2 * self.price

    assert output_of(deck, list[Line], [Line(3)]) == [{"price": 3, "total": 6}]


def test_a_pydantic_dataclass_is_written_as_pydantic_writes_it(deck):
    @pydantic.dataclasses.dataclass
    class User:
        user_id: int = pydantic.Field(alias="userId")
        password: str = pydantic.Field("x", exclude=True)

        @pydantic.computed_field
        def link(self) -> str:
            return f"/users/{self.user_id}"

    written = {"userId": 1, "link": "/users/1"}
    assert output_of(deck, Any, User(userId=1)) == written
    assert output_of(deck, list[User], [User(userId=1)]) == [written]
    within = {"list": [User(userId=1)], "queue": deque([User(userId=1)]), "record": Data(User(userId=1))}
    assert output_of(deck, Any, within) == {"list": [written], "queue": [written], "record": {"name": written}}


def test_the_sum_of_no_decimals_is_a_decimal(deck):
    assert output_of(deck, Decimal, sum([])) == "0"


def test_what_a_models_own_serializer_writes_is_kept(deck):
    class Linked(Model):
        @pydantic.model_serializer(mode="wrap")
        def with_link(self, write):
            return {"link": f"/users/{write(self)['name']}"}

    assert output_of(deck, Linked, Linked(name="Li")) == {"link": "/users/Li"}
