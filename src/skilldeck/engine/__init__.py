"""The agent loop, the workflow interpreter and the one call path. No I/O, no clock, no randomness."""
