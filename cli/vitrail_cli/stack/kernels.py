"""Has numba compile the image kernels once, so that the web server and the workers only load them."""

import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import vitrail
from vitrail_cli.output import note, spinner
from vitrail_cli.stack.programs import cache_folder


@contextmanager
def compiling_kernels() -> Iterator[None]:
    """Compile while the block runs, and wait at its end.

    Asking numba whether its cache is full takes over a second, so a stamp file records it. A wrong stamp
    costs
    only time: the parts then compile what they miss.
    """
    package = Path(vitrail.__file__).parent
    place = repr((package, sys.version, os.environ.get("NUMBA_CACHE_DIR")))
    stamp = cache_folder() / f"compiled-{zlib.crc32(place.encode()):08x}"
    state = f"{version('numba')} {max(source.stat().st_mtime for source in package.glob('vision/**/*.py'))}"
    if stamp.exists() and stamp.read_text() == state:
        yield
        return
    note("Compiling the image code for this processor (first run only)...")
    command = [sys.executable, "-P", "-c", "from vitrail_web.app import warm_up; warm_up()"]
    with subprocess.Popen(command, start_new_session=True) as compiler:
        try:
            yield
            with spinner("Compiling"):
                if compiler.wait() == 0:
                    stamp.write_text(state)
        finally:
            compiler.kill()
