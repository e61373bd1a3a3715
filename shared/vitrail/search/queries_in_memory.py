"""Kept queries in Redis, for when PostgreSQL's disk is short. A search on the page needs its query kept."""

import secrets
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from vitrail import broker
from vitrail.context import Context
from vitrail.store.index.queries import gone

LIFETIME = timedelta(hours=1)
TOTAL_BYTES = 64 * 2**20

_MOST = 1000
_PREFIX = "qm"  # The tokens of PostgreSQL have a hexadecimal digit in second place.
_NEWEST_FIRST = "vitrail.queries"


def owns(token: str) -> bool:
    return token.startswith(_PREFIX)


def add(context: Context, content: bytes) -> tuple[str, datetime]:
    """Keep the file, dropping the oldest to make room. Returns its token and when it expires."""
    token = f"{_PREFIX}{secrets.token_hex(16)}"
    with broker.redis(context) as redis:
        adding = redis.pipeline().set(_key(token), content, ex=LIFETIME).lpush(_NEWEST_FIRST, _key(token))
        *_, keys = adding.expire(_NEWEST_FIRST, LIFETIME).lrange(_NEWEST_FIRST, 0, -1).execute()
        measuring = redis.pipeline()
        for key in keys:
            measuring.strlen(key)
        fitting = sum(total <= TOTAL_BYTES for total in accumulate(measuring.execute()))
        dropping = redis.pipeline()
        for key in keys[min(max(fitting, 1), _MOST) :]:
            dropping.delete(key).lrem(_NEWEST_FIRST, -1, key)
        dropping.execute()
    return token, datetime.now(UTC) + LIFETIME


def content(context: Context, token: str) -> bytes:
    with broker.redis(context) as redis:
        if (kept := redis.get(_key(token))) is None:
            raise gone()
        return bytes(kept)


def check_kept(context: Context, token: str) -> None:
    with broker.redis(context) as redis:
        if not redis.exists(_key(token)):
            raise gone()


def _key(token: str) -> str:
    return f"{_NEWEST_FIRST}.{token}"
