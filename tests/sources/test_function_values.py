"""A function gets what Python would give it, and its result arrives whole."""

import asyncio
import enum
import functools
import json
import random
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict, Unpack
from uuid import UUID

import msgspec
import numpy
import pandas
import pytest
from asgiref.sync import ThreadSensitiveContext, async_to_sync, sync_to_async
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NaiveDatetime, SecretStr, field_serializer

from skilldeck import SkilldeckError, skill
from skilldeck.core.plain import to_plain
from skilldeck.schema.values import by_value
from skilldeck.testing import ScriptedModel, call

LONG = "1.123456789012345678"


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Change(BaseModel):
    title: str | None = None
    shared: bool = False
    labels: list[str] = Field(default_factory=list)


@dataclass
class Leg:
    day: date
    ending: bytes = b"\n"
    stops: list[str] = field(default_factory=list)


class Price(msgspec.Struct):
    amount: Decimal
    unit: str = "yuan"


class Paint(TypedDict):
    colour: str
    by: NotRequired[date]


VALUES = [
    (int, [0, -7, 10**25]),
    (float, [0.1, -2.5e-9, 3.0]),
    (bool, [True, False]),
    (str, ["", " 007 ", "null", "杭州\n"]),
    (bytes, [b"", b"\r\n", "é".encode()]),
    (Decimal, [Decimal(LONG), Decimal("12.50"), Decimal("-1E+3")]),
    (date, [date(2024, 2, 29), date(1, 1, 1)]),
    (datetime, [datetime(2026, 5, 1, 19, 30, 0, 15, UTC)]),
    (NaiveDatetime, [datetime(2026, 5, 1, 19, 30)]),
    (timedelta, [timedelta(0), timedelta(days=-1), timedelta(hours=1, seconds=0.5)]),
    (UUID, [UUID(int=5)]),
    (Path, [Path("a b/c.txt")]),
    (Size, list(Size)),
    (Literal["c", "f"], ["c", "f"]),
    (float | str, [1.5, "1.50"]),
    (tuple[int, str], [(1, "1"), (2, "")]),
    (frozenset[int], [frozenset(), frozenset({3})]),
    (dict[int, date], [{}, {1: date(2025, 1, 1)}]),
    (SecretStr, [SecretStr("hush-hush")]),
    (Change, [Change(), Change(title="New"), Change(title=None, labels=["a"])]),
    (Leg, [Leg(date(2025, 6, 14), b"", ["York"])]),
    (Price, [Price(Decimal(LONG)), Price(Decimal(2), "pound")]),
    (Paint, [{"colour": "teal"}, {"colour": "red", "by": date(2025, 1, 1)}]),
]


