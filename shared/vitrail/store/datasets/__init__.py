"""Data sets: `datasets` has their state, `candidates` the rows to choose from, and `samples` the choice."""
