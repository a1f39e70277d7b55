"""Which code a plugin really runs: its origin, its source, its digest, and how it reaches a worker."""
