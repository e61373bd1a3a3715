"""The keys and their versions, the index segments over them, nearest-neighbor search, and kept queries."""
