"""Files that hold several pictures: animations and multi-page files."""

from contextlib import suppress

from PIL import Image


def count_frames(image: Image.Image, format_name: str) -> int:
    """A JPEG's further pictures are previews and gain maps, so they do not count."""
    if format_name != "jpeg":
        with suppress(Exception):  # Damage behind the first picture is no reason to refuse it.
            return max(1, int(getattr(image, "n_frames", 1)))
    return 1
