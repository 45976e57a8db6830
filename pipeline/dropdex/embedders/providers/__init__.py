"""The providers, under CrewAI's names for them. Each is imported only when it is used."""

import difflib
from importlib import import_module
from importlib.util import find_spec
from typing import Protocol

from dropdex.config.settings import EmbedderChoice, Settings
from dropdex.embedders.embedder import Encode
from dropdex.embedders.errors import config_error
from dropdex.embedders.pin import Pin
from dropdex.errors import how_to_install

PROVIDERS = {
    "onnx": ("onnx", "ONNX"),
    "sentence-transformer": ("sentence_transformer", "SENTENCE_TRANSFORMER"),
    "openai": ("openai", "OPENAI"),
    "azure": ("openai", "AZURE"),
    "ollama": ("ollama", "OLLAMA"),
    "google-generativeai": ("google", "GOOGLE"),
    "cohere": ("cohere", "COHERE"),
    "voyageai": ("voyageai", "VOYAGEAI"),
    "huggingface": ("huggingface", "HUGGINGFACE"),
    "custom": ("custom", "CUSTOM"),
}


class Provider(Protocol):
    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin: ...

    def prepare(self, pin: Pin, settings: Settings) -> None: ...

    def connect(self, pin: Pin, settings: Settings) -> Encode: ...


def provider_named(name: str) -> Provider:
    if name not in PROVIDERS:
        nearest = difflib.get_close_matches(name.lower(), PROVIDERS, n=1)
        raise config_error(
            f"There is no embedder provider {name!r}.",
            f"Did you mean {nearest[0]}?" if nearest else f"Choose one of {', '.join(PROVIDERS)}.",
        )
    module, attribute = PROVIDERS[name]
    provider: Provider = getattr(import_module(f"{__name__}.{module}"), attribute)
    return provider


def require(module: str, package: str, pin: Pin) -> None:
    """Raise an error if the package is not installed. This does not import it."""
    try:
        found = find_spec(module)
    except ImportError:
        found = None
    if found is None:
        # Each extra is named like its provider's module.
        extra = PROVIDERS[pin.provider][0].replace("_", "-")
        remedy = how_to_install(extra, f"Run `pip install {package}`.")
        raise config_error(f"The {pin.provider} embedder needs the package {package}.", remedy)
