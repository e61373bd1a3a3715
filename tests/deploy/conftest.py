import asyncio
import os

import pytest
from rattler import VirtualPackage, install, solve

from vitrail_cli.stack.programs import cache_folder


@pytest.fixture(scope="session")
def docker_compose():
    """The program, from conda-forge. Reading a Compose file takes no Docker engine."""
    prefix = cache_folder() / "docker-compose"
    program = prefix / "bin" / "docker-compose"

    async def download():
        channel = os.environ.get("VITRAIL_CONDA_CHANNEL") or "conda-forge"
        records = await solve([channel], ["docker-compose >=2.24"], virtual_packages=VirtualPackage.detect())
        await install(records, prefix, show_progress=False)

    if not program.exists():
        asyncio.run(download())
    return program
