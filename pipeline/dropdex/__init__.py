"""Drop files into a folder; agents search them, or a person is told why not."""

from importlib import import_module
from typing import TYPE_CHECKING

from dropdex.version import __version__ as __version__

if TYPE_CHECKING:
    from dropdex.api.knowledge_base import KnowledgeBase, connect
    from dropdex.errors import DropdexError, KnowledgeUnavailable, Problem
    from dropdex.model.results.facts import Fact, RecallResult
    from dropdex.model.results.reports import Hit, SearchResult, Status

__all__ = [
    "DropdexError",
    "Fact",
    "Hit",
    "KnowledgeBase",
    "KnowledgeUnavailable",
    "Problem",
    "RecallResult",
    "SearchResult",
    "Status",
    "connect",
]


def __getattr__(name: str) -> object:
    """Load the API when it is first used, which keeps `dropdex --help` and each worker's start quick."""
    if name in __all__:
        for module in ("errors", "model.results.reports", "model.results.facts", "api.knowledge_base"):
            if found := getattr(import_module(f"dropdex.{module}"), name, None):
                return found
    raise AttributeError(f"module 'dropdex' has no attribute {name!r}")
