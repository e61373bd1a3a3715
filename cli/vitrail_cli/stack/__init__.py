"""The embedded stack: real PostgreSQL and Redis, installed and watched over by `vitrail up`."""
