"""Templates that a model carries out."""
