"""Model adapters, and fitting a request to a model's context window."""
