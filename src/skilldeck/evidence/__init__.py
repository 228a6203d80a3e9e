"""Whether a value has a source: comparing values as people write them, in Chinese and English. No model, no I/O."""
