"""Turn the starter model's safetensors into a quantised GGUF file, a tensor at a time and without torch."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from skilldeck.core.data import JsonObject
from skilldeck.core.progress import Advance

SHARDS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
SOURCE_FILES = ("config.json", "tokenizer.json", "chat_template.jinja", *SHARDS)

_Type = gguf.GGMLQuantizationType
_ROWS_AT_ONCE = 1024  # bounds the memory that quantising takes


def convert(source: Path, target: Path, advance: Advance) -> None:
    config = json.loads((source / "config.json").read_bytes())
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    tensors = {name: tensor for shard in SHARDS for name, tensor in _read_tensors(source / shard).items()}
    kinds = {name: _stored_as(name, tensor) for name, tensor in tensors.items()}

    writer = gguf.GGUFWriter(target, "smollm3")
    try:
        _describe_model(writer, config)
        _describe_tokenizer(writer, config, tokenizer)
        writer.add_chat_template(_template(source))
        for name, tensor in tensors.items():
            shape = gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name])
            gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
            writer.add_tensor_info(gguf_name, shape, np.dtype(np.uint8), int(np.prod(shape)), kinds[name])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for name, tensor in tensors.items():
            if count := heads.get(name.split(".")[-2]):
                # From Hugging Face's rotary layout to ggml's.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            writer.write_tensor_data(_quantised(tensor, kinds[name]))
            advance(tensor.nbytes)
    finally:
        writer.close()


def _template(source: Path) -> str:
    ours = files(__package__).joinpath("starter.jinja").read_text("utf-8")
    return ours + (source / "chat_template.jinja").read_text("utf-8")


def _read_tensors(path: Path) -> dict[str, NDArray[np.uint16]]:
    """The BF16 tensors as their raw bits, mapped and not yet read."""
    content = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:start].tobytes())
    header.pop("__metadata__", None)
    return {
        name: content[start:][slice(*entry["data_offsets"])].view(np.uint16).reshape(entry["shape"])
        for name, entry in header.items()
    }


def _stored_as(name: str, tensor: NDArray[np.uint16]) -> gguf.GGMLQuantizationType:
    if tensor.ndim == 1:
        return _Type.F32
    # The embeddings also choose each next token, so they keep more bits.
    return _Type.Q8_0 if "embed_tokens" in name else _Type.Q4_0


def _quantised(tensor: NDArray[np.uint16], kind: gguf.GGMLQuantizationType) -> NDArray[Any]:
    parts = (tensor[row : row + _ROWS_AT_ONCE] for row in range(0, len(tensor), _ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize((part.astype(np.uint32) << 16).view(np.float32), kind) for part in parts])


def _describe_model(writer: gguf.GGUFWriter, config: JsonObject) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: JsonObject, tokenizer: JsonObject) -> None:
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    added = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([added.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
