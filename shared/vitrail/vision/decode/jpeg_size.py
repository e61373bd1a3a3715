"""How much detail a JPEG holds, from its header alone. Enlarging adds pixels, but little of this."""

_TABLES, _SCAN, _PROGRESSIVE = 0xDB, 0xDA, 0xC2
_FRAMES = (0xC0, 0xC1, _PROGRESSIVE)
_MOST_SEGMENTS = 200
_COEFFICIENTS = 28  # The lowest frequencies, which take most of the bytes.
_STEP_AT_75 = 10.6  # Their mean quantization step at quality 75.
_GROWTH = 0.52  # A file's size follows this power of the step.
_FULL_COLOR, _BETTER_CODED = 0.86, 1.06


def standard_bytes(content: bytes) -> int | None:
    """About the size that the file would have at quality 75, without metadata. None for an unusual one."""
    position, step, factor = 2, 0.0, 1.0
    for _ in range(_MOST_SEGMENTS):
        segment = content[position : position + 5 + _COEFFICIENTS]
        if len(segment) < 5 + _COEFFICIENTS or segment[0] != 0xFF:
            break
        if segment[1] == _SCAN:
            return round((len(content) - position) * factor * (step / _STEP_AT_75) ** _GROWTH) or None
        if segment[1] == _TABLES and segment[4] == 0:  # The table for gray, with steps of one byte.
            step = sum(segment[5:]) / _COEFFICIENTS
        elif segment[1] in _FRAMES:
            factor = _FULL_COLOR if segment[9] == 3 and segment[11] == 0x11 else 1.0
            factor *= _BETTER_CODED if segment[1] == _PROGRESSIVE else 1.0
        position += 2 + int.from_bytes(segment[2:4])
    return None
