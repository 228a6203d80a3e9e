"""Skills and their immutable versions, and how one process sees them."""
