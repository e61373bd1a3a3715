"""Background jobs: all work that workers do besides crawling.

A job is a row in PostgreSQL. A worker leases it, takes one short step, and gives it back, so any job can be
paused, shared among workers, and resumed after a kill. To add a kind, name it in `store.jobs.jobs.Kind`, give
it a title in `models`, and add its step to `kinds`.
"""
