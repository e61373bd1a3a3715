"""Running database transactions from an event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Concatenate, ParamSpec, TypeVar

from vitrail.context import Context
from vitrail.store.db.database import Cursor

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

# Each thread keeps a connection busy. They start on first use, so each worker process has its own.
_DATABASE_THREADS = ThreadPoolExecutor(2, "database")


async def transact(
    context: Context,
    work: Callable[Concatenate[Cursor, Arguments], Answer],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Answer:
    """Run one transaction in a thread, so that downloads go on meanwhile."""

    def run() -> Answer:
        with context.database.transaction() as cursor:
            return work(cursor, *arguments, **keywords)

    return await asyncio.get_running_loop().run_in_executor(_DATABASE_THREADS, run)
