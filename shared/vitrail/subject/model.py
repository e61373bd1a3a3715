"""This process's copy of the model. Loaded before a fork, it is one copy for all the children."""

import logging
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vitrail.errors import ConflictError, UnavailableError
from vitrail.settings import Settings
from vitrail.vision.key import Key
from vitrail.vision.subject.likeness import default_center

if TYPE_CHECKING:
    from vitrail.subject.model_files import ModelFiles
    from vitrail.vision.subject.encoder import ImageEncoder, TextEncoder

HOW_TO_TURN_ON = (
    "Start Vitrail with `make run ARGS=--subject`, or install the extra `subject` and set "
    "`VITRAIL_SUBJECT_MODEL` for the web server and the workers."
)

_log = logging.getLogger(__name__)
_loaded: dict[str, "Model"] = {}
_lock = threading.Lock()


class Model:
    """Each half loads when it is first used. A worker never needs the one for text."""

    def __init__(self, files: "ModelFiles", accelerated: bool) -> None:
        self._files, self._accelerated = files, accelerated
        self.fingerprint = files.fingerprint

    def warm_up(self, *, texts: bool) -> None:
        """Load it now, before the fork."""
        self.images.keys([np.zeros((1, 1, 3), np.uint8)])
        if texts:
            self.texts.key("a photo")

    @cached_property
    def images(self) -> "ImageEncoder":
        from vitrail.vision.subject.encoder import ImageEncoder

        return ImageEncoder(self._files.graphs)

    @cached_property
    def many_images(self) -> "ImageEncoder":
        """On an accelerator if there is one, which would not survive a fork."""
        from vitrail.vision.subject.runtime import accelerator

        if self._accelerated and (provider := accelerator()):
            self.images.accelerate(provider)
        return self.images

    @cached_property
    def texts(self) -> "TextEncoder":
        from vitrail.vision.subject.encoder import TextEncoder

        return TextEncoder(self._files.graphs, self._files.checkpoint)

    @cached_property
    def center(self) -> Key:
        return default_center() if self._files.is_default else np.zeros(self.dimensions, np.float32)

    @property
    def dimensions(self) -> int:
        return self.images.session.dimensions


def is_off() -> ConflictError:
    return ConflictError("subject_off", f"Search by subject and by words is off. {HOW_TO_TURN_ON}")


def load_model(settings: Settings, note: Callable[[str], None] = _log.warning) -> Model:
    """Downloads it if this machine lacks it. Raises an error that says how to turn it on if it is off."""
    if not (name := settings.subject_model):
        raise is_off()
    with _lock:
        if name not in _loaded:
            try:
                from vitrail.subject.model_files import prepare
            except ModuleNotFoundError as error:
                raise UnavailableError(
                    "no_subject_extra",
                    f"VITRAIL_SUBJECT_MODEL is set, but {error.name} is not installed. "
                    "In Vitrail's folder, run `pip install '.[subject]'` or `make run ARGS=--subject`.",
                ) from None
            accelerated = settings.subject_device == "auto"
            _loaded[name] = Model(prepare(name, note, accelerated=accelerated), accelerated)
        return _loaded[name]
