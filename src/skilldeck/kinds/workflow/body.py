"""What a workflow holds. The engine defines it, since it replays it."""

from skilldeck.core.skill import Skill
from skilldeck.core.stored import from_stored_data
from skilldeck.engine.workflow.plan import Plan

NAME = "workflow"


def plan_of(skill: Skill) -> Plan:
    return from_stored_data(skill.body, Plan)
