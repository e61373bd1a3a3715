"""Write the mean subject key of some photos: python -m fitting.subject_center FOLDER...

The shipped one is of the folders `web-photos` and `bsds`, which no reported figure for this key uses.
"""

import sys
from pathlib import Path

import numpy as np

from vitrail.settings import DEFAULT_SUBJECT_MODEL, Settings
from vitrail.subject.model import load_model
from vitrail.vision.decode import decode, decode_thumbnail, thumbnail_of
from vitrail.vision.subject import likeness

encoder = load_model(Settings(subject_model=DEFAULT_SUBJECT_MODEL), print).images
paths = [path for folder in sys.argv[1:] for path in sorted(Path(folder).glob("*.jpg"))]
keys = [encoder.keys([decode_thumbnail(thumbnail_of(decode(path)))])[0] for path in paths]
np.save(Path(likeness.__file__).with_name("center.npy"), np.mean(keys, axis=0).astype(np.float16))
