"""A BERT encoder read straight from safetensors, for the embedding models that are published without an ONNX file."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skilldeck.core.errors import SkilldeckError

Floats = NDArray[np.float32]
_TYPES = {"F32": np.float32, "F16": np.float16}


class Bert:
    def __init__(self, weights: Path, config: Path) -> None:
        self._config: dict[str, Any] = json.loads(config.read_bytes())
        shape = [self._config.get(key) for key in ("model_type", "hidden_act")]
        if shape != ["bert", "gelu"] or self._config.get("position_embedding_type", "absolute") != "absolute":
            raise SkilldeckError("Only a plain BERT model runs from safetensors.", "Use an ONNX export.", file=config)
        content = np.asarray(np.memmap(weights, mode="r"))
        start = 8 + int.from_bytes(content[:8].tobytes(), "little")
        self._tensors: dict[str, Floats] = {}
        for name, tensor in json.loads(content[8:start].tobytes()).items():
            if tensor.get("dtype") in _TYPES:
                first, last = tensor["data_offsets"]
                values = content[start + first : start + last].view(_TYPES[tensor["dtype"]]).reshape(tensor["shape"])
                # The table of words is most of the file and is read a few rows at a time, so it stays on disk.
                on_disk = "word_embeddings" in name
                self._tensors[name.removeprefix("bert.")] = values if on_disk else values.astype(np.float32)

    def __call__(self, tokens: NDArray[np.int64], mask: NDArray[np.int64]) -> Floats:
        """A vector for each token of each text."""
        texts, length = tokens.shape
        heads = self._config["num_attention_heads"]
        state = (
            self._tensors["embeddings.word_embeddings.weight"][tokens]
            + self._tensors["embeddings.position_embeddings.weight"][:length]
            + self._tensors["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._normalise("embeddings.LayerNorm", state.reshape(texts * length, -1))
        padding = (1 - mask[:, None, None, :]).astype(np.float32) * -1e9
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            query, key, value = (
                self._linear(f"{layer}.attention.self.{part}", state).reshape(texts, length, heads, -1).swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            scores = query @ key.swapaxes(2, 3) / math.sqrt(query.shape[-1]) + padding
            attention = np.exp(scores - scores.max(-1, keepdims=True))
            mixed = (attention @ value / attention.sum(-1, keepdims=True)).swapaxes(1, 2).reshape(state.shape)
            state = self._output(f"{layer}.attention.output", mixed, state)
            wide = self._linear(f"{layer}.intermediate.dense", state)
            gelu = 0.5 * wide * (1 + np.tanh(0.7978845608 * wide * (1 + 0.044715 * wide * wide)))
            state = self._output(f"{layer}.output", gelu, state)
        return state.reshape(texts, length, -1)

    def _output(self, name: str, values: Floats, residual: Floats) -> Floats:
        return self._normalise(f"{name}.LayerNorm", self._linear(f"{name}.dense", values) + residual)

    def _linear(self, name: str, values: Floats) -> Floats:
        return values @ self._tensors[f"{name}.weight"].T + self._tensors[f"{name}.bias"]

    def _normalise(self, name: str, values: Floats) -> Floats:
        spread = np.sqrt(values.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        standard: Floats = (values - values.mean(-1, keepdims=True)) / spread
        return standard * self._tensors[f"{name}.weight"] + self._tensors[f"{name}.bias"]
