"""The short benchmarks, a few minutes in all: python -m bench DATA

DATA holds the folders that docs/reference/benchmarks.md names.
The other modules of this folder run one by one.
"""

import sys
from pathlib import Path

from vitrail_cli.stack.parts import limit_threads

limit_threads()

from bench import ingest, search, steps  # noqa: E402 - numpy must load after the limit

data = Path(sys.argv[1])
steps.run(data)
ingest.run(data, ["jpeg"])
search.run(data, 20_000, ["similar", "copies", "load"])
