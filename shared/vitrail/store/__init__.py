"""All SQL, a module per entity."""
