"""dropdex for CrewAI: knowledge, tools, memory and the embedder. See docs/crewai.md."""

from dropdex.errors import UsageError


class _NotInstalled(UsageError, ImportError):
    """Also an ImportError, so that callers can catch either type."""


try:
    from dropdex.crewai import hooks, patches
    from dropdex.crewai.embedding import embedder
    from dropdex.crewai.fact_memory import memory
    from dropdex.crewai.storage import knowledge
    from dropdex.crewai.tools import (
        FindTextTool,
        ListDocumentsTool,
        QueryTableTool,
        ReadDocumentTool,
        SearchTool,
        ViewPageTool,
        document_tools,
        recall_tool,
        remember_tool,
        search_tool,
        view_page_tool,
    )
    from dropdex.crewai.wrapper import kickoff_with_facts
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] != "crewai":
        raise
    raise _NotInstalled(
        "missing_extra",
        "dropdex.crewai needs CrewAI 1.15.23 or later, which is not installed.",
        'Run `pip install ".[crewai]"` in the dropdex checkout.',
    ) from None

# Install on import, because a crew restored from a checkpoint calls none of our functions.
hooks.install()
patches.install()

__all__ = [
    "FindTextTool",
    "ListDocumentsTool",
    "QueryTableTool",
    "ReadDocumentTool",
    "SearchTool",
    "ViewPageTool",
    "document_tools",
    "embedder",
    "kickoff_with_facts",
    "knowledge",
    "memory",
    "recall_tool",
    "remember_tool",
    "search_tool",
    "view_page_tool",
]
