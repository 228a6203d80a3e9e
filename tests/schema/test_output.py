import pytest

from skilldeck.schema.normalise import normalise
from skilldeck.schema.output import OutputChecker

SCORE = {"score": "integer", "tags": {"type": "array", "items": "string", "required": False}}
LABEL = {"enum": ["positive", "not positive", "负面"]}


def checker(declared):
    return OutputChecker(normalise(declared, role="output"))


@pytest.mark.parametrize(
    ("declared", "answer", "value"),
    [
        (SCORE, '{"score": "4", "why": "x"}', {"score": 4, "why": "x"}),
        (SCORE, "As [1st] said, {roughly}:\n```json\n{'Score': 4,}\n```\nHope it helps!", {"score": 4}),
        (SCORE, '<think>{"score": 1}?</think>{"score": 4}', {"score": 4}),
        (SCORE, 'Given {"text": "x"}, the answer is {"score": 4}', {"score": 4}),
        ({"type": "array", "items": "integer"}, "They are [1, 2].", [1, 2]),
        (LABEL, "**Positive.**", "positive"),
        (LABEL, "“负面”。", "负面"),
        (LABEL, '"not positive"', "not positive"),
        ("string", "42", "42"),
        ("string", 'It says {"a": 1}.\n', 'It says {"a": 1}.'),
        ("integer", "42.", 42),
        ("boolean", "True", True),
    ],
)
def test_an_answer_is_read_tolerantly(declared, answer, value):
    parsed, _, failure = checker(declared).parse(answer)
    assert failure is None
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("declared", "answer"),
    [
        (SCORE, '{"score": 4'),
        (SCORE, '{"first": {"score": 1}, "score": 4'),
        (SCORE, '[{"score": 1}, {"score": 4'),
        (SCORE, '{"score": 1} or rather {"score": 4}'),
        (SCORE, '{"score": 1}, "tags": ["a"]}'),
        (SCORE, '{"score": 4.5}'),
        (SCORE, "four"),
        ({"type": "array"}, "[[1, 2], [3"),
        (LABEL, "It is hardly positive"),
        ("string", "<think>Let me see"),
    ],
)
def test_an_unfinished_or_doubtful_answer_fails(declared, answer):
    value, _, failure = checker(declared).parse(answer)
    assert (value, failure.kind) == (None, "invalid_output")


def test_a_functions_value_is_not_coerced():
    assert checker(SCORE).check({"score": 4, "more": 1}) is None
    assert 'score: got "4", but wanted an integer' in checker(SCORE).check({"score": "4"}).message
    assert "987654" not in str(checker({"key": {"type": "string", "secret": True}}).check({"key": 987654}).message)
