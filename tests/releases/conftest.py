import sys

import pytest
from support.commands import write

FEE = '''
    from shop import ledger
    from shop.rates import RATE
    from skilldeck import skill

    @skill(effect="read")
    def fee(amount: int) -> int:
        """The fee for an amount."""
        ledger.ENTRIES.append(amount)
        return amount * RATE
'''


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An application whose package is importable, with a skill inside it that imports two of its modules."""
    files = {"shop/__init__.py": "", "shop/rates.py": "RATE = 2\n", "shop/ledger.py": "ENTRIES = []\n"}
    write(tmp_path, files | {"shop/skills/fee.py": FEE, "skilldeck.toml": ""})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]
