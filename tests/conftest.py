"""Fixtures for every test folder. Servers start when a test first asks for them."""

import os
from pathlib import Path

from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

# Tests must not pick up the developer's own servers or token.
for name in [name for name in os.environ if name.startswith("VITRAIL_")]:
    if name != "VITRAIL_CONDA_CHANNEL":
        del os.environ[name]

# Nor their cloud account: the only S3 server is the one that a test starts.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# numba's cache does not tell checked code from unchecked code, so each has its own folder.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parents[1] / ".pytest_cache" / "numba")
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

hypothesis_settings.register_profile(
    "vitrail", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("vitrail")

pytest_plugins = [
    "tests.support.hosts",
    "tests.support.names",
    "tests.support.servers",
    "tests.support.stack",
    "tests.support.browser",
    "tests.support.shelf",
    "tests.support.subject",
    "tests.support.s3",
    "tests.support.manual",
]
