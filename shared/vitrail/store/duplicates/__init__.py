"""Duplicates jobs: their members, the pairs compared, the groups found, and what people decided of them."""
