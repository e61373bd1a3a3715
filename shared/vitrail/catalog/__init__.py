"""What the index holds: images, their sources, items and collections."""
