import pytest

from vitrail.duplicates import neighbors


@pytest.fixture(autouse=True)
def forget_keys():
    """Job ids start over in each test's database."""
    neighbors.release()
