"""dropdex for CrewAI: knowledge, tools, memory and the embedder. See docs/crewai.md."""

from dropdex.errors import UsageError


class _NotInstalled(UsageError, ImportError):
    """Both, so that it is caught whichever a caller expects."""


try:
    from dropdex.crewai import hooks
    from dropdex.crewai.embedding import embedder
    from dropdex.crewai.fact_memory import memory
    from dropdex.crewai.storage import knowledge
    from dropdex.crewai.tools import recall_tool, remember_tool, search_tool
    from dropdex.crewai.wrapper import kickoff_with_facts
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] != "crewai":
        raise
    raise _NotInstalled(
        "missing_extra",
        "dropdex.crewai needs CrewAI 1.15.23 or later, which is not installed.",
        'Run `pip install ".[crewai]"` in the dropdex checkout.',
    ) from None

hooks.install()  # Already here, for a crew that comes from a checkpoint.

__all__ = [
    "embedder",
    "kickoff_with_facts",
    "knowledge",
    "memory",
    "recall_tool",
    "remember_tool",
    "search_tool",
]
