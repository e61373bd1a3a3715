"""From a file's own samples to 8-bit sRGB on white."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from vitrail.vision.decode import cicp
from vitrail.vision.decode.signal import signal_range

DEEP_MODES = frozenset({"I;16", "I;16L", "I;16B", "I;16N", "I", "F"})

_WHITE_LEVELS = (255, 1023, 4095, 16383, 65535)
_OUTLIER_SHARE = 0.001
_SPANS_TO_OBJECTS = 4
_SAMPLED_SIDE = 512
_ROWS_AT_ONCE = 64


def from_deep(samples: NDArray[Any], levels: tuple[float, float] | None = None) -> Image.Image:
    """Scale 16-bit, 32-bit or float samples (H×W, H×W×3, or H×W×4 with alpha last) to eight bits.

    `levels` are the values that become black and white. By default they follow from the samples.
    """
    samples = np.atleast_3d(samples)
    height, width, channels = samples.shape
    black, white = np.empty((2, channels), np.result_type(samples, np.float32))
    with np.errstate(all="ignore"):
        black[:3], white[:3] = levels or _levels(samples[..., :3])
    if channels == 4:
        black[3], white[3] = 0, 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max

    image = Image.new({1: "L", 3: "RGB", 4: "RGBA"}[channels], (width, height))
    for top in range(0, height, _ROWS_AT_ONCE):
        with np.errstate(all="ignore"):
            scaled = (samples[top : top + _ROWS_AT_ONCE] - black) * (255 / (white - black))
        rows = np.fmax(scaled.clip(0, 255), 0).round().astype(np.uint8)  # fmax turns NaN into black.
        image.paste(Image.fromarray(rows[..., 0] if channels == 1 else rows), (0, top))
    return image


def _levels(samples: NDArray[Any]) -> tuple[float, float]:
    """The values that become black and white.

    Black is 0, and white is the top of the smallest usual range that holds the samples, so that 12-bit
    data in a 16-bit file looks like its 8-bit export. Samples that fit no such range, or use under a
    quarter of it, are stretched instead. A few hot or dead pixels decide nothing, but bright objects do.
    """
    sampled = samples[:: len(samples) // _SAMPLED_SIDE + 1, :: samples.shape[1] // _SAMPLED_SIDE + 1]
    finite = sampled[np.isfinite(sampled)].astype(np.float64)
    if not finite.size:
        return 0, 1
    low, high = np.quantile(finite, [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE], method="nearest")
    if low == high:
        low, high = finite.min(), finite.max()
    far = high + _SPANS_TO_OBJECTS * (high - low)
    if np.nanmax(samples) > far and (signal := signal_range(samples)) and signal[1] > far:
        high = signal[1]
    white = usual_white(high, samples.dtype.kind == "f")
    if low == high:
        return 0, white or high
    if white is None or low < 0 or high - low < white / 4:
        return low, high
    return 0, white


def usual_white(highest: float, is_float: bool) -> int | None:
    """The top of the smallest usual range that holds a value."""
    return next((level for level in ((1,) * is_float + _WHITE_LEVELS) if highest <= level), None)


def with_8_bits(image: Image.Image) -> Image.Image:
    if image.mode not in DEEP_MODES:
        return image
    samples, clear = np.asarray(image), image.info.get("transparency")
    image = from_deep(samples)
    if clear is not None:
        image.putalpha(Image.fromarray(samples != clear))
    return image


def flatten(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """An RGB image with white showing through whatever was transparent, and the alpha channel if any was."""
    if image.has_transparency_data:
        layer = image.convert("LA") if image.mode == "La" else image
        layer = layer if layer.mode == "RGBA" else layer.convert("RGBA")
        alpha = layer.getchannel("A")
        if np.asarray(alpha).min() == 255:
            return layer.convert("RGB"), None
        paper = Image.new("RGB", image.size, "white")
        paper.paste(layer, mask=layer)
        return paper, alpha
    if image.mode == "CMYK" and (transform := _to_srgb(image.info.get("icc_profile"), "CMYK")):
        return transform.apply(image), None
    return image if image.mode == "RGB" else image.convert("RGB"), None


def apply_profile(rgb: NDArray[np.uint8], profile: object) -> NDArray[np.uint8]:
    """Convert from an embedded RGB color profile. Any other profile leaves the pixels as they are."""
    if isinstance(profile, cicp.ColorCodes):
        return cicp.to_srgb(rgb, profile)
    transform = _to_srgb(profile, "RGB")
    return np.array(transform.apply(Image.fromarray(rgb))) if transform else rgb


def _to_srgb(profile: object, mode: str) -> ImageCms.ImageCmsTransform | None:
    return _build_transform(profile, mode) if isinstance(profile, bytes) and profile else None


@lru_cache(maxsize=8)
def _build_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # The cache would make a shared transform unsafe for threads.
        )
    except ImageCms.PyCMSError:
        return None  # Browsers, too, show an image whose profile is damaged or of the wrong kind.
    if mode == "RGB":
        # Most embedded profiles are sRGB by another name, and converting costs more than decoding.
        colors = (np.indices((4, 4, 4)).reshape(3, 8, 8).T * 64 + 32).astype(np.uint8)
        if np.allclose(np.asarray(transform.apply(Image.fromarray(colors))), colors.astype(int), atol=3):
            return None
    return transform
