"""Reads [embedder.config], so that every option is either used or refused."""

import difflib
from collections.abc import Mapping
from typing import Any

import msgspec

from dropdex.embedders.problems import wrong
from dropdex.settings import EmbedderChoice, Settings

COMMON: dict[str, Any] = {"model_name": str, "query_prefix": str, "document_prefix": str}
# CrewAI spells these differently from one provider to the next. Every spelling works for all.
SYNONYMS = {
    "model": "model_name",
    "url": "api_base",
    "base_url": "api_base",
    "output_dimension": "dimensions",
    "output_dimensionality": "dimensions",
}


def read_options(choice: EmbedderChoice, types: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, under their main names. No message repeats a value: it may be a key."""
    types = {**COMMON, **types}
    options: dict[str, Any] = {}
    spelt: dict[str, str] = {}
    for key, raw in choice.config.items():
        name = SYNONYMS.get(key, key)
        if name not in types:
            nearest = difflib.get_close_matches(key.lower(), types, n=1)
            raise wrong(
                f"The {choice.provider} embedder has no option {key}.",
                f"Did you mean {nearest[0]}?" if nearest else f"It takes {', '.join(sorted(types))}.",
            )
        if raw is None:
            continue
        try:
            value = msgspec.convert(raw, types[name], strict=False)
        except msgspec.ValidationError as error:
            allowed = getattr(types[name], "__args__", ())
            words = allowed and all(isinstance(word, str) for word in allowed)
            reason = f"it must be {' or '.join(allowed)}" if words else str(error)
            raise wrong(f"The embedder's {key} is wrong: {reason}.") from None
        if isinstance(value, str) and not name.endswith("_prefix"):
            value = value.strip()
            if not value:
                continue
        if options.setdefault(name, value) != value:
            raise wrong(f"The embedder's {spelt[name]} and {key} disagree.", "Keep one of them.")
        spelt[name] = key
    return options


def local_choices(settings: Settings) -> list[EmbedderChoice]:
    """The embedders that this host's own settings name."""
    embedder = settings.embedder
    return [choice for choice in (embedder, embedder and embedder.previous) if choice]
