"""The index's embedder, in the format that CrewAI expects."""

from functools import cache
from typing import Any

from crewai.rag.embeddings.providers.custom.embedding_callable import CustomEmbeddingFunction

# CrewAI validates the class against this protocol: Chroma's in older releases, its own in newer ones.
from crewai.rag.embeddings.providers.custom.types import EmbeddingFunction  # type: ignore[attr-defined]

from dropdex import embedders
from dropdex.api.knowledge_base import KnowledgeBase, connect
from dropdex.embedders.pin import Kind
from dropdex.errors import UsageError
from dropdex.ledger.pipeline import indexes


def embedder(view: KnowledgeBase | None = None) -> Any:
    """Return the index's embedder for `Crew` and `Memory`. By default, use the current folder's project."""
    project = getattr(view or connect(), "_backend", None)
    from dropdex.api.local import LocalBackend  # It needs POSIX modules, which a client may lack.

    if not isinstance(project, LocalBackend):
        raise UsageError(
            "local_only",
            "embedder() runs the model in this process, so it needs a project folder.",
            "Pass dropdex.connect(folder), or nothing for the current folder.",
        )
    settings = project.settings.current()
    with project.ledger.snapshot() as db:
        index = indexes.live(db)
    pin = index.pin if index else embedders.describe(settings)
    load = cache(lambda: embedders.load(pin, settings))

    def embed(texts: str | list[str], kind: Kind) -> Any:
        return load().embed([texts] if isinstance(texts, str) else texts, kind).tolist()

    # CrewAI takes a class and calls it with no arguments.
    class PinnedEmbedder(CustomEmbeddingFunction, EmbeddingFunction):  # type: ignore[type-arg]
        def __init__(self) -> None:
            pass

        def __call__(self, input: Any) -> Any:
            return embed(input, "document")

        def embed_query(self, input: Any) -> Any:
            return embed(input, "query")

        @staticmethod
        def name() -> str:
            return "dropdex"

    return {"provider": "custom", "config": {"embedding_callable": PinnedEmbedder}}
