"""Which version's wording each model is offered."""

from skilldeck.registry.choices import ModelChoice, apply_choices, plan_choices
from skilldeck.serve.api.routing import Body, Caller, Name, Routes, TheService

route = Routes("evals")


class ChoiceRequest(Body, frozen=True, kw_only=True):
    """With no `models` or `skills`, for all. `clear` gives them the active versions again."""

    models: list[Name] = []
    skills: list[Name] = []
    clear: bool = False


@route("GET", "/choices", "admin")
def list_choices(service: TheService) -> list[ModelChoice]:
    """The choices in force, and what choosing again would change."""
    return plan_choices(service.ports.catalogs.current())


@route("POST", "/choices", "admin")
def choose(service: TheService, token: Caller, body: ChoiceRequest) -> list[ModelChoice]:
    """Where an active version failed on a model, offer the wording of one that passed and has the same code."""
    catalog = service.ports.catalogs.current()
    choices = plan_choices(catalog, models=body.models, skills=body.skills, clear=body.clear)
    apply_choices(catalog, choices, token.user)
    return choices
