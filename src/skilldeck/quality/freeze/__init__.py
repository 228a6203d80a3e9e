"""Turning good runs into a workflow that needs no model to plan it."""

from skilldeck.quality.freeze.calls import Recurrence, frequent_sequences
from skilldeck.quality.freeze.freezing import Frozen, freeze

__all__ = ["Frozen", "Recurrence", "freeze", "frequent_sequences"]
