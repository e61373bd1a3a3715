"""Describing an image in a process of its own, so that a crash or a hang affects no other image."""

import asyncio
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from vitrail.errors import InputError
from vitrail.vision.decode import decode
from vitrail.vision.decode.copying import Copy, copy_of
from vitrail.vision.describe import Description, warm_up
from vitrail.vision.versions import key_version

_SIZE_BYTES = 8


class Described(NamedTuple):
    descriptions: list[Description]
    copy: Copy | None


def describe_or_die(content: bytes, versions: Sequence[int], seconds: float, keep: int | None) -> Described:
    """Describe under each key version, and make a copy of the size `keep`, if there is one.

    Only a signal can stop a decoder that hangs, so taking too long ends this process.
    """
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        picture = decode(content)
        descriptions = [key_version(version).describe(picture) for version in versions]
        return Described(descriptions, copy_of(content, keep) if keep else None)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


class Isolation:
    """Takes one image at a time."""

    def __init__(self, versions: Sequence[int], seconds: float) -> None:
        self._versions = versions
        self._seconds = seconds
        self._process: Process | None = None

    async def describe(self, content: bytes, keep: int | None) -> Described:
        # Try twice, as something else may have killed the process the first time.
        for _ in range(2):
            process = await self._started()
            assert process.stdin
            assert process.stdout
            try:
                process.stdin.write(_framed(pickle.dumps((content, keep))))
                size = int.from_bytes(await process.stdout.readexactly(_SIZE_BYTES))
                answer: tuple[Any, ...] | InputError = pickle.loads(await process.stdout.readexactly(size))
            except asyncio.IncompleteReadError:
                self._process = None
                if await process.wait() == -signal.SIGALRM:
                    raise InputError("too_slow", f"Decoding took over {self._seconds:g} seconds.") from None
            else:
                if isinstance(answer, InputError):
                    raise answer
                return Described(*answer)
        raise InputError("crashed", "This file crashes the process that decodes it.")

    async def close(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.communicate()

    async def _started(self) -> Process:
        if self._process is None:
            command = [sys.executable, "-P", "-m", __name__, str(self._seconds), *map(str, self._versions)]
            self._process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
            assert self._process.stdout
            # The child prints a line once it is ready. If it dies before that, no image is to blame.
            if not await self._process.stdout.readline():
                self._process = None
                raise ChildProcessError("The process for isolated images did not start.")
        return self._process


def _framed(message: bytes) -> bytes:
    return len(message).to_bytes(_SIZE_BYTES) + message


def _serve(versions: Sequence[int], seconds: float) -> None:
    warm_up()
    print(flush=True)
    while header := sys.stdin.buffer.read(_SIZE_BYTES):
        content, keep = pickle.loads(sys.stdin.buffer.read(int.from_bytes(header)))
        try:
            # A plain tuple, since a class of this module would be pickled as one of `__main__`.
            answer = pickle.dumps(tuple(describe_or_die(content, versions, seconds, keep)))
        except InputError as error:
            answer = pickle.dumps(error)
        sys.stdout.buffer.write(_framed(answer))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve([int(version) for version in sys.argv[2:]], float(sys.argv[1]))
