"""The keys that secrets are encrypted under. They are kept outside the database, and so out of its backups."""

import base64
import hmac
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.translatable import tr

if TYPE_CHECKING:
    from nacl.secret import Aead

KEY_VARIABLE = "SKILLDECK_SECRET_KEY"
KEY_FILE = "secret.key"
HOW_TO_SET = tr(
    "Set {variable} to one random text for all processes of this deck, such as `openssl rand -hex 32` prints.",
    variable=KEY_VARIABLE,
)

_SHORTEST_KEY = 32
_SEPARATOR = ":"  # between a key's id and what was made with the key
_PADDED_TO = 64  # bytes, so that a value's length is not given away


class KeyLost(Exception):
    """The value was encrypted under a key that this process does not have."""


class _Key:
    def __init__(self, text: str) -> None:
        self._material = text.encode(errors="surrogateescape")
        self.id = self._derived("id").hex()[:8]
        self.for_digests = self._derived("digests")
        self._for_values = self._derived("values")

    def box(self) -> "Aead":
        from nacl.secret import Aead

        return Aead(self._for_values)

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self._material, purpose.encode(), "sha256")


class Vault:
    """The first key encrypts, and all of them decrypt. Those of the environment come before those of the home."""

    def __init__(self, home: Path | None) -> None:
        """Without a `home`, as for a database that many machines share, no key is ever made."""
        self._file = home / KEY_FILE if home else None
        given = os.environ.get(KEY_VARIABLE, "").replace(",", " ").split()
        if any(len(text) < _SHORTEST_KEY for text in given):
            raise SkilldeckError(
                tr(
                    "A key in {variable} has fewer than {limit} characters.", variable=KEY_VARIABLE, limit=_SHORTEST_KEY
                ),
                HOW_TO_SET,
            )
        self._keys = {key.id: key for key in map(_Key, given)}

    @property
    def can_encrypt(self) -> bool:
        return bool(self._keys) or self._file is not None

    @property
    def how_to_restore(self) -> str:
        if self._file:
            return tr("Put the right key back in {file}, on a line of its own, and start again.", file=self._file)
        return tr(
            "Put the right key in {variable}, after a comma if there is another, and start again.",
            variable=KEY_VARIABLE,
        )

    def encrypt(self, content: bytes) -> str:
        key = self._newest()
        padded = (content + b"\x80").ljust((len(content) // _PADDED_TO + 1) * _PADDED_TO, b"\0")
        return key.id + _SEPARATOR + base64.b64encode(key.box().encrypt(padded)).decode()

    def decrypt(self, encrypted: str) -> bytes:
        """Raises `KeyLost`, also for a value that has been damaged."""
        if not self.has_key_of(encrypted):
            raise KeyLost
        from nacl.exceptions import CryptoError

        key_id, _, body = encrypted.partition(_SEPARATOR)
        try:
            return self._keys[key_id].box().decrypt(base64.b64decode(body)).rstrip(b"\0")[:-1]
        except (CryptoError, ValueError):
            raise KeyLost from None

    def conceal(self, plain_digest: str) -> str:
        """A digest from which nobody without the key can find a short secret by trying every one."""
        if key_id_of(plain_digest):
            return plain_digest
        if not self.can_encrypt:
            return "none" + _SEPARATOR + digest(os.urandom(16))
        return _concealed(self._newest(), plain_digest)

    def keyed(self, plain_digest: str) -> str:
        """For a digest of words that may turn out to hold a secret. Without a key, a deck can have none."""
        return self.conceal(plain_digest).partition(_SEPARATOR)[2] if self.can_encrypt else plain_digest

    def forms_of(self, plain_digest: str) -> list[str]:
        """All the ways in which a digest may have been stored. The first is the one to store it in."""
        if not self.can_encrypt:
            return [plain_digest]
        self._newest()
        return [*(_concealed(key, plain_digest) for key in self._keys.values()), plain_digest]

    def has_key_of(self, made: str) -> bool:
        """Whether the key is here that a value was encrypted with, or a digest concealed."""
        key_id = key_id_of(made)
        if key_id and key_id not in self._keys:
            self._read_file()  # another process may have just made it
        return key_id in self._keys

    def _newest(self) -> _Key:
        if not self._keys:
            self._read_file()
        if not self._keys and self._file:
            _make_key_file(self._file)
            self._read_file()
        if not self._keys:
            raise SkilldeckError(tr("There is no key to encrypt secrets with."), HOW_TO_SET)
        return next(iter(self._keys.values()))

    def _read_file(self) -> None:
        if self._file is None or not self._file.exists():
            return
        try:
            texts = self._file.read_text("utf-8-sig", "replace").split()
        except OSError as error:
            cause = tr("The key cannot be read: {cause}.", cause=error.strerror)
            raise SkilldeckError(cause, tr("Give the file to the home's owner."), file=self._file) from error
        self._keys = self._keys | {key.id: key for key in map(_Key, texts)}


def key_id_of(made: str) -> str:
    """Empty for a digest that is not concealed."""
    return made[: max(made.find(_SEPARATOR), 0)]


def under_different_keys(one_digest: str, other_digest: str) -> bool:
    key_ids = {key_id_of(one_digest), key_id_of(other_digest)}
    return len(key_ids - {""}) == 2


def _concealed(key: _Key, plain_digest: str) -> str:
    return key.id + _SEPARATOR + hmac.digest(key.for_digests, plain_digest.encode(), "sha256").hex()[:32]


def _make_key_file(file: Path) -> None:
    """It appears whole, for its owner alone, and is on the disk before anything is encrypted with it."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent, suffix=".key") as draft:
        draft.write(os.urandom(32).hex() + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        if file.exists() and not file.read_bytes().strip():
            file.unlink()
        with suppress(FileExistsError):  # of two processes, the first one's key stands
            os.link(draft.name, file)
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
