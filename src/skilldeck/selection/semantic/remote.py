"""An OpenAI-compatible embeddings endpoint."""

import os
from collections.abc import Sequence

import httpx2
import msgspec
import numpy as np

from skilldeck.core.data import Record
from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.selection.semantic.bert import Floats

_TIMEOUT = httpx2.Timeout(30, connect=5)


class _Embedding(Record, frozen=True):
    embedding: list[float]
    index: int = 0


class _Embeddings(Record, frozen=True):
    data: list[_Embedding]


class RemoteEncoder:
    batch = 10  # the smallest limit among the common providers

    def __init__(self, model: str, base_url: str, key_variable: str | None) -> None:
        try:
            url = httpx2.URL(base_url)
        except httpx2.InvalidURL:
            url = httpx2.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise SkilldeckError("`embeddings_url` is not an HTTP URL.", "Write it like http://localhost:11434/v1.")
        key = os.environ.get(key_variable, "").strip() if key_variable else ""
        if key_variable and not (key and key.isascii()):
            raise SkilldeckError(f"{key_variable} holds no key for the embeddings endpoint.", "Set that variable.")
        self._model = model
        self._url = url.copy_with(path=url.path.rstrip("/").removesuffix("/embeddings") + "/embeddings")
        self._shown = str(self._url.copy_with(userinfo=b"", query=None))
        self._client = httpx2.Client(
            headers={"authorization": f"Bearer {key}"} if key else {},
            timeout=_TIMEOUT,
            trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),
        )
        self.identity = f"{model} {self._shown}"

    def encode(self, texts: Sequence[str]) -> Floats:
        """Raises `ModelError`."""
        try:
            response = self._client.post(self._url, json={"model": self._model, "input": list(texts)})
        except httpx2.HTTPError as error:
            raise ModelError(f"Cannot reach {self._shown} ({type(error).__name__}).") from None
        if not response.is_success:
            raise ModelError(f"{self._shown} answered {response.status_code}. Check the URL, the model and the key.")
        try:
            data = sorted(msgspec.json.decode(response.content, type=_Embeddings).data, key=lambda each: each.index)
            vectors = np.array([each.embedding for each in data], np.float32)
        except (msgspec.DecodeError, ValueError):
            vectors = np.empty(0, np.float32)
        if len(vectors) != len(texts) or not vectors.size:
            raise ModelError(f"{self._shown} did not answer with an embedding for each text.")
        return vectors

    def close(self) -> None:
        self._client.close()
