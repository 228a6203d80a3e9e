"""The pages over conversations."""

from itertools import islice

from fastapi import APIRouter, Request, Response

from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.console.rendering import page

router = APIRouter()

_EXAMPLES = 4


@router.get("/playground")
def playground(request: Request, service: TheService, token: Caller) -> Response:
    require(token, "call")
    skills = islice(filter(service.skills_for(token).holds, service.registry.skills()), 200)
    examples = [skill.examples[0] for skill in skills if skill.examples and set(skill.permissions) <= set(token.grants)]
    return page(request, "playground", models=service.models, examples=examples[:_EXAMPLES])
