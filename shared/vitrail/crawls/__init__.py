"""Crawls: submit lists and files, follow them, steer them."""
