"""Validates [embedder.config]. An option that would be ignored is an error."""

import difflib
from collections.abc import Mapping
from typing import Any

import msgspec

from dropdex.config.settings import EmbedderChoice, Settings
from dropdex.embedders.errors import config_error

COMMON: dict[str, Any] = {"model_name": str, "query_prefix": str, "document_prefix": str}
# CrewAI's names for these options differ between providers. Every provider here accepts all of them.
SYNONYMS = {
    "model": "model_name",
    "url": "api_base",
    "base_url": "api_base",
    "output_dimension": "dimensions",
    "output_dimensionality": "dimensions",
}


def read_options(choice: EmbedderChoice, types: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, by canonical name. Errors never quote a value, which may be an API key."""
    types = {**COMMON, **types}
    options: dict[str, Any] = {}
    written_as: dict[str, str] = {}
    for key, raw in choice.config.items():
        name = SYNONYMS.get(key, key)
        if name not in types:
            nearest = difflib.get_close_matches(key.lower(), types, n=1)
            raise config_error(
                f"The {choice.provider} embedder has no option {key}.",
                f"Did you mean {nearest[0]}?" if nearest else f"It takes {', '.join(sorted(types))}.",
            )
        if raw is None:
            continue
        try:
            value = msgspec.convert(raw, types[name], strict=False)
        except msgspec.ValidationError as error:
            allowed = getattr(types[name], "__args__", ())
            is_enum = allowed and all(isinstance(word, str) for word in allowed)
            reason = f"it must be {' or '.join(allowed)}" if is_enum else str(error)
            raise config_error(f"The embedder's {key} is wrong: {reason}.") from None
        if isinstance(value, str) and not name.endswith("_prefix"):
            value = value.strip()
            if not value:
                continue
        if options.setdefault(name, value) != value:
            raise config_error(f"The embedder's {written_as[name]} and {key} disagree.", "Keep one of them.")
        written_as[name] = key
    return options


def configured_embedders(settings: Settings) -> list[EmbedderChoice]:
    """The current and the previous embedder in this host's settings."""
    embedder = settings.embedder
    return [choice for choice in (embedder, embedder and embedder.previous) if choice]
