"""Finding the groups of copies within a collection, or between two."""
