"""The scripts that fit the maps behind the keys. A new map is a new key version."""
