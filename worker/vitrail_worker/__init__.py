"""Celery workers: claim, fetch politely, describe, store."""
