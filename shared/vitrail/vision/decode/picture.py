"""What decoding gives."""

from dataclasses import dataclass

from vitrail.vision.decode import grounds
from vitrail.vision.decode.resizing import Pixels


@dataclass(frozen=True, eq=False)
class Picture:
    """Decoded pixels (H×W×3), with the size of the whole upright original and its format."""

    rgb: Pixels
    width: int
    height: int
    format: str
    frames: int = 1
    """How many frames or pages the file has. The pixels are those of one."""
    alpha: Pixels | None = None
    """The opacity of each pixel (H×W). None if nothing is transparent."""
    ground: int = grounds.WHITE
    """The gray level that shows in `rgb` wherever the image is transparent."""
    standard_bytes: int | None = None
    """For a JPEG, its size at a standard quality, which tells real detail from enlargement."""
    fine_detail: float | None = None
    """A surer measure of the same, for most files of middling size. See `fine_detail`."""

    def on(self, ground: int) -> Pixels:
        """The pixels on another ground."""
        return self.rgb if self.alpha is None else grounds.change(self.rgb, self.alpha, self.ground, ground)

    def other_grounds(self) -> list[Pixels]:
        """A transparent image as others would flatten it: on white or black, where most of it still shows."""
        if self.alpha is None:
            return []
        views = {
            ground: self.on(ground) for ground in (grounds.WHITE, grounds.BLACK) if ground != self.ground
        }
        return [rgb for ground, rgb in views.items() if grounds.mostly_shows(rgb, self.alpha, ground)]


def ground_guesses(picture: Picture) -> list[Pixels]:
    """How a copy on another ground may look. An opaque image with a black surround may be a cutout's copy."""
    if picture.alpha is not None:
        return picture.other_grounds()
    whitened = grounds.whiten_surround(picture.rgb)
    return [] if whitened is None else [whitened]
