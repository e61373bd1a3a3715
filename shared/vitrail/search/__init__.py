"""Finding images that look like a query."""
