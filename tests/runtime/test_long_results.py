"""With no light model, a long result fills its budget with whole leading items."""

import json
import random

import pytest

from skilldeck import skill
from skilldeck.core.text import count_tokens
from skilldeck.testing import ScriptedModel, call


def passages(count, words):
    return [{"title": f"Passage {n}", "text": f"Start {n}.\n{words}\nEnd {n}."} for n in range(count)]


def shown_of(make_deck, value, *later):
    @skill(effect="read")
    def look():
        """Look it up."""
        return value

    model = ScriptedModel(call("look"), *later, "done")
    deck = make_deck(model)
    deck.add(look)
    deck.ask("go")
    return [request.messages[-1].content for request in model.requests[1:]]


@pytest.mark.parametrize("words", ["Returns are free for thirty days. " * 23, "三十天内可以免费退货。" * 18])
def test_a_result_just_over_the_budget_loses_only_its_last_items_which_the_named_page_holds(make_deck, words):
    def read_on(request):
        shown = json.loads(request.messages[-1].content)["result"]
        page = int(shown["note"].partition("from page ")[2].split()[0])
        return call("read_result", reference=shown["reference"], page=page)

    value = {"query": "returns", "passages": passages(10, words), "total": 10}
    assert 2000 < count_tokens(json.dumps(value, ensure_ascii=False, separators=(",", ":"))) < 2200
    first, second = shown_of(make_deck, value, read_on)

    shown = json.loads(first)["result"]
    *kept, gap = shown["preview"]["passages"]
    assert 1650 < count_tokens(first) <= 2000
    assert kept == value["passages"][: len(kept)] and len(kept) >= 8
    assert (gap, shown["preview"]["total"]) == (f"… ({10 - len(kept)} more items)", 10)
    assert f"the last {10 - len(kept)} of the 10 items of $.passages" in shown["note"]
    assert json.loads(second)["result"]["parts"][f"$.passages[{len(kept)}]"] == value["passages"][len(kept)]


def test_a_text_is_cut_after_a_whole_paragraph(make_deck):
    text = "\n\n".join(f"Paragraph {n}. " + "Words and more. " * 20 + "Its end." for n in range(40))
    (content,) = shown_of(make_deck, text)
    kept, _, gap = json.loads(content)["result"]["preview"].rpartition("… ")
    assert count_tokens(content) > 1800 and text.startswith(kept) and kept.endswith("Its end.\n\n")
    assert gap == f"({len(text) - len(kept)} more characters)"


def test_passages_under_their_titles_stay_whole_too(make_deck):
    value = {each["title"]: each["text"] for each in passages(12, "Returns are free. " * 45)}
    *kept, _ = json.loads(shown_of(make_deck, value)[0])["result"]["preview"].items()
    assert len(kept) >= 8 and kept == list(value.items())[: len(kept)]


def test_any_shape_stays_within_the_budget_and_uses_much_of_it(make_deck):
    chance = random.Random(7)

    def made(depth):
        form = chance.choice(["text", "list", "object"] if depth else ["text", "number"])
        if form == "number":
            return chance.random()
        if form == "text":
            return chance.choice(["word ", "字", '"\n']) * chance.choice([1, 30, 3000])
        items = [made(depth - 1) for _ in range(chance.choice([1, 3, 14]))]
        return items if form == "list" else {f"key{n}": item for n, item in enumerate(items)}

    long_ones = [value for value in (made(3) for _ in range(40)) if count_tokens(str(value)) > 2500]
    sizes = [count_tokens(shown_of(make_deck, value)[0]) for value in long_ones]
    assert len(sizes) > 15 and max(sizes) <= 2000 and min(sizes) > 900
