"""Decodes the JPEG XL on standard input, in bounded time and memory. Writes a line of JSON and the pixels."""

import json
import resource
import sys
from contextlib import suppress

from pillow_jxl import Decoder

_SECONDS, _BYTES = 25, 2 * 2**30


def main() -> None:
    for kind, limit in (
        (resource.RLIMIT_CPU, _SECONDS),
        (resource.RLIMIT_DATA, _BYTES),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # The limit is lower already, or macOS does not take it.
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    _, info, pixels, profile, _ = Decoder(num_threads=0)(sys.stdin.buffer.read())
    mode = "F" if info.mode == "F;16" else info.mode  # Half floats come widened.
    if mode == "LA" and len(pixels) == 4 * info.width * info.height:
        pixels = pixels[1::2]  # Pillow has no mode for 16-bit gray with alpha.
    print(json.dumps([mode, [info.width, info.height], bytes(profile or b"").hex()]), flush=True)
    sys.stdout.buffer.write(pixels)


if __name__ == "__main__":
    main()
