"""Vitrail: structural image search.

`analyze`, `decompose` and `describe` need no server, and `Client` talks to one. They load on first use,
so importing stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vitrail.client.client import Client
    from vitrail.vision.analysis.image_analysis import analyze, analyze_all
    from vitrail.vision.describe import describe
    from vitrail.vision.tree.decomposition import decompose

__all__ = ["Client", "analyze", "analyze_all", "decompose", "describe"]
__version__ = "0.1.0"

_MODULES = {
    "Client": "vitrail.client.client",
    "analyze": "vitrail.vision.analysis.image_analysis",
    "analyze_all": "vitrail.vision.analysis.image_analysis",
    "decompose": "vitrail.vision.tree.decomposition",
    "describe": "vitrail.vision.describe",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
