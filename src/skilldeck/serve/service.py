"""The parts that the routes share."""

from skilldeck.core.errors import SkilldeckError
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import driver_of, runtime_of
from skilldeck.serve.metrics import Metrics
from skilldeck.serve.runner import Runner
from skilldeck.store.tokens import Tokens


class Service:
    def __init__(self, deck: Deck, model: str | None = None) -> None:
        self.deck = deck
        self.runtime = runtime_of(deck)
        self.tokens = Tokens(self.runtime.database)
        self.metrics = Metrics()
        self.runner = Runner(driver_of(deck), self.metrics)
        settings = self.runtime.settings
        # Callers spend the server's keys, so they choose only among the models that its settings name.
        named = (name for name in settings.models if ":" in name or name == "local")
        self.models = list(dict.fromkeys((model or settings.model, settings.model, *named)))

    def model(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.models:
            cause = f"This server does not offer the model {wanted!r:.80}."
            raise SkilldeckError(cause, f"It offers {', '.join(self.models)}.")
        return wanted or self.models[0]
