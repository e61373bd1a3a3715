"""From pixels or words to subject keys."""

import functools
import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from tokenizers import Tokenizer

from vitrail.vision.decode import Pixels
from vitrail.vision.key import Key
from vitrail.vision.subject import runtime
from vitrail.vision.subject.checkpoint import Checkpoint, bad_model
from vitrail.vision.subject.likeness import unit

IMAGE_TOWER, TEXT_TOWER, EXACT_IMAGE_TOWER = "image.onnx", "text.onnx", "image-float.onnx"

_ACCELERATOR_BATCH = 32
_LEAST_AGREEMENT = 0.9

_log = logging.getLogger(__name__)


class ImageEncoder:
    def __init__(self, graphs: Path) -> None:
        self._graphs = graphs
        self.session = runtime.Session(graphs / IMAGE_TOWER)

    def accelerate(self, provider: str) -> None:
        """Move to the accelerator, if it is there and agrees with the CPU. Call it after any fork."""
        side = self.session.input_shape[0]
        rings = np.sin(
            np.hypot(*np.ogrid[:side, :side])[None, :, :, None] / np.array([5, 9, 14]), dtype=np.float32
        )
        try:
            session = runtime.Session(self._graphs / EXACT_IMAGE_TOWER, provider, _ACCELERATOR_BATCH)
            agreement = np.vdot(unit(session.run(rings)), unit(self.session.run(rings)))
        except Exception as error:  # noqa: BLE001 - the runtime's errors share no class
            _log.warning("Subject keys are computed on the CPU, as %s failed: %s", provider, error)
            return
        if session.provider == provider and agreement > _LEAST_AGREEMENT:
            self.session = session
        else:
            _log.warning(
                "Subject keys are computed on the CPU, as %s is missing or gave wrong keys.", provider
            )

    def keys(self, images: Sequence[Pixels]) -> Key:
        size = self.session.input_shape[1], self.session.input_shape[0]
        squares = [Image.fromarray(rgb).resize(size, Image.Resampling.BILINEAR) for rgb in images]
        return unit(self.session.run(np.array(squares, np.float32) / np.float32(127.5) - 1))


class TextEncoder:
    def __init__(self, graphs: Path, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._session = runtime.Session(graphs / TEXT_TOWER)
        length = self._session.input_shape[0]
        try:
            self._tokenizer, pad = (
                Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json")),
                checkpoint.pad_token,
            )
        except Exception:  # noqa: BLE001 - the library raises no class of its own
            raise bad_model(checkpoint.folder, "tokenizer.json is damaged") from None
        self._tokenizer.enable_truncation(length)
        self._tokenizer.enable_padding(length=length, pad_token=pad, pad_id=self._tokenizer.token_to_id(pad))
        self.key = functools.lru_cache(1000)(self._key)  # Paging and filtering ask for the same words again.

    def classifier(self, text: str) -> Key:
        """Weights on an image's key, and a bias, that give the log odds that the text is its caption."""
        scale, bias = np.exp(self._checkpoint["logit_scale"]), self._checkpoint["logit_bias"]
        return np.append(scale * self.key(text), bias)

    def _key(self, text: str) -> Key:
        """The model was trained on lower-case captions."""
        words = " ".join(unicodedata.normalize("NFC", text).lower().split())
        vectors = self._checkpoint.token_vectors(self._tokenizer.encode(words).ids)
        return unit(self._session.run(vectors[None])[0])
