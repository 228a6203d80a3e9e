from skilldeck.core.data import to_json
from skilldeck.schema.fields import has_secrets, secret_values
from skilldeck.schema.normalise import normalise_full

LOGINS = normalise_full(
    {
        "properties": {"logins": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/login"}, {"type": "null"}]}}},
        "$defs": {"login": {"type": "object", "properties": {"user": {}, "api_key": {"secret": True}}}},
    },
    role="input",
)


def test_secrets_are_found_at_any_depth_even_before_repair():
    logins = [{"user": "ada", "api_key": "k1"}, None, {"apiKey": {"parts": [22, "k3"]}}]
    assert secret_values(LOGINS, {"logins": logins}) == ("k1", "22", "k3")
    assert secret_values(LOGINS, {"logins": to_json(logins)}) == ("k1", "22", "k3")


def test_a_field_named_secret_is_not_one():
    assert has_secrets(LOGINS)
    assert not has_secrets({"properties": {"secret": True, "options": {"default": {"secret": True}}}})
