"""JPEG XL. Its header does not bound what the decoder may spend, so `jxl_process` decodes it."""

import json
import signal
import subprocess
import sys

from PIL import Image

from vitrail.errors import TooLargeError
from vitrail.vision.decode.damage import boxes
from vitrail.vision.decode.limits import MAX_COSTLY_PIXELS, check_size
from vitrail.vision.decode.opened import Opened, from_pillow

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def open_jxl(content: bytes) -> Opened:
    codestream = _codestream(content)
    header = _Header(codestream)
    check_size(*header.size(), MAX_COSTLY_PIXELS)
    command = [sys.executable, "-P", "-m", f"{__name__}_process"]
    process = subprocess.run(command, input=codestream, capture_output=True, check=False)
    if process.returncode in (-signal.SIGXCPU, -signal.SIGABRT):
        raise TooLargeError("too_many_pixels", "The JPEG XL file needs too much time or memory to decode.")
    if process.returncode:
        # The decoder gives no reason, and only a container shows where the file should end.
        raise ValueError("truncated" if codestream is content else "its pixel data cannot be decoded")
    start = process.stdout.index(b"\n") + 1
    mode, size, profile = json.loads(process.stdout[:start])
    image = Image.frombuffer(mode, tuple(size), memoryview(process.stdout)[start:], "raw", mode, 0, 1)  # type: ignore[arg-type]
    image.info["icc_profile"] = bytes.fromhex(profile)
    # The decoder gives an animation's last frame, and does not count the others.
    return from_pillow(image, 2 if header.is_animated() else 1)


def _codestream(content: bytes) -> bytes:
    """Without the container's metadata, which may be compressed and has no say in how the image looks."""
    if content.startswith(b"\xff\x0a"):
        return content
    starts = {b"jxlc": 0, b"jxlp": 4}  # A part begins with its number.
    return b"".join(
        content[start + starts[kind] : end] for kind, start, end in boxes(content) if kind in starts
    )


class _Header:
    """The first fields of a codestream, to be read in order. ISO/IEC 18181-1, annex D."""

    def __init__(self, codestream: bytes) -> None:
        self._bits = int.from_bytes(codestream[2:64], "little")

    def size(self) -> tuple[int, int]:
        in_eights = self._read(1)

        def side() -> int:
            return 8 * (1 + self._read(5)) if in_eights else 1 + self._read_one_of(9, 13, 18, 30)

        height, ratio = side(), self._read(3)
        return height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side(), height

    def is_animated(self) -> bool:
        if self._read(1) or not self._read(1):  # All fields have their defaults, or the next ones do.
            return False
        self._read(3)  # The orientation, which the decoder applies.
        if self._read(1):
            self.size()  # A size to show it at.
        if self._read(1):  # The size of a preview.
            lengths = (0, 0, 5, 9) if self._read(1) else (6, 8, 10, 12)
            self._read_one_of(*lengths)
            if not self._read(3):
                self._read_one_of(*lengths)
        return bool(self._read(1))

    def _read(self, length: int) -> int:
        self._bits, value = divmod(self._bits, 1 << length)
        return value

    def _read_one_of(self, *lengths: int) -> int:
        return self._read(lengths[self._read(2)])
