"""Installs PostgreSQL, pgvector and Redis from conda-forge, with no conda and no need for root."""

import fcntl
import os
import shutil
import tempfile
import zlib
from pathlib import Path

from platformdirs import site_cache_path, user_cache_path

from vitrail.errors import UnavailableError
from vitrail.redaction import hide_passwords
from vitrail.settings import load_settings
from vitrail_cli.output import note

# Stored data opens only with the major version that wrote it.
POSTGRES_VERSION = "18"
PACKAGES = (f"postgresql {POSTGRES_VERSION}.*", "pgvector >=0.8.1,<1", "redis-server 8.*")


def cache_folder() -> Path:
    return user_cache_path("vitrail", ensure_exists=True)


def installed_programs() -> Path:
    """Return the folder of the servers' executables, downloading them the first time."""
    return installed(PACKAGES, "postgres", "PostgreSQL, pgvector and Redis (about 55 MB, first run only)")


def installed(packages: tuple[str, ...], program: str, label: str) -> Path:
    """The folder of the packages' executables, of which `program` is one."""
    # The link is made last, so an interrupted installation is never mistaken for a whole one.
    link = cache_folder() / f"servers-{zlib.crc32(repr(packages).encode()):08x}"
    with (cache_folder() / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (link / "bin" / program).exists():
            note(f"Downloading {label}...")
            link.unlink(missing_ok=True)
            link.symlink_to(_install(packages))
    return link.resolve() / "bin"


def _install(packages: tuple[str, ...]) -> Path:
    import asyncio

    # Under root the servers run as another user, who must read their programs but not enter root's home.
    parent = site_cache_path("vitrail") if os.geteuid() == 0 else cache_folder()
    umask = os.umask(0o022)
    parent.mkdir(parents=True, exist_ok=True)
    prefix = Path(tempfile.mkdtemp(prefix="programs-", dir=parent))
    try:
        prefix.chmod(0o755)
        asyncio.run(_download(packages, prefix))
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
    finally:
        os.umask(umask)
    return prefix


async def _download(packages: tuple[str, ...], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads = cache_folder() / "downloads"
    mirror = load_settings().conda_channel
    try:
        records = await solve(
            [mirror.get_secret_value() if mirror else "conda-forge"],
            packages,
            gateway=Gateway(cache_dir=downloads / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=downloads / "packages")
    except Exception as error:  # noqa: BLE001 (rattler's errors have no narrower common base)
        raise UnavailableError(
            "download_failed",
            f"Could not download PostgreSQL and Redis: {hide_passwords(str(error).strip().splitlines()[0])}. "
            "Check the network and try again, or set VITRAIL_DATABASE_URL and VITRAIL_BROKER_URL "
            "to use servers of your own.",
        ) from None
