"""Images, the list rows that are their sources, and collections: reading, filtering and deleting them."""
