"""An embedding model on this computer: from a folder or the Hugging Face Hub, as ONNX or as a BERT's safetensors."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skilldeck.core.errors import SkilldeckError
from skilldeck.selection.semantic.bert import Bert, Floats

MOST_TOKENS = 128
_UNEVEN = 1.4
_WEIGHTS = ("onnx/model.onnx", "model.onnx", "model.safetensors")
_POOLING = "1_Pooling/config.json"

Network = Callable[[NDArray[np.int64], NDArray[np.int64]], Floats]


class LocalEncoder:
    batch = 16

    def __init__(self, name: str, project: Path) -> None:
        folder = project / Path(name).expanduser()
        self._name = name
        self._folder = folder if folder.is_dir() else None
        # Vectors are stored under this, so other weights in the same folder must change it.
        weights = [folder / file for file in _WEIGHTS]
        stamps = [(path.stat().st_size, path.stat().st_mtime) for path in weights if path.is_file()]
        self.identity = f"{name} {stamps}"

    def encode(self, texts: Sequence[str]) -> Floats:
        """Texts are padded to the longest beside them, so a much longer one is better run apart."""
        runs: list[list[str]] = []
        for text in texts:
            if runs and len(runs[-1][0]) / _UNEVEN <= len(text) <= len(runs[-1][0]) * _UNEVEN:
                runs[-1].append(text)
            else:
                runs.append([text])
        return np.concatenate([self._model(run) for run in runs])

    def close(self) -> None:
        vars(self).pop("_model", None)

    @cached_property
    def _model(self) -> Callable[[Sequence[str]], Floats]:
        try:
            return self._load()
        except SkilldeckError:
            raise
        except Exception as error:  # the runtimes' errors share no narrower class
            raise self._unusable(f"cannot be loaded ({error})") from error

    def _load(self) -> Callable[[Sequence[str]], Floats]:
        from tokenizers import Padding, Tokenizer, Truncation

        weights = self._first(_WEIGHTS)
        network = _onnx(weights) if weights.suffix == ".onnx" else Bert(weights, self._first(["config.json"]))
        editable = Tokenizer.from_file(str(self._first(["tokenizer.json"])))
        editable.truncation = Truncation(max_length=MOST_TOKENS)
        editable.padding = Padding()
        tokenizer = editable.compile()
        pooling = self._held(_POOLING)
        first_token = pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")

        def encode(texts: Sequence[str]) -> Floats:
            encoded = tokenizer.encode_batch(list(texts))
            mask = np.array([each.attention_mask for each in encoded], np.int64)
            states = network(np.array([each.ids for each in encoded], np.int64), mask)
            if states.ndim == 2:  # the model pools by itself
                return states
            return states[:, 0] if first_token else (states * mask[:, :, None].astype(np.float32)).sum(1)

        return encode

    def _first(self, files: Sequence[str]) -> Path:
        """The Hub is asked only for what is not on this computer yet."""
        path = next(filter(None, map(self._held, files)), None)
        if path is None and self._folder is None:
            path = next(filter(None, map(self._download, files)), None)
            if path and files == _WEIGHTS:
                self._download(_POOLING)
        if path is None:
            raise self._unusable(f"has no {' or '.join(files)}, or could not be downloaded")
        return path

    def _held(self, file: str) -> Path | None:
        if self._folder:
            return self._folder / file if (self._folder / file).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self._name, file)
        return Path(cached) if isinstance(cached, str) else None

    def _download(self, file: str) -> Path | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return Path(hf_hub_download(self._name, file))
        except (errors.EntryNotFoundError, errors.HfHubHTTPError):
            return None

    def _unusable(self, cause: str) -> SkilldeckError:
        mend = "Check `semantic` under [selection]: it takes true, a name on Hugging Face, or a model's folder."
        return SkilldeckError(f"The embedding model {self._name!r} {cause}.", mend)


def _onnx(weights: Path) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # idle threads would burn a core
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    wanted = [each.name for each in session.get_inputs()]
    outputs = [each.name for each in session.get_outputs() if each.name == "sentence_embedding"] or None

    def run(tokens: NDArray[np.int64], mask: NDArray[np.int64]) -> Floats:
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
        return np.asarray(session.run(outputs, {name: inputs[name] for name in wanted})[0], np.float32)

    return run
