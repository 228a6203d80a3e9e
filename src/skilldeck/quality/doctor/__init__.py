"""Checking a set-up and a model, and explaining a bad run."""
