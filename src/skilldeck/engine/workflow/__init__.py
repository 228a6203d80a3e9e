"""Workflows: their steps, the expressions in them, and running, checking and drawing them."""

from skilldeck.engine.workflow.interpreter import run_workflow

__all__ = ["run_workflow"]
