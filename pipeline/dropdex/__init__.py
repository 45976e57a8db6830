"""Drop files into a folder; agents search them, or a person is told why not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dropdex.errors import DropdexError, KnowledgeUnavailable, Problem
    from dropdex.facts.fact import Fact, RecallResult
    from dropdex.knowledge_base import KnowledgeBase, connect
    from dropdex.reports import Hit, SearchResult, Status

__version__ = "0.1.0"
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
        for module in ("errors", "reports", "facts.fact", "knowledge_base"):
            if found := getattr(import_module(f"dropdex.{module}"), name, None):
                return found
    raise AttributeError(f"module 'dropdex' has no attribute {name!r}")
