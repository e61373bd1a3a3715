"""Crawls: submit lists and files, follow and control them."""
