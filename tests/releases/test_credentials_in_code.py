"""A credential that is typed into stored code is in no store, unpacked file or diff as plain text."""

import ast
import shutil

import pytest
from support.commands import write

from skilldeck import SkilldeckError
from skilldeck.deck.inside import runtime_of
from skilldeck.sources.credentials import mask_credentials

KEY = "q7Zt41LmPx90VbN3"
OWN_FILE = 'API_KEY = "{key}"\ndef fee(amount: int) -> int:\n    "A fee."\n    return amount * {rate} + len(API_KEY)\n'
MODULE = 'API_KEY = "{key}"\nRATE = {rate} + len(API_KEY) / 10\n'
PLACES = {"shop/skills/fee.py": OWN_FILE, "shop/rates.py": MODULE}


def release(project, deck, file, rate):
    write(project, {file: PLACES[file].format(key=KEY, rate=rate)})
    return deck.sync("shop/skills/fee.py")


def fee(deck):
    run = deck.call("fee", {"amount": 10})
    assert run.status == "done", run.error
    return run.output


def stored(deck):
    rows = runtime_of(deck).catalogs.registry.database.query("SELECT content, encrypted FROM blobs")
    return b"".join(bytes(content) + (encrypted or "").encode() for content, encrypted in rows)


@pytest.mark.parametrize("file", PLACES)
def test_it_is_encrypted_and_a_rollback_still_restores_the_code(either_database, project, make_deck, file):
    deck = make_deck()
    [warning] = release(project, deck, file, rate=2).warnings
    assert "Line 1 of" in warning and KEY not in warning
    assert fee(deck) == 36
    release(project, deck, file, rate=3)
    assert fee(deck) == 46
    deck.rollback(release="r1")
    assert fee(make_deck()) == 36
    assert KEY.encode() not in stored(deck)
    in_home = [path for path in (project / ".skilldeck").rglob("*") if path.is_file()]
    assert any(path.suffix == ".py" for path in in_home)
    assert [path for path in in_home if KEY.encode() in path.read_bytes()] == []


def test_a_diff_masks_it_and_a_lost_key_needs_the_source(project, deck, cli):
    release(project, deck, "shop/skills/fee.py", rate=2)
    release(project, deck, "shop/skills/fee.py", rate=3)
    [diff] = cli.json("diff", "fee")["files"].values()
    assert 'API_KEY = "***"' in diff and "amount * 3" in diff
    (project / ".skilldeck/secret.key").unlink()
    assert cli.json("call", "fee", "--args", '{"amount": 10}')["output"] == 46
    shutil.rmtree(project / "shop")
    process = cli.start("call", "fee", "--args", '{"amount": 10}')
    assert "no key here decrypts" in "".join(process.communicate()) and process.returncode == 1


def test_a_shared_database_with_no_key_keeps_only_a_masked_copy(postgres, project, make_deck, monkeypatch):
    monkeypatch.setenv("SKILLDECK_DATABASE", postgres.new_database())
    monkeypatch.delenv("SKILLDECK_SECRET_KEY", raising=False)
    deck = make_deck()
    [warning] = release(project, deck, "shop/rates.py", rate=2).warnings
    assert "a rollback cannot restore it" in warning and fee(deck) == 36
    with pytest.raises(SkilldeckError, match="SKILLDECK_SECRET_KEY"):
        release(project, deck, "shop/skills/fee.py", rate=2)
    assert KEY.encode() not in stored(deck) and fee(deck) == 36


@pytest.mark.parametrize(
    "code",
    [
        'STRIPE_KEY: str = "@"',
        'self.app_secret = b"@"',
        'USER, PASSWORD = "shop", "@"',
        'connect(host="数据库", password="@")',
        'DATABASES = {"default": {"PASSWORD": "@"}}',
        'headers["X-Api-Key"] = "@"',
        'value = os.getenv("CRM_TOKEN", "@")',
        'TOKEN = os.getenv("CRM") or "@"',
        'api_key: SecretStr = SecretStr("@")',
        'def client(url, token="@"): ...',
        'get(url, auth=("shop", "@"))',
        'assert password == "@"',
        'SECRET = ("@"\n  "@")',
        'URL = "postgresql://shop:@@db/shop"',
        'HOOK = "https://chat.example/send?key=@"',
        'HEADERS = {"Authorization": "Bearer @"}',
        "# the old one: sk-@",
        'PEM = """-----BEGIN PRIVATE KEY-----\n@\n@\n@\n-----END PRIVATE KEY-----"""',
    ],
)
def test_the_usual_ways_of_typing_one_are_found(code):
    source = code.replace("@", KEY).replace(KEY * 2, f"{KEY}@").encode()
    masked = mask_credentials(source).source
    assert KEY.encode() not in masked and masked.count(b"\n") == source.count(b"\n")
    assert ast.parse(masked) and not mask_credentials(masked).lines


@pytest.mark.parametrize(
    "code",
    [
        'API_KEY = os.environ["SHOP_API_KEY"]',
        'API_KEY = os.getenv("SHOP_API_KEY", "")',
        'CACHE_KEY = "orders-v2"; rows.sort(key="created_at")',
        'TOKEN_URL = "https://id.example/token"; token = "next_page"',
        'URL = f"postgresql://{user}:{password}@db/shop"',
        'LABELS = {"password": "Your password", "secret": "SHOP_SECRET"}',
        'skill(secret=["card_number", "password"])',
    ],
)
def test_ordinary_code_holds_none(code):
    assert mask_credentials(code.encode()) == (code.encode(), ())
