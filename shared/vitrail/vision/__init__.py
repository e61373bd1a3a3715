"""Pixels in, numbers out. Nothing here touches the database or the network."""
