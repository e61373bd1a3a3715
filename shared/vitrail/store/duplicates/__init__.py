"""Duplicates jobs: their members, the batches that workers take of them, and the groups found."""
