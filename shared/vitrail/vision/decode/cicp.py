"""Color spaces named by the numbers of ITU-T H.273: `nclx` in AVIF and HEIC, and `cICP` in PNG."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vitrail.vision.decode.damage import boxes
from vitrail.vision.decode.resizing import Pixels

Floats = NDArray[np.floating]

_SRGB = 1
_D65 = (0.3127, 0.3290)
_SMPTE_C = (0.630, 0.340, 0.310, 0.595, 0.155, 0.070)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
# The x and y of red, green and blue. The white of each is taken for sRGB's.
_PRIMARIES = {
    _SRGB: (0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    4: (0.670, 0.330, 0.210, 0.710, 0.140, 0.080),
    5: (0.640, 0.330, 0.290, 0.600, 0.150, 0.060),
    6: _SMPTE_C,
    7: _SMPTE_C,
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: _P3,
    12: _P3,
    22: (0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_PQ, _HLG = 16, 18
# The curves of ordinary video are not listed: like browsers, we show them as sRGB's.
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_WHITE_NITS = 203  # A sheet of paper in an HDR photo, by ITU-R BT.2408.
_KNEE = 0.8
_PIXELS_AT_ONCE = 2**18


class ColorCodes(NamedTuple):
    primaries: int
    transfer: int


def unless_srgb(primaries: int, transfer: int) -> ColorCodes | None:
    codes = ColorCodes(primaries if primaries in _PRIMARIES else _SRGB, transfer)
    return codes if codes.primaries != _SRGB or transfer in (_PQ, _HLG, *_GAMMAS) else None


def of_avif(content: bytes) -> ColorCodes | None:
    """Those of the main image. Its alpha channel or gain map may have others."""
    meta = _inside(content, b"meta")[4:]
    primary, group = _inside(meta, b"pitm")[4:], _inside(meta, b"iprp")
    properties = _inside(group, b"ipco")
    listed = [(kind, properties[start:end]) for kind, start, end in boxes(properties)]
    for number in _property_numbers(_inside(group, b"ipma"), int.from_bytes(primary)):
        kind, body = listed[number - 1] if 0 < number <= len(listed) else (b"", b"")
        if kind == b"colr" and body.startswith(b"nclx"):
            return unless_srgb(int.from_bytes(body[4:6]), int.from_bytes(body[6:8]))
    return None


def to_srgb(rgb: Pixels, codes: ColorCodes) -> Pixels:
    curve = _linear(np.linspace(0, 1, 256), codes.transfer).astype(np.float32)
    to_xyz = _to_xyz(codes.primaries)
    matrix = np.linalg.solve(_to_xyz(_SRGB), to_xyz).astype(np.float32)
    pixels = rgb.reshape(-1, 3).copy()
    for start in range(0, len(pixels), _PIXELS_AT_ONCE):
        part = pixels[start : start + _PIXELS_AT_ONCE]
        light = curve[part]
        if codes.transfer == _HLG:  # It holds the scene's light. This is what a 1,000-nit screen makes of it.
            light *= 1000 / _WHITE_NITS * (light @ to_xyz[1])[:, None] ** 0.2
        light = np.maximum(light @ matrix.T, 0)
        if codes.transfer in (_PQ, _HLG):
            # What is brighter than the knee is squeezed into the room above it, and keeps its hue.
            peak = np.maximum(light.max(axis=1, keepdims=True), _KNEE)
            over = (peak - _KNEE) / (1 - _KNEE)
            light *= (_KNEE + (1 - _KNEE) * over / (1 + over)) / peak
        light = np.minimum(light, 1)
        part[:] = np.rint(
            255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        )
    return pixels.reshape(rgb.shape)


def _linear(signal: Floats, transfer: int) -> Floats:
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        return np.asarray(ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS)
    if transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper)
    if transfer in _GAMMAS:
        return signal ** _GAMMAS[transfer]
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: int) -> Floats:
    x, y = np.reshape((*_PRIMARIES[primaries], *_D65), (4, 2)).T
    xyz = np.stack([x, y, 1 - x - y]) / y
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3]))


def _inside(content: bytes, wanted: bytes) -> bytes:
    return next((content[start:end] for kind, start, end in boxes(content) if kind == wanted), b"")


def _property_numbers(ipma: bytes, item: int) -> list[int]:
    """The box's version says how long an item's id is, and its flags how long a property's number is."""
    id_bytes, size = 4 if ipma[:1] != b"\0" else 2, 1 + int.from_bytes(ipma[3:4]) % 2
    position = 8
    while (start := position + id_bytes + 1) <= len(ipma):
        end = start + ipma[start - 1] * size
        if int.from_bytes(ipma[position : start - 1]) == item:
            return [
                int.from_bytes(ipma[at : at + size]) % 2 ** (8 * size - 1) for at in range(start, end, size)
            ]
        position = end
    return []
