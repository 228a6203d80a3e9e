"""Schemas and what models write against them: normalise, parse, repair, validate. No I/O."""
