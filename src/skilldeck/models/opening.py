"""From a model's name to its adapter. Each adapter is imported only when it is named."""

from functools import partial

from skilldeck.core.errors import SkilldeckError, require_extra
from skilldeck.core.model import Model, ModelOptions
from skilldeck.core.text import suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.models.providers import PROVIDERS

_PLUGINS = "skilldeck.models"
_LOCAL_EXTRA = ("xllamacpp", "gguf", "huggingface_hub")


def open_model(name: str, options: ModelOptions) -> Model:
    """The model named `provider:model`. Nothing is downloaded, loaded or connected yet."""
    from skilldeck.models.screen import Screened

    model = _open_adapter(name, options)
    if options.tool_protocol == "text":
        from skilldeck.models.text_protocol import TextProtocol

        model = TextProtocol(model, options)
    return Screened(model, options)


def _open_adapter(name: str, options: ModelOptions) -> Model:
    provider, _, model = name.partition(":")
    if provider == "local":
        return _open_local(model, options)
    if provider in PROVIDERS:
        from skilldeck.models.remote import open_remote

        return open_remote(provider, model, options)
    return _open_plugin(provider, model, options)


def _open_local(source: str, options: ModelOptions) -> Model:
    """`source` is empty for the starter model, else a GGUF file's path or its name on Hugging Face."""
    try:
        for module in _LOCAL_EXTRA:
            require_extra("local", module, "The embedded model")
    except SkilldeckError as error:
        raise SkilldeckError(
            error.cause, tr("{mend} Or name another model: `--model ollama:qwen3`.", mend=error.mend)
        ) from None
    from skilldeck.models.local.model import LocalModel

    return LocalModel(source, options)


def _open_plugin(provider: str, model: str, options: ModelOptions) -> Model:
    from importlib.metadata import entry_points

    from skilldeck.models.plugin import PluginModel

    plugins = entry_points(group=_PLUGINS)
    if provider not in plugins.names:
        known = ["local", *PROVIDERS, *sorted(plugins.names)]
        mend = tr(
            "Name a model as provider:model, such as ollama:qwen3. The providers are {known}.", known=", ".join(known)
        )
        raise SkilldeckError(
            tr("There is no model provider {provider!r}.", provider=provider),
            joined(" ", [suggest(provider, known), mend]),
        )
    try:
        opener = plugins[provider].load()
    except (ImportError, AttributeError) as error:
        raise SkilldeckError(
            tr("The plugin for the provider {provider!r} cannot be loaded: {error}.", provider=provider, error=error),
            tr("Reinstall its package."),
        ) from error
    return PluginModel(f"{provider}:{model}", partial(opener, model, options))
