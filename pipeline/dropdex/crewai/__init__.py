"""dropdex for CrewAI: knowledge, tools, memory and the embedder. See docs/crewai.md."""

from importlib.util import find_spec

from dropdex.errors import UsageError


class _NotInstalled(UsageError, ImportError):
    """Both, so that it is caught whichever a caller expects."""


if find_spec("crewai") is None:
    raise _NotInstalled(
        "missing_extra",
        "dropdex.crewai needs CrewAI, which is not installed.",
        'Run `pip install ".[crewai]"` in the dropdex checkout.',
    )

from dropdex.crewai.embedding import embedder
from dropdex.crewai.storage import knowledge
from dropdex.crewai.tools import search_tool

__all__ = ["embedder", "knowledge", "search_tool"]
