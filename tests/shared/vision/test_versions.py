import numpy as np
import pytest
from tests.fixtures.record import FOLDER, keys_of

from vitrail.vision.versions import KEY_VERSIONS


@pytest.mark.parametrize("version", KEY_VERSIONS)
def test_a_key_version_keeps_its_output(version):
    """If this fails, stored keys no longer match new ones. See docs/internals/development.md."""
    with np.load(FOLDER / f"keys-{version}.npz") as recorded:
        for name, key in keys_of(version).items():
            # Processors round differently, which moves a key by far less than any change of design.
            assert np.linalg.norm(key - recorded[name]) <= 0.01 * np.linalg.norm(recorded[name]), name
