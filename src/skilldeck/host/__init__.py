"""Performing the engine's effects, and journalling them."""
