"""Measuring and improving skills: lint, evals, tuning and freezing."""