def exactly(value):
    """Tells 1 from 1.0, a tuple from a list, and a field that was set from one that was not."""
    if isinstance(value, BaseModel):
        return type(value), value.model_dump(), value.model_fields_set
    if isinstance(value, dict):
        return {exactly(key): exactly(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [exactly(item) for item in value]
    return type(value), value


def some_type(rng):
    hint, values = rng.choice(VALUES)
    form = rng.choice(["bare", "bare", "optional", "list", "dict"])
    if form == "optional":
        return hint | None, [*values, None]
    if form == "list":
        return list[hint], [[], values]
    if form == "dict":
        return dict[str, hint], [{"键": value} for value in values]
    return hint, values


def some_function(rng, name):
    """A function that notes what it gets, and the values that each of its parameters may take."""
    kinds = [Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY]
    parameters, choices = [], {}
    count = rng.randint(1, 4)
    first_default = rng.randint(0, count)
    for at, kind in enumerate(sorted(rng.choices(kinds, k=count))):
        hint, choices[f"p{at}"] = some_type(rng)
        default = rng.choice(choices[f"p{at}"]) if at >= first_default else Parameter.empty
        parameters.append(Parameter(f"p{at}", kind, default=default, annotation=hint))
    signature = Signature(parameters)

    def function(*positional, **named):
        bound = signature.bind(*positional, **named)
        bound.apply_defaults()
        function.got = exactly(dict(bound.arguments))
        return bound.arguments

    function.__signature__ = signature
    return skill(function, id=name, description="Notes its arguments.", effect="read"), choices


@pytest.mark.parametrize("seed", range(4))
def test_a_call_through_the_deck_equals_the_direct_call(deck, seed):
    rng = random.Random(seed)
    for number in range(40):
        function, choices = some_function(rng, f"f{number}")
        deck.add(function)
        parameters = function.__signature__.parameters.values()
        for _ in range(3):
            named = [each.name for each in parameters if each.default is Parameter.empty or rng.random() < 0.5]
            given = {name: rng.choice(choices[name]) for name in named}
            leading = [given.get(each.name, each.default) for each in parameters if each.kind is each.POSITIONAL_ONLY]
            by_name = {
                each.name: given[each.name]
                for each in parameters
                if each.name in given and each.kind is not each.POSITIONAL_ONLY
            }
            result = to_plain(function(*leading, **by_name))
            directly, function.got = function.got, None
            run = deck.call(f"f{number}", given)
            assert (run.error, function.got) == (None, directly), (function.__signature__, given)
            if "SecretStr" not in str(function.__signature__):
                assert run.output == result


def test_a_number_keeps_its_digits_for_a_decimal_and_is_a_float_for_a_float(make_deck):
    def pay(amounts: list[Decimal | None], price: Price, rate: float | str):
        return [str(amounts[0]), str(price.amount), rate]

    written = f'{{"amounts": [{LONG}], "price": {{"amount": {LONG}}}, "rate": {LONG}}}'
    wrapped = f'{{"skill": "pay", "arguments": {written}}}'
    others = [skill(lambda: 1, id=f"weather_{number}", description="Gives the weather.") for number in range(30)]
    deck = make_deck(model=ScriptedModel(call("call_skill", wrapped), "Paid."))
    deck.add(pay, *others)
    expected = [LONG, LONG, float(LONG)]
    assert deck.call("pay", written).output == expected
    assert deck.ask("What is the weather?").calls[0].result == expected


def test_the_ledger_tells_text_from_a_decimal_and_one_patch_from_another(deck):
    def change(amount: Decimal = Decimal(1), code: float | str = 1.0, album: Change | None = None): ...

    deck.add(change)
    spelt = functools.partial(by_value, deck.get("change").input_schema)
    assert spelt({"amount": "1.50"}) == spelt({"amount": 1.5})
    assert spelt({"code": "1.50"}) != spelt({"code": "1.5"})
    assert spelt({"album": {"title": None}}) != spelt({"album": {"shared": False}})


def test_a_model_holds_only_the_fields_that_were_named_even_through_a_preset(deck, tmp_path):
    def edit(album: str, changes: list[Change]):
        return [each.model_dump(exclude_unset=True) for each in changes]

    preset = {"id": "edit_trip", "description": "Edits it.", "preset": {"skill": "edit", "arguments": {"album": "a"}}}
    (tmp_path / "trip.yaml").write_text(json.dumps({"skill": preset}))
    deck.add(edit, tmp_path / "trip.yaml")
    changes = [{"title": "New"}, {"shared": False}]
    assert deck.call("edit", {"album": "a", "changes": changes}).output == changes
    assert deck.call("edit_trip", {"changes": changes}).output == changes


def test_defaults_that_were_written_by_hand_are_filled_at_any_depth(deck):
    paging = {"type": "object", "properties": {"size": {"type": "integer", "default": 20}}}
    schema = {"type": "object", "properties": {"paging": paging, "top": {"type": "integer", "default": 5}}}

    @skill(input_schema=schema)
    def search(paging: dict, top: int = 10):
        return [paging, top]

    deck.add(search)
    assert deck.call("search", {"paging": {}}).output == [{"size": 20}, 5]


def test_an_omitted_parameter_gets_its_own_default(deck):
    def label(
        tags: Annotated[list[str], Field(default_factory=list)],
        copies: Annotated[int, AfterValidator(lambda count: count * 2)] = 2,
        margins=(1, 2),
        ending: bytes = b"\r\n",
    ):
        return repr((tags, copies, margins, ending))

    deck.add(label)
    assert deck.call("label").output == repr(([], 2, (1, 2), b"\r\n"))
    assert deck.call("label", {"copies": 2}).output == repr(([], 4, (1, 2), b"\r\n"))


def test_a_default_is_published_unless_it_would_mean_another_value(deck):
    def save(folder: Path = "./out", fee: Decimal = 0, ending: bytes = b"\n"):
        return repr((folder, fee, ending))

    deck.add(save)
    assert [each.get("default") for each in deck.get("save").input_schema["properties"].values()] == ["./out", 0, None]
    assert deck.call("save").output == save()


def test_variadic_parameters(deck):
    def paint(wall: str = "north", *days: date, **options: Unpack[Paint]):
        return repr((wall, days, options))

    def book(*args, **guests: date):
        return repr((args, guests))

    deck.add(paint, book)
    day = date(2025, 1, 2)
    given = {"days": [day], "colour": "teal", "by": day}
    assert deck.call("paint", given).output == paint("north", day, colour="teal", by=day)
    assert deck.call("paint", {"shade": "teal"}).error.kind == "invalid_arguments"
    assert deck.call("book", {"mo": day}).output == book(mo=day)
    assert deck.get("book").input_schema["properties"] == {}


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def send(account: str, to: str, **more):
    """Send a text."""
    return [account, to]


@pytest.mark.parametrize(
    "function",
    [
        logged(functools.partial(send, account="ours")),
        functools.partial(logged(functools.partial(send, account="ours"))),
        functools.update_wrapper(functools.partial(send, account="ours"), send),
        logged(functools.update_wrapper(functools.partial(send, account="ours"), send)),
    ],
)
def test_what_a_partial_fixes_stays_fixed_under_any_wrapping(deck, function):
    deck.add(function)
    added = deck.get("send")
    assert (added.description, list(added.input_schema["properties"])) == ("Send a text.", ["to"])
    assert deck.call("send", {"to": "Mo", "account": "theirs"}).output == ["ours", "Mo"]


def test_a_name_is_not_taken_from_another_function_by_accident(deck, caplog):
    class Letters:
        def post(self):
            return "letters"

    class Notices:
        def post(self):
            return "notices"

    with pytest.raises(SkilldeckError, match=r"Letters.*Notices"):
        deck.add(Letters().post, Notices().post)
    letters = Letters()
    deck.add(letters.post)
    deck.add(letters.post)
    with pytest.raises(SkilldeckError, match=r"Letters.*Notices"):
        deck.add(Notices().post)
    assert (deck.call("post").output, caplog.text) == ("letters", "")
    deck.add(Letters().post)
    assert "another object" in caplog.text
    deck.remove("post")
    deck.add(Notices().post)
    assert deck.call("post").output == "notices"


@pytest.mark.parametrize("through_middleware", [False, True])
def test_an_async_skill_reaches_djangos_database_from_a_sync_view(deck, through_middleware):
    @skill(effect="read", retries=0)
    async def count():
        return await sync_to_async(lambda: 3)()

    async def view():
        return await sync_to_async(deck.call)("count")

    async def handle():
        async with ThreadSensitiveContext():
            return await (sync_to_async(async_to_sync(view))() if through_middleware else view())

    deck.add(count)
    assert asyncio.run(handle()).output == 3


def test_a_result_of_the_functions_own_type_is_accepted(deck):
    class Booking(BaseModel):
        starts: datetime
        opens: time
        late: timedelta

    def book() -> Booking:
        return Booking(starts=datetime(2026, 5, 1, 19, 30), opens=time(9), late=timedelta(seconds=-1.5))

    def lie() -> datetime:
        return "soon"

    deck.add(book, lie)
    assert deck.call("book").output == {"starts": "2026-05-01T19:30:00", "opens": "09:00:00", "late": "-PT1.5S"}
    assert deck.call("lie").error.kind == "invalid_output"


class Icon(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    data: Any = Field(serialization_alias="content")
    owner: str = "Mo"

    @field_serializer("owner", when_used="json")
    def initial(self, owner):
        return owner[0]


SALES = pandas.DataFrame({"shop": ["York", "Bath", "York"], "year": [1, 1, 2], "sum": [5.0, None, 6.0]})
ROWS = [
    {"shop": "York", "year": 1, "sum": 5.0},
    {"shop": "Bath", "year": 1, "sum": None},
    {"shop": "York", "year": 2, "sum": 6.0},
]


@pytest.mark.parametrize(
    ("value", "plain"),
    [
        ([Icon(data=b"\x89\xff\x00")], [{"content": "if8A", "owner": "M"}]),
        (Icon(data=numpy.arange(2)), {"content": [0, 1], "owner": "M"}),
        (numpy.datetime64("2026-03-04T05:06:07", "ns"), "2026-03-04T05:06:07"),
        (numpy.array([["1970-01-01T00:00:00.000000001", "NaT"]], "M8[ns]"), [["1970-01-01T00:00:00.000000001", None]]),
        ([numpy.timedelta64(10**9, "ns"), numpy.timedelta64(3, "M")], ["PT1S", "3 months"]),
        (numpy.array([(1, 2.5)], [("id", "i4"), ("kg", "f8")]), [{"id": 1, "kg": 2.5}]),
        (SALES["sum"], [5.0, None, 6.0]),
        (SALES.groupby("shop")["year"].max(), {"Bath": 1, "York": 2}),
        (SALES["year"][1:], {"1": 1, "2": 2}),
        (pandas.Series([1], pandas.to_datetime(["2026-01-02"])), {"2026-01-02T00:00:00": 1}),
        (SALES.set_index("shop")["year"], [{"shop": row["shop"], "year": row["year"]} for row in ROWS]),
        (SALES.set_index(["shop", "year"])["sum"], ROWS),
        (SALES, ROWS),
        ([pandas.Categorical(["a", None]), pandas.Index([1.5, None])], [["a", None], [1.5, None]]),
        (SALES.set_index(["shop", "year"]).index[:1], [["York", 1]]),
        (SALES[["year", "sum"]].dtypes, {"year": "int64", "sum": "float64"}),
        ([pandas.NaT, pandas.NA, pandas.Timedelta(seconds=2)], [None, None, "PT2S"]),
    ],
)
def test_a_result_keeps_its_labels_and_units(value, plain):
    assert to_plain(value) == plain


def test_a_database_row_keeps_its_columns():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        assert to_plain(database.execute("SELECT 1 AS id, 'tea' AS item").fetchall()) == [{"id": 1, "item": "tea"}]
        with pytest.raises(ValueError, match="same name"):
            to_plain(database.execute("SELECT 1 AS id, 2 AS id").fetchall())


def test_a_time_of_day_needs_no_offset(deck):
    def book(at: time) -> str:
        return at.isoformat()

    deck.add(book)
    assert [deck.call("book", {"at": at}).output for at in ("09:30", time(9, 30), "09:30:00+08:00")] == [
        "09:30:00",
        "09:30:00",
        "09:30:00+08:00",
    ]
    assert deck.call("book", {"at": "25:00"}).error.kind == "invalid_arguments"


def test_one_key_never_overwrites_another():
    with pytest.raises(ValueError, match="two keys"):
        to_plain([{1: "a", "1": "b"}])
