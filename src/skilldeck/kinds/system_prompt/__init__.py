"""The system prompt, which is versioned like a skill but never offered or called."""
