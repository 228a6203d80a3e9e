"""The second host: the same engine as a Temporal workflow, with its effects as activities."""
