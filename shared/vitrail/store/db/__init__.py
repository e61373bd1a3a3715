"""PostgreSQL itself: connections, locks, bulk writes, planner settings, migrations and backups."""
