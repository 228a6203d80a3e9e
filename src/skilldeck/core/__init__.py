"""Immutable types, errors and protocols. Imports nothing else of skilldeck."""
