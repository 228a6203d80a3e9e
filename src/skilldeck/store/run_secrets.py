"""Keeping secrets out of all that one run writes."""

from collections.abc import Callable, Sequence
from typing import Any

from skilldeck.core.masking import Mask
from skilldeck.core.run import RunSpec
from skilldeck.store.database import Row, Statement
from skilldeck.store.sealing import sealed
from skilldeck.store.store import Store
from skilldeck.store.sweep import Sweep


class RunSecrets:
    def __init__(self, store: Store, spec: RunSpec) -> None:
        self._store = store
        self._spec = spec
        self._session = store.secrets.remembered(spec.scope)
        self._unsaved: list[str] = []
        self._heard: list[str] = []  # found by other runs, perhaps after this one had written them down

    @property
    def mask(self) -> Mask:
        """For the whole session. It grows as the run goes on."""
        return self._session.mask

    @property
    def some_are_lost(self) -> bool:
        return self._session.some_are_lost

    def keep(self, values: Sequence[str]) -> None:
        self.mask.add(values)
        self._unsaved += filter(str.strip, values)

    def digest_for_store(self, plain_digest: str, content: Any) -> str:
        """The digest of `content`, concealed if that holds a secret."""
        if self.mask and self.mask(content) != content:
            return self._store.database.vault.conceal(plain_digest)
        return plain_digest

    def is_behind(self, latest: int) -> bool:
        return latest > self._session.latest

    def catch_up(self) -> None:
        """It reads the store."""
        self._heard += self._store.secrets.catch_up(self._spec.scope, self._session)

    def send(self, batch: Sequence[Statement], how: Callable[[list[Statement]], list[list[Row]]]) -> list[list[Row]]:
        """Seal a batch and send it. In the same transaction new secrets are kept, and sealed wherever they stand."""
        store, unsaved, heard = self._store, list(self._unsaved), list(self._heard)
        mask, vault = self.mask, store.database.vault
        statements = [sealed(statement, mask, vault) for statement in batch]
        if not unsaved and not heard:
            return how(statements)
        sweeping = self._sweeping(unsaved, heard)
        ahead = [*sweeping, *store.secrets.keep(self._spec, dict.fromkeys(unsaved))]
        results = how([*ahead, *statements])
        del self._unsaved[: len(unsaved)], self._heard[: len(heard)]
        if sweeping:
            store.database.erase_remains()
        return results[len(ahead) :]

    def _sweeping(self, unsaved: list[str], heard: list[str]) -> list[Statement]:
        found = [value for value in unsaved if value not in self._session.stored]
        if not found and not heard:
            return []
        sweep = Sweep(self._store.database, self.mask, [*found, *heard])
        return list(sweep.statements(sweep.runs_around(self._spec) if found else [self._spec.id]))
