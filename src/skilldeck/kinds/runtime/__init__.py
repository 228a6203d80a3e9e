"""The skills that the runtime itself offers."""
