"""Models that run in this process, through llama.cpp."""

from skilldeck.core.errors import SkilldeckError, require_extra
from skilldeck.core.model import Model, ModelOptions

_EXTRA = ("xllamacpp", "gguf", "huggingface_hub")


def open_local(source: str, options: ModelOptions) -> Model:
    """`source` is empty for the starter model, else a GGUF file's path or its name on Hugging Face."""
    try:
        for module in _EXTRA:
            require_extra("local", module, "The embedded model")
    except SkilldeckError as error:
        raise SkilldeckError(error.cause, f"{error.mend} Or name another model: `--model ollama:qwen3`.") from None
    from skilldeck.models.local.model import LocalModel

    return LocalModel(source, options)
