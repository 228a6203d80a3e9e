"""The parts that the routes share."""

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.translatable import tr
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import driver_of, project_of, sign_ins_of
from skilldeck.serve.attendance import Attendance
from skilldeck.serve.chat.chats import Chats
from skilldeck.serve.health import StoreHealth
from skilldeck.serve.metrics import Metrics
from skilldeck.serve.supervisor import Supervisor
from skilldeck.serve.visibility import VisibleSkills
from skilldeck.store.tokens import Token, Tokens


class Service:
    def __init__(self, deck: Deck, model: str | None = None) -> None:
        self.deck = deck
        self.project = project_of(deck)
        self.driver = driver_of(deck)
        self.sign_ins = sign_ins_of(deck)
        self.ports = self.driver.ports
        self.store = self.ports.store
        self.registry = self.ports.catalogs.registry
        self.settings = settings = self.ports.settings
        self.tokens = Tokens(self.store.database)
        self.health = StoreHealth(self.store)
        self.metrics = Metrics()
        self.supervisor = Supervisor(self.driver, self.metrics, served=True)
        self.attendance = Attendance(self.supervisor)
        self.chats = Chats(self.supervisor, self.attendance)
        # Callers spend the server's keys, so they choose only among the models that its settings name.
        named = (name for name in settings.models if ":" in name or name == "local")
        self.models = list(dict.fromkeys((model or settings.model, settings.model, *named)))

    def model(self, wanted: str | None) -> str:
        if wanted is not None and wanted not in self.models:
            cause = tr("This server does not offer the model {wanted!r:.80}.", wanted=wanted)
            raise SkilldeckError(cause, tr("It offers {models}.", models=", ".join(self.models)))
        return wanted or self.models[0]

    def skills_for(self, token: Token) -> VisibleSkills:
        """It reads the store."""
        return VisibleSkills(token, self.ports.catalogs.current())
