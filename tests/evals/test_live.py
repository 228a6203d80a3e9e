import pytest
from support.shop import case, evaluate


@pytest.mark.live
@pytest.mark.timeout(1800)
def test_the_embedded_model_passes_a_fair_case_and_fails_an_unfair_one(shop):
    asked = "What is the weather in Paris today?"
    cases = [case(asked, (skill, None), id=skill, until="calls") for skill in ("weather", "order")]
    fair, unfair = evaluate(shop("local"), cases).results[0].trials
    assert (fair.marks.passed, unfair.marks.passed, unfair.confusion) == (True, False, [("order", "weather")])
