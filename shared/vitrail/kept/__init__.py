"""The images that crawls keep: `files` reads and writes them, and `cleanup` has their background jobs."""
