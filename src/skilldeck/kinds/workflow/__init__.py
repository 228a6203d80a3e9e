"""Fixed sequences of steps."""
