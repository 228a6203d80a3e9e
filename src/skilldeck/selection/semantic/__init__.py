"""Search by meaning. It needs the `semantic` extra, and is imported only when that setting is on."""
