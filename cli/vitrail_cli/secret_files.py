"""A secret may be given as a file: VITRAIL_TOKEN_FILE stands in for VITRAIL_TOKEN, and so on."""

import os
from pathlib import Path

from vitrail.errors import InputError

SECRETS = ("DATABASE_URL", "BROKER_URL", "TOKEN", "SEARCH_TOKEN", "OWN_HOSTS")


def read_secret_files() -> None:
    """Fill each variable that is not set from its file."""
    for name in (f"VITRAIL_{secret}" for secret in SECRETS):
        path = os.environ.get(f"{name}_FILE")
        if path and not os.environ.get(name):
            try:
                os.environ[name] = Path(path).read_text("utf-8-sig").strip()
            except (OSError, ValueError) as error:
                raise InputError("bad_setting", f"{name}_FILE cannot be read as text: {error}") from None
            if not os.environ[name]:
                raise InputError("bad_setting", f"{name}_FILE names an empty file: {path}")
