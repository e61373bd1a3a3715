"""The images that crawls keep: `files` reads and writes them, and `upkeep` has their background jobs."""
