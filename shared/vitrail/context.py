"""What every action needs: the settings and the two servers."""

from copy import copy
from typing import Self

from pydantic import SecretStr

from vitrail.errors import InputError
from vitrail.settings import Settings
from vitrail.store.db.database import Database
from vitrail.store.db.pool import WEB_PROCESS, PoolSize


class Context:
    def __init__(self, settings: Settings, pool: PoolSize = WEB_PROCESS) -> None:
        self.settings = settings
        url = _required(settings.database_url, "VITRAIL_DATABASE_URL")
        self.database = Database(url, settings.database_disk, pool)

    def with_settings(self, settings: Settings) -> Self:
        """The same connections under other settings."""
        changed = copy(self)
        changed.settings = settings
        return changed

    @property
    def broker_url(self) -> str:
        return _required(self.settings.broker_url, "VITRAIL_BROKER_URL")


def _required(url: SecretStr | None, variable: str) -> str:
    if url is None:
        raise InputError("bad_setting", f"{variable} is not set. `vitrail up` runs its own servers instead.")
    return url.get_secret_value()
