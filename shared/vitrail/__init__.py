"""Vitrail: structural image search."""
