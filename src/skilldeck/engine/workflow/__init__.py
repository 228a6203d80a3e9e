"""Running workflows: their steps, and the expressions in them."""
