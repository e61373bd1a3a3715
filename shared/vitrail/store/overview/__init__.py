"""The figures behind the overview of each collection."""
